//! Starts a program on the clast beside this one.

use std::ffi::{OsString, c_int};
use std::io;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitCode};
use std::sync::atomic::{AtomicI32, Ordering};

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
        // These signals and Ctrl-C end only the program, so what it has recorded is still summed up.
        let requests = [libc::SIGTERM, libc::SIGHUP];
        handle(&requests, pass_on as *const () as libc::sighandler_t);
        let mut child = command.spawn().map_err(|error| self.not_started(error))?;
        handle(&[libc::SIGINT], libc::SIG_IGN);
        if let early @ ..0 = PROGRAM.swap(child.id() as i32, Ordering::Relaxed) {
            pass_on(-early);
        }
        let status = child.wait()?;
        handle(&requests, libc::SIG_IGN);
        let code = status.code().or(status.signal().map(|signal| 128 + signal));
        Ok(ExitCode::from(code.unwrap_or(1) as u8))
    }

    fn not_started(&self, error: io::Error) -> Error {
        Error::new(error).context(NotStarted(self.words[0].clone()))
    }
}

/// The ID of the process that [`Launch::wait`] waits for. Until that has started it is 0, or the
/// negated number of a signal that came early and is still to be passed on.
static PROGRAM: AtomicI32 = AtomicI32::new(0);

extern "C" fn pass_on(signal: c_int) {
    match PROGRAM.load(Ordering::Relaxed) {
        // SAFETY: `kill` has no precondition, and a signal's handler may call it.
        program @ 1.. => _ = unsafe { libc::kill(program, signal) },
        _ => PROGRAM.store(-signal, Ordering::Relaxed),
    }
}

/// Sets the signals' handler. One that is ignored, as under `nohup`, stays so, and the program
/// inherits that.
fn handle(signals: &[c_int], handler: libc::sighandler_t) {
    for &signal in signals {
        // SAFETY: the handler is `pass_on`, or ignores the signal.
        unsafe {
            if libc::signal(signal, handler) == libc::SIG_IGN {
                libc::signal(signal, libc::SIG_IGN);
            }
        }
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
