//! The kinds of file descriptor through which a device shares memory and semaphores.

use ash::{ext, khr, vk};

use super::features::Offer;

/// A kind of file descriptor for memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MemoryHandle {
    /// Only the same driver on the same device understands it.
    Opaque,
    DmaBuf,
}

/// A kind of file descriptor for a semaphore.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SemaphoreHandle {
    /// It stands for the semaphore itself.
    Opaque,
    /// A Linux sync file, which stands for one signal.
    Fence,
}

/// The kinds of descriptor that a device takes.
#[derive(Default)]
pub struct Handles {
    pub memory: Vec<MemoryHandle>,
    pub semaphores: Vec<SemaphoreHandle>,
}

impl MemoryHandle {
    pub(super) fn raw(self) -> vk::ExternalMemoryHandleTypeFlags {
        match self {
            Self::Opaque => vk::ExternalMemoryHandleTypeFlags::OPAQUE_FD,
            Self::DmaBuf => vk::ExternalMemoryHandleTypeFlags::DMA_BUF_EXT,
        }
    }
}

impl SemaphoreHandle {
    pub(super) fn raw(self) -> vk::ExternalSemaphoreHandleTypeFlags {
        match self {
            Self::Opaque => vk::ExternalSemaphoreHandleTypeFlags::OPAQUE_FD,
            Self::Fence => vk::ExternalSemaphoreHandleTypeFlags::SYNC_FD,
        }
    }
}

impl Handles {
    pub(super) fn query(
        instance: &ash::Instance,
        physical: vk::PhysicalDevice,
        offer: &Offer,
    ) -> Self {
        let has = |name| offer.features.extensions.contains(&name);
        let takes_memory = |handle: &MemoryHandle| {
            use vk::ExternalMemoryFeatureFlags as F;
            let (extension, needed) = match handle {
                MemoryHandle::Opaque => {
                    (khr::external_memory_fd::NAME, F::IMPORTABLE | F::EXPORTABLE)
                }
                MemoryHandle::DmaBuf => (ext::external_memory_dma_buf::NAME, F::IMPORTABLE),
            };
            let info = vk::PhysicalDeviceExternalBufferInfo::default()
                .usage(vk::BufferUsageFlags::STORAGE_BUFFER)
                .handle_type(handle.raw());
            let mut found = vk::ExternalBufferProperties::default();
            if has(extension) {
                // SAFETY: the physical device is this instance's, and knows the kind of handle.
                unsafe {
                    instance
                        .get_physical_device_external_buffer_properties(physical, &info, &mut found)
                };
            }
            (found.external_memory_properties.external_memory_features).contains(needed)
        };
        let takes_semaphores = |handle: &SemaphoreHandle| {
            use vk::ExternalSemaphoreFeatureFlags as F;
            let info = vk::PhysicalDeviceExternalSemaphoreInfo::default().handle_type(handle.raw());
            let mut found = vk::ExternalSemaphoreProperties::default();
            if has(khr::external_semaphore_fd::NAME) {
                // SAFETY: as above.
                unsafe {
                    instance.get_physical_device_external_semaphore_properties(
                        physical, &info, &mut found,
                    )
                };
            }
            (found.external_semaphore_features).contains(F::IMPORTABLE | F::EXPORTABLE)
        };
        let memory = [MemoryHandle::Opaque, MemoryHandle::DmaBuf];
        let semaphores = [SemaphoreHandle::Opaque, SemaphoreHandle::Fence];
        Self {
            memory: memory.into_iter().filter(takes_memory).collect(),
            semaphores: semaphores.into_iter().filter(takes_semaphores).collect(),
        }
    }
}
