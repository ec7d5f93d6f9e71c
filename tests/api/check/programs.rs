//! What a finding can say of the source, by where the program came from.

use std::process::Command;

use super::*;
use crate::program::{binary_of, compile, link, load};

const SOURCE: &str = "kernel void f(global int *out, int n) {
    { int sums[2] = {n, n}; out[0] = sums[n & 1]; }
    int sums[4] = {n};
#line 40 \"generated.cl\"
    out[1] = sums[n];
}";

const MODULE: &str = r#"
    OpCapability Addresses
    OpCapability Kernel
    %debug = OpExtInstImport "OpenCL.DebugInfo.100"
    OpMemoryModel Physical64 OpenCL
    OpEntryPoint Kernel %main "f"
    %file = OpString "sums.cl"
    %name = OpString "out"
    OpName %sum "sum"
    OpName %tile "tile"
    %void = OpTypeVoid
    %int = OpTypeInt 32 0
    %global = OpTypePointer CrossWorkgroup %int
    %private = OpTypePointer Function %int
    %int4 = OpTypeVector %int 4
    %local = OpTypePointer Workgroup %int4
    %tile = OpVariable %local Workgroup
    %none = OpExtInst %void %debug DebugInfoNone
    %described = OpExtInst %void %debug DebugLocalVariable %name %none %none 1 0 %none None 1
    %signature = OpTypeFunction %void %global %int
    %main = OpFunction %void None %signature
    %out = OpFunctionParameter %global
    %n = OpFunctionParameter %int
    %start = OpLabel
    %sum = OpVariable %private Function
    %told = OpExtInst %void %debug DebugValue %described %out %none
    OpLine %file 7 12
    %place = OpPtrAccessChain %private %sum %n
    %value = OpLoad %int %place
    OpNoLine
    %end = OpPtrAccessChain %global %out %n
    OpStore %end %value
    OpLine %file 9 1
    %old = OpLoad %int4 %tile
    %new = OpCompositeInsert %int4 %n %old 1
    OpStore %tile %new
    OpLine %file 10 1
    %again = OpLoad %int4 %tile
    %lane = OpCompositeExtract %int %again 2
    OpStore %out %lane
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

/// A binary of [`SOURCE`] from another process, which shares the cache and checks nothing.
fn binary_from_elsewhere() -> Vec<u8> {
    let mut command = Command::new(env::current_exe().unwrap());
    let name = std::thread::current().name().unwrap().to_owned();
    command.args(["--exact", &name]).env("CLAST_CHECK", "off");
    assert!(command.output().unwrap().status.success());
    fs::read(scratch("binary")).unwrap()
}

#[test]
fn a_binary_has_no_text_and_the_cache_supplies_it() {
    checked(|cl| {
        if env::var("CLAST_CHECK").unwrap() == "off" {
            return fs::write(scratch("binary"), binary_of(cl.program(SOURCE, ""))).unwrap();
        }
        let binary = binary_from_elsewhere();
        assert!(!String::from_utf8_lossy(&binary).contains("sums[n"));
        launch(cl, load(cl, &binary).unwrap());
        let Finding { deed, object, .. } = only_finding(cl);
        assert_eq!(deed.place.to_string(), "generated.cl:40:14");
        assert_eq!(text(&deed), Some("    out[1] = sums[n];"));
        assert_eq!(object.unwrap(), "the private variable sums");
    });
}

#[test]
fn a_binary_from_another_machine_quotes_only_files_that_are_there() {
    let output = checked(|cl| {
        let header = scratch("put.h");
        fs::write(&header, "\r\n    out[n] = 1;\r\n").unwrap();
        let body = format!("\n#include {header:?}\n#line 9 \"gone.cl\"\n    out[-n] = 2;");
        let source = format!("kernel void f(global int *out, int n) {{{body}}}");
        fs::write(scratch("f.cl"), source).unwrap();
        let mut compiler = Command::new(build_dir().join("clast-cc"));
        compiler.arg(scratch("f.cl")).args(["--emit", "binary"]);
        launch(cl, load(cl, &compiler.output().unwrap().stdout).unwrap());
        let found = findings(cl);
        let texts: Vec<_> = found.iter().map(|each| text(&each.deed)).collect();
        assert_eq!(texts, [Some("    out[n] = 1;"), None]);
    });
    let expected = "gone.cl:9:13: error: out-of-bounds write of 4 bytes
    9 | (the source is not at hand)";
    assert!(output.stderr.contains(expected), "{output}");
}

#[test]
fn linked_sources_have_their_own_lines() {
    checked(|cl| {
        let sources = [
            "void put(global int *p) { *p = 1; }",
            "void put(global int *); kernel void f(global int *out, int n) { put(out + n); out[-n] = 2; }",
        ];
        let objects = sources.map(|source| compile(cl, source, " "));
        let kernel = cl.kernel_of(link(cl, c"", &objects).0, "f");
        cl.launch(kernel, &[&cl.buffer(&[0; 2]), &4], &[1]);
        let found = findings(cl);
        let texts: Vec<_> = found.iter().map(|each| text(&each.deed)).collect();
        assert_eq!(texts, sources.map(Some));
    });
}

#[test]
fn a_long_line_is_quoted_around_the_column_and_stays_text() {
    let output = checked(|cl| {
        let padding = "\u{e9}".repeat(500);
        let body = format!("/* {padding}\x1b[2J */ out[n] = 1; /* {padding} */");
        launch(
            cl,
            cl.source(format!(
                "kernel void f(global int *out, int n) {{ {body} }}"
            )),
        );
        cl.finish();
    });
    let lines: Vec<&str> = output.stderr.lines().collect();
    let (before, after) = ("\u{e9}".repeat(105), "\u{e9}".repeat(112));
    assert_eq!(
        lines[1],
        format!("    1 | ...{before} [2J */ out[n] = 1; /* {after}...")
    );
    assert_eq!(lines[2], format!("      | {:123}^", ""));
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
        let Finding { deed, .. } = only_finding(cl);
        assert_eq!(deed.place.to_string(), format!("{}:3:5", header.display()));
        assert_eq!(text(&deed), Some("\t*p = 1;"));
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
            "<function f>: argument 0 (int* out)",
            "sums.cl:7:12: the private variable sum",
            "sums.cl:10:1: the local variable tile",
        ];
        assert_eq!(found, expected);
    });
}
