//! Makes a resource's [windows](crate::vulkan::windows), and binds them to its memory.

use ash::vk;
use smallvec::SmallVec;

use super::buffer::{Handles, Mapping};
use super::{Heap, Resource};
use crate::vulkan::{Error, Result, check};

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
