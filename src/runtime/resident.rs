//! State that lives on a Vulkan device, and can outlive it.

use crate::vulkan::Live;

pub trait Resident {
    /// About how many bytes it holds on a device.
    fn bytes(&self) -> u64;

    /// Leaves a device that is idle and about to be destroyed. What only that device holds is copied
    /// to the host if `budget` has that many bytes left, and is otherwise lost.
    fn evict(&self, live: &Live, budget: &mut u64);
}
