//! Generates programs from seeds, and compares clast's results with those of the same text compiled
//! for the host.
//!
//! A program has no undefined behaviour: arithmetic is guarded, indices are reduced, every pointer
//! outlives what it is stored in, and a work-item touches another's memory only between barriers.

mod expression;
mod generator;
mod place;
mod program;
mod statement;
mod types;

use std::ops::Range;
use std::panic::catch_unwind;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use clast_harness::*;
use libtest_mimic::Trial;

const DEFAULT_SEEDS: Range<u64> = 0..36;
const SEEDS_PER_PROCESS: u64 = 3;

const ITEMS: usize = 32;
const GROUP: usize = 16;
/// The most that one work-item owns in any buffer or local array.
const SLOT_BYTES: usize = 256;
/// The kernel's checksums, two buffers of plain data, and one that may hold padding and pointers.
const BUFFERS: [&str; 4] = ["sums", "data0", "data1", "scratch"];
/// How often the kernel's loops with barriers go round.
const ROUNDS: u32 = 2;

pub fn trials() -> Vec<Trial> {
    if let Some(path) = env::var_os("CLTEST_PROGRAM").map(PathBuf::from) {
        let body = move |cl: &Cl| compare(cl, &path);
        return vec![crate::isolated("differential/file".into(), body)];
    }
    let seeds = env::var("CLTEST_SEEDS").map_or(DEFAULT_SEEDS, |text| {
        let bounds = text.split_once("..");
        let range = bounds.and_then(|(from, to)| Some(from.parse().ok()?..to.parse().ok()?));
        range.expect("CLTEST_SEEDS=FROM..TO")
    });
    let trial = |first: u64| {
        let seeds = first..seeds.end.min(first + SEEDS_PER_PROCESS);
        crate::isolated(format!("differential/{seeds:?}"), move |cl| {
            let fails = |&seed: &u64| catch_unwind(|| run_seed(cl, seed)).is_err();
            let failed: Vec<_> = seeds.filter(fails).collect();
            assert!(failed.is_empty(), "seeds {failed:?} failed");
        })
    };
    seeds
        .clone()
        .step_by(SEEDS_PER_PROCESS as usize)
        .map(trial)
        .collect()
}

/// The program's file stays if the test fails or crashes.
fn run_seed(cl: &Cl, seed: u64) {
    let generic = cl.has("__opencl_c_generic_address_space");
    let source = include_str!("prelude.h").to_owned() + &program::generate(seed, generic);
    let dir = build_dir().join("differential");
    let path = dir.join(format!("{seed}.cl"));
    fs::create_dir_all(dir).expect("a directory for the programs");
    fs::write(&path, source).expect("the program's file");
    eprintln!("the program is {}", path.display());
    compare(cl, &path);
    fs::remove_file(path).ok();
}

fn compare(cl: &Cl, path: &Path) {
    let source = fs::read_to_string(path).expect("the program's file");
    let mut initial = vec![0; BUFFERS.len() * ITEMS * SLOT_BYTES];
    fastrand::Rng::with_seed(0).fill(&mut initial);
    let expected = on_host(path, &initial);

    let options = if source.contains(" generic *") {
        "-w -cl-std=CL3.0"
    } else {
        "-w"
    };
    let kernel = cl.kernel_of(cl.program(&source, options), "test");
    let buffers: Vec<_> = initial
        .chunks(ITEMS * SLOT_BYTES)
        .map(|bytes| cl.buffer(bytes))
        .collect();
    let local = Local(GROUP * SLOT_BYTES);
    cl.set_arguments(
        kernel,
        &[
            &buffers[0],
            &buffers[1],
            &buffers[2],
            &buffers[3],
            &local,
            &ROUNDS,
        ],
    );
    ok(cl.enqueue(kernel, &[], &[ITEMS], &[GROUP]));

    let compared = BUFFERS
        .iter()
        .zip(buffers)
        .zip(expected.chunks(ITEMS * SLOT_BYTES));
    for ((name, buffer), expected) in compared.take(3) {
        let got = cl.read::<u8>(buffer);
        if let Some(at) = got.iter().zip(expected).position(|(a, b)| a != b) {
            panic!(
                "wrong result: byte {at} of {name} is {}, not {}",
                got[at], expected[at]
            );
        }
    }
}

fn on_host(program: &Path, initial: &[u8]) -> Vec<u8> {
    let dir = tempfile::tempdir().expect("a temporary directory");
    let [main, executable, input] = ["host.c", "host", "input"].map(|name| dir.path().join(name));
    fs::write(&main, include_str!("host.c")).expect("the host's main file");
    fs::write(&input, initial).expect("the host's input");
    let sizes = [
        ("ITEMS", ITEMS),
        ("GROUP", GROUP),
        ("SLOT_BYTES", SLOT_BYTES),
        ("BUFFERS", BUFFERS.len()),
        ("ROUNDS", ROUNDS as usize),
    ];
    let compiled = Command::new("cc")
        .args(["-w", "-Wno-psabi", "-fsigned-char"])
        .args(["-fsanitize=undefined", "-fsanitize-undefined-trap-on-error"])
        .args(sizes.map(|(name, value)| format!("-D{name}={value}")))
        .arg("-include")
        .args([program, &main, Path::new("-o"), &executable])
        .status();
    assert!(
        compiled.expect("cc").success(),
        "the host rejects the program"
    );
    let input = fs::File::open(input).expect("the host's input");
    let output = Command::new(executable)
        .stdin(input)
        .output()
        .expect("the host's program");
    assert!(output.status.success(), "on the host: {}", output.status);
    output.stdout
}
