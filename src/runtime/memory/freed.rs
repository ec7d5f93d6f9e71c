//! The allocations of shared virtual memory that were freed last, by which `clast check` tells a stale
//! pointer from a wild one.

use std::collections::VecDeque;

use parking_lot::Mutex;

const REMEMBERED: usize = 4096;

/// Each one's address and size. The latest is last.
static FREED: Mutex<VecDeque<(u64, u64)>> = Mutex::new(VecDeque::new());

pub(super) fn remember(address: u64, size: u64) {
    if crate::settings::get().check.is_some() {
        let mut freed = FREED.lock();
        if freed.len() == REMEMBERED {
            freed.pop_front();
        }
        freed.push_back((address, size));
    }
}

/// The address and size of the latest that `address` was in.
pub fn freed_at(address: u64) -> Option<(u64, u64)> {
    let holds = |&(start, size): &(u64, u64)| address.wrapping_sub(start) < size;
    FREED.lock().iter().copied().rfind(holds)
}
