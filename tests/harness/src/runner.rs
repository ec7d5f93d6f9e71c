//! Runs tests, and keeps those that were skipped apart from those that passed.

use std::panic;
use std::process::ExitCode;
use std::{env, thread};

use clap::Parser;
use libtest_mimic::{Arguments, Completion, Trial};

const EXPECTED_SKIPS: &str = include_str!("../../expected_skips.txt");

/// A function with `clast_test_attribute`'s `#[test]`.
pub struct Function {
    pub path: &'static str,
    pub body: fn(),
}

inventory::collect!(Function);

/// What a skipped test's thread unwinds with.
pub(crate) struct Skipped(pub String);

#[derive(Parser)]
struct CommandLine {
    #[command(flatten)]
    arguments: Arguments,
    /// More filters. A test runs if any of them matches
    filters: Vec<String>,
}

/// Runs the tests that the command line selects.
pub fn run_trials(mut trials: Vec<Trial>) -> ExitCode {
    let CommandLine {
        mut arguments,
        mut filters,
    } = CommandLine::parse();
    if !filters.is_empty() {
        filters.extend(arguments.filter.take());
        let matches = |name: &str, filter: &str| match arguments.exact {
            true => name == filter,
            false => name.contains(filter),
        };
        trials.retain(|trial| filters.iter().any(|filter| matches(trial.name(), filter)));
    }
    libtest_mimic::run(&arguments, trials).exit_code()
}

/// The crate's `#[test]` functions.
pub fn functions() -> Vec<Trial> {
    let mut functions = Vec::from_iter(inventory::iter::<Function>);
    functions.sort_by_key(|function| function.path);
    let named = |function: &'static Function| {
        let (_, name) = function.path.split_once("::").expect("a crate's name");
        trial(name.to_owned(), || {
            (function.body)();
            Ok(())
        })
    };
    functions.into_iter().map(named).collect()
}

/// A test that may [`skip`](crate::skip). It runs on a thread that has its name. With `--nocapture`
/// the failure that it returns is shown at once, as well as at the end.
pub fn trial(name: String, body: impl FnOnce() -> Result<(), String> + Send + 'static) -> Trial {
    Trial::ignorable_test(name.clone(), move || {
        let thread = thread::Builder::new().name(name.clone()).spawn(body)?;
        let outcome = match thread.join().map_err(|payload| payload.downcast()) {
            Ok(result) => result.map(|()| Completion::Completed),
            Err(Ok(skipped)) => judge(*skipped),
            Err(Err(payload)) => panic::resume_unwind(payload),
        };
        if let Err(failure) = &outcome
            && CommandLine::parse().arguments.nocapture
        {
            eprintln!("{name}: {failure}");
        }
        Ok(outcome?)
    })
}

fn judge(Skipped(reason): Skipped) -> Result<Completion, String> {
    let is_strict = env::var_os("CLTEST_SKIPS").is_some_and(|value| value == "expected");
    if is_strict && !is_expected(&reason) {
        return Err(format!(
            "skipped, for a reason that tests/expected_skips.txt does not list: {reason}"
        ));
    }
    Ok(Completion::ignored_with(reason))
}

fn is_expected(reason: &str) -> bool {
    let mut applies = true;
    EXPECTED_SKIPS.lines().any(|line| {
        let heading = line
            .strip_prefix('[')
            .and_then(|rest| rest.strip_suffix(']'));
        if let Some((name, value)) = heading.and_then(|heading| heading.split_once('=')) {
            applies = env::var_os(name).is_some_and(|set| set == value);
        }
        applies && line == reason
    })
}
