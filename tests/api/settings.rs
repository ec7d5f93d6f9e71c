//! The `CLAST_*` variables.

use clast_harness::*;

#[test]
fn a_mistyped_value_is_reported_and_ignored() {
    let output = (Case::default())
        .env("CLAST_LOG", "loud\x1b[2J")
        .env("CLAST_CACHE", "of")
        .run(|cl| cl.finish());
    let lines: Vec<&str> = output.stderr.lines().collect();
    assert_eq!(lines.len(), 2, "{lines:?}");
    assert!(lines[0].contains("CLAST_LOG") && lines[0].contains("warn, info or debug"));
    assert!(lines[1].contains("CLAST_CACHE=\"of\""));
    assert!(!output.stderr.contains('\x1b'));
}

#[test]
fn a_device_choice_that_matches_nothing_lists_nothing_and_says_so() {
    let output = Case::default().env("CLAST_DEVICE", "abacus").run_bare(|| {
        let (mut platform, mut count) = (null_mut(), 9);
        ok(unsafe { clGetPlatformIDs(1, &mut platform, null_mut()) });
        let code =
            unsafe { clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 0, null_mut(), &mut count) };
        assert_eq!((code, count), (CL_DEVICE_NOT_FOUND, 0));
    });
    assert!(
        output
            .stderr
            .contains("CLAST_DEVICE selects no usable device")
    );
}

#[test]
fn a_missing_compiler_is_named_in_the_build_log() {
    let case = Case::default().env("CLAST_COMPILER", "/no such/clast-cc");
    case.run(|cl| {
        let program = cl.source("kernel void f() {}");
        assert_eq!(cl.build(program, ""), CL_BUILD_PROGRAM_FAILURE);
        assert!(
            cl.build_log(program)
                .contains("/no such/clast-cc, cannot be started")
        );
    });
}

fn fuses(cl: &Cl) -> bool {
    let config: cl_device_fp_config = cl.device_info(CL_DEVICE_SINGLE_FP_CONFIG);
    let source = "kernel void f(global int *p) {
        #ifdef FP_FAST_FMAF
        *p = 1;
        #endif
    }";
    let seen = cl.buffer(&[0]);
    cl.launch(cl.kernel(source, "f"), &[&seen], &[1]);
    let fuses = config & CL_FP_FMA != 0;
    assert_eq!(cl.read::<i32>(seen), [i32::from(fuses)]);
    fuses
}

fn without_fma_extension(quirks: &str) -> Case {
    (Case::default().env("CLAST_MINIMAL", "1")).env("CLAST_QUIRKS", quirks)
}

#[test]
fn a_quirk_forced_on_reaches_the_queries_and_the_compiler() {
    let case = without_fma_extension("-virtues, +Fuses_FMA");
    case.run(|cl| assert!(fuses(cl)));
}

#[test]
fn a_quirk_forced_off_reaches_the_queries_and_the_compiler() {
    let case = without_fma_extension("+virtues,-fuses_fma");
    case.run(|cl| assert!(!fuses(cl)));
}

#[test]
fn a_demanding_kernel_is_advised_small_groups_unless_it_requires_a_size() {
    let source = "
        #define TIMES8(code) code code code code code code code code
        #define ROUNDS TIMES8(TIMES8(TIMES8(TIMES8(x = x * 77 ^ x >> 3;))))
        kernel void brief(global uint *p) { ++*p; }
        kernel void lengthy(global uint *p) { uint x = *p; ROUNDS *p = x; }
        kernel void crowded(global uint16 *p) {
            uint16 a = p[0], b = p[1], c = p[2], d = p[3];
            p[get_local_id(0) + 4] = 7;
            p[0] = a * d, p[1] = b * c;
        }
        __attribute__((reqd_work_group_size(32, 16, 1)))
        kernel void sized(global uint *p) { uint x = *p; ROUNDS *p = x; }";
    let case = Case::default().env("CLAST_QUIRKS", "+spills_in_large_groups");
    case.run(|cl| {
        let most: usize = cl.device_info(CL_DEVICE_MAX_WORK_GROUP_SIZE);
        for (name, size) in [
            ("brief", most),
            ("lengthy", 256),
            ("crowded", 256),
            ("sized", 512),
        ] {
            let kernel = cl.kernel(source, name);
            let query = CL_KERNEL_WORK_GROUP_SIZE;
            let found: usize = info!(clGetKernelWorkGroupInfo(kernel, cl.device, query)).get();
            assert_eq!(found, size.min(most), "{name}");
        }
        // Programs that never ask still run.
        let (kernel, buffer) = (
            cl.kernel(source, "crowded"),
            cl.buffer(&vec![0u32; 32 * most]),
        );
        cl.set_arguments(kernel, &[&buffer]);
        ok(cl.enqueue(kernel, &[], &[most], &[most]));
        assert_eq!(cl.read::<u32>(buffer)[16 * (most + 3)], 7);
    });
}

#[test]
fn a_query_of_another_vendor_is_no_warning() {
    let output = Case::default().env("CLAST_LOG", "warn").run(|cl| {
        for name in [0x4001, 0x40e0, 0x1fff] {
            assert!(try_info!(clGetDeviceInfo(cl.device, name)).is_err());
        }
    });
    assert_eq!(output.stderr.matches("param_name").count(), 1, "{output}");
    assert!(output.stderr.contains("param_name 0x1fff"), "{output}");
}

#[test]
fn without_a_device_there_is_no_platform_beside_another_driver() {
    Case::default().env("CLAST_DEVICE", "abacus").run_bare(|| {
        let vendors = std::path::PathBuf::from(std::env::var_os("OCL_ICD_VENDORS").unwrap());
        std::fs::write(vendors.join("other.icd"), "libother.so").unwrap();
        let mut count = 9;
        let code = unsafe { clGetPlatformIDs(0, null_mut(), &mut count) };
        assert_eq!((code, count), (-1001, 0));
    });
}
