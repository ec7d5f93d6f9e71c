//! Runs the files under `tests/kernels`, which are in the format of piglit's `cl-program-tester`.

mod argument;
mod data;
mod file;

use std::fs;
use std::path::{Path, PathBuf};

use clast_harness::*;

use argument::Bound;
use file::{File, Section};

pub fn trials() -> Vec<Trial> {
    let mut paths = Vec::new();
    find(Path::new("tests/kernels"), &mut paths);
    paths.sort();
    let all = paths.clone();
    // An emulator translates the Vulkan driver anew in each process, which outlasts most files.
    let together = is_emulated()
        .then(|| crate::isolated("kernels_together".into(), move |cl| run_files(cl, &all)));
    let trial = |path: PathBuf| {
        let name = path.strip_prefix("tests").expect("a path under tests");
        let name = name.with_extension("").display().to_string();
        crate::isolated(name, move |cl| {
            run_file(cl, &path)
                .unwrap_or_else(|Lacks(name)| skip(&format!("the device lacks {name}")))
        })
    };
    paths.into_iter().map(trial).chain(together).collect()
}

fn find(dir: &Path, paths: &mut Vec<PathBuf>) {
    for entry in fs::read_dir(dir).expect("tests/kernels under the working directory") {
        let path = entry.expect("a directory entry").path();
        if path.is_dir() {
            find(&path, paths);
        } else if path.extension().is_some_and(|ending| ending == "cl") {
            paths.push(path);
        }
    }
}

/// What a file needs and the device does not have.
struct Lacks(String);

fn run_files(cl: &Cl, paths: &[PathBuf]) {
    let mut lacking = Vec::new();
    for path in paths {
        println!("starting {}", path.display());
        if let Err(Lacks(name)) = run_file(cl, path) {
            lacking.push(format!("{name} for {}", path.display()));
        }
    }
    if !lacking.is_empty() {
        skip(&format!(
            "the rest passed, but the device lacks {}",
            lacking.join(", ")
        ));
    }
}

fn run_file(cl: &Cl, path: &Path) -> Result<(), Lacks> {
    let source = fs::read(path).expect("the test's file");
    let File { config, tests } = File::parse(&String::from_utf8_lossy(&source));
    let named = config.all("require_device_extensions");
    let images = (config.flag("need_image_support")).then_some("__opencl_c_images");
    let mut needs = named.flat_map(str::split_whitespace).chain(images);
    if let Some(name) = needs.find(|name| !cl.has(name)) {
        return Err(Lacks(name.into()));
    }
    if config.flag("need_special_values") && !keeps_special_values() {
        return Err(Lacks("exact infinities and NaN".into()));
    }

    let program = cl.source(&source);
    let code = cl.build(program, config.get("build_options").unwrap_or(""));
    let log = cl.build_log(program);
    let fails = config.flag("expect_build_fail");
    let expected = if fails {
        CL_BUILD_PROGRAM_FAILURE
    } else {
        CL_SUCCESS
    };
    assert_eq!(code, expected, "build log:\n{log}");
    for text in config.all("expect_build_log") {
        assert!(log.contains(text), "no {text:?} in the build log:\n{log}");
    }

    let mut failures = Vec::new();
    for test in &tests {
        let name = test.get("name").unwrap_or("test");
        println!("running {name}");
        let wrong = run_test(cl, program, &config, test);
        failures.extend(wrong.iter().map(|line| format!("{name}: {line}")));
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
    Ok(())
}

/// Launches one kernel, and describes the values that are wrong.
fn run_test(cl: &Cl, program: cl_program, config: &Section, test: &Section) -> Vec<String> {
    let setting = |key| test.get(key).or(config.get(key));
    let number = |word: &str| word.parse::<usize>().expect("a size");
    let dimensions = setting("dimensions").map_or(1, number);
    let sizes = |text: Option<&str>| -> Vec<usize> {
        let words = text.unwrap_or("").split_whitespace();
        words.take(dimensions).map(number).collect()
    };

    let kernel = cl.kernel_of(program, setting("kernel_name").expect("a kernel_name"));
    let mut bound: Vec<Bound> = test
        .all("arg_in")
        .map(|line| Bound::input(cl, kernel, line))
        .collect();
    let expected: Vec<_> = test
        .all("arg_out")
        .map(|line| argument::output(cl, kernel, line, &mut bound))
        .collect();
    assert!(!expected.is_empty(), "a test needs an arg_out");

    let offset = sizes(setting("global_offset"));
    let global = sizes(setting("global_size").or(Some("1 1 1")));
    ok(cl.enqueue(kernel, &offset, &global, &sizes(setting("local_size"))));
    expected
        .iter()
        .flat_map(|output| output.check(cl))
        .collect()
}
