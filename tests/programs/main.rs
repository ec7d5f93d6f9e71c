//! Tests that are programs, not Rust functions. `docs/testing.md` describes each kind.

mod differential;
mod kernels;
mod scenarios;

use std::env;
use std::process::ExitCode;

use clap::Parser;
use clast_harness::{Case, Cl};
use libtest_mimic::{Arguments, Completion, Trial};

fn main() -> ExitCode {
    if env::args_os()
        .nth(1)
        .is_some_and(|first| first == differential::COMMAND)
    {
        return differential::Hunt::parse_from(env::args_os().skip(1)).run();
    }
    let trials = [
        kernels::trials(),
        differential::trials(),
        scenarios::trials(),
    ];
    libtest_mimic::run(
        &Arguments::from_args(),
        trials.into_iter().flatten().collect(),
    )
    .exit_code()
}

/// A test whose body runs in a process of its own.
fn isolated(name: String, body: impl FnOnce(&Cl) + Send + 'static) -> Trial {
    trial(name.clone(), move || {
        let output = Case::default().run_named(&name, || body(&Cl::open()))?;
        Ok(output
            .skipped()
            .map_or(Completion::Completed, Completion::ignored_with))
    })
}

/// With `--nocapture` a failure is shown at once, as well as at the end.
fn trial(name: String, run: impl FnOnce() -> Result<Completion, String> + Send + 'static) -> Trial {
    Trial::ignorable_test(name.clone(), move || {
        let outcome = run();
        if let Err(failure) = &outcome
            && Arguments::from_args().nocapture
        {
            eprintln!("{name}: {failure}");
        }
        Ok(outcome?)
    })
}
