//! What a kernel's `printf` puts on the application's standard output.

use super::*;
use crate::il::{assemble, built};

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

const GENERIC_FORMAT: &str = r#"
    OpCapability Addresses
    OpCapability Kernel
    OpCapability Int8
    OpCapability Int64
    OpCapability GenericPointer
    OpExtension "SPV_EXT_relaxed_printf_string_address_space"
    %std = OpExtInstImport "OpenCL.std"
    OpMemoryModel Physical64 OpenCL
    OpEntryPoint Kernel %main "main"
    OpDecorate %text Constant
    %void = OpTypeVoid
    %char = OpTypeInt 8 0
    %int = OpTypeInt 32 0
    %four = OpConstant %int 4
    %percent = OpConstant %char 37
    %d = OpConstant %char 100
    %newline = OpConstant %char 10
    %nul = OpConstant %char 0
    %array = OpTypeArray %char %four
    %bytes = OpConstantComposite %array %percent %d %newline %nul
    %to_array = OpTypePointer CrossWorkgroup %array
    %global = OpTypePointer CrossWorkgroup %char
    %generic = OpTypePointer Generic %char
    %text = OpVariable %to_array CrossWorkgroup %bytes
    %signature = OpTypeFunction %void
    %main = OpFunction %void None %signature
    %entry = OpLabel
    %start = OpBitcast %global %text
    %format = OpPtrCastToGeneric %generic %start
    %result = OpExtInst %int %std printf %format %four
    OpReturn
    OpFunctionEnd
"#;

#[test]
fn a_format_in_spirv_may_be_a_generic_pointer() {
    let module = assemble(GENERIC_FORMAT);
    let output = run(|cl| {
        cl.launch(cl.kernel_of(built(cl, &module), "main"), &[], &[1]);
        cl.finish();
    });
    assert_eq!(output.stdout, "4\n");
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

#[test]
fn many_sites_print_in_the_order_of_the_code() {
    let output = run(|cl| {
        let site = |at: u32| format!("if (n >> {} & 1) printf(\"{at}:%d,\", n);\n", at % 8);
        let source = format!(
            "kernel void f(int n) {{ {} }}",
            String::from_iter((0..160).map(site))
        );
        cl.launch(cl.kernel(&source, "f"), &[&5], &[1]);
        cl.finish();
    });
    let wanted = (0..160)
        .filter(|at| 5 >> (at % 8) & 1 == 1)
        .map(|at| format!("{at}:5,"));
    assert_eq!(output.stdout, String::from_iter(wanted));
}
