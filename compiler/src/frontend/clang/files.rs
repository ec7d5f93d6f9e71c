//! The files that Clang sees.
//!
//! A relative path names the source or one of its embedded headers, [`PRELUDE`]'s directory holds
//! the compiler's own headers, and any other absolute path is looked up on disk.

use std::ffi::{OsStr, c_int};
use std::hash::{BuildHasher, Hash};
use std::io::ErrorKind;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use clast_binary::options::Options;
use clast_binary::protocol::{Dependency, read_included_file};
use rustc_hash::FxHashMap;

use super::Source;

pub const PRELUDE: &str = "/<clast>/prelude.h";

const OWN_HEADERS: [(&str, &[u8]); 3] = [
    (PRELUDE, include_bytes!("prelude.h")),
    ("/<clast>/groups.h", include_bytes!("groups.h")),
    (
        "/<clast>/opencl-c-base.h",
        include_bytes!(concat!(env!("CLANG_RESOURCES"), "/include/opencl-c-base.h")),
    ),
];

const BYTE_ORDER_MARK: &str = "\u{feff}";

pub struct File {
    /// The contents and a NUL. They stay in place for as long as the [`Files`] live.
    pub terminated: Vec<u8>,
    pub identity: u64,
}

pub struct Files {
    /// Each file that was given or asked for, or the error number for it.
    known: FxHashMap<PathBuf, Result<File, c_int>>,
    dependencies: Vec<Dependency>,
    uses_clock: bool,
}

impl Files {
    pub fn new(source: &Source<'_>, options: &Options) -> Self {
        let mut files = Self {
            known: FxHashMap::default(),
            dependencies: Vec::new(),
            uses_clock: mentions_clock(&options.text),
        };
        let own = OWN_HEADERS.map(|(name, text)| (name.as_bytes(), text));
        for (name, text) in own {
            let path = normalized(name);
            let file = File::new(text.to_vec(), &path);
            files.known.insert(path, Ok(file));
        }
        let headers = (source.headers.iter()).map(|header| (&header.name[..], &header.text[..]));
        for (name, text) in [(source.name.as_bytes(), source.text)]
            .into_iter()
            .chain(headers)
        {
            let path = normalized(name);
            if !files.known.contains_key(&path) {
                let file = files.admit(text, &path);
                files.known.insert(path, Ok(file));
            }
        }
        files
    }

    pub fn read(&mut self, name: &[u8]) -> Result<&File, c_int> {
        let path = normalized(name);
        if path.is_absolute() && !self.known.contains_key(&path) {
            let contents = read_included_file(name);
            self.dependencies
                .push(Dependency::new(name, contents.as_deref().ok()));
            let file = match contents {
                Ok(text) => Ok(self.admit(&text, path.canonicalize().as_ref().unwrap_or(&path))),
                Err(error) => Err(error.raw_os_error().unwrap_or(match error.kind() {
                    ErrorKind::IsADirectory => libc::EISDIR,
                    ErrorKind::FileTooLarge => libc::EFBIG,
                    _ => libc::ENOTSUP,
                })),
            };
            self.known.insert(path.clone(), file);
        }
        let file = self.known.get(&path).ok_or(libc::ENOENT)?;
        file.as_ref().map_err(|number| *number)
    }

    /// `None` if the result depends on the time.
    pub fn into_dependencies(self) -> Option<Vec<Dependency>> {
        (!self.uses_clock).then_some(self.dependencies)
    }

    fn admit(&mut self, text: &[u8], path: &Path) -> File {
        self.uses_clock |= mentions_clock(text);
        // Some editors end a file with Ctrl-Z.
        let text = text.strip_suffix(b"\x1a").unwrap_or(text);
        File::new(without_byte_order_marks(text), path)
    }
}

impl File {
    fn new(mut terminated: Vec<u8>, path: impl Hash) -> Self {
        terminated.push(0);
        let hasher = std::hash::BuildHasherDefault::<std::hash::DefaultHasher>::default();
        let identity = hasher.hash_one(path);
        Self {
            terminated,
            identity,
        }
    }
}

/// Drops each `.`. In a path that is not on disk, also resolves each `..`.
fn normalized(name: &[u8]) -> PathBuf {
    let mut path = PathBuf::new();
    for component in Path::new(OsStr::from_bytes(name)).components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir if path.is_relative() && path.file_name().is_some() => {
                path.pop();
            }
            _ => path.push(component),
        }
    }
    path
}

/// Clang skips a byte order mark at a file's start. But a source that was joined from files has one
/// wherever each began: after a line end, or after the declaration or comment that ends a file
/// without one.
fn without_byte_order_marks(text: &[u8]) -> Vec<u8> {
    if !contains(text, BYTE_ORDER_MARK) {
        return text.to_vec();
    }
    let mark = BYTE_ORDER_MARK.as_bytes();
    let pieces = text.split_inclusive(|byte| b"\n\r\0};/".contains(byte));
    let pieces = pieces.map(|piece| piece.strip_prefix(mark).unwrap_or(piece));
    pieces.collect::<Vec<_>>().concat()
}

fn mentions_clock(text: &[u8]) -> bool {
    contains(text, "__TIME") || contains(text, "__DATE__")
}

fn contains(text: &[u8], word: &str) -> bool {
    memchr::memmem::find(text, word.as_bytes()).is_some()
}
