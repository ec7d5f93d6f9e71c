//! Refuses a launch whose kernel would use addresses that do not hold on its device.

use std::sync::Arc;

use crate::cl::*;
use crate::error::{Result, ensure};
use crate::runtime::memory::{Bound, Memory};
use crate::vulkan::Live;

/// For a kernel that follows stored addresses.
pub fn ensure_current(live: &Live, kernel: &str) -> Result<()> {
    ensure!(
        !live.device().is_resumed(),
        CL_OUT_OF_RESOURCES,
        "kernel {kernel} follows stored addresses, which went stale when the process began to exit"
    );
    Ok(())
}

/// For a kernel that sees its pointers' values, with each memory object as it is `bound`.
pub fn ensure_in_place<'a>(
    live: &Live,
    kernel: &str,
    objects: impl Iterator<Item = Option<&'a Arc<Memory>>>,
    bound: &[Option<Bound>],
) -> Result<()> {
    let is_displaced = |pair: (Option<&Arc<Memory>>, &Option<Bound>)| match pair {
        (Some(memory), Some(Bound::Buffer(buffer))) => {
            memory.is_buffer() && memory.is_displaced(buffer)
        }
        _ => false,
    };
    ensure!(
        !objects.zip(bound).any(is_displaced),
        CL_OUT_OF_RESOURCES,
        "kernel {kernel} needs shared virtual memory at its address, which {} cannot give it",
        live.adapter().name
    );
    Ok(())
}
