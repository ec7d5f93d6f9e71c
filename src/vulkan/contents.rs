//! The first contents of buffers that kernels and the application see.

use clast_binary::shader::DataImage;

use super::copy::{fill, fill_words, write};
use super::heap::{BUFFER_ALIGNMENT, clear};
use super::{Buffer, Live, Owner, Result, Ticket, Usage};

/// A buffer in the device's memory that holds zeros or `owner`'s old bytes, in its padding too.
/// `alignment` is a power of two. If the device has to clear the buffer, that is submitted, and every
/// use must come after the ticket.
pub fn owned_buffer(
    live: &Live,
    owner: Owner,
    size: u64,
    alignment: u64,
) -> Result<(Buffer, Option<Ticket>)> {
    let (padded, is_foreign) = allocate(live, owner, size, alignment)?;
    let mut clearing = None;
    if is_foreign {
        if let Some(start) = padded.mapped().filter(|_| padded.is_quick_to_read()) {
            padded.invalidate()?;
            // SAFETY: the device is live, and nothing else has the buffer yet.
            unsafe { clear(start, padded.size()) };
            padded.flush()?;
        } else {
            clearing = Some(fill_words(live, &padded, 0)?);
            live.submit_recorded()?;
        }
        live.heap().cleared(padded.id(), owner)?;
    }
    Ok((aligned(&padded, alignment).slice(0, size), clearing))
}

fn allocate(live: &Live, owner: Owner, size: u64, alignment: u64) -> Result<(Buffer, bool)> {
    let slack = alignment.saturating_sub(BUFFER_ALIGNMENT);
    (live.heap()).padded_buffer(owner, size.saturating_add(slack), Usage::Device)
}

/// The buffer from its first aligned address on.
fn aligned(buffer: &Buffer, alignment: u64) -> Buffer {
    let skipped = buffer.address().next_multiple_of(alignment.max(1)) - buffer.address();
    buffer.slice(skipped, buffer.size() - skipped)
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
    let (padded, _) = allocate(live, Owner::ANYONE, size, data.alignment)?;
    let padded = aligned(&padded, data.alignment);
    let buffer = padded.slice(0, size);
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
    fill(live, &padded.slice(written, padded.size() - written), &[0])?;
    // A launch does not declare that it reads its constants, so they are put behind a barrier here.
    let setup = live.stream().record(|recorder| {
        recorder.access_all();
        Ok(())
    })?;
    live.submit_recorded()?;
    Ok(Data { buffer, setup })
}
