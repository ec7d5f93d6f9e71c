//! The math built-ins' accuracy. The check is the C program in tests/math, since its references
//! need `long double`.

use std::process::Command;

use clast_harness::Sandbox;

const SAMPLES: &str = "4096";

fn check(type_name: &str) {
    let sandbox = Sandbox::default().limit(300);
    let program = sandbox.path("accuracy");
    let compiled = Command::new("cc")
        .current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/math"))
        .args(["accuracy.c", "device.c", "functions.c", "-lOpenCL", "-lm"])
        .args(["-Wall", "-o"])
        .arg(&program)
        .status();
    assert!(compiled.expect("cc").success());

    let output = sandbox.run(Command::new(program).args([SAMPLES, type_name]));
    for line in output.stdout.lines().filter(|line| !line.contains("ULP")) {
        eprintln!("{line}");
    }
    if let Err(failure) = output.require_status(0) {
        panic!("{failure}");
    }
}

#[test]
fn halves_are_within_their_limits() {
    check("half");
}

#[test]
fn floats_are_within_their_limits() {
    check("float");
}

#[test]
fn doubles_are_within_their_limits() {
    check("double");
}
