//! The files that the process runs, by which an application is known.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::libraries;

/// The paths of the program and its libraries.
pub struct Files(Vec<PathBuf>);

impl Files {
    pub fn of_process() -> Self {
        let libraries = libraries::loaded().into_iter();
        let libraries = libraries.map(|one| OsStr::from_bytes(one.path.to_bytes()).into());
        // The two differ for a program that is started through a link, or by the dynamic linker.
        let invoked = std::env::args_os().next().map(PathBuf::from);
        let program = invoked.into_iter().chain(std::env::current_exe());
        Self(program.chain(libraries).collect())
    }

    /// Whether one of the files has a name that begins with `start`. A library is loaded through a
    /// link with a shorter name, such as `libx.so.1` for `libx.so.1.6.1`, so such a link is
    /// followed.
    pub fn has(&self, start: &str) -> bool {
        fn name(path: &Path) -> &[u8] {
            path.file_name().unwrap_or_default().as_bytes()
        }
        let is_match = |path: &Path| name(path).starts_with(start.as_bytes());
        self.0.iter().any(|path| {
            let is_shortened = start.as_bytes().starts_with(name(path));
            is_match(path) || is_shortened && path.canonicalize().is_ok_and(|real| is_match(&real))
        })
    }
}
