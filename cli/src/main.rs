//! Runs, installs and inspects clast.

mod cache;
mod check;
mod doctor;
mod files;
mod install;
mod run;
mod trace;
mod vendors;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;

/// An OpenCL driver layered on Vulkan
#[derive(Parser)]
#[command(name = "clast", version)]
enum Command {
    /// Run a program with clast as its only OpenCL platform, without installing anything
    Run(run::Launch),
    /// Run a program as `run` does, record a timeline for Perfetto, and print the time per kernel
    Trace {
        /// The file that receives the timeline
        #[arg(short, long, value_name = "FILE", default_value = "clast-trace.json")]
        output: PathBuf,
        #[command(flatten)]
        launch: run::Launch,
    },
    /// Run a program as `run` does, and report its kernels' bad accesses, races and divergent barriers
    Check(check::Check),
    /// Check every link from the OpenCL loader to a kernel's result, and say how to mend a break
    Doctor {
        /// Print JSON, for bug reports
        #[arg(long)]
        json: bool,
    },
    /// Show or clear the cache of compiled programs and pipelines
    Cache {
        #[arg(value_enum, default_value_t)]
        action: cache::Action,
    },
    /// Copy clast to /usr/local and register it in /etc/OpenCL/vendors. DESTDIR is honoured
    Install(install::Place),
    /// Remove what `install` made. DESTDIR is honoured
    Uninstall(install::Place),
    /// The part of `doctor` that loads drivers, and so runs in a process of its own
    #[command(hide = true)]
    Probe {
        device: Option<usize>,
        /// Run the self-check, from this one of its checks on
        #[arg(long, requires = "device")]
        first_check: Option<usize>,
    },
}

fn main() -> ExitCode {
    // SAFETY: this only restores the default, so that `clast doctor | head` ends quietly.
    unsafe { libc::signal(libc::SIGPIPE, libc::SIG_DFL) };
    execute(Command::parse()).unwrap_or_else(|error| {
        eprintln!("clast: {error:#}");
        run::failure_status(&error)
    })
}

fn execute(command: Command) -> Result<ExitCode> {
    match command {
        Command::Run(launch) => return Err(launch.exec()),
        Command::Trace { output, launch } => return trace::record(&output, &launch),
        Command::Check(check) => return check.run(),
        Command::Doctor { json } => return doctor::examine(json),
        Command::Cache { action } => cache::act(action)?,
        Command::Install(place) => install::install(&place)?,
        Command::Uninstall(place) => install::uninstall(&place)?,
        Command::Probe {
            device,
            first_check,
        } => doctor::probe::answer(device, first_check)?,
    }
    Ok(ExitCode::SUCCESS)
}
