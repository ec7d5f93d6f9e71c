//! Runs programs on the host and in a worker, and says which failed and how.

use std::collections::BTreeMap;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::Command;
use std::{fmt, fs};

use clap::ValueEnum;
use clast_harness::{Output, Sandbox, this_program};

use super::generate::Feature;
use super::program::{Program, difference};
use super::tools::{Host, make_module};
use super::worker::{START, module_path, results_path};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Wrong,
    Hang,
    Crash,
    /// An OpenCL call failed.
    Error,
    /// The validation layer complained.
    Misuse,
    /// Another compiler refused the program, or the host found it undefined.
    Invalid,
}

pub struct Failure {
    pub kind: Kind,
    pub detail: String,
}

pub struct Judge {
    host: Host,
    /// The features that the device cannot run, each with what it lacks for that.
    pub lacking: BTreeMap<Feature, String>,
    /// Whether to run under the validation layer and as users do, at several times the cost.
    thorough: bool,
}

impl Judge {
    pub fn new(thorough: bool) -> Self {
        let output = sandbox(thorough).run(worker().arg("--describe"));
        output
            .require_status(0)
            .unwrap_or_else(|failure| panic!("{failure}"));
        let mut lines = output.stdout.lines();
        let size = lines.next().and_then(|line| line.parse().ok());
        let lack = |line: &str| {
            let (feature, name) = line.split_once(' ')?;
            let mut features = Feature::value_variants().iter();
            let feature = features.find(|each| format!("{each:?}") == feature)?;
            Some((*feature, name.to_owned()))
        };
        Self {
            host: Host::new(size.expect("a sub-group size")),
            lacking: lines.filter_map(lack).collect(),
            thorough,
        }
    }

    /// One verdict for each program, which may take `seconds`. With `doubted`, the host checks each
    /// for undefined behaviour first; otherwise only those that fail.
    pub fn run(&self, programs: &[Program], seconds: u32, doubted: bool) -> Vec<Option<Failure>> {
        let sandbox =
            sandbox(self.thorough).limit(u64::from(seconds) * (programs.len() as u64 + 2));
        let file = |at: usize| sandbox.path(&format!("{at}.cl"));
        let prepare = |(at, program): (usize, &Program)| {
            fs::write(file(at), program.to_string()).expect("the program's file");
            let expected = self.host.results(&file(at), doubted)?;
            for &part in program.route.parts().iter().filter(|_| program.route.spirv) {
                make_module(program, part, &file(at), &module_path(&file(at), part))?;
            }
            Ok(expected)
        };
        let expected: Vec<Result<_, String>> = programs.iter().enumerate().map(prepare).collect();

        let valid = (0..programs.len()).filter(|&at| expected[at].is_ok());
        let mut ended = run_files(&sandbox, &Vec::from_iter(valid.map(file)), seconds).into_iter();
        let invalid = |detail| Failure {
            kind: Kind::Invalid,
            detail,
        };
        let verdict = |(at, expected): (usize, Result<Vec<u8>, String>)| {
            let expected = match expected {
                Ok(expected) => expected,
                Err(detail) => return Some(invalid(detail)),
            };
            let failure = ended.next().flatten().or_else(|| {
                let got = fs::read(results_path(&file(at))).expect("the worker's results");
                let (kind, detail) = (Kind::Wrong, difference(&got, &expected)?);
                Some(Failure { kind, detail })
            })?;
            let undefined = (!doubted).then(|| self.host.results(&file(at), true).err());
            Some(undefined.flatten().map_or(failure, invalid))
        };
        expected.into_iter().enumerate().map(verdict).collect()
    }

    /// The verdict on a program that was cut or edited.
    pub fn run_one(&self, program: &Program, seconds: u32) -> Option<Failure> {
        self.run(std::slice::from_ref(program), seconds, true)
            .remove(0)
    }
}

/// For each file, why the worker left no results to compare.
fn run_files(sandbox: &Sandbox, files: &[PathBuf], seconds: u32) -> Vec<Option<Failure>> {
    let mut verdicts = Vec::new();
    while let rest @ [_, ..] = &files[verdicts.len()..] {
        let output = sandbox.run(
            worker()
                .arg(format!("--limit={seconds}"))
                .arg("--work")
                .args(rest),
        );
        let finished = rest
            .iter()
            .take_while(|file| results_path(file).exists())
            .count();
        if output.require_status(0).is_ok() {
            verdicts.extend(rest.iter().map(|_| None));
        } else if rest.len() > 1 && (finished == rest.len() || !output.validation.is_empty()) {
            // Nothing tells which program is to blame, so each runs alone.
            verdicts.extend(
                rest.chunks(1)
                    .flat_map(|one| run_files(sandbox, one, seconds)),
            );
        } else {
            verdicts.extend((0..finished.min(rest.len() - 1)).map(|_| None));
            verdicts.push(Some(Failure::of(output)));
        }
    }
    verdicts
}

fn worker() -> Command {
    let mut command = this_program();
    command.arg(super::COMMAND);
    command
}

fn sandbox(thorough: bool) -> Sandbox {
    let sandbox = Sandbox::default();
    match thorough {
        true => sandbox,
        // Most of lavapipe's time goes into optimizing its machine code, which tests nothing of clast.
        false => (sandbox.unvalidated())
            .env("GALLIVM_PERF", "nopt")
            .env("MESA_SHADER_CACHE_DISABLE", "true")
            .env("CLAST_CACHE", "off"),
    }
}

impl Failure {
    fn of(mut output: Output) -> Self {
        let kind = match output.status.map(|status| status.signal()) {
            None | Some(Some(libc::SIGALRM)) => Kind::Hang,
            _ if !output.validation.is_empty() => Kind::Misuse,
            Some(Some(_)) => Kind::Crash,
            Some(None) => Kind::Error,
        };
        output.stderr = output
            .stderr
            .rsplit(START)
            .next()
            .unwrap_or_default()
            .to_owned();
        let status = output.status.map(|status| status.to_string());
        let detail = format!("{}\n{output}", status.unwrap_or_default());
        Self { kind, detail }
    }

    /// Whether a smaller program still fails for the same reason, as far as can be told.
    pub fn is_like(&self, other: &Self) -> bool {
        // The message's letters, since its numbers change as lines go.
        let message = |failure: &Self| {
            let mut lines = failure.detail.lines();
            let line = lines.find(|line| line.to_lowercase().contains("error"));
            String::from_iter(
                line.unwrap_or_default()
                    .chars()
                    .filter(|c| c.is_alphabetic())
                    .take(60),
            )
        };
        match (self.kind, other.kind) {
            // Wrong code does any of these.
            (Kind::Wrong | Kind::Hang | Kind::Crash, Kind::Wrong | Kind::Crash) => true,
            (Kind::Hang, Kind::Hang) => true,
            (kind, other_kind) => kind == other_kind && message(self) == message(other),
        }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Wrong => "wrong result",
            Self::Hang => "out of time",
            Self::Crash => "crash",
            Self::Error => "failed call",
            Self::Misuse => "misuse of Vulkan",
            Self::Invalid => "fault of the test's own",
        })
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.kind, self.detail.trim_end())
    }
}
