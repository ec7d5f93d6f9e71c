//! Memory straight from the kernel. It starts as zeros, and its contents go back to no allocator.

use std::ptr::NonNull;

use crate::cl::CL_OUT_OF_HOST_MEMORY;
use crate::error::{Error, Result};

/// Memory of this size gains from huge pages, in faults and in pinning.
const HUGE: u64 = 4 << 20;

pub fn page_size() -> u64 {
    // SAFETY: the call has no precondition.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as u64 }
}

/// Whether a GPU can use the application's memory in place. Its kernel driver pins the pages for
/// writing, and some do so only when work is submitted, which then fails for good. So they are
/// faulted in for writing here, which read-only pages and those of another device refuse.
pub fn can_be_pinned(start: NonNull<u8>, size: u64) -> bool {
    let skipped = start.addr().get() % page_size() as usize;
    let first = start.as_ptr().wrapping_sub(skipped).cast();
    // SAFETY: the advice changes no contents.
    unsafe { libc::madvise(first, skipped + size as usize, libc::MADV_POPULATE_WRITE) == 0 }
}

pub struct Pages {
    start: NonNull<u8>,
    size: u64,
}

// SAFETY: the pages are plain memory, which is only reached through raw pointers.
unsafe impl Send for Pages {}
// SAFETY: as for `Send`.
unsafe impl Sync for Pages {}

impl Pages {
    /// `size` is a multiple of the page size.
    pub fn new(size: u64) -> Result<Self> {
        Self::anywhere(size, libc::MAP_PRIVATE)
    }

    /// The same for pages that can have an [alias](Self::alias_at).
    pub fn shareable(size: u64) -> Result<Self> {
        Self::anywhere(size, libc::MAP_SHARED)
    }

    fn anywhere(size: u64, flags: libc::c_int) -> Result<Self> {
        Self::map(0, size, flags).ok_or_else(|| {
            let cause = format!("cannot allocate {size} bytes on the host");
            Error::new(CL_OUT_OF_HOST_MEMORY, cause)
        })
    }

    /// Pages at `address`; `None` if anything else is there. They may only hold the place of a
    /// device's memory, so they can be more than the host has.
    pub fn at(address: u64, size: u64) -> Option<Self> {
        let flags = libc::MAP_PRIVATE | libc::MAP_NORESERVE | libc::MAP_FIXED_NOREPLACE;
        // A kernel that does not know the last flag takes the address as a hint.
        Self::map(address, size, flags).filter(|pages| pages.address() == address)
    }

    /// The same bytes at `address` too; `None` if anything else is there.
    pub fn alias_at(&self, address: u64) -> Option<Self> {
        let alias = Self::at(address, self.size)?;
        let [from, to] = [self, &alias].map(|pages| pages.start.as_ptr().cast::<libc::c_void>());
        let flags = libc::MREMAP_MAYMOVE | libc::MREMAP_FIXED;
        // SAFETY: an old size of 0 leaves the first mapping, and the second replaces only `alias`.
        (unsafe { libc::mremap(from, 0, self.size as usize, flags, to) } == to).then_some(alias)
    }

    fn map(address: u64, size: u64, flags: libc::c_int) -> Option<Self> {
        let wanted = std::ptr::without_provenance_mut(address as usize);
        let access = libc::PROT_READ | libc::PROT_WRITE;
        let flags = flags | libc::MAP_ANONYMOUS;
        // SAFETY: the mapping replaces nothing.
        let mapped = unsafe { libc::mmap(wanted, size as usize, access, flags, -1, 0) };
        let start = NonNull::new(mapped.cast()).filter(|_| mapped != libc::MAP_FAILED)?;
        if size >= HUGE {
            // SAFETY: the advice changes no contents, and may fail harmlessly.
            unsafe { libc::madvise(mapped, size as usize, libc::MADV_HUGEPAGE) };
        }
        Some(Self { start, size })
    }

    pub fn start(&self) -> NonNull<u8> {
        self.start
    }

    pub fn address(&self) -> u64 {
        self.start.addr().get() as u64
    }

    pub fn size(&self) -> u64 {
        self.size
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        // SAFETY: the mapping is this value's, which a device that has imported it holds.
        unsafe { libc::munmap(self.start.as_ptr().cast(), self.size as usize) };
    }
}
