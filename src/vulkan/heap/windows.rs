//! The Vulkan buffers behind one of clast's.
//!
//! A Vulkan buffer may have no more than about 4 GiB, but an allocation may be larger. Kernels reach
//! all of it by address. Copies, fills and views must name a Vulkan buffer, so several of those, the
//! *windows*, are bound to it. They overlap, so that any range that is not too long lies within one.

use std::ops::Range;

use ash::vk;
use smallvec::SmallVec;

use super::buffer::{Handles, Mapping};
use super::{Heap, MIB, Resource};
use crate::vulkan::{Error, Result, check};

/// How a device's windows lie in an allocation.
#[derive(Clone, Copy, Debug)]
pub struct Windows {
    size: u64,
    /// From the start of one to that of the next.
    step: u64,
}

impl Windows {
    pub fn new(size: u64) -> Self {
        let step = (size / 4).next_multiple_of(MIB);
        Self { size, step }
    }

    /// The longest range that lies within a window wherever it starts.
    pub fn reach(self) -> u64 {
        self.size - self.step
    }

    /// Those of an allocation of this many bytes.
    fn of(self, bytes: u64) -> impl Iterator<Item = Range<u64>> {
        let last = bytes.saturating_sub(self.size).div_ceil(self.step);
        (0..=last).map(move |index| index * self.step..bytes.min(index * self.step + self.size))
    }

    /// Which of `count` windows has the range, and where it starts in that one.
    pub(super) fn find(self, count: usize, range: Range<u64>) -> (usize, u64) {
        let index = (range.start / self.step).min(count as u64 - 1);
        let start = index * self.step;
        assert!(range.end - start <= self.size, "a range fits no window");
        (index as usize, range.start - start)
    }
}

impl Heap {
    /// Gives the resource the windows for `info`'s size, and returns what they need together.
    pub(super) fn make_windows(
        &self,
        resource: &mut Resource,
        info: vk::BufferCreateInfo<'_>,
    ) -> Result<vk::MemoryRequirements> {
        let device = &self.shared.device;
        let mut together = vk::MemoryRequirements::default();
        for window in self.shared.windows.of(info.size) {
            let info = info.size(window.end - window.start);
            // SAFETY: a heap is only reached while its device is live, and `info` is valid.
            let needed = unsafe {
                let raw = check("vkCreateBuffer", device.create_buffer(&info, None))?;
                resource.windows.push(raw);
                device.get_buffer_memory_requirements(raw)
            };
            // Buffers that differ only in size have the same alignment and types.
            together = needed.size(together.size.max(window.start + needed.size));
        }
        Ok(together)
    }

    /// # Safety
    ///
    /// The memory at `offset` has what the resource's windows need, and they are not bound yet.
    pub(super) unsafe fn bind(
        &self,
        resource: &Resource,
        memory: vk::DeviceMemory,
        offset: u64,
        mapped: Option<Mapping>,
    ) -> Result<Handles> {
        let (device, mut first) = (&self.shared.device, None);
        for (index, &raw) in (0..).zip(&resource.windows) {
            let start = index * self.shared.windows.step;
            let info = vk::BufferDeviceAddressInfo::default().buffer(raw);
            // SAFETY: the caller's guarantee.
            let address = unsafe {
                let bound = device.bind_buffer_memory(raw, memory, offset + start);
                check("vkBindBufferMemory", bound)?;
                device.get_buffer_device_address(&info)
            };
            if address != *first.get_or_insert(address) + start {
                return Err(Error::Unavailable(
                    "the device's addresses for so large a buffer have gaps",
                ));
            }
        }
        Ok(Handles {
            windows: SmallVec::from_slice(&resource.windows),
            start: 0,
            address: first.expect("a buffer has a window"),
            mapped,
        })
    }
}

impl Resource {
    /// The buffer that its memory could be dedicated to. It is null if there are none or several.
    pub(super) fn only_window(&self) -> vk::Buffer {
        match self.windows[..] {
            [only] => only,
            _ => vk::Buffer::null(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_range_within_reach_lies_in_a_window() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..1000 {
            let windows = Windows::new(random.u64(1023..=4096) * MIB);
            let bytes = random.u64(1..40 << 30);
            let all: Vec<_> = windows.of(bytes).collect();
            assert_eq!(all.len() == 1, bytes <= windows.size);
            assert_eq!(all[all.len() - 1].end, bytes);
            assert!(all.iter().all(|one| one.end - one.start <= windows.size));

            let start = random.u64(..bytes);
            let end = bytes.min(start + windows.reach());
            let (index, offset) = windows.find(all.len(), start..end);
            assert_eq!(all[index].start + offset, start);
            assert!(end <= all[index].end);
        }
    }
}
