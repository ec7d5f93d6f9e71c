//! `CLAST_CHECK`. Each file under `tests/check/` is a test: a line that ends in a comment with a kind
//! of finding must be reported as that, and no other line may be.

mod launches;
mod programs;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::{env, fs};

use clast_binary::finding::{Deed, Finding, Kind, Tally};
use clast_harness::*;

/// How many `int`s each buffer has, and each `local` argument.
const N: usize = 64;

fn log_path() -> PathBuf {
    PathBuf::from(env::var_os("CLTEST_SCRATCH").expect("a sandbox")).join("findings")
}

fn at_level(level: &str, body: impl FnOnce(&Cl)) -> Output {
    Case::default().env("CLAST_CHECK", level).run_bare(|| {
        // The process has no other thread yet that reads the environment.
        unsafe { env::set_var("CLAST_CHECK_LOG", log_path()) };
        body(&Cl::open());
    })
}

fn checked(body: impl FnOnce(&Cl)) -> Output {
    at_level("all", body)
}

/// Those since the last call.
fn findings(cl: &Cl) -> Vec<Finding> {
    cl.finish();
    let text = fs::read_to_string(log_path()).unwrap_or_default();
    fs::write(log_path(), "").unwrap();
    let parts = text
        .lines()
        .map(|line| serde_json::from_str::<Tally>(line).unwrap());
    parts.flat_map(|part| part.findings).collect()
}

fn text(deed: &Deed) -> Option<&str> {
    deed.quote.as_ref().map(|quote| &*quote.text)
}

#[track_caller]
fn only_finding(cl: &Cl) -> Finding {
    let [finding] = findings(cl).try_into().expect("one finding");
    finding
}

/// Runs each kernel in two groups of 32, on as many as it takes of: a buffer to write, one that must
/// stay whole, `N`, and local memory.
fn run_file(name: &str) {
    checked(|cl| {
        let source = fs::read_to_string(format!("tests/check/{name}.cl")).unwrap();
        let setting = |key: &str| source.lines().find_map(|line| line.strip_prefix(key));
        setting("// needs: ").inspect(|feature| cl.require(feature));
        let program = cl.program(&source, setting("// options: ").unwrap_or(""));
        let (a, b) = (cl.buffer(&[0; N]), cl.buffer(&[7; N]));
        let names = info!(clGetProgramInfo(program, CL_PROGRAM_KERNEL_NAMES)).text();
        for name in names.split(';') {
            let kernel = cl.kernel_of(program, name);
            let count: u32 = info!(clGetKernelInfo(kernel, CL_KERNEL_NUM_ARGS)).get();
            let arguments: [&dyn Argument; 4] = [&a, &b, &(N as i32), &Local(4 * N)];
            cl.set_arguments(kernel, &arguments[..count as usize]);
            ok(cl.enqueue(kernel, &[], &[N], &[N / 2]));
            assert_eq!(cl.read::<i32>(b), [7; N], "{name}");
        }

        let marked = (1..).zip(source.lines()).filter_map(|(line, text)| {
            let kind: Kind = serde_json::from_value(text.split_once("; // ")?.1.into()).unwrap();
            Some(format!("{line}: {kind:?}: {text}"))
        });
        let mut found = BTreeSet::new();
        for finding in findings(cl) {
            for deed in finding.other.iter().chain([&finding.deed]) {
                let (line, kind) = (deed.place.line, finding.kind);
                found.insert(format!("{line}: {kind:?}: {}", text(deed).unwrap()));
            }
        }
        let differences: Vec<_> = (&found ^ &marked.collect()).into_iter().collect();
        assert!(
            differences.is_empty(),
            "found or marked alone: {differences:#?}"
        );
    });
}

macro_rules! files {
    ($($name:ident),*) => {$(
        #[test]
        fn $name() {
            run_file(stringify!($name));
        }
    )*};
}

files!(
    barriers, generic, global, races, stored, sub_groups, unwritten, variables
);
