//! Memory and semaphores that other APIs have too: which kinds a device has, and passing the
//! ownership of such memory.

use ash::{ext, khr, vk};
use clast_binary::signature::Access;

use super::features::Offer;
use super::{Live, Place, Result};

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

/// Which way memory passes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Acquire,
    Release,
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

/// Records that all of a buffer or an image passes from or to another API. An image stays in the
/// `GENERAL` layout.
pub fn hand_over(live: &Live, place: &Place, direction: Direction) -> Result<()> {
    use {vk::AccessFlags as A, vk::PipelineStageFlags as S};
    let own = match place {
        Place::Linear(..) if live.heap().shares_buffers() => vk::QUEUE_FAMILY_IGNORED,
        _ => live.adapter().compute_family,
    };
    let any = A::MEMORY_READ | A::MEMORY_WRITE;
    let ([from, to], [before, after]) = match direction {
        Direction::Acquire => ([vk::QUEUE_FAMILY_EXTERNAL, own], [A::empty(), any]),
        Direction::Release => ([own, vk::QUEUE_FAMILY_EXTERNAL], [any, A::empty()]),
    };
    let (mut buffers, mut images) = (None, None);
    let used = match place {
        Place::Linear(buffer, _) => {
            let barrier = vk::BufferMemoryBarrier::default()
                .buffer(buffer.raw(live.heap()))
                .size(vk::WHOLE_SIZE)
                .src_queue_family_index(from)
                .dst_queue_family_index(to);
            buffers = Some(barrier.src_access_mask(before).dst_access_mask(after));
            buffer.used(Access::Write)
        }
        Place::Texels(image, _) => {
            let barrier = (image.barrier(live).old_layout(vk::ImageLayout::GENERAL))
                .src_queue_family_index(from)
                .dst_queue_family_index(to);
            images = Some(barrier.src_access_mask(before).dst_access_mask(after));
            image.used(Access::Write)
        }
    };
    let recorded = live.stream().record(|recorder| {
        recorder.keep(place.clone());
        recorder.access(&[used]);
        // SAFETY: the command buffer is recording, and the batch keeps the buffer or image.
        unsafe {
            live.raw().cmd_pipeline_barrier(
                recorder.raw(),
                S::ALL_COMMANDS,
                S::ALL_COMMANDS,
                vk::DependencyFlags::empty(),
                &[],
                buffers.as_slice(),
                images.as_slice(),
            );
        }
        Ok(())
    });
    recorded.map(drop)
}
