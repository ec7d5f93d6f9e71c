//! Moves a Rust test's body into a sandboxed process, by starting the test binary again with only
//! that test selected.

use std::ffi::OsStr;
use std::panic::{self, AssertUnwindSafe};
use std::{env, process, thread};

use crate::build::this_program;
use crate::cl::Cl;
use crate::runner::Skipped;
use crate::sandbox::{Output, Sandbox};

/// Set in the sandboxed process.
const INSIDE: &str = "CLTEST_INSIDE";
/// Ends what the test runner prints before the body starts.
const START: &str = "\n-- start of test --\n";
const SKIPPED: &str = "SKIPPED: ";

/// Runs the calling `#[test]`'s body in a process of its own, with a context and a queue. A test
/// calls this once; what it does before the call happens in both processes.
pub fn run(body: impl FnOnce(&Cl)) -> Output {
    Case::default().run(body)
}

/// Ends the test without running the rest. The summary counts it as ignored, and CI fails unless
/// `tests/expected_skips.txt` lists the reason.
pub fn skip(reason: &str) -> ! {
    if env::var_os(INSIDE).is_none() {
        panic::resume_unwind(Box::new(Skipped(reason.to_owned())));
    }
    eprintln!("{SKIPPED}{reason}");
    process::exit(0)
}

/// [`run`], with settings.
pub struct Case {
    /// `None` in the sandboxed process.
    sandbox: Option<Sandbox>,
}

impl Default for Case {
    fn default() -> Self {
        let sandbox = env::var_os(INSIDE).is_none().then(Sandbox::default);
        Self { sandbox }
    }
}

impl Case {
    pub fn env(self, name: &str, value: impl AsRef<OsStr>) -> Self {
        let sandbox = self.sandbox.map(|sandbox| sandbox.env(name, value));
        Self { sandbox }
    }

    /// Forces these quirks, besides those that `CLAST_QUIRKS` forces for the whole run.
    pub fn quirks(self, list: &str) -> Self {
        let inherited = std::env::var("CLAST_QUIRKS").unwrap_or_default();
        self.env("CLAST_QUIRKS", format!("{inherited},{list}"))
    }

    pub fn limit(self, seconds: u64) -> Self {
        let sandbox = self.sandbox.map(|sandbox| sandbox.limit(seconds));
        Self { sandbox }
    }

    pub fn unvalidated(self) -> Self {
        let sandbox = self.sandbox.map(|sandbox| sandbox.unvalidated());
        Self { sandbox }
    }

    pub fn run(self, body: impl FnOnce(&Cl)) -> Output {
        self.run_bare(|| body(&Cl::open()))
    }

    /// Runs a body that makes the process's first OpenCL call itself.
    pub fn run_bare(self, body: impl FnOnce()) -> Output {
        let thread = thread::current();
        let name = thread.name().expect("a test's own thread");
        let Some(sandbox) = self.sandbox else {
            print!("{START}");
            let passed = panic::catch_unwind(AssertUnwindSafe(body)).is_ok();
            process::exit(if passed { 0 } else { 1 });
        };
        let mut command = this_program();
        command.args(["--exact", name, "--nocapture", "--test-threads=1"]);
        let mut output = sandbox.run(command.env(INSIDE, "1"));
        let Some((_, printed)) = output.stdout.split_once(START) else {
            panic!("the test did not start\n{output}");
        };
        output.stdout = printed.to_owned();
        output
            .require_status(0)
            .unwrap_or_else(|failure| panic!("{failure}"));
        match (output.stderr.lines()).find_map(|line| line.strip_prefix(SKIPPED)) {
            Some(reason) => skip(reason),
            None => output,
        }
    }
}
