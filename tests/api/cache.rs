//! The persistent cache.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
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

#[test]
fn the_cache_saves_work_and_never_changes_a_result() {
    let output = Case::default().env("CLAST_LOG", "debug").run(|cl| {
        let cache = Path::new(&env::var_os("XDG_CACHE_HOME").unwrap()).join("clast");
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
        let lines = output.stderr.lines().filter(|line| line.contains(step));
        let hits: Vec<bool> = lines.map(|line| line.ends_with("from the cache")).collect();
        let expected = [false, true, false, false, true, false, true, false, false];
        assert_eq!(hits, expected, "{step}");
    }
}
