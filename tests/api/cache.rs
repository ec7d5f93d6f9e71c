//! The persistent cache.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use clast_harness::*;

use crate::program::stored;

const SOURCE: &str = "#include <value.h>\nkernel void f(global int *p) { *p = VALUE; }";

fn files(directory: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(directory)
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let below = |path: PathBuf| {
        if path.is_dir() {
            files(&path)
        } else {
            vec![path]
        }
    };
    paths.flat_map(below).collect()
}

fn cache() -> PathBuf {
    Path::new(&env::var_os("XDG_CACHE_HOME").unwrap()).join("clast")
}

/// For each time that the log names this step, whether the cache answered it.
fn hits(output: &Output, step: &str) -> Vec<bool> {
    let lines = output.stderr.lines().filter(|line| line.contains(step));
    lines.map(|line| line.ends_with("from the cache")).collect()
}

#[test]
fn the_cache_saves_work_and_never_changes_a_result() {
    let output = Case::default().env("CLAST_LOG", "debug").run(|cl| {
        let cache = cache();
        let headers = tempfile::tempdir().unwrap();
        let [early, late] = ["early", "late one"].map(|name| headers.path().join(name));
        let options = format!("-I {early:?} -I {late:?}");
        let define = |directory: &Path, value: i32| {
            fs::create_dir_all(directory).unwrap();
            fs::write(directory.join("value.h"), format!("#define VALUE {value}")).unwrap();
        };
        let value = || stored(cl, cl.program(SOURCE, &options));

        define(&late, 1);
        assert_eq!([value(), value()], [1, 1]);
        define(&late, 2);
        assert_eq!(value(), 2);
        define(&early, 3);
        assert_eq!([value(), value()], [3, 3]);

        for path in files(&cache) {
            assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o077, 0);
            let mut bytes = fs::read(&path).unwrap();
            *bytes.last_mut().unwrap() ^= 1;
            fs::write(path, bytes).unwrap();
        }
        assert_eq!([value(), value()], [3, 3]);

        fs::remove_dir_all(&cache).unwrap();
        fs::write(&cache, "a file is in the way").unwrap();
        assert_eq!([value(), value()], [3, 3]);
    });
    for step in ["compile program", "compile kernel f"] {
        let expected = [false, true, false, false, true, false, true, false, false];
        assert_eq!(hits(&output, step), expected, "{step}");
    }
}

const PROGRAM_BYTES: u64 = 1 << 14;

/// Requires that after `set_writable(false)` the cache gives the program it holds and takes no other.
fn check_unwritable(complaint: &str, set_writable: impl Fn(bool)) {
    let output = Case::default().env("CLAST_LOG", "debug").run(|cl| {
        let build = |digit: i32| {
            let text = digit.to_string().repeat(PROGRAM_BYTES as usize);
            let source = format!("kernel void f(global int *p) {{ *p = \"{text}\"[*p] - '0'; }}");
            cl.program(source, "")
        };
        build(1);
        set_writable(false);
        let programs = [1, 2, 2].map(build);
        // lavapipe keeps its memory in a file, so it cannot launch under a limit on their size.
        set_writable(true);
        assert_eq!(programs.map(|program| stored(cl, program)), [1, 2, 2]);
    });
    assert_eq!(
        hits(&output, "compile program"),
        [false, true, false, false]
    );
    assert!(output.stderr.contains(complaint), "{output}");
}

#[test]
fn a_read_only_cache_only_costs_time() {
    check_unwritable("Permission denied", |writable| {
        let mut chmod = Command::new("chmod");
        chmod.args(["-R", if writable { "u+w" } else { "u-w" }]);
        assert!(chmod.arg(cache()).status().unwrap().success());
        // Without its capabilities, root too obeys permissions.
        let (mut header, none) = ([0x2008_0522u32, 0], [0u32; 6]);
        let result = unsafe { libc::syscall(libc::SYS_capset, &mut header, &none) };
        assert_eq!(result, 0);
    });
}

/// A limit on the size of files stands in for a full disk.
#[test]
fn a_full_cache_only_costs_time() {
    check_unwritable("file too large", |writable| unsafe {
        let mut limit = std::mem::zeroed();
        assert_eq!(libc::getrlimit(libc::RLIMIT_FSIZE, &mut limit), 0);
        limit.rlim_cur = if writable {
            limit.rlim_max
        } else {
            PROGRAM_BYTES
        };
        assert_eq!(libc::setrlimit(libc::RLIMIT_FSIZE, &limit), 0);
    });
}
