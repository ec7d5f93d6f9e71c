//! Finds the build under test, and starts programs of its architecture.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;
use std::{env, fs};

/// The directory that holds `libclast.so` and `clast-cc`: `CLTEST_BUILD`, or else the one that
/// cargo built this test in.
pub fn build_dir() -> PathBuf {
    if let Some(dir) = env::var_os("CLTEST_BUILD") {
        return std::path::absolute(dir).expect("CLTEST_BUILD");
    }
    let test = env::current_exe().expect("the test's own path");
    let dir = test.ancestors().nth(2);
    dir.expect("a test in cargo's deps directory").to_owned()
}

/// Names the emulator, where the tests were built for another architecture than the machine's.
const EMULATOR: &str = "CLTEST_EMULATOR";

pub fn is_emulated() -> bool {
    env::var_os(EMULATOR).is_some()
}

/// Starts a program that was built for the tests' architecture.
pub fn target_program(path: impl AsRef<OsStr>) -> Command {
    let Some(emulator) = env::var_os(EMULATOR) else {
        return Command::new(path);
    };
    let mut command = Command::new(emulator);
    command.arg(path);
    command
}

/// Starts the running test program again.
pub fn this_program() -> Command {
    target_program(env::current_exe().expect("the test's own path"))
}

/// The C compiler for the tests' architecture.
pub fn c_compiler() -> Command {
    Command::new(env::var_os("CLTEST_CC").unwrap_or("cc".into()))
}

/// The library under test. `cargo test` builds neither it nor the compiler, so this stops the test
/// if one of them is older than its sources.
pub fn library() -> &'static Path {
    static LIBRARY: OnceLock<PathBuf> = OnceLock::new();
    LIBRARY.get_or_init(|| {
        let library = build_dir().join("libclast.so");
        require_current(&library);
        require_current(&library.with_file_name("clast-cc"));
        library
    })
}

fn require_current(product: &Path) {
    let modified = |path: &Path| fs::metadata(path).and_then(|file| file.modified()).ok();
    let name = product.display();
    let built = modified(product).unwrap_or_else(|| panic!("no {name}: run `cargo build`"));
    // A build that was copied elsewhere has no list of sources.
    let rule = fs::read_to_string(product.with_extension("d")).unwrap_or_default();
    for source in rule.split_whitespace().skip(1) {
        let path = Path::new(source);
        assert!(
            !path.is_file() || modified(path) <= Some(built),
            "{name} is older than {source}: run `cargo build`"
        );
    }
}
