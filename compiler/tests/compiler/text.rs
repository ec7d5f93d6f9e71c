//! Runs each `.cl` and `.spvasm` file under `tests/text/`. Its comments say how:
//!
//! | Comment | Meaning |
//! | --- | --- |
//! | `RUN: ARGUMENTS` | `clast-cc` succeeds with these, and every kernel's SPIR-V is valid |
//! | `FAIL: ARGUMENTS` | it fails with status 1 |
//! | `CHECK: TEXT` | a line of that run's output, after the last one checked, has this; `...` is any text |
//! | `NOT: TEXT` | no line of that run's output has this |
//!
//! `--options` takes the rest of its line. `CLTEST_ONLY=TEXT` picks the files with that in their path.
//! Files that a test only links with are in `linked/` beside it.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::{env, fs};

use crate::{COMPILER, assemble, in_tests};

#[test]
fn source() {
    run_directory("source");
}

#[test]
fn faults() {
    run_directory("faults");
}

#[test]
fn kernel() {
    run_directory("kernel");
}

#[test]
fn il() {
    run_directory("il");
}

/// The driver's tests run these on the device at hand, which is only one kind.
#[test]
fn shared_kernels_are_valid_for_a_device_with_every_feature() {
    for_each_file(&in_tests("../../tests/kernels"), |file| {
        let text = String::from_utf8_lossy(&fs::read(file).unwrap()).into_owned();
        let options = (text.lines()).find_map(|line| line.strip_prefix("build_options:"));
        validate(file, &["--options", options.unwrap_or_default()])
    });
}

fn run_directory(name: &str) {
    for_each_file(&in_tests("text").join(name), run_file);
}

fn for_each_file(directory: &Path, test: impl Fn(&Path) -> Result<(), String>) {
    let mut files: Vec<PathBuf> = (fs::read_dir(directory).unwrap())
        .map(|entry| entry.unwrap().path())
        .filter(|path| {
            path.extension()
                .is_some_and(|end| end == "cl" || end == "spvasm")
        })
        .collect();
    assert!(!files.is_empty());
    let only = env::var("CLTEST_ONLY").unwrap_or_default();
    files.retain(|file| file.to_string_lossy().contains(&only));
    let failures: Vec<String> = (files.iter())
        .filter_map(|file| Some(format!("{}: {}", file.display(), test(file).err()?)))
        .collect();
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));
}

fn run_file(file: &Path) -> Result<(), String> {
    let scratch = tempfile::tempdir().unwrap();
    let mut input = file.to_owned();
    if file.extension().is_some_and(|end| end == "spvasm") {
        input = scratch.path().join("module.spv");
        fs::write(&input, assemble(file)).unwrap();
        symlink(file.with_file_name("linked"), scratch.path().join("linked")).unwrap();
    }
    let text = String::from_utf8_lossy(&fs::read(file).unwrap()).into_owned();
    let directives = (text.lines())
        .filter_map(|line| {
            line.trim()
                .strip_prefix("// ")
                .or(line.trim().strip_prefix("; "))
        })
        .filter_map(|comment| comment.split_once(':'));
    let (mut output, mut checked, mut runs) = (String::new(), 0, 0);
    for (directive, rest) in directives {
        let rest = rest.trim();
        let found = |from: usize| {
            output
                .lines()
                .skip(from)
                .position(|line| matches(line, rest))
        };
        match directive {
            "RUN" | "FAIL" => {
                let arguments = split(rest);
                let result = compile(&input, &arguments, &[]);
                output = String::from_utf8_lossy(&[result.stderr, result.stdout].concat()).into();
                (checked, runs) = (0, runs + 1);
                if result.status.code() != Some((directive == "FAIL").into()) {
                    return Err(format!("`{rest}` ended with {}\n{output}", result.status));
                }
                if directive == "RUN" {
                    validate(&input, &arguments)?;
                }
            }
            "CHECK" => checked += 1 + found(checked).ok_or(format!("no `{rest}` in\n{output}"))?,
            "NOT" if found(0).is_some() => return Err(format!("`{rest}` in\n{output}")),
            _ => {}
        }
    }
    if runs == 0 {
        Err("nothing to run".into())
    } else {
        Ok(())
    }
}

fn split(arguments: &str) -> Vec<&str> {
    let (words, options) = arguments.split_once("--options").unwrap_or((arguments, ""));
    words
        .split_whitespace()
        .chain(["--options", options])
        .collect()
}

fn matches(line: &str, pattern: &str) -> bool {
    let mut parts = pattern.split("...");
    parts
        .try_fold(line, |rest, part| Some(rest.split_once(part)?.1))
        .is_some()
}

fn compile(input: &Path, arguments: &[&str], more: &[&str]) -> Output {
    let mut command = Command::new(COMPILER);
    command
        .current_dir(input.parent().unwrap())
        .arg(input)
        .args(arguments)
        .args(more);
    command.output().unwrap()
}

pub fn validate(input: &Path, arguments: &[&str]) -> Result<(), String> {
    let scratch = tempfile::tempdir().unwrap();
    let more = [
        "--emit",
        "spirv",
        "--output",
        scratch.path().to_str().unwrap(),
    ];
    let mut results = vec![compile(input, arguments, &more)];
    // `scripts/test` sets this, and says so, where `spirv-val` is too old to know our extensions.
    let is_validating = std::env::var_os("CLTEST_VALIDATION").is_none_or(|value| value != "off");
    for module in fs::read_dir(scratch.path())
        .unwrap()
        .filter(|_| is_validating)
    {
        let mut validator = Command::new("spirv-val");
        validator.args(["--target-env", "vulkan1.2", "--scalar-block-layout"]);
        validator
            .arg("--workgroup-scalar-block-layout")
            .arg(module.unwrap().path());
        results.push(validator.output().expect("spirv-val is installed"));
    }
    match results.iter().find(|result| !result.status.success()) {
        Some(failure) => Err(String::from_utf8_lossy(&failure.stderr).into()),
        None => Ok(()),
    }
}
