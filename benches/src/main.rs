//! Runs the same work on two OpenCL platforms, alternating, checks that the results agree, and
//! prints medians and ratios.
//!
//! Each platform works in a process that has loaded no other driver, so that neither pays for the
//! other's start-up, threads or memory, and a crash costs one row.

mod digest;
mod report;
mod rows;
mod runner;
mod worker;

use std::fs;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::Parser;

use crate::report::{Line, Measurement, Report};
use crate::rows::Row;
use crate::runner::Runner;

/// Compares the speed of two OpenCL platforms. Fails if they disagree or the first cannot do a row
#[derive(Parser)]
struct Options {
    /// The platform to measure, and the one to compare it with: a part of its name, or its library.
    /// Names are looked for in a libclast.so beside this program, $OCL_ICD_VENDORS and /etc/OpenCL/vendors
    #[arg(num_args = 1..=2, required_unless_present_any = ["list", "role"])]
    platforms: Vec<String>,
    /// Only these rows or groups
    #[arg(long, value_delimiter = ',')]
    rows: Vec<String>,
    /// Leave these rows or groups out
    #[arg(long, value_delimiter = ',')]
    skip: Vec<String>,
    /// Samples of each row on each platform, after one to warm up
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u32).range(1..))]
    rounds: u32,
    /// Tiny sizes, to check results on a CPU
    #[arg(long)]
    small: bool,
    /// The seconds that one step of a row may take
    #[arg(long, default_value_t = 20, value_parser = clap::value_parser!(u64).range(1..))]
    limit: u64,
    /// Write every sample here
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Draw the ratios here, as SVG
    #[arg(long, value_name = "FILE")]
    chart: Option<PathBuf>,
    /// Describe the rows
    #[arg(long)]
    list: bool,
    #[arg(long, hide = true)]
    role: Option<worker::Role>,
}

fn main() -> Result<ExitCode> {
    let options = Options::parse();
    if let Some(role) = options.role {
        return worker::play(role, options.small).map(|()| ExitCode::SUCCESS);
    }
    let rows = choose_rows(&options)?;
    if options.list {
        for row in rows {
            println!("{:<8} {:<18} {}", row.group, row.name, row.description);
        }
        return Ok(ExitCode::SUCCESS);
    }

    let limit = Duration::from_secs(options.limit);
    let find = |name: &String| Runner::find(name, options.small, limit);
    let mut runners = options
        .platforms
        .iter()
        .map(find)
        .collect::<Result<Vec<_>>>()?;
    let mut report = Report::new(
        runners.iter().map(Runner::identity).collect(),
        options.small,
    );
    print!("{}", report.heading());
    for row in rows {
        let line = Line::new(row, measure(row, &mut runners, options.rounds));
        println!("{line}");
        report.add(line);
    }
    print!("{}", report.summary());

    for (path, contents) in [
        (options.json, report.json()?),
        (options.chart, report.chart()),
    ] {
        if let Some(path) = path {
            fs::write(&path, contents)
                .with_context(|| format!("cannot write {}", path.display()))?;
        }
    }
    Ok(ExitCode::from(u8::from(report.has_failure())))
}

fn choose_rows(options: &Options) -> Result<Vec<&'static Row>> {
    let names = |row: &Row, word: &String| word == row.name || word == row.group;
    for word in options.rows.iter().chain(&options.skip) {
        ensure!(
            rows::all().any(|row| names(row, word)),
            "no row or group is called {word:?}; see --list"
        );
    }
    let is_among = |row: &Row, words: &[String]| words.iter().any(|word| names(row, word));
    let is_wanted = |row: &&Row| options.rows.is_empty() || is_among(row, &options.rows);
    Ok(rows::all()
        .filter(is_wanted)
        .filter(|row| !is_among(row, &options.skip))
        .collect())
}

fn measure(row: &Row, runners: &mut [Runner], rounds: u32) -> Vec<Measurement> {
    let mut samples: Vec<_> = runners
        .iter_mut()
        .map(|runner| runner.prepare(row).map(|()| Vec::new()))
        .collect();
    for round in 0..=rounds {
        let mut turns: Vec<_> = runners.iter_mut().zip(&mut samples).collect();
        if round % 2 == 1 {
            turns.reverse();
        }
        for (runner, state) in turns {
            let Ok(taken) = state else { continue };
            match runner.sample() {
                Ok(sample) => taken.extend((round > 0).then_some(sample)),
                Err(failure) => *state = Err(failure),
            }
        }
    }
    let finish = |(runner, samples): (&mut Runner, Result<_, _>)| Ok((samples?, runner.finish()?));
    runners.iter_mut().zip(samples).map(finish).collect()
}
