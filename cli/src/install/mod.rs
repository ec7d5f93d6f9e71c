//! Installs and uninstalls.
//!
//! `PREFIX/lib/clast` takes the files, `PREFIX/bin/clast` is a link into it, and an `.icd` file names
//! the library.

mod record;

use std::collections::BTreeSet;
use std::path::{self, Component, Path, PathBuf};
use std::{fs, io};

use anyhow::{Context, Result, bail, ensure};

use self::record::{RECORD, Record, staged};
use crate::files::{self, COMMAND, COMPILER, ICD, LIBRARY, VENDORS, quoted};

const HOME: &str = "lib/clast";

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
            Some(prefix) => Ok(without_detours(&path::absolute(prefix)?)),
            None if self.user => Ok(files::variable("HOME")
                .context("HOME is not set")?
                .join(".local")),
            None => Ok("/usr/local".into()),
        }
    }

    /// The directory of the installation asked for, or else of the one this program belongs to, or
    /// else of the registered one.
    fn installed_home(&self) -> Result<PathBuf> {
        let libraries = [
            Some(files::beside_us(LIBRARY)?),
            registered(&Path::new(VENDORS).join(ICD)),
        ];
        let installed = (libraries.iter().flatten())
            .find(|library| staged(&library.with_file_name(RECORD)).exists());
        match installed.and_then(|library| library.parent()) {
            Some(home) if self.prefix.is_none() && !self.user => Ok(home.into()),
            _ => Ok(self.prefix()?.join(HOME)),
        }
    }
}

/// Takes `..` out, since the directory that it climbs from, a checkout perhaps, may not stay.
fn without_detours(path: &Path) -> PathBuf {
    let mut direct = PathBuf::new();
    for part in path.components() {
        match part {
            Component::ParentDir => {
                direct = direct.canonicalize().unwrap_or(direct);
                direct.pop();
            }
            part => direct.push(part),
        }
    }
    direct
}

pub fn install(place: &Place) -> Result<()> {
    // SAFETY: `umask` has no precondition. Every user must be able to enter the directories.
    unsafe { libc::umask(0o022) };
    if let Some(typed) = place.prefix.as_ref().filter(|path| files::has_tilde(path)) {
        // Under sudo, HOME is not the directory that was meant.
        bail!(
            "the shell did not expand the ~ in {typed:?}; write `--prefix ~/DIR`, without = or quotes"
        );
    }
    let prefix = place.prefix()?;
    let home = prefix.join(HOME);
    let vendors = match place.user {
        true => prefix.join(&VENDORS[1..]),
        false => VENDORS.into(),
    };
    let previous = recall(&home)?;
    let is_first = previous.is_none();
    ensure!(
        !is_first || !staged(&home.join(LIBRARY)).exists(),
        "{} holds a clast that `clast install` did not put there; remove its package first",
        home.display()
    );

    let mut record = previous.unwrap_or_default();
    if let Err(error) = put_files(&mut record, &prefix, &vendors) {
        if is_first {
            remove(record, &home)?;
        }
        return Err(with_advice(error, "use sudo, or `clast install --user`"));
    }
    println!("Installed clast in {}", staged(&home).display());
    println!("Registered it in {}", staged(&vendors.join(ICD)).display());
    let command = quoted(&command_link(&prefix).0);
    if place.user {
        println!(
            "OpenCL loaders do not look there. Use `{command} run -- PROGRAM`, or put this in your profile:"
        );
        println!("  export OCL_ICD_VENDORS={}", quoted(&vendors));
    }
    println!("To check it: {command} doctor");
    Ok(())
}

fn put_files(record: &mut Record, prefix: &Path, vendors: &Path) -> Result<()> {
    let home = prefix.join(HOME);
    let names = [LIBRARY, COMPILER, COMMAND];
    let sources = names.map(files::required).into_iter();
    for (source, name) in sources.collect::<Result<Vec<_>>>()?.iter().zip(names) {
        record.copy(source, &home.join(name))?;
    }
    let bundle = files::beside_us(BUNDLE)?;
    if bundle.is_dir() {
        record.copy(&bundle, &home.join(BUNDLE))?;
    } else {
        record.remove_under(&home.join(BUNDLE))?;
    }
    let (link, target) = command_link(prefix);
    record.link(&link, &target)?;

    let (icd, library) = (vendors.join(ICD), home.join(LIBRARY));
    if let Some(other) = registered(&icd).filter(|other| !lies_in(other, &home)) {
        step_aside(&icd, &home, record.displaced.replace(other))?;
    }
    register(record, &icd, &library)?;
    record.save(&home)
}

/// The command's link, and its target.
fn command_link(prefix: &Path) -> (PathBuf, PathBuf) {
    let target = Path::new("..").join(HOME).join(COMMAND);
    (prefix.join("bin").join(COMMAND), target)
}

/// The record of the installation in `home`. If it is damaged, one is made that lists what
/// `put_files` installs.
fn recall(home: &Path) -> Result<Option<Record>> {
    match Record::load(home) {
        Err(error) if error.is::<serde_json::Error>() => {
            eprintln!("clast: {error:#}; going by the files that are there");
        }
        result => return result,
    }
    let mut record = Record::default();
    record.directories.insert(home.into());
    for name in [LIBRARY, COMPILER, COMMAND, BUNDLE, RECORD] {
        record.adopt(&home.join(name))?;
    }
    let prefix = home.ancestors().nth(2).unwrap_or(home);
    let (link, target) = command_link(prefix);
    if fs::read_link(staged(&link)).is_ok_and(|found| found == target) {
        record.files.insert(link);
    }
    let icds = [Path::new("/"), prefix].map(|root| root.join(&VENDORS[1..]).join(ICD));
    let is_ours = |icd: &PathBuf| registered(icd).is_some_and(|library| lies_in(&library, home));
    record.files.extend(icds.into_iter().filter(is_ours));
    Ok(Some(record))
}

pub fn uninstall(place: &Place) -> Result<()> {
    let home = place.installed_home()?;
    let Some(record) = recall(&home)? else {
        bail!(
            "`clast install` put nothing in {}; name the place with --prefix or --user, \
             or remove a package with `sudo apt remove clast`",
            staged(&home).display()
        );
    };
    remove(record, &home).map_err(|error| with_advice(error, "use sudo"))?;
    println!("Removed clast from {}", staged(&home).display());
    Ok(())
}

/// Removes an installation. If a later one has taken over the registration, that stays. Otherwise
/// the registration goes back to an earlier installation, if one is still there.
fn remove(mut record: Record, home: &Path) -> Result<()> {
    let earlier = (record.displaced.take())
        .filter(|library| staged(library).is_file() && !lies_in(library, home));
    let icds = record.files.extract_if(.., |path| path.ends_with(ICD));
    for icd in icds.collect::<Vec<_>>() {
        match (registered(&icd), &earlier) {
            (Some(library), _) if !lies_in(&library, home) => {
                step_aside(&icd, home, earlier.clone())?
            }
            (_, Some(earlier)) => register(&mut Record::default(), &icd, earlier)?,
            (_, None) => _ = record.files.insert(icd),
        }
    }
    record.remove()
}

/// Takes the installation in `home` out of the chain of those that have held a registration. The
/// chain starts at the current holder, and each record's `displaced` names the one before. The
/// record that names `home` is changed to name `earlier`, the one that `home` displaced.
fn step_aside(icd: &Path, home: &Path, earlier: Option<PathBuf>) -> Result<()> {
    let mut seen = BTreeSet::new();
    let mut next = registered(icd);
    while let Some(later) = next.map(|library| library.with_file_name(""))
        && seen.insert(later.clone())
        && let Ok(Some(mut record)) = Record::load(&later)
    {
        next = record.displaced.take();
        if next.as_ref().is_some_and(|library| lies_in(library, home)) {
            record.displaced = earlier;
            return record.save(&later);
        }
    }
    Ok(())
}

fn register(record: &mut Record, icd: &Path, library: &Path) -> Result<()> {
    record.write(icd, 0o644, &*files::naming(library))
}

fn registered(icd: &Path) -> Option<PathBuf> {
    files::library_in(&staged(icd))
}

/// Whether a library is that of the installation in `home`, through whatever links either is named.
fn lies_in(library: &Path, home: &Path) -> bool {
    let resolved = |path: &Path| staged(path).canonicalize().unwrap_or(path.into());
    library.parent().map(resolved) == Some(resolved(home))
}

fn with_advice(error: anyhow::Error, advice: &str) -> anyhow::Error {
    match error.downcast_ref::<io::Error>().map(io::Error::kind) {
        Some(io::ErrorKind::PermissionDenied) => anyhow::anyhow!("{error:#}; {advice}"),
        _ => error,
    }
}
