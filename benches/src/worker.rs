//! The process that holds one platform, and what it is asked.

use std::io::{self, BufRead, BufReader, Write};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;

use anyhow::{Context, Result};
use clast_client::{Device, cl};
use serde::{Deserialize, Serialize};

use crate::rows::{self, Bench, Unsupported, Work};

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Role {
    /// Answers requests on the socket that is its standard input.
    Worker,
    /// Makes a context and says so.
    FirstContext,
    /// Runs a small kernel, says so, and prints its own `/proc/self/status`.
    FirstKernel,
    /// Prints how much resident memory each of many small SVM allocations takes.
    SmallSvm,
    /// The same for small mapped buffers.
    SmallMap,
}

/// Each is one line of JSON, and so is its answer, a `Result<_, Failure>`.
#[derive(Serialize, Deserialize)]
pub enum Request {
    Identify,
    Prepare(String),
    Sample,
    /// Answered by a digest of the row's output.
    Finish,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Identity {
    pub platform: String,
    pub device: String,
    pub driver: String,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Failure {
    Unsupported(String),
    Error(String),
}

pub fn play(role: Role, small: bool) -> Result<()> {
    match role {
        Role::Worker => serve(small),
        Role::FirstContext => {
            let _context = first_device()?.1.context()?;
            Ok(writeln!(io::stdout(), "ready")?)
        }
        Role::FirstKernel => rows::report_memory(&open(small)?),
        Role::SmallSvm => rows::report_growth(&open(small)?, rows::small_svm),
        Role::SmallMap => rows::report_growth(&open(small)?, rows::small_map),
    }
}

fn first_device() -> Result<(clast_client::Platform, Device)> {
    let platform = *clast_client::platforms()?.first().context("no platform")?;
    Ok((platform, *platform.devices()?.first().context("no device")?))
}

fn open(small: bool) -> Result<Bench> {
    let (platform, device) = first_device()?;
    let context = device.context()?;
    Ok(Bench {
        platform,
        device,
        queue: context.queue(0)?,
        context,
        small,
    })
}

fn serve(small: bool) -> Result<()> {
    let socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    let bench = open(small);
    let mut work: Option<Box<dyn Work>> = None;
    for line in BufReader::new(&socket).lines() {
        let bench = match &bench {
            Ok(bench) => bench,
            Err(error) => return answer::<()>(&socket, Err(anyhow::anyhow!("{error:#}"))),
        };
        let unprepared = "no row is prepared";
        match serde_json::from_str(&line?)? {
            Request::Identify => answer(&socket, identify(bench)),
            Request::Prepare(name) => {
                work = None;
                let row = rows::all()
                    .find(|row| row.name == name)
                    .context("no such row")?;
                answer(
                    &socket,
                    (row.prepare)(bench).map(|prepared| work = Some(prepared)),
                )
            }
            Request::Sample => answer(&socket, work.as_mut().context(unprepared)?.sample()),
            Request::Finish => {
                let digest = work.take().context(unprepared)?.output();
                answer(&socket, digest)
            }
        }?;
    }
    Ok(())
}

fn identify(bench: &Bench) -> Result<Identity> {
    Ok(Identity {
        platform: bench.platform.text(cl::CL_PLATFORM_NAME)?,
        device: bench.device.text(cl::CL_DEVICE_NAME)?,
        driver: bench.device.text(cl::CL_DRIVER_VERSION)?,
    })
}

fn answer<T: Serialize>(mut socket: &UnixStream, result: Result<T>) -> Result<()> {
    let result = result.map_err(|error| match error.downcast() {
        Ok(Unsupported(feature)) => Failure::Unsupported(feature.into()),
        Err(error) => Failure::Error(format!("{error:#}")),
    });
    Ok(writeln!(socket, "{}", serde_json::to_string(&result)?)?)
}
