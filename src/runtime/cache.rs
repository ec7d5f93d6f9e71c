//! The persistent cache: checksummed files that are named by their keys. Whatever is wrong with it
//! only costs time. `docs/cache.md` describes it.

use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::settings;

/// Each of the 16 directories is trimmed to this on its own, so that a trim scans few files.
const SHARD_BYTES: u64 = 64 << 20;

/// About this much is written to a directory between two trims.
const TRIM_INTERVAL_BYTES: u64 = 1 << 20;

/// Files are charged in whole blocks.
const BLOCK_BYTES: u64 = 4096;

/// The place of one value.
pub struct Entry {
    key: blake3::Hash,
    path: PathBuf,
}

impl Entry {
    /// The entry for what depends on exactly `parts`, unless the cache is off.
    pub fn new(parts: &[&[u8]]) -> Option<Self> {
        let root = settings::get().cache.as_ref()?;
        let mut hasher = blake3::Hasher::new();
        for part in parts {
            hasher.update(&part.len().to_le_bytes()).update(part);
        }
        let key = hasher.finalize();
        let name = key.to_hex();
        let path = root.join(&name[..1]).join(name.as_str());
        Some(Self { key, path })
    }

    pub fn load(&self) -> Option<Vec<u8>> {
        self.read()
            .inspect_err(|error| {
                if error.kind() != io::ErrorKind::NotFound {
                    log::info!("ignoring the cache's {:?}: {error}", self.path);
                }
            })
            .ok()
    }

    pub fn store(&self, value: &[u8]) {
        if let Err(error) = self.write(value) {
            log::info!("cannot write the cache's {:?}: {error}", self.path);
        }
    }

    fn checksum(&self, value: &[u8]) -> blake3::Hash {
        blake3::keyed_hash(self.key.as_bytes(), value)
    }

    fn read(&self) -> io::Result<Vec<u8>> {
        // A named pipe in the file's place must not block.
        let mut file = (OpenOptions::new().read(true))
            .custom_flags(libc::O_NONBLOCK | libc::O_NOFOLLOW)
            .open(&self.path)?;
        let metadata = file.metadata()?;
        if metadata.uid() != user() || metadata.mode() & 0o022 != 0 {
            return Err(io::Error::other("another user can write to it"));
        }
        if !metadata.is_file() || metadata.len() > SHARD_BYTES {
            return Err(io::Error::other("it is no file of the cache"));
        }
        let (mut checksum, mut value) = ([0; blake3::OUT_LEN], Vec::new());
        file.read_exact(&mut checksum)?;
        file.read_to_end(&mut value)?;
        if self.checksum(&value) != checksum {
            return Err(io::Error::other("its checksum does not match"));
        }
        // The time orders eviction; a read-only cache evicts nothing.
        let _ = file.set_modified(SystemTime::now());
        Ok(value)
    }

    fn write(&self, value: &[u8]) -> io::Result<()> {
        let size = (blake3::OUT_LEN + value.len()) as u64;
        if size > (SHARD_BYTES / 2).min(file_size_limit()) {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        let directory = self.path.parent().expect("an entry lies in a directory");
        // Under `sudo`, the cache may be in another user's home, which root's files would spoil.
        let nearest = directory.ancestors().find_map(|path| path.metadata().ok());
        if nearest.is_some_and(|found| ![0, user()].contains(&found.uid())) {
            return Err(io::Error::other("its directory belongs to another user"));
        }
        (DirBuilder::new().recursive(true).mode(0o700)).create(directory)?;

        let checksum = self.checksum(value);
        // Trim at random, with a chance in proportion to the size, so that processes need not share
        // a count of what they wrote. The checksum serves as the random number.
        let die = u64::from_le_bytes(*checksum.as_bytes().first_chunk().expect("it is longer"));
        if die % TRIM_INTERVAL_BYTES < size.next_multiple_of(BLOCK_BYTES) {
            trim(directory, SHARD_BYTES - size)?;
        }

        let writer = format!("{}-{}", std::process::id(), crate::trace::now());
        let draft = self.path.with_extension(writer);
        let mut file: File =
            (OpenOptions::new().write(true).create_new(true).mode(0o600)).open(&draft)?;
        file.write_all(checksum.as_bytes())
            .and_then(|()| file.write_all(value))
            .and_then(|()| fs::rename(&draft, &self.path))
            .or_else(|error| fs::remove_file(&draft).and(Err(error)))
    }
}

fn user() -> libc::uid_t {
    // SAFETY: `geteuid` has no precondition.
    unsafe { libc::geteuid() }
}

/// Writing past this raises a signal that ends the application.
fn file_size_limit() -> u64 {
    let mut limit = libc::rlimit {
        rlim_cur: 0,
        rlim_max: 0,
    };
    // SAFETY: `limit` is valid for writing.
    unsafe { libc::getrlimit(libc::RLIMIT_FSIZE, &mut limit) };
    limit.rlim_cur
}

/// Deletes the least recently used entries and drafts until the rest fit in `budget`.
fn trim(directory: &Path, budget: u64) -> io::Result<()> {
    let mut files: Vec<(SystemTime, u64, PathBuf)> = fs::read_dir(directory)?
        .filter_map(|file| {
            let (file, path) = file.map(|file| (file.metadata(), file.path())).ok()?;
            // The user chooses the cache's place, and may keep other files there.
            blake3::Hash::from_hex(path.file_stem()?.as_encoded_bytes()).ok()?;
            let file = file.ok()?;
            let size = file.len().next_multiple_of(BLOCK_BYTES);
            Some((file.modified().ok()?, size, path))
        })
        .collect();
    files.sort_unstable();
    let mut kept = 0;
    for (_, size, path) in files.into_iter().rev() {
        kept += size;
        if kept > budget {
            // Another process may have been quicker.
            let _ = fs::remove_file(path);
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    fn entry(directory: &Path, name: &[u8]) -> Entry {
        let key = blake3::hash(name);
        let path = directory.join(key.to_hex().as_str());
        Entry { key, path }
    }

    #[test]
    fn a_damaged_or_misplaced_entry_is_a_miss() {
        let directory = tempfile::tempdir().unwrap();
        let [one, other] = [b"a", b"b"].map(|name| entry(directory.path(), name));
        one.store(b"value");
        assert_eq!(one.load().unwrap(), b"value");
        assert_eq!(fs::metadata(&one.path).unwrap().mode() & 0o777, 0o600);

        fs::copy(&one.path, &other.path).unwrap();
        assert_eq!(other.load(), None);

        let good = fs::read(&one.path).unwrap();
        for index in 0..good.len() {
            let mut flipped = good.clone();
            flipped[index] ^= 1;
            for bad in [&flipped, &good[..index]] {
                fs::write(&one.path, bad).unwrap();
                assert_eq!(one.load(), None);
            }
        }
        one.store(b"again");
        assert_eq!(one.load().unwrap(), b"again");
    }

    #[test]
    fn trimming_keeps_what_was_used_last_and_foreign_files() {
        let directory = tempfile::tempdir().unwrap();
        let foreign = directory.path().join("notes.txt");
        fs::write(&foreign, [0; 20_000]).unwrap();
        let entries = [0, 1, 2, 3].map(|age| {
            let entry = entry(directory.path(), &[age]);
            entry.store(&[age]);
            let time = SystemTime::now() - Duration::from_secs(10 + u64::from(age));
            File::open(&entry.path).unwrap().set_modified(time).unwrap();
            entry
        });
        entries[3].load().unwrap();
        trim(directory.path(), 2 * BLOCK_BYTES).unwrap();
        let kept = entries.map(|entry| entry.path.exists());
        assert_eq!(kept, [true, false, false, true]);
        assert!(foreign.exists());
    }
}
