//! Moves a Rust test's body into a sandboxed process, by starting the test binary again with only
//! that test selected.

use std::ffi::OsStr;
use std::io::{self, Write};
use std::panic::{self, AssertUnwindSafe};
use std::process::{self, Command};
use std::{env, thread};

use crate::cl::Cl;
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

/// Ends the test's process without running the rest. The reason is always printed.
pub fn skip(reason: &str) -> ! {
    eprintln!("{SKIPPED}{reason}");
    process::exit(0)
}

/// Prints past the test runner's capture.
pub(crate) fn announce(line: &str) {
    io::stderr().write_all(format!("{line}\n").as_bytes()).ok();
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

    pub fn limit(self, seconds: u64) -> Self {
        let sandbox = self.sandbox.map(|sandbox| sandbox.limit(seconds));
        Self { sandbox }
    }

    pub fn run(self, body: impl FnOnce(&Cl)) -> Output {
        self.run_bare(|| body(&Cl::open()))
    }

    /// Runs a body that makes the process's first OpenCL call itself.
    pub fn run_bare(self, body: impl FnOnce()) -> Output {
        let thread = thread::current();
        let name = thread.name().expect("a test's own thread");
        self.run_named(name, body)
            .unwrap_or_else(|failure| panic!("{failure}"))
    }

    /// For runners that do not name a test's thread after it.
    pub fn run_named(self, name: &str, body: impl FnOnce()) -> Result<Output, String> {
        let Some(sandbox) = self.sandbox else {
            print!("{START}");
            let passed = panic::catch_unwind(AssertUnwindSafe(body)).is_ok();
            process::exit(if passed { 0 } else { 1 });
        };
        let mut command = Command::new(env::current_exe().expect("the test's own path"));
        command.args(["--exact", name, "--nocapture", "--test-threads=1"]);
        let mut output = sandbox.run(command.env(INSIDE, "1"));
        let Some((_, printed)) = output.stdout.split_once(START) else {
            return Err(format!("the test did not start\n{output}"));
        };
        output.stdout = printed.to_owned();
        output.require_status(0)?;
        if let Some(reason) = output.skipped() {
            announce(&format!("{SKIPPED}{name}: {reason}"));
        }
        Ok(output)
    }
}

impl Output {
    /// The reason given to [`skip`].
    pub fn skipped(&self) -> Option<&str> {
        let mut lines = self.stderr.lines();
        lines.find_map(|line| line.strip_prefix(SKIPPED))
    }
}
