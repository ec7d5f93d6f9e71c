//! Runs the `clast` command as a user would. `cargo build` must have run.

mod cache;
mod check;
mod doctor;
mod install;
mod run;
mod trace;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

const CLAST: &str = env!("CARGO_BIN_EXE_clast");

fn built(name: &str) -> PathBuf {
    Path::new(CLAST).with_file_name(name)
}

/// A directory with a space in its name, on the build's file system so that it can take hard links.
fn scratch() -> TempDir {
    TempDir::with_prefix_in("clast cli ", env!("CARGO_TARGET_TMPDIR")).unwrap()
}

/// The built `clast` in a directory of its own, beside these of the other built files.
fn clast_with(others: &[&str]) -> (TempDir, PathBuf) {
    let directory = scratch();
    for name in others.iter().chain(&["clast"]) {
        fs::hard_link(built(name), directory.path().join(name)).unwrap();
    }
    let clast = directory.path().join("clast");
    (directory, clast)
}

/// Requires the exit status, and returns the standard output followed by the standard error.
#[track_caller]
fn expect(code: i32, command: &mut Command) -> String {
    if command.get_envs().all(|(name, _)| name != "XDG_STATE_HOME") {
        command.env("XDG_STATE_HOME", env!("CARGO_TARGET_TMPDIR"));
    }
    let output = command.output().unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert_eq!(output.status.code(), Some(code), "{command:?}\n{text}");
    text
}

#[track_caller]
fn assert_contains(text: &str, part: &str) {
    assert!(text.contains(part), "no {part:?} in:\n{text}");
}
