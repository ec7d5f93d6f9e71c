//! The host's access to a buffer's bytes.
//!
//! Where memory is not coherent, the host flushes what it has written at once, and invalidates what
//! it is about to read. So its caches hold no byte that the memory lacks, but for those that the
//! application writes through a map.

use ash::vk;

use super::Buffer;
use crate::vulkan::memory_types::CACHE_LINE;
use crate::vulkan::{Result, check};

impl Buffer {
    /// Where the host finds the bytes while the device is live, if it can reach them.
    pub fn mapped(&self) -> Option<*mut u8> {
        let start = self.mapping()?.start.as_ptr();
        Some(start.wrapping_add(self.offset() as usize))
    }

    /// Whether the host should read it in place, rather than have the device copy it first.
    pub fn is_quick_to_read(&self) -> bool {
        self.mapping().is_some_and(|one| one.is_quick_to_read)
    }

    /// Whether the host's writes reach the device byte by byte, and not in whole lines.
    pub fn is_coherent(&self) -> bool {
        self.mapping().is_some_and(|one| one.incoherent.is_none())
    }

    /// Passes on what the host has written. The device must be live.
    pub fn flush(&self) -> Result<()> {
        self.lines().map_or(Ok(()), |lines| {
            // SAFETY: the lines are mapped.
            let flushed = unsafe { self.device().flush_mapped_memory_ranges(&[lines]) };
            check("vkFlushMappedMemoryRanges", flushed)
        })
    }

    /// Lets the host see what the device has written. The device must be live.
    pub fn invalidate(&self) -> Result<()> {
        self.lines().map_or(Ok(()), |lines| {
            // SAFETY: the lines are mapped.
            let invalidated = unsafe { self.device().invalidate_mapped_memory_ranges(&[lines]) };
            check("vkInvalidateMappedMemoryRanges", invalidated)
        })
    }

    /// The lines that it touches, if it is not coherent. An allocation is made of whole ones.
    fn lines(&self) -> Option<vk::MappedMemoryRange<'static>> {
        let (memory, base) = self.mapping()?.incoherent.filter(|_| self.size() > 0)?;
        let start = base + self.offset();
        let first = start - start % CACHE_LINE;
        let size = (start + self.size()).next_multiple_of(CACHE_LINE) - first;
        let lines = vk::MappedMemoryRange::default().memory(memory);
        Some(lines.offset(first).size(size))
    }

    /// Writes to a mapped buffer, of a live device that is not using any of it.
    pub fn write(&self, offset: u64, bytes: &[u8]) -> Result<()> {
        let part = self.slice(offset, bytes.len() as u64);
        let place = part.mapped().expect("the buffer is mapped");
        // SAFETY: the range is within the mapping, which no slice refers to.
        unsafe { place.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
        part.flush()
    }

    /// Reads from a mapped buffer, of a live device that is not writing these bytes.
    pub fn read(&self, offset: u64, bytes: &mut [u8]) -> Result<()> {
        let part = self.slice(offset, bytes.len() as u64);
        let place = part.mapped().expect("the buffer is mapped");
        part.invalidate()?;
        // SAFETY: the range is within the mapping, which no slice refers to.
        unsafe { place.copy_to_nonoverlapping(bytes.as_mut_ptr(), bytes.len()) };
        Ok(())
    }
}
