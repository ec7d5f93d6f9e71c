//! Tests of the host API. Each runs in a process of its own; see the harness.

// Every unsafe block here is a call of OpenCL's C interface, often with deliberately bad arguments.
#![allow(clippy::undocumented_unsafe_blocks)]

#[macro_use]
extern crate clast_test_attribute;

mod cache;
mod check;
mod convergence;
mod event;
mod icd;
mod identity;
mod il;
mod kernel;
mod launch;
mod library;
mod limits;
mod long;
mod math;
mod memory;
mod ordering;
mod pipelines;
mod platform;
mod private;
mod program;
mod repeats;
mod settings;
mod skips;
mod slices;
mod sub_groups;
mod variables;

fn main() -> std::process::ExitCode {
    clast_harness::run_trials(clast_harness::functions())
}
