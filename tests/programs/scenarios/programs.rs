//! Compiles the scenarios, once for each state of their sources.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use clast_harness::{build_dir, c_compiler};

pub const SOURCES: &str = "tests/scenarios";

/// Each executable, and the directory of its scenarios.
pub const EXECUTABLES: [(&str, &str); 2] = [("linked", ""), ("unlinked", "unlinked")];

const FLAGS: &str = "-g -D_GNU_SOURCE -Wall -Wno-unused-const-variable -Werror -pthread -fPIC";

/// The files in a directory of the sources, relative to those.
fn files(dir: &str) -> Vec<PathBuf> {
    let entries = fs::read_dir(Path::new(SOURCES).join(dir)).expect(SOURCES);
    let name = |entry: std::io::Result<fs::DirEntry>| entry.expect("a directory entry").file_name();
    let mut files: Vec<_> = entries
        .map(|entry| Path::new(dir).join(name(entry)))
        .collect();
    files.sort();
    files
}

pub fn c_files(dir: &str) -> Vec<PathBuf> {
    let is_c = |path: &PathBuf| path.extension().is_some_and(|ending| ending == "c");
    files(dir).into_iter().filter(is_c).collect()
}

/// The directory with the executables, the plug-in and the probe layer.
pub fn built() -> &'static Path {
    static DIR: OnceLock<PathBuf> = OnceLock::new();
    DIR.get_or_init(|| {
        let mut state = DefaultHasher::new();
        include_str!("programs.rs").hash(&mut state);
        for file in ["", "unlinked", "support"].into_iter().flat_map(files) {
            fs::read(Path::new(SOURCES).join(file))
                .ok()
                .hash(&mut state);
        }
        let (dir, state) = (build_dir().join("scenarios"), state.finish().to_string());
        if fs::read_to_string(dir.join("state")).ok().as_ref() != Some(&state) {
            build(&dir);
            fs::write(dir.join("state"), state).expect("the scenarios' state");
        }
        dir
    })
}

fn build(dir: &Path) {
    fs::create_dir_all(dir).expect("a directory for the scenarios");
    let compile = |name: &str, scenarios: Vec<PathBuf>, rest: &str| {
        let status = c_compiler()
            .current_dir(SOURCES)
            .args(FLAGS.split(' '))
            .arg("-o")
            .arg(dir.join(name))
            .args(scenarios)
            .args(rest.split_whitespace())
            .status();
        assert!(status.expect("cc").success(), "{name} does not compile");
    };
    // The C++ library is linked statically, as the validation layer may need a newer shared one.
    let linked = "-rdynamic support/scenario.c support/app.c support/extensions.c \
        support/opengl.c support/hooks.cpp -lOpenCL -lm -l:libstdc++.a -Wl,--exclude-libs,ALL";
    let unlinked = "-rdynamic support/scenario.c";
    for ((name, sources), rest) in EXECUTABLES.into_iter().zip([linked, unlinked]) {
        compile(name, c_files(sources), rest);
    }
    compile(
        "plugin.so",
        Vec::new(),
        "-shared support/plugin.c support/app.c -lOpenCL",
    );
    compile(
        "probe.so",
        Vec::new(),
        "-shared -Wl,-z,nodelete support/probe.c",
    );
    // Like the real ones, the stand-ins for LLVM and for a driver are never unloaded.
    let neighbour = "-shared support/neighbour.c";
    let llvm = format!("{neighbour} -DAS_LLVM -Wl,-z,nodelete,-soname,llvm.so");
    compile("llvm.so", Vec::new(), &llvm);
    let driver = "-shared support/idle_driver.c -Wl,-z,nodelete";
    for (name, rest) in [("neighbour.so", neighbour), ("idle_driver.so", driver)] {
        let needs = [
            "-Wl,--no-as-needed,-rpath,$ORIGIN".into(),
            dir.join("llvm.so"),
        ];
        compile(name, needs.into(), rest);
    }
    let manifest = Path::new(SOURCES).join("support/probe.json");
    fs::copy(manifest, dir.join("probe.json")).expect("the probe layer's manifest");
}
