//! Starts a program on the clast beside this one.

use std::ffi::OsString;
use std::io;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitCode};

use anyhow::{Error, Result};
use clast_client::offer_only;

use crate::{files, vendors};

#[derive(clap::Args)]
pub struct Launch {
    /// The device: its number or a part of its name in `clast doctor`; or gpu, cpu or all
    #[arg(short, long)]
    device: Option<String>,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM")]
    words: Vec<OsString>,
}

/// Marks an error as the program's failure to start.
#[derive(Debug, thiserror::Error)]
#[error("cannot run {0:?}")]
struct NotStarted(OsString);

impl Launch {
    pub fn command(&self) -> Result<Command> {
        let mut command = Command::new(&self.words[0]);
        command.args(&self.words[1..]);
        let library = files::required(files::LIBRARY)?;
        if let Some(directory) = vendors::naming_only(&library) {
            command.env("OCL_ICD_VENDORS", directory);
            command.env_remove("OCL_ICD_FILENAMES");
        } else {
            offer_only(&library, &mut command);
        }
        if let Some(device) = &self.device {
            command.env("CLAST_DEVICE", device);
        }
        Ok(command)
    }

    /// Replaces this process with the program, so it returns only an error.
    pub fn exec(&self) -> Error {
        match self.command() {
            Ok(mut command) => self.not_started(command.exec()),
            Err(error) => error,
        }
    }

    /// Runs its [`command`](Self::command), and gives the exit status as a shell would.
    pub fn wait(&self, command: &mut Command) -> Result<ExitCode> {
        let mut child = command.spawn().map_err(|error| self.not_started(error))?;
        // SAFETY: ignoring a signal has no precondition. Ctrl-C then ends only the program, and what
        // it has recorded is still summed up.
        unsafe { libc::signal(libc::SIGINT, libc::SIG_IGN) };
        let status = child.wait()?;
        let code = status.code().or(status.signal().map(|signal| 128 + signal));
        Ok(ExitCode::from(code.unwrap_or(1) as u8))
    }

    fn not_started(&self, error: io::Error) -> Error {
        Error::new(error).context(NotStarted(self.words[0].clone()))
    }
}

/// The exit status for an error: a shell's own, where the program did not start.
pub fn failure_status(error: &Error) -> ExitCode {
    match error.downcast_ref::<io::Error>().map(io::Error::kind) {
        _ if !error.is::<NotStarted>() => ExitCode::FAILURE,
        Some(io::ErrorKind::NotFound) => ExitCode::from(127),
        _ => ExitCode::from(126),
    }
}
