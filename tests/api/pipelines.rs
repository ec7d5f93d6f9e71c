//! When Vulkan's pipelines are made, as the trace shows.

use std::time::Duration;
use std::{env, fs, thread};

use clast_harness::*;

const SOURCE: &str = "
    #define TIMES8(code) code code code code code code code code
    kernel void brief(global uint *p) { p[get_global_id(0)]++; }
    kernel void tangled(global uint *p) {
        size_t id = get_global_id(0);
        uint x = id + 1;
        if (x & 1) goto odd;
    even:
        x /= 2;
        if (x % 2 == 0) goto even;
    odd:
        if (x > 1) { x = 3 * x + 1; goto even; }
        p[id] += x;
    }
    kernel void lengthy(global uint *p) {
        uint x = p[get_global_id(0)];
        TIMES8(TIMES8(TIMES8(x = x * 77 ^ x >> 3; x += x >> 5;)))
        p[get_global_id(0)] = x;
    }";

fn traced(body: impl FnOnce(&Cl)) {
    let directory = tempfile::tempdir().unwrap();
    (Case::default().env("CLAST_TRACE", directory.path().join("trace"))).run(body);
}

fn pipelines() -> usize {
    let trace = fs::read_to_string(env::var_os("CLAST_TRACE").unwrap()).unwrap();
    trace.matches("create Vulkan pipeline").count()
}

/// The kernel must add one to each element.
fn try_many_group_sizes(cl: &Cl, name: &str) {
    let most: usize = cl.device_info(CL_DEVICE_MAX_WORK_GROUP_SIZE);
    let (kernel, buffer) = (cl.kernel(SOURCE, name), cl.buffer(&[0u32; 4096]));
    cl.set_arguments(kernel, &[&buffer]);
    let mut expected = [0; 4096];
    for size in (64..=most.min(1024)).step_by(16) {
        ok(cl.enqueue(kernel, &[], &[4 * size], &[size]));
        ok(cl.enqueue(kernel, &[], &[size + 1], &[]));
        for count in [4 * size, size + 1] {
            expected[..count].iter_mut().for_each(|each| *each += 1);
        }
    }
    assert!(cl.read::<u32>(buffer) == expected);
    assert!(pipelines() <= 2, "{}", pipelines());
}

#[test]
fn trying_many_group_sizes_makes_two_pipelines_at_most() {
    traced(|cl| try_many_group_sizes(cl, "brief"));
}

#[test]
fn a_dispatch_loop_does_not_make_a_pipeline_for_each_group_size() {
    traced(|cl| try_many_group_sizes(cl, "tangled"));
}

#[test]
fn a_long_kernels_pipeline_is_made_before_its_launch() {
    traced(|cl| {
        let lengthy = cl.kernel(SOURCE, "lengthy");
        let first = cl.kernel(
            "kernel void f(global uint *p) { *p = get_local_id(0); }",
            "f",
        );
        let buffer = cl.buffer(&[0u32; 100]);
        // The test's time limit ends this if the pipeline never comes.
        while pipelines() < 2 {
            cl.launch(first, &[&buffer], &[1]);
            thread::sleep(Duration::from_millis(20));
        }
        cl.launch(lengthy, &[&buffer], &[100]);
        assert_eq!(cl.read::<u32>(buffer), [0; 100]);
        assert_eq!(pipelines(), 2);
    });
}

#[test]
fn a_large_programs_kernels_get_a_new_group_size_together() {
    traced(|cl| {
        // The table makes the program large.
        let table =
            Vec::from_iter((0..70_000u32).map(|n| n.wrapping_mul(2_654_435_761).to_string()));
        let mut source = format!("constant uint TABLE[] = {{{}}};", table.join("u,"));
        source += "kernel void unused(global uint *p) { *p = TABLE[*p] + get_local_id(0); }";
        source += "kernel void huge(global uint *p) { local uint all[1 << 20]; all[*p] = 1; *p = all[p[1]]; }";
        for name in ["first", "second"] {
            source += &format!("kernel void {name}(global uint *p) {{ p[get_local_id(0)]++; }}");
        }
        let (program, buffer) = (cl.program(source, ""), cl.buffer(&[0u32; 8]));
        let [first, second, _] = ["first", "second", "huge"].map(|it| cl.kernel_of(program, it));
        for (size, count) in [(1, 2), (8, 4)] {
            for kernel in [first, second] {
                cl.set_arguments(kernel, &[&buffer]);
                ok(cl.enqueue(kernel, &[], &[size], &[size]));
                // The test's time limit ends this if the second's pipeline never comes.
                while pipelines() < count {
                    thread::sleep(Duration::from_millis(20));
                }
            }
        }
        assert_eq!(cl.read::<u32>(buffer), [4, 2, 2, 2, 2, 2, 2, 2]);
        assert_eq!(pipelines(), 4);
    });
}

#[test]
fn no_pipeline_is_made_ahead_for_a_kernel_that_cannot_be_launched() {
    traced(|cl| {
        let with = |attribute: &str, variable: &str| {
            let head =
                format!("__attribute__((reqd_work_group_size({attribute}))) kernel void lengthy");
            let source = SOURCE.replace("kernel void lengthy", &head);
            cl.kernel(
                &source.replace("uint x = p[get_global_id(0)];", variable),
                "lengthy",
            )
        };
        let (small, buffer) = ("uint x = *p;", cl.buffer(&[0u32; 8]));
        let large = "local uint all[1 << 20]; all[*p] = 1; uint x = all[p[1]];";
        let first = cl.kernel(
            "kernel void f(global uint *p) { *p = get_local_id(0); }",
            "f",
        );
        cl.launch(first, &[&buffer], &[1]);
        for (kernel, size) in [
            (with("65536, 1, 1", small), 65536),
            (with("8, 1, 1", large), 8),
        ] {
            cl.set_arguments(kernel, &[&buffer]);
            assert_ne!(cl.enqueue(kernel, &[], &[size], &[size]), CL_SUCCESS);
        }
        // This one's turn comes after theirs.
        let possible = with("8, 1, 1", small);
        while pipelines() < 2 {
            thread::sleep(Duration::from_millis(20));
        }
        cl.set_arguments(possible, &[&buffer]);
        ok(cl.enqueue(possible, &[], &[8], &[8]));
        assert_eq!(pipelines(), 2);
    });
}
