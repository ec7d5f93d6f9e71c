//! Makes an installation's files and keeps a record of them, so that exactly those can be removed.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::files;

pub const RECORD: &str = "installed.json";

/// What an installation made, by the paths that it has once `DESTDIR` is gone.
#[derive(Default, Serialize, Deserialize)]
pub struct Record {
    pub files: BTreeSet<PathBuf>,
    pub directories: BTreeSet<PathBuf>,
    /// The library of another installation, whose registration this one took over.
    pub displaced: Option<PathBuf>,
}

impl Record {
    pub fn load(home: &Path) -> Result<Option<Self>> {
        let path = staged(&home.join(RECORD));
        match fs::read(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            bytes => Ok(Some(
                serde_json::from_slice(&bytes.with_context(|| cannot("read", &path))?)
                    .with_context(|| cannot("read", &path))?,
            )),
        }
    }

    pub fn save(&mut self, home: &Path) -> Result<()> {
        self.files.insert(home.join(RECORD));
        let contents = serde_json::to_vec_pretty(self)?;
        self.write(&home.join(RECORD), 0o644, contents.as_slice())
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

    pub fn write(&mut self, path: &Path, mode: u32, contents: impl Read) -> Result<()> {
        let directory = path.parent().context("a file without a directory")?;
        self.make_directory(directory)?;
        let real = staged(path);
        files::replace(&real, mode, contents).with_context(|| cannot("write", &real))?;
        self.files.insert(path.into());
        Ok(())
    }

    pub fn copy(&mut self, from: &Path, to: &Path) -> Result<()> {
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

    pub fn link(&mut self, link: &Path, target: &Path) -> Result<()> {
        self.make_directory(link.parent().context("a link without a directory")?)?;
        let real = staged(link);
        if !fs::read_link(&real).is_ok_and(|existing| existing == target) {
            symlink(target, &real).with_context(|| cannot("create", &real))?;
        }
        self.files.insert(link.into());
        Ok(())
    }

    /// Records a file, or a directory with all that it holds, that is there already.
    pub fn adopt(&mut self, path: &Path) -> Result<()> {
        let real = staged(path);
        if real.is_symlink() || !real.is_dir() {
            self.files.insert(path.into());
            return Ok(());
        }
        self.directories.insert(path.into());
        for entry in fs::read_dir(&real).with_context(|| cannot("read", &real))? {
            self.adopt(&path.join(entry?.file_name()))?;
        }
        Ok(())
    }

    /// Removes what was put in or under `directory`.
    pub fn remove_under(&mut self, directory: &Path) -> Result<()> {
        let take = |paths: &mut BTreeSet<PathBuf>| {
            paths
                .extract_if(.., |path| path.starts_with(directory))
                .collect()
        };
        let part = Self {
            files: take(&mut self.files),
            directories: take(&mut self.directories),
            displaced: None,
        };
        part.remove()
    }

    /// Removes the files, and the directories in which nobody has put others since.
    pub fn remove(&self) -> Result<()> {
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

/// Where a path really is, under `DESTDIR`.
pub fn staged(path: &Path) -> PathBuf {
    match files::variable("DESTDIR") {
        Some(root) => root.join(path.strip_prefix("/").unwrap_or(path)),
        None => path.into(),
    }
}

fn cannot(verb: &str, path: &Path) -> String {
    format!("cannot {verb} {}", path.display())
}
