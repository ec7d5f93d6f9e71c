//! What a kernel's `printf` puts on the application's standard output.

use super::*;

#[test]
fn records_become_text() {
    let output = run(|cl| {
        let source = r#"kernel void f(int n) {
            printf("%d %s %5.2f %#v3hhx %zu%%\n", n, n ? "yes" : "no", 1.5f, (uchar3)(1, 2, 255), sizeof(int));
            printf("%v2hlg %ld %c\n", (float2)(0.25f, -3), -1L << 40, 'c');
        }"#;
        cl.launch(cl.kernel(source, "f"), &[&-3i32], &[1]);
        cl.finish();
    });
    let expected = "-3 yes  1.50 0x1,0x2,0xff 4%\n0.25,-3 -1099511627776 c\n";
    assert_eq!(output.stdout, expected);
}

#[test]
fn a_full_buffer_loses_whole_records_and_says_so() {
    let output = run(|cl| {
        let source = r#"kernel void f(ulong n) { printf("%v16lu\n", (ulong16)n); }"#;
        let capacity: usize = cl.device_info(CL_DEVICE_PRINTF_BUFFER_SIZE);
        cl.launch(cl.kernel(source, "f"), &[&1u64], &[capacity / 128]);
        cl.finish();
    });
    let line = ["1"; 16].join(",");
    assert!(output.stdout.lines().all(|printed| printed == line));
    assert!(output.stdout.lines().count() >= (1 << 20) / 132);
    assert!(output.stderr.contains("the rest is lost"));
}

#[test]
fn a_chain_of_launches_prints_in_order() {
    let output = run(|cl| {
        let kernel = cl.kernel(r#"kernel void f(int n) { printf("%d,", n); }"#, "f");
        (0..100).for_each(|n: i32| cl.launch(kernel, &[&n], &[1]));
        cl.finish();
    });
    let expected: String = (0..100).map(|n| format!("{n},")).collect();
    assert_eq!(output.stdout, expected);
}
