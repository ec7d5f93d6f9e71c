//! What the driver asks of the compiler, and how the messages travel.
//!
//! The driver starts `clast-cc --serve` with one end of a stream socket as its standard input. It
//! then sends a [`Request`] and receives a [`Response`], one at a time. The compiler keeps nothing
//! between requests, and ends when the socket closes, even in the middle of one.

use std::ffi::OsStr;
use std::fs;
use std::io::{self, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::check::Level;
use crate::limits::{MAX_MESSAGE_BYTES, MAX_SOURCE_BYTES};
use crate::listing::Listing;
use crate::options::Options;
use crate::program::{HostVariable, Program};
use crate::shader::Shader;
use crate::signature::KernelSignature;
use crate::target::Target;

/// The argument that makes the compiler serve requests.
pub const SERVE_ARGUMENT: &str = "--serve";

/// Starts every message. It is a hash of the source files that define the messages, so a driver and
/// a compiler that disagree about them find out at once.
const FINGERPRINT: u64 = fingerprint(&[
    include_bytes!("check.rs"),
    include_bytes!("listing.rs"),
    include_bytes!("options.rs"),
    include_bytes!("program.rs"),
    include_bytes!("protocol.rs"),
    include_bytes!("quirks.rs"),
    include_bytes!("shader.rs"),
    include_bytes!("signature.rs"),
    include_bytes!("target.rs"),
]);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Request {
    pub target: Target,
    pub job: Job,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Job {
    /// Makes an object.
    Compile { input: Input, options: Options },
    /// Makes an executable.
    Build { input: Input, options: Options },
    /// Makes an executable, or a library if the options say so, from objects and libraries.
    Link {
        inputs: Vec<Arc<Program>>,
        options: Options,
    },
    /// Checks a SPIR-V module and lists its specialization constants.
    Inspect {
        #[serde(with = "serde_bytes")]
        spirv: Vec<u8>,
    },
    /// Makes a part of an executable, which serves only to lower these of its kernels.
    Extract {
        program: Arc<Program>,
        kernels: Vec<KernelSignature>,
    },
    /// Lists the variables of an executable.
    Variables { program: Arc<Program> },
    /// Makes the shader for one kernel of an executable.
    Lower {
        program: Arc<Program>,
        kernel: String,
        checks: Option<Level>,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Input {
    Source {
        #[serde(with = "serde_bytes")]
        text: Vec<u8>,
        /// The end of each string that `text` was joined from and that holds a NUL.
        string_ends: Vec<usize>,
        /// Where several have one name, the first counts.
        headers: Vec<Header>,
        /// The absolute path that relative paths start from; empty if there is none.
        working_directory: Vec<u8>,
    },
    Spirv {
        #[serde(with = "serde_bytes")]
        module: Vec<u8>,
        /// Each constant's ID and bytes.
        specializations: Vec<(u32, Vec<u8>)>,
    },
}

/// A header given to `clCompileProgram`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Header {
    pub name: Vec<u8>,
    #[serde(with = "serde_bytes")]
    pub text: Vec<u8>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Response {
    pub outcome: Outcome,
    /// Warnings and errors. It holds no NUL.
    pub log: String,
    /// The outcome may be reused for the same request as long as none of these files has changed.
    /// `None` if it must not be reused, as when the source uses `__TIME__`.
    pub dependencies: Option<Vec<Dependency>>,
    /// If a program was made from source.
    pub listing: Option<Listing>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Outcome {
    Program(Program),
    Shader(Box<Shader>),
    /// The ID and size in bytes of each specialization constant.
    Specializations(Vec<(u32, u32)>),
    /// Where two have one name, the first counts.
    Variables(Vec<HostVariable>),
    /// The log says why.
    Failed,
    /// The log says why, and the compiler has ended: it met a limit or a fault of its own.
    Aborted,
}

/// A file that the compiler read, or looked for in vain.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Dependency {
    /// Absolute.
    pub path: Vec<u8>,
    /// The BLAKE3 hash of the contents, or `None` for no readable file.
    pub hash: Option<[u8; 32]>,
}

impl Dependency {
    pub fn new(path: &[u8], contents: Option<&[u8]>) -> Self {
        Self {
            path: path.to_vec(),
            hash: contents.map(|contents| blake3::hash(contents).into()),
        }
    }

    /// Whether the file system still looks as the compiler saw it.
    pub fn is_current(&self) -> bool {
        *self == Self::new(&self.path, read_included_file(&self.path).ok().as_deref())
    }
}

/// Reads a file for `#include`. Only regular files count: a pipe or a device might never end.
pub fn read_included_file(path: &[u8]) -> io::Result<Vec<u8>> {
    let path = OsStr::from_bytes(path);
    let metadata = fs::metadata(path)?;
    if metadata.is_dir() {
        Err(io::ErrorKind::IsADirectory.into())
    } else if !metadata.is_file() {
        Err(io::ErrorKind::Unsupported.into())
    } else if metadata.len() > MAX_SOURCE_BYTES as u64 {
        Err(io::ErrorKind::FileTooLarge.into())
    } else {
        fs::read(path)
    }
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the connection failed: {0}")]
    Connection(#[from] io::Error),
    #[error("the driver and clast-cc come from different builds of clast")]
    Mismatch,
    #[error("a message has {0} bytes, and the limit is {MAX_MESSAGE_BYTES}")]
    TooLarge(u64),
    #[error("there is no memory for a message of {0} bytes")]
    OutOfMemory(u64),
    #[error("a message is malformed: {0}")]
    Malformed(#[from] postcard::Error),
}

/// A message's bytes without the frame. Equal requests give equal bytes, so they can key a cache.
pub fn encode(message: &impl Serialize) -> Result<Vec<u8>, Error> {
    let length = postcard::experimental::serialized_size(message)?;
    Ok(postcard::to_extend(message, buffer_for(length as u64)?)?)
}

pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Error> {
    Ok(postcard::from_bytes(bytes)?)
}

pub fn send(mut stream: impl Write, message: &impl Serialize) -> Result<(), Error> {
    let body = encode(message)?;
    let header = [FINGERPRINT, body.len() as u64].map(u64::to_le_bytes);
    stream.write_all(header.as_flattened())?;
    Ok(stream.write_all(&body)?)
}

pub fn receive<T: DeserializeOwned>(mut stream: impl Read) -> Result<T, Error> {
    let mut header = [[0; 8]; 2];
    stream.read_exact(header.as_flattened_mut())?;
    let [fingerprint, length] = header.map(u64::from_le_bytes);
    if fingerprint != FINGERPRINT {
        return Err(Error::Mismatch);
    }
    let mut body = buffer_for(length)?;
    body.resize(length as usize, 0);
    stream.read_exact(&mut body)?;
    decode(&body)
}

fn buffer_for(length: u64) -> Result<Vec<u8>, Error> {
    if length > MAX_MESSAGE_BYTES as u64 {
        return Err(Error::TooLarge(length));
    }
    let mut buffer = Vec::new();
    match buffer.try_reserve_exact(length as usize) {
        Ok(()) => Ok(buffer),
        Err(_) => Err(Error::OutOfMemory(length)),
    }
}

/// FNV-1a.
const fn fingerprint(mut files: &[&[u8]]) -> u64 {
    let mut hash: u64 = 0xcbf2_9ce4_8422_2325;
    while let [file, rest @ ..] = files {
        let mut index = 0;
        while index < file.len() {
            hash = (hash ^ file[index] as u64).wrapping_mul(0x100_0000_01b3);
            index += 1;
        }
        files = rest;
    }
    hash
}
