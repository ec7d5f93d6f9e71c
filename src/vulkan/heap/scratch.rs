//! Short-lived mapped memory, through which bytes reach the device and come back.

use super::Heap;
use super::buffer::Buffer;
use crate::lock::{Mutex, rank};
use crate::vulkan::memory_types::CACHE_LINE;
use crate::vulkan::{Result, Usage};

/// Small requests share a block, which is recycled when the last of them is dropped. An application
/// that repeats a step thus gets the same addresses, and so the same dispatches.
const BLOCK: u64 = 256 << 10;
const LARGEST_SHARED: u64 = BLOCK / 8;

/// The unused ends of the current blocks.
#[derive(Default)]
pub(super) struct Scratch {
    upload: Mutex<Option<Buffer>, rank::Scratch>,
    download: Mutex<Option<Buffer>, rank::Scratch>,
}

impl Heap {
    /// Mapped memory for the host to write and the device to read once.
    pub fn scratch(&self, size: u64) -> Result<Buffer> {
        self.piece(&self.scratch.upload, size, Usage::Upload)
    }

    /// Mapped memory for the device to write and the host to read once.
    pub fn readback(&self, size: u64) -> Result<Buffer> {
        self.piece(&self.scratch.download, size, Usage::Download)
    }

    fn piece(
        &self,
        unused: &Mutex<Option<Buffer>, rank::Scratch>,
        size: u64,
        usage: Usage,
    ) -> Result<Buffer> {
        if size > LARGEST_SHARED {
            // Few distinct sizes make for more reuse.
            let buffer = self.buffer(size.next_power_of_two(), Usage::Download)?;
            return Ok(buffer.slice(0, size));
        }
        // That suits every texel too.
        let taken = size.next_multiple_of(CACHE_LINE);
        let mut unused = unused.lock();
        let rest = match unused.take().map(|rest| rest.widened_if_alone(BLOCK)) {
            Some(rest) if rest.size() >= taken => rest,
            _ => self.buffer(BLOCK, usage)?,
        };
        let (piece, left) = (rest.slice(0, size), rest.size() - taken);
        *unused = Some(rest.into_slice(taken, left));
        Ok(piece)
    }
}
