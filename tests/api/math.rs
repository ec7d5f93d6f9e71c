//! The math built-ins' accuracy. The check is the C program in tests/math, since its references
//! need `long double`.

use clast_harness::*;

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
fn denormal_floats_fare_as_reported_whether_or_not_a_kernel_uses_halves() {
    const SOURCE: &str = "kernel void test(global float *x) {
        x[3] = x[0] * x[1];
        x[4] = x[2] + x[2];
        x[5] = x[2] / 2;
        x[6] = fma(x[0], x[1], x[2]);
        x[7] = x[2] > 0;
    #ifdef HALF
        x[8] = (half)x[8] * (half)x[8];
    #endif
    }";
    run(|cl| {
        cl.require("cl_khr_fp16");
        let tiny = f32::MIN_POSITIVE / 16.0;
        let input = [
            0.5f32.powi(100),
            0.5f32.powi(30),
            tiny,
            0.,
            0.,
            0.,
            0.,
            0.,
            0.5f32.powi(10),
        ];
        let [plain, with_half] = ["", "-DHALF"].map(|options| {
            let kernel = cl.kernel_of(cl.program(SOURCE, options), "test");
            let buffer = cl.buffer(&input);
            cl.launch(kernel, &[&buffer], &[1]);
            cl.read::<f32>(buffer)
        });
        assert_eq!(plain[..8], with_half[..8]);
        let keeps = |name| cl.device_info::<cl_device_fp_config>(name) & CL_FP_DENORM != 0;
        if keeps(CL_DEVICE_SINGLE_FP_CONFIG) {
            assert_eq!(plain[3..8], [tiny, 2.0 * tiny, tiny / 2.0, 2.0 * tiny, 1.0]);
        }
        if keeps(CL_DEVICE_HALF_FP_CONFIG) {
            assert_eq!(with_half[8], 0.5f32.powi(20));
        }
    });
}

#[test]
fn floats_are_within_their_limits() {
    check("float", None);
}

#[test]
fn doubles_are_within_their_limits() {
    check("double", Some("cl_khr_fp64"));
}
