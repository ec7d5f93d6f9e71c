//! Shows and clears the driver's cache: directories named by one hexadecimal digit, which hold
//! files named by 64. The user may keep other files there, and those are left alone.

use std::fs::{self, DirEntry};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::files;

#[derive(Clone, Copy, Default, clap::ValueEnum)]
pub enum Action {
    /// Print its place and size
    #[default]
    Show,
    /// Delete what it holds
    Clear,
}

/// The place that the driver would use, were the cache not turned off.
fn place() -> Result<PathBuf> {
    let mut chosen = files::setting("CLAST_CACHE");
    if let Some(path) = chosen.take_if(|path| files::has_tilde(path)) {
        eprintln!(
            "clast: ignoring CLAST_CACHE={path:?}: expected a path that does not start with ~"
        );
    }
    if let Some(word) = chosen.take_if(|path| !path.to_string_lossy().contains('/')) {
        match word.to_string_lossy().trim().to_lowercase().as_str() {
            "off" | "0" => eprintln!("clast: CLAST_CACHE turns the cache off"),
            _ => eprintln!(
                "clast: ignoring CLAST_CACHE={word:?}: expected off, or a directory's path with a / in it"
            ),
        }
    }
    let place = chosen.or_else(|| files::user_directory("XDG_CACHE_HOME", ".cache"));
    place.context(
        "there is no cache, as none of CLAST_CACHE, XDG_CACHE_HOME and HOME names a directory",
    )
}

/// What a directory holds under names of this many hexadecimal digits, with any extension.
fn named_in_hex(directory: &Path, digits: usize) -> Result<Vec<DirEntry>> {
    let mut entries: Vec<_> = match fs::read_dir(directory) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Vec::new()
        }
        entries => entries
            .and_then(Iterator::collect)
            .with_context(|| format!("cannot read {}", directory.display()))?,
    };
    entries.retain(|entry| {
        let path = entry.path();
        let stem = path.file_stem().unwrap_or_default().as_encoded_bytes();
        stem.len() == digits && stem.iter().all(u8::is_ascii_hexdigit)
    });
    Ok(entries)
}

pub fn act(action: Action) -> Result<()> {
    let place = place()?;
    let (mut count, mut bytes) = (0, 0);
    for shard in named_in_hex(&place, 1)? {
        for file in named_in_hex(&shard.path(), 64)? {
            // A running application may rename or evict the file at any moment.
            let Ok(metadata) = file.metadata() else {
                continue;
            };
            count += 1;
            bytes += metadata.len();
            if let Action::Clear = action {
                match fs::remove_file(file.path()) {
                    Err(error) if error.kind() == ErrorKind::NotFound => {}
                    result => result
                        .with_context(|| format!("cannot remove {}", file.path().display()))?,
                }
            }
        }
    }
    let verb = match action {
        Action::Show => "holds",
        Action::Clear => "is cleared of",
    };
    println!(
        "{} {verb} {count} entries, {:.1} MiB",
        place.display(),
        bytes as f64 / f64::from(1 << 20)
    );
    Ok(())
}
