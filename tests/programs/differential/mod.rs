//! Generates programs from seeds, and compares clast's results with those of the same text compiled
//! for the host. The tests here run fixed seeds, and [`Hunt`] runs fresh ones.

mod generate;
mod hunt;
mod judge;
mod program;
mod reduce;
mod tools;
mod worker;

use std::ops::Range;
use std::sync::LazyLock;

use clast_harness::{Trial, skip};

use generate::{Choice, Feature, generate};
pub use hunt::Hunt;
use judge::Judge;
use program::Program;

/// The first argument that starts [`Hunt`] in place of the tests.
pub const COMMAND: &str = "--random";

const LARGE: [Feature; 3] = [Feature::Wide, Feature::CallTree, Feature::Chains];

/// Each test's name, the features that all its programs have, and their seeds.
#[rustfmt::skip]
const TESTS: &[(&str, &[Feature], Range<u64>)] = {
    use Feature::*;
    &[
        ("memory", &[Casts, Unions, Vectors, ManyArrays], 0..6),
        ("pointers", &[StoredPointers, Generic], 10..16),
        ("misaligned", &[Misaligned], 20..26),
        ("gotos", &[Gotos, Machines], 30..38),
        ("edges", &[Edges, Floats], 40..46),
        ("floats", &[Floats, Doubles, FloatDivision], 50..56),
        ("sub_groups", &[SubGroups], 60..68),
        ("locks", &[Locks], 70..76),
        ("linked", &[Linked, SubGroups, Locks], 80..84),
        ("spirv", &[Spirv, SubGroups, Locks], 90..96),
        ("wide", &[Wide], 100..101),
        ("call_tree", &[CallTree], 110..111),
        ("chains", &[Chains], 120..122),
    ]
};

macro_rules! saved {
    ($($name:literal $(needs $($feature:ident)&+)?),*) => {
        [$(($name, &[$($(Feature::$feature),+)?], include_str!(concat!("saved/", $name, ".cl")))),*]
    };
}

/// Programs that have met a fault in a Vulkan driver. They are kept as text, since any change to the
/// generator gives their seeds other programs.
const SAVED: &[(&str, &[Feature], &str)] = &saved!(
    "branch_on_private",
    "diverged_calls" needs SubGroups & Doubles & Floats & FloatDivision,
    "diverged_loops_in_calls",
    "index_from_rotation",
    "nested_calls",
    "packed_struct",
    "shorts_of_a_long",
    "struct_copies",
    "swapped_bytes",
    "tickets_after_break",
    "words_of_wide_vectors" needs SubGroups
);

static JUDGE: LazyLock<Judge> = LazyLock::new(|| Judge::new(true));

fn require(feature: &Feature) {
    if let Some(name) = JUDGE.lacking.get(feature) {
        skip(&format!("the device lacks {name}"));
    }
}

pub fn trials() -> Vec<Trial> {
    let trial = |(name, with, seeds): &'static (&str, &[Feature], Range<u64>)| {
        crate::trial(format!("differential/{name}"), move || {
            require(&with[0]);
            let programs = programs(&JUDGE, with, seeds.clone());
            let verdicts = JUDGE.run(&programs, 90, true);
            let describe = |((seed, program), verdict): ((u64, &Program), Option<_>)| {
                let failure = verdict?;
                let path = hunt::save(&format!("{name}_{seed}"), program);
                Some(format!("{}: {failure}\n", path.display()))
            };
            let verdicts = seeds.clone().zip(&programs).zip(verdicts);
            let failures: String = verdicts.filter_map(describe).collect();
            if !failures.is_empty() {
                return Err(failures);
            }
            // The programs ran without what else the device lacks, which is less than was meant.
            with.iter().for_each(require);
            Ok(())
        })
    };
    let reducer = Trial::test("differential/reducer", || {
        the_reducer_keeps_only_what_fails();
        Ok(())
    });
    let saved = SAVED.iter().map(|(name, needs, text)| {
        crate::trial(format!("differential/saved/{name}"), move || {
            needs.iter().for_each(require);
            let program = Program::parse(text).expect("a program with its route and options");
            let failure = JUDGE.run_one(&program, 90);
            failure.map_or(Ok(()), |failure| Err(failure.to_string()))
        })
    });
    TESTS
        .iter()
        .map(trial)
        .chain(saved)
        .chain([reducer])
        .collect()
}

/// Programs are large only where a test asks for that.
fn programs(judge: &Judge, with: &[Feature], seeds: Range<u64>) -> Vec<Program> {
    let large = LARGE.iter().filter(|feature| !with.contains(feature));
    let choice = Choice {
        with: with.to_vec(),
        without: large.chain(judge.lacking.keys()).copied().collect(),
    };
    seeds.map(|seed| generate(seed, &choice).0).collect()
}

/// The programs of all the tests.
fn quick_programs(judge: &Judge) -> Vec<Program> {
    let tests = TESTS.iter();
    tests
        .flat_map(|(_, with, seeds)| programs(judge, with, seeds.clone()))
        .collect()
}

fn the_reducer_keeps_only_what_fails() {
    let choice = Choice {
        with: vec![
            Feature::Edges,
            Feature::Locks,
            Feature::Wide,
            Feature::Linked,
        ],
        without: Vec::new(),
    };
    for seed in 0..5 {
        let (program, _) = generate(seed, &choice);
        let line = program.body.lines().rfind(|line| line.contains("DIVIDE"));
        let line = line.expect("a division");
        let reduced = reduce::reduce(program.clone(), |candidate| candidate.body.contains(line));
        // The line, in its function.
        assert_eq!(reduced.body.lines().count(), 3, "{reduced}");
        assert!(!reduced.route.linked && !reduced.macros.contains("FENCE"));
        assert!(Program::parse(&reduced.to_string()).is_some_and(|read| read.body == reduced.body));
    }
}
