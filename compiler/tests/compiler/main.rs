//! Tests of `clast-cc`, from outside.

mod connection;
mod ir;
mod server;
mod spirv;
mod text;

use std::path::{Path, PathBuf};
use std::process::Command;

const COMPILER: &str = env!("CARGO_BIN_EXE_clast-cc");

fn in_tests(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests")
        .join(path)
}

/// The SPIR-V module for a file of assembly.
fn assemble(file: &Path) -> Vec<u8> {
    let mut assembler = Command::new("spirv-as");
    let output = assembler
        .args(["--target-env", "spv1.4", "-o", "-"])
        .arg(file)
        .output();
    let output = output.expect("spirv-as is installed");
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    output.stdout
}
