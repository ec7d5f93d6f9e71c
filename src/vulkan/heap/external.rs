//! Memory that a file descriptor stands for.

use std::cell::OnceCell;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd, OwnedFd};

use ash::vk;

use super::{BUFFER_ALIGNMENT, Buffer, Heap, Owner, Resource};
use crate::process::descriptor;
use crate::vulkan::{Error, MemoryHandle, Result, check};

/// How an object's memory comes to be shared.
#[derive(Clone, Copy)]
pub enum External<'a> {
    /// The descriptor stays the caller's.
    Import(MemoryHandle, BorrowedFd<'a>),
    /// New memory, whose descriptor is put here. Its owner must write all of it before reading any.
    Export(Owner, &'a OnceCell<Exported>),
}

/// An opaque descriptor, with what an importer must know.
pub struct Exported {
    pub file: OwnedFd,
    pub size: u64,
    pub is_dedicated: bool,
}

impl External<'_> {
    pub(in crate::vulkan) fn raw(self) -> vk::ExternalMemoryHandleTypeFlags {
        match self {
            Self::Import(handle, _) => handle.raw(),
            Self::Export(..) => MemoryHandle::Opaque.raw(),
        }
    }

    /// Refuses an opaque descriptor that is plainly not the driver's. NVIDIA's refuses it too, but
    /// then fails later imports and exports.
    pub fn screen(self, heap: &Heap, owner: Owner) -> Result<()> {
        let Self::Import(MemoryHandle::Opaque, file) = self else {
            return Ok(());
        };
        let own = OnceCell::new();
        External::Export(owner, &own).buffer(heap, 1)?;
        let is_like = |own: &Exported| descriptor::may_be_like(file, own.file.as_fd());
        own.get()
            .is_some_and(is_like)
            .then_some(())
            .ok_or(Error::BadDescriptor)
    }

    pub fn buffer(self, heap: &Heap, size: u64) -> Result<Buffer> {
        // Kernels need padding, and llvmpipe's GL wants more of it in memory that it imports.
        let capacity = match self {
            Self::Import(..) => size,
            Self::Export(..) => size + BUFFER_ALIGNMENT,
        };
        let (claim, handles) = heap.create(|_, resource| {
            let mut kind = vk::ExternalMemoryBufferCreateInfo::default().handle_types(self.raw());
            let info = heap.buffer_info(capacity).push_next(&mut kind);
            let requirements = heap.make_windows(resource, info)?;
            let memory = self.allocate(heap, resource, requirements)?;
            // SAFETY: the memory is new, and has what the buffer requires.
            unsafe { heap.bind(resource, memory, 0, None) }
        })?;
        Ok(Buffer::new(claim, handles, size))
    }

    /// Gives a resource the memory for its buffer or image, which was made for this kind of handle.
    pub(in crate::vulkan) fn allocate(
        self,
        heap: &Heap,
        resource: &mut Resource,
        requirements: vk::MemoryRequirements,
    ) -> Result<vk::DeviceMemory> {
        let must_be_dedicated = must_be_dedicated(heap, resource);
        if must_be_dedicated && resource.windows.len() > 1 {
            return Err(Error::Unavailable(
                "the device cannot share so large a buffer",
            ));
        }
        let is_image = resource.image != vk::Image::null();
        // An importer learns an image's layout from memory that is the image's alone.
        let is_dedicated = must_be_dedicated || is_image && matches!(self, Self::Export(..));
        let allocate = |kind: u32, sharing: &mut dyn vk::ExtendsMemoryAllocateInfo| {
            let mut flags = vk::MemoryAllocateFlagsInfo::default()
                .flags(vk::MemoryAllocateFlags::DEVICE_ADDRESS);
            let mut dedicated = vk::MemoryDedicatedAllocateInfo::default()
                .buffer(resource.only_window())
                .image(resource.image);
            let mut info = vk::MemoryAllocateInfo::default()
                .allocation_size(requirements.size)
                .memory_type_index(kind)
                .push_next(sharing);
            if !is_image {
                info = info.push_next(&mut flags);
            }
            if is_dedicated {
                info = info.push_next(&mut dedicated);
            }
            // SAFETY: `info` is complete, and the driver checks a descriptor.
            check("vkAllocateMemory", unsafe {
                heap.shared.device.allocate_memory(&info, None)
            })
        };
        let attempt = |kind: u32| match self {
            Self::Import(_, file) => descriptor::give(file, |number| {
                let info = vk::ImportMemoryFdInfoKHR::default().handle_type(self.raw());
                allocate(kind, &mut info.fd(number))
            })
            .map_or(Err(Error::OutOfHostMemory), |outcome| {
                outcome.map_err(Error::of_import)
            }),
            Self::Export(..) => {
                let info = vk::ExportMemoryAllocateInfo::default();
                allocate(kind, &mut info.handle_types(self.raw()))
            }
        };
        // An opaque descriptor does not tell which type of memory it has, so each is tried.
        let allowed = requirements.memory_type_bits & self.allowed_types(heap)?;
        let mut found = Err(Error::BadDescriptor);
        for kind in heap.types.for_sharing(allowed) {
            found = found.or_else(|_| attempt(kind));
        }
        let memory = found?;
        resource.imported = memory;

        if let Self::Export(owner, place) = self {
            let range = 0..requirements.size;
            let mut state = heap.state()?;
            // The memory will go straight back to the driver, with the owner's bytes in it.
            state.ledger.allocated(memory, range.clone());
            state.ledger.freeing(memory, range, owner);
            drop(state);
            let info = vk::MemoryGetFdInfoKHR::default()
                .memory(memory)
                .handle_type(self.raw());
            let _streams = crate::process::occupy_closed_streams();
            // SAFETY: the memory was made to be exported so, and the descriptor is new.
            let file = unsafe {
                let exported = heap.descriptors.get_memory_fd(&info);
                OwnedFd::from_raw_fd(check("vkGetMemoryFdKHR", exported)?)
            };
            let size = requirements.size;
            place.get_or_init(|| Exported {
                file,
                size,
                is_dedicated,
            });
        }
        Ok(memory)
    }

    fn allowed_types(self, heap: &Heap) -> Result<u32> {
        let Self::Import(MemoryHandle::DmaBuf, file) = self else {
            return Ok(u32::MAX);
        };
        let (functions, mut found) = (&heap.descriptors, Default::default());
        // SAFETY: the driver checks the descriptor, and leaves it open.
        let asked =
            unsafe { functions.get_memory_fd_properties(self.raw(), file.as_raw_fd(), &mut found) };
        check("vkGetMemoryFdPropertiesKHR", asked).map_err(Error::of_import)?;
        Ok(found.memory_type_bits)
    }
}

/// Whether the resource's buffer or image needs memory of its own.
fn must_be_dedicated(heap: &Heap, resource: &Resource) -> bool {
    let mut dedicated = vk::MemoryDedicatedRequirements::default();
    let mut found = vk::MemoryRequirements2::default().push_next(&mut dedicated);
    // SAFETY: the buffer or image is this device's.
    unsafe {
        if let Some(&window) = resource.windows.first() {
            let info = vk::BufferMemoryRequirementsInfo2::default().buffer(window);
            heap.shared
                .device
                .get_buffer_memory_requirements2(&info, &mut found);
        } else {
            let info = vk::ImageMemoryRequirementsInfo2::default().image(resource.image);
            heap.shared
                .device
                .get_image_memory_requirements2(&info, &mut found);
        }
    }
    dedicated.requires_dedicated_allocation == vk::TRUE
}

impl Heap {
    /// Whether several queue families use buffers, so that none owns one.
    pub(in crate::vulkan) fn shares_buffers(&self) -> bool {
        self.queue_families.len() > 1
    }
}
