//! Finds the clast that an OpenCL loader would load in this environment.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{env, fs};

use crate::files::{self, ICD, LIBRARY, VENDORS};

pub struct Registration {
    /// The `.icd` file or the variable that names the library.
    pub source: PathBuf,
    pub library: PathBuf,
}

/// The directory, `.icd` file or library that loaders start from.
pub fn vendors() -> PathBuf {
    files::variable("OCL_ICD_VENDORS").unwrap_or(VENDORS.into())
}

pub fn find() -> Option<Registration> {
    let vendors = vendors();
    let mut candidates: Vec<_> = match fs::read_dir(&vendors) {
        Ok(entries) => entries
            .flatten()
            .filter_map(|entry| read_icd(&entry.path()))
            .collect(),
        // A bare file name is looked for in the system's directory.
        Err(_) => Vec::from_iter(
            read_icd(&vendors).or_else(|| read_icd(&Path::new(VENDORS).join(&vendors))),
        ),
    };
    candidates.sort_by(|a, b| a.source.cmp(&b.source));
    for variable in ["OCL_ICD_VENDORS", "OCL_ICD_FILENAMES"] {
        let libraries = env::var_os(variable).unwrap_or_default();
        let source = PathBuf::from(variable);
        candidates.extend(env::split_paths(&libraries).map(|library| Registration {
            source: source.clone(),
            library,
        }));
    }
    candidates
        .into_iter()
        .find(|found| found.library.ends_with(LIBRARY) || found.source.ends_with(ICD))
}

fn read_icd(path: &Path) -> Option<Registration> {
    if path.extension()? != "icd" {
        return None;
    }
    let text = fs::read(path).ok()?;
    let library = OsStr::from_bytes(text.strip_suffix(b"\n").unwrap_or(&text));
    Some(Registration {
        source: path.into(),
        library: library.into(),
    })
}
