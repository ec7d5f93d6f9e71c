//! The doctor's findings, and how they are printed.

use std::collections::BTreeMap;
use std::env;
use std::fmt::{self, Display};

use anyhow::Result;
use serde::Serialize;

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Ok,
    Warning,
    Broken,
}

#[derive(Serialize)]
struct Check {
    name: String,
    status: Status,
    detail: String,
    fix: Option<String>,
}

#[derive(Serialize)]
pub struct Report {
    version: &'static str,
    /// Whether a kernel ran right and nothing is broken.
    pub ok: bool,
    /// The variables that steer clast, the two loaders and the dynamic linker.
    environment: BTreeMap<String, String>,
    checks: Vec<Check>,
    /// What the drivers printed, beyond what a check quotes.
    pub log: Vec<String>,
}

impl Report {
    pub fn new() -> Self {
        let steers = |name: &str| {
            ["CLAST_", "OCL_ICD_", "VK_", "LD_"]
                .iter()
                .any(|start| name.starts_with(start))
        };
        let environment = env::vars_os()
            .map(|(name, value)| (name.display().to_string(), value.display().to_string()))
            .filter(|(name, _)| steers(name))
            .collect();
        Self {
            version: env!("CARGO_PKG_VERSION"),
            ok: false,
            environment,
            checks: Vec::new(),
            log: Vec::new(),
        }
    }

    pub fn fine(&mut self, name: &str, detail: impl Display) {
        self.add(Status::Ok, name, detail, None);
    }

    pub fn warn(&mut self, name: &str, detail: impl Display, fix: impl Display) {
        self.add(Status::Warning, name, detail, Some(fix.to_string()));
    }

    pub fn broken(&mut self, name: &str, detail: impl Display, fix: impl Display) {
        self.add(Status::Broken, name, detail, Some(fix.to_string()));
    }

    /// Reports a link, and returns whether it holds.
    pub fn link(&mut self, name: &str, result: Result<String>, fix: impl Display) -> bool {
        match &result {
            Ok(detail) => self.fine(name, detail),
            Err(error) => self.broken(name, error, fix),
        }
        result.is_ok()
    }

    pub fn add(&mut self, status: Status, name: &str, detail: impl Display, fix: Option<String>) {
        let (name, detail) = (name.into(), format!("{detail:#}").trim_end().into());
        self.checks.push(Check {
            name,
            status,
            detail,
            fix,
        });
    }

    pub fn is_broken(&self) -> bool {
        self.checks
            .iter()
            .any(|check| check.status == Status::Broken)
    }
}

impl Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const INDENT: &str = "                        ";
        writeln!(f, "clast {}", self.version)?;
        for (name, value) in &self.environment {
            writeln!(f, "{name}={}", value.escape_debug())?;
        }
        writeln!(f)?;
        for check in &self.checks {
            let status = match check.status {
                Status::Ok => "ok",
                Status::Warning => "warning",
                Status::Broken => "BROKEN",
            };
            let detail = check.detail.replace('\n', &format!("\n{INDENT}"));
            writeln!(f, "{status:<8} {:<14} {detail}", check.name)?;
            if let Some(fix) = &check.fix {
                let fix = fix.replace('\n', &format!("\n{INDENT}     "));
                writeln!(f, "{INDENT}fix: {fix}")?;
            }
        }
        if !self.log.is_empty() {
            writeln!(f, "\n{}", self.log.join("\n"))?;
        }
        f.write_str(if self.ok {
            "\nclast works.\n"
        } else {
            "\nclast does not work.\n"
        })
    }
}
