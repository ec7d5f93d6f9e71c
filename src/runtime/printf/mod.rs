//! The host's side of a kernel's `printf`: the buffer of records, and their text.

mod format;

use clast_binary::shader::PrintfCall;

use crate::vulkan::{self, Buffer, Heap, Usage};

/// The bytes of records that one launch may write. It is `CL_DEVICE_PRINTF_BUFFER_SIZE`.
pub const CAPACITY: usize = 4 << 20;

const HEADER: u64 = 8;

unsafe extern "C" {
    static stdout: *mut libc::FILE;
}

/// An empty buffer for one launch of a kernel that has these calls.
pub fn buffer(heap: &Heap, calls: &[PrintfCall]) -> vulkan::Result<Buffer> {
    let buffer = heap.buffer(HEADER + CAPACITY as u64, Usage::Download)?;
    buffer.write(0, [0, CAPACITY as u32].map(u32::to_le_bytes).as_flattened())?;
    // A record that does not fit leaves a gap at the end, which must not look like a record.
    let largest = calls.iter().map(format::arguments_size).max();
    let gap = (4 + largest.unwrap_or(0)).min(CAPACITY);
    buffer.write(buffer.size() - gap as u64, &vec![0; gap])?;
    Ok(buffer)
}

/// Prints what a finished launch recorded. The device must be live.
pub fn print(calls: &[PrintfCall], buffer: &Buffer) -> vulkan::Result<()> {
    let mut reserved = [0; 4];
    buffer.read(0, &mut reserved)?;
    let reserved = u32::from_le_bytes(reserved) as usize;
    let mut records = vec![0; reserved.min(CAPACITY)];
    buffer.read(HEADER, &mut records)?;

    let mut text = Vec::new();
    let mut rest = records.as_slice();
    while let Some((index, after)) = rest.split_first_chunk()
        && let Some(call) = calls.get((u32::from_le_bytes(*index) as usize).wrapping_sub(1))
        && let Some((data, after)) = after.split_at_checked(format::arguments_size(call))
    {
        format::append(&mut text, call, data);
        rest = after;
        if text.len() > CAPACITY {
            write_out(&std::mem::take(&mut text));
        }
    }
    write_out(&text);
    if reserved > CAPACITY {
        log::warn!("printf: a launch's output passed {CAPACITY} bytes, and the rest is lost");
    }
    Ok(())
}

/// Goes through C's stream, so that the text keeps its order with the application's own.
fn write_out(text: &[u8]) {
    if !text.is_empty() {
        // SAFETY: the bytes are `text`'s, and C's stream is never freed.
        unsafe {
            libc::fwrite(text.as_ptr().cast(), 1, text.len(), stdout);
            libc::fflush(stdout);
        }
    }
}
