//! The math built-ins' accuracy. The check is the C program in tests/math, since its references
//! need `long double`.

use clast_harness::{Sandbox, c_compiler, skip, target_program};

const SAMPLES: &str = "4096";
const TYPE_IS_MISSING: i32 = 77;

fn check(type_name: &str, needs: Option<&str>) {
    let sandbox = Sandbox::default().limit(300);
    let program = sandbox.path("accuracy");
    let compiled = c_compiler()
        .current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/math"))
        .args(["accuracy.c", "device.c", "functions.c", "-lOpenCL", "-lm"])
        .args(["-Wall", "-o"])
        .arg(&program)
        .status();
    assert!(compiled.expect("cc").success());

    let output = sandbox.run(target_program(program).args([SAMPLES, type_name]));
    if let (Some(name), Ok(())) = (needs, output.require_status(TYPE_IS_MISSING)) {
        skip(&format!("the device lacks {name}"));
    }
    if let Err(failure) = output.require_status(0) {
        let lines = output.stdout.lines().filter(|line| !line.contains("ULP"));
        panic!("{}\n{failure}", Vec::from_iter(lines).join("\n"));
    }
}

#[test]
fn halves_are_within_their_limits() {
    check("half", Some("cl_khr_fp16"));
}

#[test]
fn floats_are_within_their_limits() {
    check("float", None);
}

#[test]
fn doubles_are_within_their_limits() {
    check("double", Some("cl_khr_fp64"));
}
