//! Tests that are programs, not Rust functions. `docs/testing.md` describes each kind.

mod constants;
mod differential;
mod kernels;
mod scenarios;

use std::env;
use std::process::ExitCode;

use clap::Parser;
use clast_harness::{Cl, Trial, run, run_trials, trial};

fn main() -> ExitCode {
    if env::args_os()
        .nth(1)
        .is_some_and(|first| first == differential::COMMAND)
    {
        return differential::Hunt::parse_from(env::args_os().skip(1)).run();
    }
    let trials = [
        kernels::trials(),
        constants::trials(),
        differential::trials(),
        scenarios::trials(),
    ];
    run_trials(trials.into_iter().flatten().collect())
}

/// A test whose body runs in a process of its own.
fn isolated(name: String, body: impl FnOnce(&Cl) + Send + 'static) -> Trial {
    trial(name, move || {
        run(body);
        Ok(())
    })
}
