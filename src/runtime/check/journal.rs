//! What the process's launches have found so far.

use std::fs::OpenOptions;
use std::io::Write;
use std::path::Path;
use std::sync::LazyLock;

use clast_binary::finding::{Finding, Tally};
use parking_lot::Mutex;

use crate::{logger, process, settings};

#[derive(Default)]
struct Journal {
    all: Tally,
    /// What `CLAST_CHECK_LOG` does not have yet.
    unsent: Tally,
}

static JOURNAL: LazyLock<Mutex<Journal>> = LazyLock::new(Mutex::default);

/// Prints the findings that are new.
pub(super) fn add_launch(findings: Vec<Finding>) {
    let mut launch = Tally::default();
    findings.into_iter().for_each(|each| _ = launch.add(each));
    let journal = &mut *JOURNAL.lock();
    journal.all.launches += 1;
    journal.unsent.launches += 1;
    // The log is written at each new finding, and each time that the count of launches doubles. So
    // even a process that is killed has logged every place, and at least half of its launches.
    let mut is_due = journal.all.launches.is_power_of_two();
    for finding in launch.findings {
        if journal.all.add(finding.clone()) {
            logger::write(&finding.to_string());
            is_due = true;
        }
        journal.unsent.add(finding);
    }
    if let Some(path) = settings::get().check_log.as_ref().filter(|_| is_due) {
        journal.send(path);
    }
}

/// Sums up, unless whoever reads `CLAST_CHECK_LOG` does. Says whether the process should fail.
pub fn close() -> bool {
    let Some(mut journal) = LazyLock::get(&JOURNAL).map(Mutex::lock) else {
        return false;
    };
    if let Some(path) = &settings::get().check_log {
        journal.send(path);
        return false;
    }
    logger::write(&journal.all.to_string());
    !journal.all.findings.is_empty()
}

impl Journal {
    /// Appends one line, in one write, so that several processes can share the file.
    fn send(&mut self, path: &Path) {
        let unsent = std::mem::take(&mut self.unsent);
        let append = || {
            let line = serde_json::to_string(&unsent)? + "\n";
            let _streams = process::occupy_closed_streams();
            let mut file = OpenOptions::new().create(true).append(true).open(path)?;
            file.write_all(line.as_bytes())
        };
        if let Err(error) = append() {
            log::error!("cannot write the findings to {path:?}: {error}");
        }
    }
}
