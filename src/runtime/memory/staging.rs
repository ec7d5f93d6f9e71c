//! Moves a box of bytes between the host's ordinary memory and a device.
//!
//! A small box passes through staging memory as part of a batch. A large one is moved at once, by
//! the first of these that applies: a copy on the host where the device's memory is mapped, one
//! device copy where the host's memory is pinned, or chunks that the host's threads and the device
//! copy at the same time.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::copier::{self, Copying};
use super::host::HostPlace;
use crate::error::Result;
use crate::geometry::Extent;
use crate::vulkan::{self, Buffer, Live, Place, Stream, Ticket, Usage};

/// The largest box that joins a batch.
pub const SMALL: u64 = 1 << 20;

/// The bounds of a chunk. Small ones start the overlap sooner, and large ones need fewer
/// submissions.
const SMALLEST_CHUNK: u64 = 1 << 20;
const LARGEST_CHUNK: u64 = 8 << 20;

/// How many chunks each side, host and device, may have in hand.
const DEPTH: usize = 2;

/// The bytes that unfinished commands may have in staging memory, in the whole process.
const ALLOWANCE: u64 = 64 << 20;
/// Sizes up to this are not counted: the limit on recorded commands bounds their sum.
const NEGLIGIBLE: u64 = 4 << 10;

static RESERVED: AtomicU64 = AtomicU64::new(0);

/// A command's right to hold staging memory while it is in a batch. One that gets none waits for
/// the completion of its dependencies, so commands behind a long kernel cannot pile such memory up.
pub struct Reservation(u64);

impl Reservation {
    pub fn new(bytes: u64) -> Option<Self> {
        if bytes <= NEGLIGIBLE {
            return Some(Self(0));
        }
        let add = |total: u64| Some(total + bytes).filter(|&total| total <= ALLOWANCE);
        let reserved = RESERVED.fetch_update(Relaxed, Relaxed, add);
        reserved.ok().map(|_| Self(bytes))
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        if self.0 > 0 {
            RESERVED.fetch_sub(self.0, Relaxed);
        }
    }
}

/// The two ends of a transfer.
pub struct Ends {
    pub host: HostPlace,
    pub device: Place,
    pub extent: Extent,
}

/// A recorded read whose bytes have yet to reach the host's memory.
pub struct Readback {
    staged: Buffer,
    host: HostPlace,
    extent: Extent,
}

impl Readback {
    /// # Safety
    ///
    /// The host's box is writable, the device is live, and the read's batch has finished.
    pub unsafe fn deliver(&self) -> Result<()> {
        let (_, staged) = packed(&self.staged, self.extent);
        self.staged.invalidate()?;
        // SAFETY: the caller's guarantee.
        unsafe { staged.copy_to(self.host, self.extent) };
        Ok(())
    }
}

/// Both sides' views of a box at the start of staging memory.
fn packed(staging: &Buffer, extent: Extent) -> (Place, HostPlace) {
    let place = Place::Linear(staging.clone(), extent.packed());
    let host = HostPlace::of(&place).expect("staging memory is mapped");
    (place, host)
}

/// All of a buffer that is not empty, and that no unfinished work writes.
pub fn download(live: &Live, buffer: Buffer) -> Result<Vec<u8>> {
    let extent = Extent::linear(buffer.size());
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(extent.width as usize)?;
    bytes.resize(extent.width as usize, 0);
    let ends = Ends {
        host: HostPlace::linear(bytes.as_mut_ptr(), extent.width),
        device: Place::Linear(buffer, extent.packed()),
        extent,
    };
    // SAFETY: the host's box is `bytes`, and the read is over when this returns.
    unsafe { ends.read(live, live.stream()) }?;
    Ok(bytes)
}

impl Ends {
    /// Takes the bytes of a small box now, and records their write.
    ///
    /// # Safety
    ///
    /// The host's box is readable.
    pub unsafe fn record_write(&self, live: &Live) -> Result<Ticket> {
        let (staged, host) = packed(&live.heap().scratch(self.extent.bytes())?, self.extent);
        // SAFETY: the caller's guarantee, and the staging memory is new.
        unsafe { self.host.copy_to(host, self.extent) };
        staged.flush(self.extent)?;
        let stream = live.stream();
        Ok(vulkan::copy(
            live,
            stream,
            &staged,
            &self.device,
            self.extent,
        )?)
    }

    /// Records the read of a small box.
    pub fn record_read(&self, live: &Live) -> Result<Readback> {
        let staged = live.heap().readback(self.extent.bytes())?;
        let (to, _) = packed(&staged, self.extent);
        vulkan::copy(live, live.stream(), &self.device, &to, self.extent)?;
        Ok(Readback {
            staged,
            host: self.host,
            extent: self.extent,
        })
    }

    /// The stream on which a transfer overlaps kernels, if it can.
    pub fn side_stream<'a>(&self, live: &'a Live) -> Stream<'a> {
        match self.device {
            Place::Linear(..) => live.transfer(),
            Place::Texels(..) => live.stream(),
        }
    }

    /// Writes the box and waits for that.
    ///
    /// # Safety
    ///
    /// The host's box is readable, and no unfinished work uses the device's.
    pub unsafe fn write(&self, live: &Live, stream: Stream<'_>) -> Result<()> {
        if let Some(mapped) =
            HostPlace::of(&self.device).filter(|_| self.device.is_writable(self.extent))
        {
            // SAFETY: the caller's guarantee.
            drop(unsafe { copier::start(self.host, mapped, self.extent) });
            return Ok(self.device.flush(self.extent)?);
        }
        if let Some(pinned) = self.host.pinned(live, self.extent) {
            let ticket = vulkan::copy(live, stream, &pinned, &self.device, self.extent)?;
            return Ok(live.wait(ticket)?);
        }
        self.pipeline(
            live,
            |chunk: &Chunk| {
                // SAFETY: the caller's guarantee; the chunk is idle, and outlives the copy.
                Ok(unsafe { copier::start(chunk.ends.host, chunk.mapped, chunk.ends.extent) })
            },
            |copying: Copying, Chunk { ends, staged, .. }| {
                drop(copying);
                staged.flush(ends.extent)?;
                let ticket = vulkan::copy(live, stream, staged, &ends.device, ends.extent)?;
                stream.flush()?;
                Ok(ticket)
            },
            |ticket: Ticket| Ok(live.wait(ticket)?),
        )
    }

    /// Reads the box and waits for that.
    ///
    /// # Safety
    ///
    /// The host's box is writable, and no unfinished work writes the device's.
    pub unsafe fn read(&self, live: &Live, stream: Stream<'_>) -> Result<()> {
        if let Some(mapped) = HostPlace::of(&self.device).filter(|_| self.device.is_readable()) {
            self.device.invalidate(self.extent)?;
            // SAFETY: the caller's guarantee.
            drop(unsafe { copier::start(mapped, self.host, self.extent) });
            return Ok(());
        }
        // SAFETY: the caller's guarantee.
        unsafe { self.read_by_device(live, stream) }
    }

    /// The same, without a touch to what the host's caches hold of the device's box.
    ///
    /// # Safety
    ///
    /// As for [`Self::read`].
    pub unsafe fn read_by_device(&self, live: &Live, stream: Stream<'_>) -> Result<()> {
        if let Some(pinned) = self.host.pinned(live, self.extent) {
            let ticket = vulkan::copy(live, stream, &self.device, &pinned, self.extent)?;
            return Ok(live.wait(ticket)?);
        }
        self.pipeline(
            live,
            |Chunk { ends, staged, .. }| {
                let ticket = vulkan::copy(live, stream, &ends.device, staged, ends.extent)?;
                stream.flush()?;
                Ok(ticket)
            },
            |ticket: Ticket, chunk: &Chunk| {
                live.wait(ticket)?;
                chunk.staged.invalidate(chunk.ends.extent)?;
                // SAFETY: the caller's guarantee; the chunk is idle, and outlives the copy.
                Ok(unsafe { copier::start(chunk.mapped, chunk.ends.host, chunk.ends.extent) })
            },
            |_: Copying| Ok(()),
        )
    }

    /// Takes each chunk through two stages, which `start`, `pass_on` and `finish` begin and end.
    fn pipeline<A, B>(
        &self,
        live: &Live,
        start: impl Fn(&Chunk) -> Result<A>,
        pass_on: impl Fn(A, &Chunk) -> Result<B>,
        finish: impl Fn(B) -> Result<()>,
    ) -> Result<()> {
        let bytes = self.extent.bytes();
        let size = (bytes / 8).next_power_of_two();
        let size = size.clamp(SMALLEST_CHUNK, LARGEST_CHUNK).min(bytes);
        // All of them are allocated first, so that running out of memory changes nothing.
        let count = self.extent.pieces(size).take(2 * DEPTH).count();
        let buffers = (0..count).map(|_| live.heap().buffer(size, Usage::Download));
        let buffers = buffers.collect::<vulkan::Result<Vec<Buffer>>>()?;

        let mut chunks = self.extent.pieces(size).zip(buffers.iter().cycle());
        let (mut first, mut second) = (VecDeque::new(), VecDeque::new());
        loop {
            if first.len() < DEPTH
                && let Some(((origin, extent), buffer)) = chunks.next()
            {
                if first.len() + second.len() == buffers.len()
                    && let Some(oldest) = second.pop_front()
                {
                    finish(oldest)?;
                }
                let (staged, mapped) = packed(buffer, extent);
                let ends = Self {
                    host: self.host.at(origin),
                    device: self.device.at(origin),
                    extent,
                };
                let chunk = Chunk {
                    ends,
                    staged,
                    mapped,
                };
                first.push_back((start(&chunk)?, chunk));
            } else if let Some((started, chunk)) = first.pop_front() {
                second.push_back(pass_on(started, &chunk)?);
            } else {
                return second.into_iter().try_for_each(finish);
            }
        }
    }
}

/// A part of a transfer, and both sides' views of the staging memory that it passes through.
struct Chunk {
    ends: Ends,
    staged: Place,
    mapped: HostPlace,
}
