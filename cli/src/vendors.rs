//! A directory of `.icd` files that names one library, for `OCL_ICD_VENDORS`.
//!
//! It outlives `clast run`, since the program's children may start at any time.

use std::fs;
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::files::{self, ICD};

/// The user's directory for this library, or `None` if it cannot be made.
pub fn naming_only(library: &Path) -> Option<PathBuf> {
    let vendors = files::user_directory("XDG_STATE_HOME", ".local/state")?.join("vendors");
    let directory = vendors.join(library.strip_prefix("/").ok()?);
    let icd = directory.join(ICD);
    if files::library_in(&icd).as_deref() != Some(library) {
        fs::create_dir_all(&directory).ok()?;
        let mut file = NamedTempFile::new_in(&directory).ok()?;
        file.write_all(library.as_os_str().as_bytes()).ok()?;
        file.persist(icd).ok()?;
    }
    Some(directory)
}
