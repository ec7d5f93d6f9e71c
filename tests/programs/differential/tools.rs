//! The compilers other than clast's: the host's, for the right results, and a maker of SPIR-V.

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;

use clast_harness::build_dir;
use tempfile::TempDir;

use super::program::{BUFFERS, GROUP, INPUT, ITEMS, Program, ROUNDS, SLOT_BYTES};

const HOST_FLAGS: &str = "-pipe -Wno-psabi -fsigned-char -ffp-contract=off -fno-strict-aliasing";
/// These stop a program with undefined behaviour, and double the time to compile it.
const CHECKS: &str = "-fsanitize=undefined -fno-sanitize=alignment \
    -fsanitize-undefined-trap-on-error -Werror=return-type -Werror=implicit-function-declaration";

/// Runs programs on the host.
pub struct Host {
    dir: TempDir,
    sub_group_size: usize,
}

impl Host {
    pub fn new(sub_group_size: usize) -> Self {
        let dir = tempfile::tempdir().expect("a temporary directory");
        let files = [
            ("host.c", include_str!("host.c").as_bytes()),
            ("host.h", include_str!("host.h").as_bytes()),
            ("input", &INPUT),
        ];
        for (name, contents) in files {
            fs::write(dir.path().join(name), contents).expect("a file for the host");
        }
        let sizes = [
            ("ITEMS", ITEMS),
            ("GROUP", GROUP),
            ("SLOT_BYTES", SLOT_BYTES),
            ("BUFFERS", BUFFERS.len()),
            ("ROUNDS", ROUNDS as usize),
        ];
        let mut cc = Command::new("cc");
        cc.current_dir(&dir).args(HOST_FLAGS.split(' '));
        cc.args(sizes.map(|(name, value)| format!("-D{name}={value}")));
        cc.args("-O1 host.c -o host -rdynamic -lm -ldl".split(' '));
        output_of(&mut cc).expect("host.c compiles");
        Self {
            dir,
            sub_group_size,
        }
    }

    /// The buffers' right contents after the program in this file.
    pub fn results(&self, file: &Path, checked: bool) -> Result<Vec<u8>, String> {
        let library = file.with_extension("so");
        // Linking with the C library would take longer than compiling.
        let mut cc = Command::new("cc");
        cc.current_dir(&self.dir).args(HOST_FLAGS.split(' '));
        cc.args(if checked { CHECKS } else { "-w" }.split_whitespace());
        cc.args("-shared -fPIC -nostdlib -include host.h -xc".split(' '));
        output_of(cc.arg(file).args(["-lgcc", "-o"]).arg(&library))?;
        let input = File::open(self.dir.path().join("input")).expect("the host's input");
        let size = self.sub_group_size.to_string();
        let mut host = Command::new(self.dir.path().join("host"));
        output_of(host.arg(size).arg(library).stdin(input))
    }
}

/// Where a module that was made ahead lies.
pub fn kept_module(program: &Program, part: u8) -> PathBuf {
    let mut hasher = DefaultHasher::new();
    (program.to_string(), part).hash(&mut hasher);
    build_dir().join(format!("differential/modules/{:016x}.spv", hasher.finish()))
}

/// Writes one object of the program, whose text is in `file`, to `module` as SPIR-V.
///
/// Clang does not optimize, or it would assume what is under test.
pub fn make_module(program: &Program, part: u8, file: &Path, module: &Path) -> Result<(), String> {
    if let Ok(bytes) = fs::read(kept_module(program, part)) {
        return fs::write(module, bytes).map_err(|error| error.to_string());
    }
    let bitcode = file.with_extension("bc");
    let mut clang = Command::new("clang-15");
    clang.args("--target=spir64 -O0 -Xclang -disable-O0-optnone -c -emit-llvm".split(' '));
    clang.args(program.options_for(part).split(' '));
    output_of(clang.arg(file).arg("-o").arg(&bitcode))?;
    let mut translator = Command::new("llvm-spirv-15");
    translator.arg(format!("--spirv-mem2reg={}", program.route.promoted));
    output_of(translator.arg(bitcode).arg("-o").arg(module)).map(drop)
}

fn output_of(command: &mut Command) -> Result<Vec<u8>, String> {
    let name = command.get_program().display().to_string();
    let output = (command.output()).map_err(|error| format!("{name}: {error}"))?;
    if output.status.success() {
        return Ok(output.stdout);
    }
    let stderr = String::from_utf8_lossy(&output.stderr);
    let error = stderr.lines().find(|line| line.contains("error"));
    Err(format!(
        "{name}: {}\n{}",
        output.status,
        error.unwrap_or(&stderr)
    ))
}
