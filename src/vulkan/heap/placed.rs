//! Host-visible memory that is mapped at its own device address, for drivers that cannot import the
//! host's pages.

use std::ptr::NonNull;
use std::sync::Arc;

use ash::vk;

use super::buffer::Mapping;
use super::{Buffer, Heap, Resource};
use crate::vulkan::{Error, Result, check};

/// Drivers round an allocation up to their pages, which are at most this large, and map all of it.
const GRANULE: u64 = 64 << 10;

/// A mapping that has replaced pages which the resource's keeper has reserved.
pub(super) struct Placement {
    functions: ash::khr::map_memory2::Device,
    start: usize,
    size: usize,
}

impl Heap {
    /// A buffer of at least `size` bytes that is mapped at its own device address. `reserve` is
    /// given that address and the size, to claim them on the host, and its result is returned. If
    /// that is `None`, the buffer is not mapped.
    ///
    /// # Safety
    ///
    /// What `reserve` returns owns the host's pages at that address, whose contents may be replaced.
    pub unsafe fn placed<T: Send + Sync + 'static>(
        &self,
        size: u64,
        reserve: impl FnOnce(u64, u64) -> Option<T>,
    ) -> Result<(Buffer, Option<Arc<T>>)> {
        let (functions, alignment) =
            (self.placing.as_ref()).ok_or(Error::Unavailable("the device places no maps"))?;
        let size = size.next_multiple_of(GRANULE.max(*alignment));
        let (claim, (handles, pages)) = self.create(|device, resource| {
            let requirements = self.make_windows(resource, self.buffer_info(size))?;
            let kind = (self.types.for_placing(requirements.memory_type_bits))
                .filter(|_| requirements.size <= size)
                .ok_or(Error::Unavailable("no memory type suits it"))?;
            let mut flags = vk::MemoryAllocateFlagsInfo::default()
                .flags(vk::MemoryAllocateFlags::DEVICE_ADDRESS);
            let info = vk::MemoryAllocateInfo::default()
                .allocation_size(size)
                .memory_type_index(kind.index)
                .push_next(&mut flags);
            // SAFETY: the memory meets the buffer's requirements.
            let mut handles = unsafe {
                resource.imported = check("vkAllocateMemory", device.allocate_memory(&info, None))?;
                self.bind(resource, resource.imported, 0, None)?
            };
            let address = handles.address.wrapping_sub(self.shared.address_bias);
            let start = NonNull::new(std::ptr::with_exposed_provenance_mut::<u8>(
                address as usize,
            ));
            let start = start.filter(|_| address.is_multiple_of(*alignment));
            let Some((start, pages)) = start.and_then(|at| Some((at, reserve(address, size)?)))
            else {
                return Ok((handles, None));
            };
            let mut place =
                vk::MemoryMapPlacedInfoEXT::default().placed_address(start.as_ptr().cast());
            let info = vk::MemoryMapInfoKHR::default()
                .flags(vk::MemoryMapFlags::PLACED_EXT)
                .memory(resource.imported)
                .size(vk::WHOLE_SIZE)
                .push_next(&mut place);
            let map = functions.fp().map_memory2_khr;
            // SAFETY: the address and the size are aligned, and the caller has reserved them.
            let result = unsafe { map(device.handle(), &info, &mut std::ptr::null_mut()) };
            check("vkMapMemory2KHR", result.result())?;
            let pages = Arc::new(pages);
            resource.keeper = Some(pages.clone());
            resource.placement = Some(Placement {
                functions: functions.clone(),
                start: address as usize,
                size: size as usize,
            });
            handles.mapped = Some(Mapping {
                start,
                is_cached: kind.is_cached,
                is_quick_to_read: self.types.is_quick_to_read(kind),
                incoherent: None,
            });
            Ok((handles, Some(pages)))
        })?;
        Ok((Buffer::new(claim, handles, size), pages))
    }
}

impl Resource {
    /// The start and size of its placed mapping, if the application may still point into that.
    pub(super) fn placed_in_use(&self) -> Option<(usize, usize)> {
        let Placement { start, size, .. } = self.placement.as_ref()?;
        (Arc::strong_count(self.keeper.as_ref()?) > 1).then_some((*start, *size))
    }

    /// Leaves a placed mapping's addresses to the keeper. Freeing the memory would unmap them.
    pub(super) fn unplace(&self) {
        if let Some(Placement { functions, .. }) = &self.placement {
            let info = vk::MemoryUnmapInfoKHR::default()
                .flags(vk::MemoryUnmapFlagsKHR::RESERVE_EXT)
                .memory(self.imported);
            // SAFETY: the memory is mapped. The call fails only if its pages are sealed.
            let _ = unsafe { (functions.fp().unmap_memory2_khr)(functions.device(), &info) };
        }
    }
}
