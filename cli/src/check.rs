//! Runs a program with its kernels checked. The driver prints each finding, and appends it to a file;
//! this sums those up over all of the program's processes.

use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clast_binary::finding::Tally;
use tempfile::NamedTempFile;

use crate::run::Launch;

#[derive(clap::Args)]
pub struct Check {
    /// Leave out races, barriers and unwritten local memory, which take the most time
    #[arg(long)]
    bounds: bool,
    /// Write the findings to this file too
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    #[command(flatten)]
    launch: Launch,
}

impl Check {
    pub fn run(&self) -> Result<ExitCode> {
        let cannot_write = |path: &PathBuf| format!("cannot write {}", path.display());
        let create = |path| File::create(path).with_context(|| cannot_write(path));
        let json = self.json.as_ref().map(create).transpose()?;
        let log = NamedTempFile::with_prefix("clast-check-")?;
        let mut command = self.launch.command()?;
        command.env("CLAST_CHECK", if self.bounds { "bounds" } else { "all" });
        command.env("CLAST_CHECK_LOG", log.path());
        let status = self.launch.wait(&mut command)?;

        let mut all = Tally::default();
        for line in BufReader::new(log.as_file()).split(b'\n') {
            // A process may have been killed in the middle of a line.
            if let Ok(part) = serde_json::from_slice::<Tally>(&line?) {
                all.launches += part.launches;
                part.findings.into_iter().for_each(|each| _ = all.add(each));
            }
        }
        eprint!("{all}");
        if let (Some(mut file), Some(path)) = (json, &self.json) {
            let text = serde_json::to_string_pretty(&all)?;
            writeln!(file, "{text}").with_context(|| cannot_write(path))?;
        }
        Ok(if all.findings.is_empty() {
            status
        } else {
            ExitCode::FAILURE
        })
    }
}
