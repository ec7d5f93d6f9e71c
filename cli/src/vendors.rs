//! A directory of `.icd` files that names one library, for `OCL_ICD_VENDORS`.
//!
//! It outlives `clast run`, since the program's children may start at any time. They may also run
//! as another user, so everyone can read it.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use crate::files::{self, ICD};

const STATE: &str = "XDG_STATE_HOME";

/// The user's directory for this library, or `None` if it cannot be made.
pub fn naming_only(library: &Path) -> Option<PathBuf> {
    // SAFETY: the call has no requirements.
    let is_root = unsafe { libc::geteuid() } == 0;
    let base = if is_root && files::variable(STATE).is_none() {
        // A program that gives up root's rights cannot read root's home.
        PathBuf::from("/run/clast")
    } else {
        files::user_directory(STATE, ".local/state")?
    };
    let directory = base.join("vendors").join(library.strip_prefix("/").ok()?);
    if files::library_in(&directory.join(ICD)).as_deref() != Some(library) {
        write_icd(&base, &directory, library).ok()?;
    }
    Some(directory)
}

fn write_icd(base: &Path, directory: &Path, library: &Path) -> io::Result<()> {
    fs::create_dir_all(directory)?;
    for each in (directory.ancestors()).take_while(|each| each.starts_with(base)) {
        fs::set_permissions(each, Permissions::from_mode(0o755))?;
    }
    files::replace(&directory.join(ICD), 0o644, &*files::naming(library))
}
