//! What a finding can say of the source, by where the program came from.

use std::process::Command;

use super::*;

const SOURCE: &str = "kernel void f(global int *out, int n) {
    { int sums[2] = {n, n}; out[0] = sums[n & 1]; }
    int sums[4] = {n};
#line 40 \"generated.cl\"
    out[1] = sums[n];
}";

const MODULE: &str = r#"
    OpCapability Addresses
    OpCapability Kernel
    OpMemoryModel Physical64 OpenCL
    OpEntryPoint Kernel %main "f"
    %file = OpString "sums.cl"
    OpName %sum "sum"
    %void = OpTypeVoid
    %int = OpTypeInt 32 0
    %global = OpTypePointer CrossWorkgroup %int
    %private = OpTypePointer Function %int
    %signature = OpTypeFunction %void %global %int
    %main = OpFunction %void None %signature
    %out = OpFunctionParameter %global
    %n = OpFunctionParameter %int
    %start = OpLabel
    %sum = OpVariable %private Function
    OpLine %file 7 12
    %place = OpPtrAccessChain %private %sum %n
    %value = OpLoad %int %place
    OpNoLine
    %end = OpPtrAccessChain %global %out %n
    OpStore %end %value
    OpReturn
    OpFunctionEnd
"#;

fn launch(cl: &Cl, program: cl_program) {
    ok(cl.build(program, ""));
    cl.launch(cl.kernel_of(program, "f"), &[&cl.buffer(&[0; 2]), &4], &[1]);
}

fn scratch(name: &str) -> PathBuf {
    log_path().with_file_name(name)
}

#[test]
fn a_binary_that_was_built_without_checks_has_the_lines_and_names() {
    checked(|cl| {
        fs::write(scratch("f.cl"), SOURCE).unwrap();
        let mut compiler = Command::new(build_dir().join("clast-cc"));
        compiler.arg(scratch("f.cl")).args(["--emit", "binary"]);
        let binary = compiler.env_remove("CLAST_CHECK").output().unwrap().stdout;
        fs::remove_file(scratch("f.cl")).unwrap();
        let (start, length) = (binary.as_ptr(), binary.len());
        let program = create(|e| unsafe {
            clCreateProgramWithBinary(cl.context, 1, &cl.device, &length, &start, null_mut(), e)
        });
        launch(cl, program.unwrap());
        let Finding { deed, object, .. } = only_finding(cl);
        assert_eq!(deed.place.to_string(), "generated.cl:40:14");
        assert_eq!(deed.place.text, "    out[1] = sums[n];");
        assert_eq!(object.unwrap(), "the private variable sums");
    });
}

#[test]
fn an_included_file_is_named() {
    checked(|cl| {
        let header = scratch("put.h");
        fs::write(
            &header,
            "\r\nvoid put(global int *p) {\r\n\t*p = 1;\r\n}\r\n",
        )
        .unwrap();
        let source = "kernel void f(global int *out, int n) { put(out + n); }";
        launch(cl, cl.source(format!("#include {header:?}\n{source}")));
        let place = only_finding(cl).deed.place;
        assert_eq!(place.to_string(), format!("{}:3:5", header.display()));
        assert_eq!(place.text, "\t*p = 1;");
    });
}

#[test]
fn spirv_has_the_lines_and_names_of_its_debug_information() {
    checked(|cl| {
        let (text, module) = (scratch("f.spvasm"), scratch("f.spv"));
        fs::write(&text, MODULE).unwrap();
        let mut assembler = Command::new("spirv-as");
        assembler
            .args(["--target-env", "spv1.0", "-o"])
            .args([&module, &text]);
        assert!(assembler.status().unwrap().success());
        launch(cl, cl.module(&fs::read(module).unwrap()));
        let describe = |each: Finding| format!("{}: {}", each.deed.place, each.object.unwrap());
        let found: Vec<String> = findings(cl).into_iter().map(describe).collect();
        let expected = [
            "<function f>: argument 0 (int*)",
            "sums.cl:7:12: the private variable sum",
        ];
        assert_eq!(found, expected);
    });
}
