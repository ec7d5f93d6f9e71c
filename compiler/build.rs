//! Compiles the C++ shims, and the built-ins into the library that `clast-cc` embeds.
//!
//! Each output is kept under the hash of its command and its input, so only what changed is compiled
//! again. `CLAST_BUILD_CACHE` names a directory in which several checkouts share those outputs.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write as _;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::{self, Command};
use std::sync::Mutex;
use std::{env, fs, thread};

const SHIMS: &[&str] = &[
    "src/frontend/clang/assembly.cpp",
    "src/frontend/clang/folding.cpp",
    "src/frontend/clang/leniency.cpp",
    "src/frontend/clang/origins.cpp",
    "src/frontend/clang/shim.cpp",
    "src/frontend/clang/steps.cpp",
    "src/llvm/checked.cpp",
    "src/llvm/lending.cpp",
    "src/llvm/loops.cpp",
    "src/llvm/passes.cpp",
    "src/llvm/shim.cpp",
    "src/llvm/sprawl.cpp",
    "src/llvm/streaming.cpp",
    "src/llvm/surgery.cpp",
    "src/llvm/undefined.cpp",
    "src/llvm/variables.cpp",
];
const SHIM_HEADERS: &[&str] = &[
    "src/frontend/clang/findings.h",
    "src/frontend/clang/visitor.h",
];
const BUILTINS: &str = "builtins";

/// Enough to shrink the bitcode. The real optimization follows inlining into a kernel.
const BUILTIN_PASSES: &str = "-passes=function(sroa,early-cse)";

/// Commands that make one file. Each reads the output of the one before.
struct Task {
    commands: Vec<Command>,
    output: PathBuf,
}

fn main() {
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    let cache = env::var_os("CLAST_BUILD_CACHE").map_or(out.join("cache"), PathBuf::from);
    fs::create_dir_all(&cache).expect("the cache directory can be made");
    for path in SHIMS.iter().chain(SHIM_HEADERS).chain([&BUILTINS]) {
        println!("cargo::rerun-if-changed={path}");
    }

    let tools = PathBuf::from(llvm_config("--bindir"));
    let version = llvm_config("--version");
    let mut shims = cc::Build::new();
    shims.cpp(true).warnings(false).debug(false).opt_level(0);
    for flag in llvm_config("--cxxflags").split_whitespace() {
        shims.flag(flag);
    }
    let mut tasks = Vec::new();
    for &shim in SHIMS {
        let mut compile = shims.get_compiler().to_command();
        compile.args(["-c", shim]);
        tasks.push(Task::new(shim.as_ref(), vec![compile], &version, &cache));
    }
    let sources = builtin_sources(BUILTINS.as_ref());
    for source in &sources {
        let mut compile = Command::new(tools.join("clang"));
        compile.arg(format!("@{BUILTINS}/flags")).arg(source);
        let mut shrink = Command::new(tools.join("opt"));
        shrink.arg(BUILTIN_PASSES);
        tasks.push(Task::new(source, vec![compile, shrink], &version, &cache));
    }
    let outputs: Vec<PathBuf> = tasks.iter().map(|task| task.output.clone()).collect();
    run_all(tasks);

    let (objects, modules) = outputs.split_at(SHIMS.len());
    shims.objects(objects).compile("shims");
    write_library(&sources, modules, &tools, &out);
    let resources = output_of(Command::new(tools.join("clang")).arg("-print-resource-dir"));
    println!("cargo::rustc-env=CLANG_RESOURCES={resources}");
    println!("cargo::rustc-link-lib=dylib=clang-cpp");
    // A relocatable installation keeps LLVM's libraries beside the compiler.
    let libraries = llvm_config("--libdir");
    println!("cargo::rustc-link-arg=-Wl,--disable-new-dtags,-rpath,$ORIGIN:{libraries}");
}

impl Task {
    fn new(source: &Path, commands: Vec<Command>, version: &str, cache: &Path) -> Self {
        let mut inputs = BTreeSet::new();
        gather_includes(source, &mut inputs);
        if source.starts_with(BUILTINS) {
            inputs.insert(Path::new(BUILTINS).join("flags"));
        }
        let mut hasher = DefaultHasher::new();
        version.hash(&mut hasher);
        for command in &commands {
            command.get_program().hash(&mut hasher);
            command.get_args().for_each(|word| word.hash(&mut hasher));
        }
        for input in inputs {
            fs::read(input).ok().hash(&mut hasher);
        }
        let output = cache.join(format!("{:016x}.o", hasher.finish()));
        Self { commands, output }
    }

    fn run(self) -> bool {
        let mut previous: Option<PathBuf> = None;
        for (step, mut command) in self.commands.into_iter().enumerate() {
            let partial = (self.output).with_extension(format!("{}.{step}", process::id()));
            let status = command.args(&previous).arg("-o").arg(&partial).status();
            previous.replace(partial).map(fs::remove_file);
            if !status.as_ref().is_ok_and(|status| status.success()) {
                eprintln!("{command:?} failed: {status:?}");
                return false;
            }
        }
        previous.is_some_and(|last| fs::rename(last, self.output).is_ok())
    }
}

fn run_all(tasks: Vec<Task>) {
    let jobs = env::var("NUM_JOBS").map_or(1, |jobs| jobs.parse().unwrap_or(1));
    let waiting = Mutex::new(tasks.into_iter().filter(|task| !task.output.exists()));
    let next = || waiting.lock().expect("no worker panics").next();
    let work = || {
        std::iter::from_fn(next)
            .map(Task::run)
            .filter(|ok| !ok)
            .count()
    };
    let failures: usize = thread::scope(|scope| {
        let workers: Vec<_> = (0..jobs).map(|_| scope.spawn(work)).collect();
        (workers.into_iter().flat_map(|worker| worker.join())).sum()
    });
    if failures > 0 {
        process::exit(1);
    }
}

fn builtin_sources(directory: &Path) -> Vec<PathBuf> {
    let mut sources = Vec::new();
    for entry in fs::read_dir(directory).expect("the built-ins are readable") {
        let path = entry.expect("the built-ins are readable").path();
        if path.is_dir() {
            sources.extend(builtin_sources(&path));
        } else if path.extension().is_some_and(|extension| extension == "cl") {
            sources.push(path);
        }
    }
    sources.sort();
    sources
}

/// Adds `file` and all that its `#include "..."` lines reach.
fn gather_includes(file: &Path, found: &mut BTreeSet<PathBuf>) {
    let (Ok(path), Ok(text)) = (file.canonicalize(), fs::read_to_string(file)) else {
        return;
    };
    if !found.insert(path) {
        return;
    }
    for line in text.lines().filter(|line| line.contains("include")) {
        if let Some(name) = line.split('"').nth(1) {
            gather_includes(&file.with_file_name(name), found);
            gather_includes(&Path::new(BUILTINS).join(name), found);
        }
    }
}

/// Writes `modules.rs`, an array of the modules' bitcode, and `symbols.txt`, a sorted list of lines
/// that each give a function's name and the index of its module.
fn write_library(sources: &[PathBuf], modules: &[PathBuf], tools: &Path, out: &Path) {
    let mut array = String::new();
    let mut symbols = BTreeMap::new();
    for (index, module) in modules.iter().enumerate() {
        let copy = out.join(format!("module{index}.bc"));
        fs::copy(module, &copy).expect("OUT_DIR is writable");
        writeln!(array, "include_bytes!({copy:?}),").expect("a string takes any text");
        for name in defined_symbols(module, tools).lines() {
            if let Some(other) = symbols.insert(name.to_owned(), index) {
                panic!(
                    "{:?} and {:?} define {name}",
                    sources[other], sources[index]
                );
            }
        }
    }
    let lines: String = (symbols.iter())
        .map(|(name, index)| format!("{name} {index}\n"))
        .collect();
    fs::write(out.join("modules.rs"), format!("[{array}]")).expect("OUT_DIR is writable");
    fs::write(out.join("symbols.txt"), lines).expect("OUT_DIR is writable");
}

fn defined_symbols(module: &Path, tools: &Path) -> String {
    let list = module.with_extension("symbols");
    fs::read_to_string(&list).unwrap_or_else(|_| {
        let options = ["--defined-only", "--extern-only", "--just-symbol-name"];
        let names = output_of(
            Command::new(tools.join("llvm-nm"))
                .args(options)
                .arg(module),
        );
        let partial = list.with_extension(format!("{}", process::id()));
        fs::write(&partial, &names).expect("the cache is writable");
        fs::rename(partial, list).expect("the cache is writable");
        names
    })
}

fn llvm_config(question: &str) -> String {
    let program = env::var_os("DEP_LLVM_22_CONFIG_PATH").expect("llvm-sys found LLVM 22");
    output_of(Command::new(program).arg(question))
}

fn output_of(command: &mut Command) -> String {
    match command.output() {
        Ok(output) if output.status.success() => {
            String::from_utf8_lossy(&output.stdout).trim().to_owned()
        }
        result => panic!("{command:?} failed: {result:?}"),
    }
}
