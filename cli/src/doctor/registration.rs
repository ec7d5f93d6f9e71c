//! Finds the clast that an OpenCL loader would load in this environment.

use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::Result;

use super::report::Report;
use crate::files::{self, ICD, LIBRARY, VENDORS, quoted};

struct Registration {
    /// The `.icd` file or the variable that names the library.
    source: PathBuf,
    library: PathBuf,
}

/// Returns the library that applications get, if there is one.
pub fn check(report: &mut Report) -> Result<Option<PathBuf>> {
    const NAME: &str = "registration";
    let clast = quoted(&env::current_exe()?);
    let vendors = vendors();
    let register = match vendors == Path::new(VENDORS) {
        true => format!("sudo {clast} install"),
        false => format!("unset OCL_ICD_VENDORS; sudo {clast} install"),
    };
    let Some(Registration { source, library }) = find(&vendors) else {
        let vendors = vendors.display();
        let detail = format!("{vendors} does not name clast, so applications do not see it");
        let fix = format!("{register}\nor start them with {clast} run -- PROGRAM");
        report.warn(NAME, detail, fix);
        return Ok(None);
    };
    let source = source.display();
    if !library.is_file() {
        let detail = format!("{source} names {library:?}, which is not a file");
        report.broken(NAME, detail, register);
        return Ok(None);
    }
    report.fine(NAME, source);
    Ok(Some(library))
}

/// What to look at when clast is registered and works alone, yet the loader does not list it.
pub fn suspect() -> String {
    let vendors = vendors();
    if files::variable("OCL_ICD_FILENAMES").is_some() {
        "unset OCL_ICD_FILENAMES, which ocl-icd before 2.3.5 ignores".into()
    } else if !vendors.is_dir() {
        "name a directory in OCL_ICD_VENDORS, as Khronos's loader needs".into()
    } else {
        format!("another driver in {} is at fault", vendors.display())
    }
}

/// The directory, `.icd` file or library that loaders start from.
fn vendors() -> PathBuf {
    files::variable("OCL_ICD_VENDORS").unwrap_or(VENDORS.into())
}

fn find(vendors: &Path) -> Option<Registration> {
    let mut candidates: Vec<_> = match fs::read_dir(vendors) {
        Ok(entries) => entries
            .flatten()
            .filter_map(|entry| read_icd(&entry.path()))
            .collect(),
        // A bare file name is looked for in the system's directory.
        Err(_) => Vec::from_iter(
            read_icd(vendors).or_else(|| read_icd(&Path::new(VENDORS).join(vendors))),
        ),
    };
    candidates.sort_by(|a, b| a.source.cmp(&b.source));
    let named = |variable: &str, library| Registration {
        source: variable.into(),
        library,
    };
    candidates.push(named("OCL_ICD_VENDORS", vendors.into()));
    let list = env::var_os("OCL_ICD_FILENAMES").unwrap_or_default();
    candidates.extend(env::split_paths(&list).map(|library| named("OCL_ICD_FILENAMES", library)));
    candidates
        .into_iter()
        .find(|found| found.library.ends_with(LIBRARY) || found.source.ends_with(ICD))
}

fn read_icd(path: &Path) -> Option<Registration> {
    if path.extension()? != "icd" {
        return None;
    }
    Some(Registration {
        source: path.into(),
        library: files::library_in(path)?,
    })
}
