//! A *loan* gives the application a pointer into device memory, as the result of a map.
//!
//! Such a pointer must outlive Vulkan, which exit takes down. So the pages are sealed before their
//! memory is freed: the driver then cannot unmap them, and the kernel keeps what is mapped.

use std::sync::{Arc, LazyLock};

use super::{Buffer, Resource};
use crate::vulkan::{Adapter, Usage, gate};

/// Keeps a buffer's bytes at one address on the host, whatever becomes of the device.
pub struct Loan {
    start: usize,
    /// The heap tells by this that the loan still exists.
    _sign: Arc<()>,
    buffer: Buffer,
}

impl Loan {
    pub fn start(&self) -> *mut u8 {
        std::ptr::with_exposed_provenance_mut(self.start)
    }

    pub fn buffer(&self) -> &Buffer {
        &self.buffer
    }
}

impl Drop for Loan {
    /// What the application wrote and never unmapped must leave the host's caches, or it could later
    /// land in the next buffer that has this memory.
    fn drop(&mut self) {
        if let Some(_pass) = gate::try_enter()
            && let Err(error) = self.buffer.invalidate()
        {
            log::warn!("cannot take back mapped memory: {error}");
        }
    }
}

impl Buffer {
    /// `None` if the application cannot be given the memory, or if it is not cached and
    /// `needs_cache` is set.
    pub fn lend(&self, needs_cache: bool) -> Option<Loan> {
        let mapping = self.mapping()?;
        let is_quick = mapping.is_cached || mapping.is_quick_to_read && !needs_cache;
        if !(self.shared().lends && is_quick) {
            return None;
        }
        let (start, sign) = (self.mapped()?.expose_provenance(), Arc::new(()));
        let mut state = self.shared().state.lock();
        state.as_mut()?.resources.get_mut(&self.id())?.loan = Arc::downgrade(&sign);
        Some(Loan {
            start,
            _sign: sign,
            buffer: self.clone(),
        })
    }
}

impl Resource {
    /// To be called before it is destroyed with its heap.
    pub(super) fn honour_loan(&self) {
        let lent = (self.allocation.mapped_ptr()).filter(|_| self.loan.strong_count() > 0);
        let lent = lent.map(|start| (start.addr().get(), self.allocation.size() as usize));
        if let Some((start, size)) = lent.or_else(|| self.placed_in_use())
            && let Err(error) = seal(start, size)
        {
            log::error!("cannot keep the mapped pointer {start:#x} valid: {error}");
        }
    }
}

impl Adapter {
    fn can_seal(&self) -> bool {
        // Linux can from 6.10 on.
        static CAN_SEAL: LazyLock<bool> = LazyLock::new(|| seal(0, 0).is_ok());
        self.target.quirks.keeps_sealed_memory && *CAN_SEAL
    }

    pub(super) fn lends(&self) -> bool {
        self.unified_memory && self.can_seal()
    }

    /// `Some` if the application can be given [placed](super::Heap::placed) memory.
    pub(super) fn placed_alignment(&self) -> Option<u64> {
        (self.limits.placed_map_alignment).filter(|_| self.can_seal())
    }

    /// Whether its buffers can be lent, and are as quick for the host as its own pages, which need
    /// no flush.
    pub fn lends_cached_memory(&self) -> bool {
        let kinds = self.memory_types.ranked(Usage::Device, !0);
        self.lends() && (kinds.first()).is_some_and(|kind| kind.is_cached && kind.is_coherent)
    }
}

fn seal(start: usize, size: usize) -> std::io::Result<()> {
    // SAFETY: neither call changes any memory.
    let result = unsafe {
        let skipped = start % libc::sysconf(libc::_SC_PAGESIZE) as usize;
        libc::syscall(libc::SYS_mseal, start - skipped, skipped + size, 0_usize)
    };
    match result {
        0 => Ok(()),
        _ => Err(std::io::Error::last_os_error()),
    }
}
