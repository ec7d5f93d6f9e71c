//! Installs and uninstalls.
//!
//! `PREFIX/lib/clast` takes the files, `PREFIX/bin/clast` is a link into it, and an `.icd` file names
//! the library. A record of every path made lets `uninstall` remove exactly those.

use std::collections::BTreeSet;
use std::fs::{self, File, Permissions};
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{self, Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;

use crate::files::{self, COMMAND, COMPILER, ICD, LIBRARY, VENDORS, quoted};

const HOME: &str = "lib/clast";
const RECORD: &str = "installed.json";

/// The directory in which a tarball carries the compiler's libraries and their licences.
const BUNDLE: &str = "llvm";

#[derive(clap::Args)]
pub struct Place {
    /// Where the files go [default: /usr/local, or ~/.local with --user]
    #[arg(long, value_name = "DIR")]
    prefix: Option<PathBuf>,
    /// Without root: register in PREFIX/etc/OpenCL/vendors, for OCL_ICD_VENDORS to name
    #[arg(long)]
    user: bool,
}

impl Place {
    fn prefix(&self) -> Result<PathBuf> {
        match &self.prefix {
            Some(prefix) => Ok(path::absolute(prefix)?),
            None if self.user => Ok(files::variable("HOME")
                .context("HOME is not set")?
                .join(".local")),
            None => Ok("/usr/local".into()),
        }
    }

    /// The prefix asked for, or else that of the installation this program belongs to, or else that
    /// of the registered one.
    fn installed_prefix(&self) -> Result<PathBuf> {
        let registered =
            fs::read_to_string(staged(&Path::new(VENDORS).join(ICD))).unwrap_or_default();
        let libraries = [files::beside_us(LIBRARY)?, registered.trim_end().into()];
        let installed = libraries
            .iter()
            .find(|library| staged(&library.with_file_name(RECORD)).exists());
        match installed.and_then(|library| library.ancestors().nth(3)) {
            Some(prefix) if self.prefix.is_none() && !self.user => Ok(prefix.into()),
            _ => self.prefix(),
        }
    }
}

/// What an installation made, by the paths that it has once `DESTDIR` is gone.
#[derive(Default, Serialize, Deserialize)]
struct Record {
    files: BTreeSet<PathBuf>,
    directories: BTreeSet<PathBuf>,
}

impl Record {
    fn load(home: &Path) -> Result<Option<Self>> {
        let path = staged(&home.join(RECORD));
        match fs::read(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            bytes => Ok(Some(
                serde_json::from_slice(&bytes.with_context(|| cannot("read", &path))?)
                    .with_context(|| cannot("read", &path))?,
            )),
        }
    }

    fn make_directory(&mut self, directory: &Path) -> Result<()> {
        let real = staged(directory);
        if real.is_dir() {
            return Ok(());
        }
        if let Some(parent) = directory.parent() {
            self.make_directory(parent)?;
            self.directories.insert(directory.into());
        }
        fs::create_dir_all(&real).with_context(|| cannot("create", &real))
    }

    /// Writes a file under another name and renames it, so that running programs keep the old one.
    fn write(&mut self, path: &Path, mode: u32, mut contents: impl Read) -> Result<()> {
        let directory = path.parent().context("a file without a directory")?;
        self.make_directory(directory)?;
        let real = staged(path);
        let mut write = || -> io::Result<()> {
            let mut file = NamedTempFile::new_in(staged(directory))?;
            io::copy(&mut contents, file.as_file_mut())?;
            file.as_file()
                .set_permissions(Permissions::from_mode(mode))?;
            file.persist(&real)?;
            Ok(())
        };
        write().with_context(|| cannot("write", &real))?;
        self.files.insert(path.into());
        Ok(())
    }

    fn copy(&mut self, from: &Path, to: &Path) -> Result<()> {
        if from.is_dir() {
            for entry in fs::read_dir(from)? {
                let entry = entry?;
                self.copy(&entry.path(), &to.join(entry.file_name()))?;
            }
            return Ok(());
        }
        let file = File::open(from).with_context(|| cannot("read", from))?;
        let is_program = file.metadata()?.permissions().mode() & 0o100 != 0;
        self.write(to, if is_program { 0o755 } else { 0o644 }, file)
    }

    fn link(&mut self, link: &Path, target: &Path) -> Result<()> {
        self.make_directory(link.parent().context("a link without a directory")?)?;
        let real = staged(link);
        if !fs::read_link(&real).is_ok_and(|existing| existing == target) {
            symlink(target, &real).with_context(|| cannot("create", &real))?;
        }
        self.files.insert(link.into());
        Ok(())
    }

    /// Removes the files, and the directories in which nobody has put others since.
    fn remove(&self) -> Result<()> {
        // The record goes last, so that a failure halfway can be tried again.
        let (record, others): (Vec<_>, Vec<_>) =
            self.files.iter().partition(|path| path.ends_with(RECORD));
        for path in others.into_iter().chain(record).map(|path| staged(path)) {
            match fs::remove_file(&path) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                result => result.with_context(|| cannot("remove", &path))?,
            }
        }
        for directory in self.directories.iter().rev() {
            fs::remove_dir(staged(directory)).ok();
        }
        Ok(())
    }
}

pub fn install(place: &Place) -> Result<()> {
    // SAFETY: `umask` has no precondition. Every user must be able to enter the directories.
    unsafe { libc::umask(0o022) };
    let prefix = place.prefix()?;
    let home = prefix.join(HOME);
    let vendors = match place.user {
        true => prefix.join(&VENDORS[1..]),
        false => VENDORS.into(),
    };
    let previous = Record::load(&home)?;
    let is_first = previous.is_none();
    ensure!(
        !is_first || !staged(&home.join(LIBRARY)).exists(),
        "{} holds a clast that `clast install` did not put there; remove its package first",
        home.display()
    );

    let mut record = previous.unwrap_or_default();
    if let Err(error) = put_files(&mut record, &prefix, &vendors) {
        if is_first {
            record.remove()?;
        }
        return Err(with_advice(error, "use sudo, or `clast install --user`"));
    }
    println!("Installed clast in {}", staged(&home).display());
    println!("Registered it in {}", staged(&vendors.join(ICD)).display());
    if place.user {
        println!(
            "OpenCL loaders do not look there. Use `clast run -- PROGRAM`, or put this in your profile:"
        );
        println!("  export OCL_ICD_VENDORS={}", quoted(&vendors));
    }
    Ok(())
}

fn put_files(record: &mut Record, prefix: &Path, vendors: &Path) -> Result<()> {
    let home = prefix.join(HOME);
    for name in [COMPILER, LIBRARY, COMMAND] {
        record.copy(&files::required(name)?, &home.join(name))?;
    }
    let bundle = files::beside_us(BUNDLE)?;
    if bundle.is_dir() {
        record.copy(&bundle, &home.join(BUNDLE))?;
    }
    let command = Path::new("..").join(HOME).join(COMMAND);
    record.link(&prefix.join("bin").join(COMMAND), &command)?;
    record.write(&vendors.join(ICD), 0o644, registration(&home).as_slice())?;

    record.files.insert(home.join(RECORD));
    let contents = serde_json::to_vec_pretty(record)?;
    record.write(&home.join(RECORD), 0o644, contents.as_slice())
}

pub fn uninstall(place: &Place) -> Result<()> {
    let home = place.installed_prefix()?.join(HOME);
    let Some(mut record) = Record::load(&home)? else {
        bail!(
            "`clast install` put nothing in {}; name the place with --prefix or --user, \
             or remove a package with `sudo apt remove clast`",
            staged(&home).display()
        );
    };
    // A later installation under another prefix has taken the registration over.
    let is_anothers =
        |icd: &Path| fs::read(staged(icd)).is_ok_and(|text| text != registration(&home));
    record
        .files
        .retain(|path| !(path.ends_with(ICD) && is_anothers(path)));
    record
        .remove()
        .map_err(|error| with_advice(error, "use sudo"))?;
    println!("Removed clast from {}", staged(&home).display());
    Ok(())
}

/// The contents of the `.icd` file.
fn registration(home: &Path) -> Vec<u8> {
    [home.join(LIBRARY).as_os_str().as_bytes(), b"\n"].concat()
}

/// Where a path really is, under `DESTDIR`.
fn staged(path: &Path) -> PathBuf {
    match files::variable("DESTDIR") {
        Some(root) => root.join(path.strip_prefix("/").unwrap_or(path)),
        None => path.into(),
    }
}

fn cannot(verb: &str, path: &Path) -> String {
    format!("cannot {verb} {}", path.display())
}

fn with_advice(error: anyhow::Error, advice: &str) -> anyhow::Error {
    match error.downcast_ref::<io::Error>().map(io::Error::kind) {
        Some(io::ErrorKind::PermissionDenied) => anyhow::anyhow!("{error:#}; {advice}"),
        _ => error,
    }
}
