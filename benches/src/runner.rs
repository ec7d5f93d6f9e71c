//! Finds a platform's library, and drives a worker that has loaded only that.

use std::ffi::OsString;
use std::io::{BufRead, BufReader, ErrorKind, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::process::{Child, Command};
use std::time::Duration;
use std::{env, fs};

use anyhow::{Result, bail, ensure};
use serde::de::DeserializeOwned;

use crate::digest::Digest;
use crate::rows::Row;
use crate::worker::{Failure, Identity, Request};

pub struct Runner {
    library: OsString,
    small: bool,
    limit: Duration,
    identity: Identity,
    /// Started when needed, and again after a crash.
    worker: Option<Worker>,
}

struct Worker {
    process: Child,
    socket: BufReader<UnixStream>,
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.process.kill().and_then(|()| self.process.wait()).ok();
    }
}

/// The drivers that a name may mean.
fn libraries() -> Result<Vec<OsString>> {
    let beside_us = env::current_exe()?.with_file_name("libclast.so");
    let mut libraries = Vec::from_iter(beside_us.exists().then(|| beside_us.into()));
    let directories = env::var_os("OCL_ICD_VENDORS")
        .into_iter()
        .chain(["/etc/OpenCL/vendors".into()]);
    for directory in directories.flat_map(fs::read_dir) {
        let mut files: Vec<PathBuf> = directory.flatten().map(|entry| entry.path()).collect();
        files.sort();
        libraries.extend(
            files
                .iter()
                .flat_map(fs::read_to_string)
                .map(|text| text.trim().into()),
        );
    }
    Ok(libraries)
}

impl Runner {
    /// `name` is a library, or a part of a platform's name.
    pub fn find(name: &str, small: bool, limit: Duration) -> Result<Self> {
        let is_library = name.contains(".so");
        let mut seen = String::new();
        for library in if is_library {
            vec![name.into()]
        } else {
            libraries()?
        } {
            let mut runner = Self {
                library,
                small,
                limit,
                identity: Identity::default(),
                worker: None,
            };
            let found = match runner.ask::<Identity>(&Request::Identify) {
                Ok(identity)
                    if is_library
                        || identity
                            .platform
                            .to_lowercase()
                            .contains(&name.to_lowercase()) =>
                {
                    return Ok(Self { identity, ..runner });
                }
                Ok(identity) => identity.platform,
                Err(Failure::Error(why) | Failure::Unsupported(why)) => why,
            };
            seen += &format!("\n  {}: {found}", runner.library.display());
        }
        bail!("no platform with a device matches {name:?}. Tried:{seen}")
    }

    pub fn identity(&self) -> Identity {
        self.identity.clone()
    }

    pub fn prepare(&mut self, row: &Row) -> Result<(), Failure> {
        self.ask(&Request::Prepare(row.name.into()))
    }

    pub fn sample(&mut self) -> Result<f64, Failure> {
        self.ask(&Request::Sample)
    }

    pub fn finish(&mut self) -> Result<Digest, Failure> {
        self.ask(&Request::Finish)
    }

    fn ask<T: DeserializeOwned>(&mut self, request: &Request) -> Result<T, Failure> {
        let answer = self
            .exchange(request)
            .unwrap_or_else(|error| Err(Failure::Error(format!("{error:#}"))));
        if let Err(Failure::Error(_)) = answer {
            self.worker = None;
        }
        answer
    }

    fn exchange<T: DeserializeOwned>(&mut self, request: &Request) -> Result<Result<T, Failure>> {
        let worker = match &mut self.worker {
            Some(worker) => worker,
            None => self.worker.insert(self.start()?),
        };
        writeln!(
            worker.socket.get_ref(),
            "{}",
            serde_json::to_string(request)?
        )?;
        let mut line = String::new();
        let timed_out = worker
            .socket
            .read_line(&mut line)
            .is_err_and(|error| error.kind() == ErrorKind::WouldBlock);
        ensure!(
            !timed_out,
            "no answer in {} s; see --limit and --small",
            self.limit.as_secs()
        );
        ensure!(
            !line.is_empty(),
            "the process ended ({})",
            worker.process.wait()?
        );
        Ok(serde_json::from_str(&line)?)
    }

    fn start(&self) -> Result<Worker> {
        let (ours, theirs) = UnixStream::pair()?;
        ours.set_read_timeout(Some(self.limit))?;
        let mut command = Command::new(env::current_exe()?);
        command
            .arg("--role=worker")
            .args(self.small.then_some("--small"));
        clast_client::offer_only(self.library.as_ref(), &mut command);
        let process = command.stdin(OwnedFd::from(theirs)).spawn()?;
        Ok(Worker {
            process,
            socket: BufReader::new(ours),
        })
    }
}
