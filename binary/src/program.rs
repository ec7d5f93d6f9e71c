//! The program binary, which applications store and load again, perhaps with a later release.
//!
//! | Bytes | Contents |
//! | --- | --- |
//! | 8 | [`MAGIC`] |
//! | 4 | the format version, little-endian |
//! | 8 | the body's length, little-endian |
//! | length | the body: a [`Program`] in postcard's encoding |
//! | 32 | the BLAKE3 hash of all that comes before |

use serde::{Deserialize, Serialize};

use crate::limits::{MAX_BINARY_BYTES, MAX_PROGRAM_DATA_BYTES};
use crate::shader::DataImage;
use crate::signature::KernelSignature;

pub const MAGIC: [u8; 8] = *b"\x7fclast\r\n";
pub const FORMAT_VERSION: u32 = 1;

const HEADER_BYTES: usize = 20;

/// The most parts that one program is divided into, and so the most kernels in one that is not.
const MOST_PARTS: usize = 128;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum ProgramKind {
    Object,
    Library,
    Executable,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Program {
    pub kind: ProgramKind,
    /// The options of the step that made this, as they were given. Their effect is in `bitcode`.
    #[serde(with = "serde_bytes")]
    pub options: Vec<u8>,
    /// Whether `-cl-kernel-arg-info` was given. The signatures are complete either way.
    pub argument_info: bool,
    /// In the order of the source. Only an executable lists its kernels.
    pub kernels: Vec<KernelSignature>,
    /// An executable's `global` and `constant` variables.
    pub data: DataImage,
    /// The part of `data` that `global` variables take.
    pub global_variable_bytes: u64,
    /// The front end's LLVM module.
    #[serde(with = "serde_bytes")]
    pub bitcode: Vec<u8>,
}

/// A variable in [`Program::data`], as the host may name it. The compiler finds these in the bitcode.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct HostVariable {
    pub name: String,
    pub offset: u64,
    pub size: u64,
    pub is_readable: bool,
    pub is_writable: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum BinaryError {
    #[error("the binary has {0} bytes, and the limit is {MAX_BINARY_BYTES}")]
    TooLarge(usize),
    #[error("this is not a clast program binary")]
    Foreign,
    #[error("the binary has format version {0}, and this release reads up to {FORMAT_VERSION}")]
    Version(u32),
    #[error("the binary has {actual} bytes where its header says {stated}")]
    Length { stated: u64, actual: usize },
    #[error("the binary is damaged: its checksum does not match")]
    Checksum,
    #[error("the binary's contents are malformed")]
    Malformed,
}

impl Program {
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut header = Vec::with_capacity(self.bitcode.len() + self.data.bytes.len() + 4096);
        header.extend(MAGIC);
        header.extend(FORMAT_VERSION.to_le_bytes());
        header.resize(HEADER_BYTES, 0);
        let mut bytes = postcard::to_extend(self, header).expect("a program has a known length");
        let length = (bytes.len() - HEADER_BYTES) as u64;
        bytes[HEADER_BYTES - 8..HEADER_BYTES].copy_from_slice(&length.to_le_bytes());
        let checksum = blake3::hash(&bytes);
        bytes.extend(checksum.as_bytes());
        bytes
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self, BinaryError> {
        if bytes.len() > MAX_BINARY_BYTES {
            return Err(BinaryError::TooLarge(bytes.len()));
        }
        let (version, length) = read_header(bytes).ok_or(BinaryError::Foreign)?;
        if version != FORMAT_VERSION {
            return Err(BinaryError::Version(version));
        }
        let stated = length.saturating_add((HEADER_BYTES + blake3::OUT_LEN) as u64);
        if stated != bytes.len() as u64 {
            let actual = bytes.len();
            return Err(BinaryError::Length { stated, actual });
        }
        let (covered, checksum) = bytes.split_at(bytes.len() - blake3::OUT_LEN);
        if blake3::hash(covered).as_bytes() != checksum {
            return Err(BinaryError::Checksum);
        }
        match postcard::take_from_bytes::<Self>(&covered[HEADER_BYTES..]) {
            Ok((program, [])) if is_consistent(&program.data) => Ok(program),
            _ => Err(BinaryError::Malformed),
        }
    }

    pub fn kernel(&self, name: &str) -> Option<&KernelSignature> {
        self.kernels.iter().find(|kernel| kernel.name == name)
    }

    /// How many kernels go in each part, or `None` if there are too few to divide.
    ///
    /// Translating one kernel looks through its whole program, so the time for all kernels would
    /// grow with the square of their number. They are translated from parts of the program instead,
    /// which may have parts in turn.
    pub fn kernels_per_part(&self) -> Option<usize> {
        kernels_per_part(self.kernels.len())
    }
}

fn kernels_per_part(count: usize) -> Option<usize> {
    let levels = count.checked_sub(1)?.checked_ilog(MOST_PARTS)?;
    (levels > 0).then(|| MOST_PARTS.pow(levels))
}

fn read_header(bytes: &[u8]) -> Option<(u32, u64)> {
    let (version, rest) = bytes.strip_prefix(&MAGIC)?.split_first_chunk()?;
    let length = rest.first_chunk()?;
    Some((u32::from_le_bytes(*version), u64::from_le_bytes(*length)))
}

/// Whether the driver can allocate and relocate `data` without further checks.
fn is_consistent(data: &DataImage) -> bool {
    let stored = data.bytes.len() as u64;
    data.size <= MAX_PROGRAM_DATA_BYTES
        && stored <= data.size
        && data.alignment <= MAX_PROGRAM_DATA_BYTES
        && (data.alignment.is_power_of_two() || data.size == 0)
        && (data.relocations.iter()).all(|offset| offset.saturating_add(8) <= stored)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_program_has_more_than_the_most_parts() {
        let counts = [0, 1, 128, 129, 128 * 128, 128 * 128 + 1];
        let sizes = [None, None, None, Some(128), Some(128), Some(128 * 128)];
        assert_eq!(counts.map(kernels_per_part), sizes);
    }
}
