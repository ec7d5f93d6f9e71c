//! Where clast's files are. In a build, a tarball and an installation alike they lie side by side.

use std::env;
use std::ffi::OsStr;
use std::fs::{self, Permissions};
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use tempfile::NamedTempFile;

/// The `.icd` file names the library alone. Registering puts its directory in front.
pub const LIBRARY: &str = include_str!("../../icd/clast.icd").trim_ascii();
pub const COMPILER: &str = "clast-cc";
pub const COMMAND: &str = "clast";

/// Where OpenCL loaders look for `.icd` files.
pub const VENDORS: &str = "/etc/OpenCL/vendors";
pub const ICD: &str = "clast.icd";

/// The command that installs all of clast from its repository.
pub const FROM_SOURCE: &str = "git clone URL clast && clast/scripts/install";

/// The file of that name beside this program, whether or not it exists.
pub fn beside_us(name: &str) -> Result<PathBuf> {
    let program = env::current_exe().context("cannot find this program's own path")?;
    Ok(program.with_file_name(name))
}

/// The same, for a file that must exist.
pub fn required(name: &str) -> Result<PathBuf> {
    let path = beside_us(name)?;
    ensure!(
        path.is_file(),
        "{} is missing: {COMMAND}, {COMPILER} and {LIBRARY} belong in one directory.\n\
         `cargo install` cannot install a library. To install from a git URL:\n  {FROM_SOURCE}",
        path.display()
    );
    Ok(path)
}

/// The contents of an `.icd` file that names this library.
pub fn naming(library: &Path) -> Vec<u8> {
    [library.as_os_str().as_bytes(), b"\n"].concat()
}

/// The library that an `.icd` file names.
pub fn library_in(icd: &Path) -> Option<PathBuf> {
    let text = fs::read(icd).ok()?;
    Some(OsStr::from_bytes(text.strip_suffix(b"\n").unwrap_or(&text)).into())
}

/// Writes a file under another name and renames it, so that running programs keep the old one.
pub fn replace(path: &Path, mode: u32, mut contents: impl Read) -> io::Result<()> {
    let mut file = NamedTempFile::new_in(path.with_file_name(""))?;
    io::copy(&mut contents, file.as_file_mut())?;
    (file.as_file()).set_permissions(Permissions::from_mode(mode))?;
    file.persist(path)?;
    Ok(())
}

/// An environment variable that is set and not empty, as a path.
pub fn variable(name: &str) -> Option<PathBuf> {
    let value = env::var_os(name).filter(|value| !value.is_empty());
    value.map(PathBuf::from)
}

/// clast's part of an XDG base directory, given its variable and its default in the home directory.
pub fn user_directory(name: &str, default: &str) -> Option<PathBuf> {
    let base = variable(name).filter(|path| path.is_absolute());
    let base = base.or_else(|| Some(variable("HOME")?.join(default)))?;
    Some(base.join("clast"))
}

/// A `CLAST_*` variable, with a leading `~/` expanded as the driver does.
pub fn setting(name: &str) -> Option<PathBuf> {
    let path = variable(name)?;
    match (path.strip_prefix("~"), variable("HOME")) {
        (Ok(rest), Some(home)) => Some(home.join(rest)),
        _ => Some(path),
    }
}

pub fn has_tilde(path: &Path) -> bool {
    path.as_os_str().as_bytes().starts_with(b"~")
}

/// A path as one word of a command that the user may paste into a shell.
pub fn quoted(path: &Path) -> String {
    let text = path.to_string_lossy();
    let is_plain = |c: char| c.is_alphanumeric() || "/._-+".contains(c);
    if text.chars().all(is_plain) {
        text.into_owned()
    } else {
        format!("'{}'", text.replace('\'', r"'\''"))
    }
}
