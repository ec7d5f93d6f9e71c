//! Calls each built-in on constants and on the same values at run time, and compares the two. The
//! compilers fold the first call, and may assume things there that the device does not.

mod kernel;
mod library;
mod number;
mod rules;

use std::collections::BTreeMap;
use std::env;

use clast_harness::{Case, Cl, Trial, trial};
use fastrand::Rng;
use regex_lite::Regex;

use kernel::{Knowledge, Overload};
use library::{Demangler, Parameter, takes_reals};
use rules::{Closeness, LEFT_OUT, RETURNS_NOTHING, Rules};

const SUB_GROUPS: &str = "__opencl_c_subgroups";

/// Each test has the overloads that need just these.
const TESTS: [(&str, &[&str]); 7] = [
    ("plain", &[]),
    ("half", &["cl_khr_fp16"]),
    ("double", &["cl_khr_fp64"]),
    ("half_and_double", &["cl_khr_fp16", "cl_khr_fp64"]),
    ("sub_group", &[SUB_GROUPS]),
    ("sub_group_half", &[SUB_GROUPS, "cl_khr_fp16"]),
    ("sub_group_double", &[SUB_GROUPS, "cl_khr_fp64"]),
];

/// The overloads in one kernel. More would pass the budget for inlining, and then nothing would fold.
const SHORT_PER_KERNEL: usize = 8;
const LONG_PER_KERNEL: usize = 1;

pub fn trials() -> Vec<Trial> {
    let test = |(name, needs): (&str, &'static [&str])| {
        trial(format!("constants/{name}"), move || {
            let rounds = env::var("CLTEST_ROUNDS").map_or(Ok(1), |text| text.parse());
            let rounds: u64 = rounds.expect("CLTEST_ROUNDS=N");
            // Most of lavapipe's time would go into optimizing its machine code.
            let case = Case::default().env("GALLIVM_PERF", "nopt");
            (case.limit(600 * rounds)).run(|cl| check(cl, needs, rounds));
            Ok(())
        })
    };
    TESTS.into_iter().map(test).collect()
}

fn check(cl: &Cl, needs: &[&str], rounds: u64) {
    needs.iter().for_each(|name| cl.require(name));
    let (families, mut failures) = (families(needs), Vec::new());
    for round in 0..rounds {
        let mut rng = Rng::with_seed(round);
        let knowledge = Knowledge {
            is_partial: round & 2 != 0,
            is_the_drivers: round & 1 != 0,
        };
        let mut chosen = Vec::new();
        for family in families.values() {
            chosen.extend(choose(family, &mut rng));
        }
        assert!(!chosen.is_empty());
        let is_long = |overload: &Overload| overload.rule.closeness == Closeness::Near;
        let (long, short): (Vec<_>, Vec<_>) = chosen.into_iter().partition(is_long);
        for overloads in (short.chunks(SHORT_PER_KERNEL)).chain(long.chunks(LONG_PER_KERNEL)) {
            failures.extend(kernel::check(cl, overloads, knowledge, &mut rng));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

/// One overload on real types and one on integers. Short vectors are likelier, as they cost less.
fn choose(family: &[Overload], rng: &mut Rng) -> Vec<Overload> {
    let one = |reals: bool| {
        let is_of_kind = |each: &&Overload| takes_reals(&each.parameters) == reals;
        let kind = Vec::from_iter(family.iter().filter(is_of_kind));
        let draws = (0..3).filter_map(|_| rng.choice(&kind));
        draws
            .min_by_key(|each| each.lanes().max(4))
            .copied()
            .cloned()
    };
    [true, false].into_iter().filter_map(one).collect()
}

/// The overloads that need just `needs`, by their name without its width.
fn families(needs: &[&str]) -> BTreeMap<String, Vec<Overload>> {
    let pattern = |text| Regex::new(text).expect("a regular expression");
    let [left_out, returns_nothing] = [LEFT_OUT, RETURNS_NOTHING].map(pattern);
    let with_width = pattern(r"^((?:convert|vload|vstore)\D*)(\d+)(.*)");
    let (demangler, rules) = (Demangler::default(), Rules::default());
    let mut families = BTreeMap::<_, Vec<_>>::new();
    for (name, mangled) in library::builtins() {
        if left_out.is_match(&name) {
            continue;
        }
        let (family, width) = match with_width.captures(&name) {
            Some(parts) => (parts[1].to_owned() + &parts[3], parts[2].parse()),
            None => (name.clone(), Ok(1)),
        };
        let width = width.expect("a width");
        let read = |mangled: &String| demangler.parameters(name.starts_with("atom"), mangled);
        let overloads = Vec::from_iter(mangled.iter().filter_map(read));
        assert!(!overloads.is_empty(), "no overload of {name} can be called");
        let rule = [false, true].map(|reals| rules.find(&name, reals));
        let returns = !returns_nothing.is_match(&name);
        for parameters in overloads {
            if needs_of(&name, &parameters) == needs {
                families.entry(family.clone()).or_default().push(Overload {
                    name: name.clone(),
                    rule: rule[usize::from(takes_reals(&parameters))],
                    parameters,
                    returns,
                    width,
                });
            }
        }
    }
    families
}

/// In the order of [`TESTS`].
fn needs_of(name: &str, parameters: &[Parameter]) -> Vec<&'static str> {
    let values = parameters.iter().filter_map(|parameter| match parameter {
        Parameter::Private(_) if name.contains("_half") => None,
        _ => parameter.number(),
    });
    let mut needs = Vec::from_iter(values.filter_map(|ty| ty.element.extension()));
    let by_name = [
        ("sub_group", SUB_GROUPS),
        ("convert_half", "cl_khr_fp16"),
        ("convert_double", "cl_khr_fp64"),
    ];
    needs.extend(
        by_name
            .iter()
            .filter(|by| name.contains(by.0))
            .map(|by| by.1),
    );
    // `nan` makes a real of its operand's size.
    if let ("nan", [Parameter::Value(ty)]) = (name, parameters) {
        let mut real = ty.element;
        real.class = number::Class::Real;
        needs.extend(real.extension());
    }
    needs.sort();
    needs.dedup();
    needs
}
