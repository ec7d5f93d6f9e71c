//! `cl_mem_flags`: who may read and write a memory object, and where its contents come from.

use clast_binary::signature::Access;

use crate::cl::*;
use crate::error::{Result, ensure};

const KERNEL: cl_mem_flags = CL_MEM_READ_WRITE | CL_MEM_WRITE_ONLY | CL_MEM_READ_ONLY;
const HOST: cl_mem_flags = CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS;
const POINTER: cl_mem_flags = CL_MEM_USE_HOST_PTR | CL_MEM_ALLOC_HOST_PTR | CL_MEM_COPY_HOST_PTR;
const WRITES: cl_mem_flags = CL_MEM_READ_WRITE | CL_MEM_WRITE_ONLY | CL_MEM_HOST_WRITE_ONLY;
/// Programs pass `CL_MEM_ALLOW_UNRESTRICTED_SIZE_INTEL` to any GPU that has Intel's ID and over 4 GiB.
const UNRESTRICTED_SIZE: cl_mem_flags = 1 << 23;

/// Flags that agree with each other.
#[derive(Clone, Copy, Debug)]
pub struct Flags(cl_mem_flags);

impl Flags {
    pub const READ_WRITE: Self = Self(CL_MEM_READ_WRITE);

    /// The flags of an object with memory of its own.
    pub fn new(bits: cl_mem_flags) -> Result<Self> {
        let flags = Self::consistent(bits)?;
        ensure!(
            !flags.is_immutable() || flags.has(CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR),
            CL_INVALID_VALUE,
            "an immutable object needs CL_MEM_USE_HOST_PTR or CL_MEM_COPY_HOST_PTR"
        );
        Ok(flags)
    }

    /// The flags of an object whose memory comes from another object or another API.
    pub fn without_pointer(bits: cl_mem_flags) -> Result<Self> {
        ensure!(
            bits & POINTER == 0,
            CL_INVALID_VALUE,
            "flags {bits:#x} name a host pointer, but the object's memory is given otherwise"
        );
        Self::consistent(bits)
    }

    /// The flags of an object that shares this one's memory and asks for `bits`.
    pub fn narrowed(self, bits: cl_mem_flags) -> Result<Self> {
        Self::without_pointer(bits)?;
        let inherited = [KERNEL | CL_MEM_IMMUTABLE_EXT, HOST, POINTER]
            .into_iter()
            .filter(|group| bits & group == 0)
            .fold(CL_MEM_IMMUTABLE_EXT, |all, group| all | group);
        let flags = Self(bits | self.0 & inherited);
        let rights = |flags: Self| {
            let kernel = flags.kernel_access();
            let kernel = [kernel != Access::Write, kernel != Access::Read];
            [
                kernel[0],
                kernel[1],
                flags.host_reads(),
                flags.host_writes(),
            ]
        };
        let widens = rights(flags).into_iter().zip(rights(self));
        ensure!(
            !widens.into_iter().any(|(child, parent)| child && !parent)
                && Self::consistent(flags.0).is_ok(),
            CL_INVALID_VALUE,
            "flags {bits:#x} allow an access that the parent object's {:#x} do not",
            self.0
        );
        Ok(flags)
    }

    /// Checks only that the flags are known and do not contradict each other.
    pub fn consistent(bits: cl_mem_flags) -> Result<Self> {
        let flags = Self(bits);
        let unknown = bits & !(KERNEL | HOST | POINTER | CL_MEM_IMMUTABLE_EXT | UNRESTRICTED_SIZE);
        ensure!(unknown == 0, CL_INVALID_VALUE, "unknown flags {unknown:#x}");
        let contradict = (bits & KERNEL).count_ones() > 1
            || (bits & HOST).count_ones() > 1
            || flags.has(CL_MEM_USE_HOST_PTR) && flags.has(POINTER & !CL_MEM_USE_HOST_PTR)
            || flags.is_immutable() && flags.has(WRITES);
        ensure!(
            !contradict,
            CL_INVALID_VALUE,
            "flags {bits:#x} contradict each other"
        );
        Ok(flags)
    }

    pub fn bits(self) -> cl_mem_flags {
        self.0
    }

    /// Whether any of `bits` is set.
    pub fn has(self, bits: cl_mem_flags) -> bool {
        self.0 & bits != 0
    }

    pub fn is_immutable(self) -> bool {
        self.has(CL_MEM_IMMUTABLE_EXT)
    }

    pub fn kernel_access(self) -> Access {
        if self.has(CL_MEM_READ_ONLY | CL_MEM_IMMUTABLE_EXT) {
            Access::Read
        } else if self.has(CL_MEM_WRITE_ONLY) {
            Access::Write
        } else {
            Access::ReadWrite
        }
    }

    pub fn host_reads(self) -> bool {
        !self.has(CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_NO_ACCESS)
    }

    pub fn host_writes(self) -> bool {
        !self.has(CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS | CL_MEM_IMMUTABLE_EXT)
    }
}
