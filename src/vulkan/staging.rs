//! Short-lived mapped memory, through which bytes reach the device and come back.

use clast_binary::shader::DataImage;
use parking_lot::Mutex;

use super::copy::{copy, fill};
use super::{Buffer, Heap, Live, Place, Result, Ticket, Usage};
use crate::geometry::Extent;

/// Small requests share a block, which is recycled when the last of them is dropped.
const BLOCK: u64 = 256 << 10;
const LARGEST_SHARED: u64 = BLOCK / 8;

/// It suits every texel, and keeps neighbours on separate cache lines.
const ALIGNMENT: u64 = 64;

/// The unused ends of the current blocks.
#[derive(Default)]
pub(super) struct Scratch {
    upload: Mutex<Option<Buffer>>,
    download: Mutex<Option<Buffer>>,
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

    fn piece(&self, unused: &Mutex<Option<Buffer>>, size: u64, usage: Usage) -> Result<Buffer> {
        if size > LARGEST_SHARED {
            // Few distinct sizes make for more reuse.
            let buffer = self.buffer(size.next_power_of_two(), Usage::Download)?;
            return Ok(buffer.slice(0, size));
        }
        let taken = size.next_multiple_of(ALIGNMENT);
        let mut unused = unused.lock();
        let block = match unused.take() {
            Some(block) if block.size() >= taken => block,
            _ => self.buffer(BLOCK, usage)?,
        };
        *unused = Some(block.slice(taken, block.size() - taken));
        Ok(block.slice(0, size))
    }
}

/// Records a write of `bytes` to the start of `buffer`.
pub(super) fn write(live: &Live, buffer: Buffer, bytes: &[u8]) -> Result<()> {
    if bytes.is_empty() {
        return Ok(());
    }
    let extent = Extent::linear(bytes.len() as u64);
    let staged = live.heap().scratch(extent.width)?;
    staged.write(0, bytes);
    let [from, to] = [staged, buffer].map(|buffer| Place::Linear(buffer, extent.packed()));
    copy(live, live.stream(), &from, &to, extent).map(drop)
}

/// A program's variables or constants on a device.
#[derive(Clone)]
pub struct Data {
    pub buffer: Buffer,
    /// The batch that fills it, which a launch must [follow](Live::follow).
    pub setup: Ticket,
}

pub fn upload_data(live: &Live, data: &DataImage) -> Result<Data> {
    let size = data.size.max(data.bytes.len() as u64);
    let buffer = live.heap().aligned_buffer(size, data.alignment.max(1))?;
    let mut bytes = data.bytes.clone();
    for &offset in &data.relocations {
        let offset = offset as usize;
        bytes.resize(bytes.len().max(offset + 8), 0);
        if let Some(pointer) = bytes[offset..].first_chunk_mut() {
            let address = u64::from_le_bytes(*pointer).wrapping_add(buffer.address());
            *pointer = address.to_le_bytes();
        }
    }
    write(live, buffer.clone(), &bytes)?;
    let written = bytes.len() as u64;
    if written < size {
        fill(live, &buffer.slice(written, size - written), &[0])?;
    }
    // A launch does not declare that it reads its constants, so they are put behind a barrier here.
    let setup = live.stream().record(|recorder| {
        recorder.access_all();
        Ok(())
    })?;
    live.submit_recorded()?;
    Ok(Data { buffer, setup })
}
