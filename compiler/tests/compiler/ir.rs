//! The IR's text form holds all that the back end needs.

use std::fs;
use std::path::Path;
use std::process::Command;

use clast_backend::ir::Module;
use clast_binary::target::Target;

use crate::{COMPILER, in_tests};

/// With the benchmark's, these have every kind of operation.
const KERNELS: [&str; 9] = [
    "builtins/address_space.cl",
    "builtins/broadcast_beside_local.cl",
    "chosen_images.cl",
    "local_atomics.cl",
    "long_division_by_constants.cl",
    "pointer_integer_round_trip.cl",
    "shared_call_arguments.cl",
    "struct_by_value.cl",
    "switch_into_loop.cl",
];

#[test]
fn real_kernels_read_back_and_give_the_same_spirv() {
    let benchmark = fs::read_dir(in_tests("../../benches/kernels")).unwrap();
    let tests = KERNELS.map(|name| in_tests("../../tests/kernels").join(name));
    for file in benchmark.map(|entry| entry.unwrap().path()).chain(tests) {
        let shaders = tempfile::tempdir().unwrap();
        compile(&file, &["--output", shaders.path().to_str().unwrap()]);
        let text = compile(&file, &["--emit", "ir"]);
        let kernels: Vec<&str> = text.split("// kernel ").skip(1).collect();
        assert!(!kernels.is_empty(), "{}", file.display());
        for (name, text) in kernels.iter().map(|each| each.split_once('\n').unwrap()) {
            let target = Target::full();
            let (legal, shader) = clast_backend::legalize(read(text), &target).unwrap();
            let shader = clast_backend::emit(&read(&legal.to_string()), &target, shader).unwrap();
            let bytes = shader.spirv.iter().flat_map(|word| word.to_le_bytes());
            let direct = fs::read(shaders.path().join(format!("{name}.spv"))).unwrap();
            assert!(bytes.eq(direct), "{name} in {}", file.display());
        }
    }
}

fn read(text: &str) -> Module {
    let module: Module = text.parse().unwrap();
    assert_eq!(module.to_string(), text);
    module
}

fn compile(file: &Path, arguments: &[&str]) -> String {
    let source = fs::read_to_string(file).unwrap();
    let options = (source.lines()).find_map(|line| line.strip_prefix("build_options:"));
    let mut command = Command::new(COMPILER);
    command.arg(file).args(arguments);
    // The benchmark defines this for one of its kernels.
    let options = options.unwrap_or("-DSTEP=1");
    let output = (command.args(["--options", options]).output()).unwrap();
    let log = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{log}");
    String::from_utf8(output.stdout).unwrap()
}
