//! How much of a launch runs at once if its kernel keeps private arrays in a buffer.

use clast_binary::shader::{PRIVATE_BUFFER_LANES, Shader};

use super::range::{MAX_DISPATCH_ITEMS, Range};
use crate::vulkan::Adapter;

/// Enough for 16 KiB for each of the work-items that a GPU's compute unit holds.
const BYTES_PER_COMPUTE_UNIT: u64 = 32 << 20;

/// The most work-items in a dispatch.
pub fn max_items(shader: &Shader, adapter: &Adapter) -> u64 {
    let room = (BYTES_PER_COMPUTE_UNIT * u64::from(adapter.compute_units()))
        .min(adapter.limits.global_memory_bytes / 16)
        .min(adapter.limits.max_allocation_bytes / 2);
    (room.checked_div(shader.private_buffer_bytes.into())).unwrap_or(MAX_DISPATCH_ITEMS)
}

/// The size of a buffer that suits every dispatch of the range. There are few different sizes, so
/// that launches can share a buffer.
pub fn buffer_bytes(shader: &Shader, range: &Range, adapter: &Adapter) -> u64 {
    let group: u32 = range.local.iter().product();
    let items = range.items().min(range.max_items.max(group.into()));
    let bytes = items.next_multiple_of(PRIVATE_BUFFER_LANES.into())
        * u64::from(shader.private_buffer_bytes);
    let rounded = bytes.next_multiple_of(bytes.next_power_of_two().div_ceil(8));
    bytes.max(rounded.min(adapter.limits.max_allocation_bytes))
}
