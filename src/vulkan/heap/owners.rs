//! Keeps one context's old bytes from showing in another's new objects.
//!
//! Clearing every allocation would be slow. So the heap notes who last had each range, and memory
//! is cleared only when it passes to another *owner*.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

use ash::vk;

use crate::runs::Runs;

/// How many owners the process has had.
static OWNERS: AtomicU64 = AtomicU64::new(0);

/// Whose bytes went back to a Vulkan driver. Drivers keep one process's memory from another, but hand
/// a process its own again as it was, on any of its devices.
static RETURNED: AtomicU64 = AtomicU64::new(Owner::NOBODY.0);

/// Someone who must not see what others have released. Each OpenCL context is one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Owner(u64);

impl Owner {
    const NOBODY: Self = Self(0);
    /// For memory that serves all, such as staging memory. It is never cleared, so its user reads
    /// only what it has written.
    pub const ANYONE: Self = Self(u64::MAX);

    pub fn unique() -> Self {
        Self(OWNERS.fetch_add(1, SeqCst) + 1)
    }

    /// The owner of memory that may hold the bytes of either.
    pub(super) fn or(self, other: Self) -> Self {
        match (self, other) {
            (one, Self::NOBODY) | (Self::NOBODY, one) => one,
            _ if self == other => self,
            _ => Self::ANYONE,
        }
    }

    /// Narrows [`Self::ANYONE`] to the one owner, while the process has had no other. So a process
    /// with one context never clears anything.
    pub(super) fn so_far(self) -> Self {
        match (self, OWNERS.load(SeqCst)) {
            (Self::ANYONE, count @ ..=1) => Self(count),
            _ => self,
        }
    }
}

/// The last owners of the ranges of a heap's blocks.
#[derive(Default)]
pub(super) struct Ledger(HashMap<vk::DeviceMemory, Block>);

struct Block {
    owners: Runs,
    allocations: usize,
}

impl Ledger {
    /// Notes that a range was allocated, and says whose bytes it may hold.
    pub fn allocated(&mut self, memory: vk::DeviceMemory, range: Range<u64>) -> Owner {
        let block = self.0.entry(memory).or_insert_with(|| Block {
            owners: Runs::new(u64::MAX, RETURNED.load(SeqCst)),
            allocations: 0,
        });
        block.allocations += 1;
        block.owner(range)
    }

    /// To be called before the range is freed, since that may give its block back to the driver.
    pub fn freeing(&mut self, memory: vk::DeviceMemory, range: Range<u64>, owner: Owner) {
        let Some(block) = self.0.get_mut(&memory) else {
            return;
        };
        block.owners.update(range, |_| owner.so_far().0);
        block.allocations -= 1;
        if block.allocations == 0 {
            let owner = block.owner(0..u64::MAX);
            let _ = RETURNED.fetch_update(SeqCst, SeqCst, |all| Some(Owner(all).or(owner).0));
            self.0.remove(&memory);
        }
    }
}

impl Block {
    fn owner(&self, range: Range<u64>) -> Owner {
        (self.owners.runs(range)).fold(Owner::NOBODY, |all, (_, owner)| all.or(Owner(owner)))
    }
}

/// Makes mapped memory zeros. It writes no page that is zeros already, so one that was never used
/// still takes no memory.
///
/// # Safety
///
/// The bytes are mapped, and nothing else uses them.
pub(in crate::vulkan) unsafe fn clear(start: *mut u8, size: u64) {
    const PAGE: [u8; 4096] = [0; _];
    // SAFETY: the caller's guarantee.
    let bytes = unsafe { std::slice::from_raw_parts_mut(start, size as usize) };
    for page in bytes.chunks_mut(PAGE.len()) {
        if *page != PAGE[..page.len()] {
            page.fill(0);
        }
    }
}

#[cfg(test)]
mod tests {
    use ash::vk::Handle;

    use super::*;

    #[test]
    fn a_range_remembers_its_owners_and_the_driver_those_of_whole_blocks() {
        let [first, second] = [(); 2].map(|()| Owner::unique());
        let [block, later] = [1, 2].map(vk::DeviceMemory::from_raw);
        let mut ledger = Ledger::default();
        assert_eq!(ledger.allocated(block, 0..10), Owner::NOBODY);
        for (range, owner) in [(10..20, first), (20..30, second)] {
            assert_eq!(ledger.allocated(block, range.clone()), Owner::NOBODY);
            ledger.freeing(block, range, owner);
        }
        for (range, owner) in [(12..18, first), (25..40, second), (19..21, Owner::ANYONE)] {
            assert_eq!(ledger.allocated(block, range.clone()), owner);
            ledger.freeing(block, range, owner);
        }
        ledger.freeing(block, 0..10, first);
        assert_eq!(ledger.allocated(later, 100..101), Owner::ANYONE);
    }
}
