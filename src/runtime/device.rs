//! Devices. They live as long as the process, and hold no Vulkan object.

use std::sync::Arc;

use clast_binary::language::{self, Named, Version};
use clast_binary::target::Target;

use crate::cl::*;
use crate::registry::{Handle, object};
use crate::vulkan::{Adapter, AdapterKind, Limits, MemoryHandle, SemaphoreHandle};

const fn named(name: &'static str, version: Version) -> Named {
    Named { name, version }
}

/// The extensions of the API that every device has.
pub const PLATFORM_EXTENSIONS: &[Named] = &[
    named("cl_khr_icd", (2, 0, 0)),
    named("cl_khr_command_buffer", (0, 9, 8)),
    named("cl_khr_command_buffer_mutable_dispatch", (0, 9, 5)),
    named("cl_khr_semaphore", (1, 0, 0)),
    named("cl_khr_create_command_queue", (1, 0, 0)),
    named("cl_khr_device_uuid", (1, 0, 0)),
    named("cl_khr_extended_versioning", (1, 0, 0)),
    named("cl_khr_gl_event", (1, 0, 0)),
    named("cl_khr_gl_sharing", (1, 0, 0)),
    named("cl_khr_il_program", (1, 0, 0)),
    named("cl_khr_spirv_queries", (1, 0, 0)),
    named("cl_khr_suggested_local_work_size", (1, 0, 0)),
    named("cl_ext_buffer_device_address", (1, 0, 2)),
    named("cl_ext_cxx_for_opencl", (1, 0, 0)),
    named("cl_ext_immutable_memory_objects", (1, 0, 0)),
    named("cl_intel_global_variable_access", (0, 9, 0)),
];

pub struct Device {
    handle: Handle,
    adapter: &'static Adapter,
    index: usize,
}

object!(Device, Device);

impl Device {
    pub fn new(adapter: &'static Adapter, index: usize) -> Self {
        Self {
            handle: Handle::default(),
            adapter,
            index,
        }
    }

    pub fn type_of(adapter: &Adapter) -> cl_device_type {
        match adapter.kind {
            AdapterKind::DiscreteGpu | AdapterKind::OtherGpu => CL_DEVICE_TYPE_GPU,
            AdapterKind::Cpu => CL_DEVICE_TYPE_CPU,
        }
    }

    pub fn adapter(&self) -> &'static Adapter {
        self.adapter
    }

    /// Its position among the platform's devices.
    pub fn index(&self) -> usize {
        self.index
    }

    pub fn position_in<'a>(&self, list: impl IntoIterator<Item = &'a Arc<Self>>) -> Option<usize> {
        list.into_iter().position(|other| other.index == self.index)
    }

    pub fn target(&self) -> &'static Target {
        &self.adapter.target
    }

    pub fn limits(&self) -> &'static Limits {
        &self.adapter.limits
    }

    /// Whether the kernel language has this extension or feature.
    pub fn offers(&self, name: &str) -> bool {
        language::offers(self.target(), name)
    }

    /// Those of the API and those of the kernel language.
    pub fn extensions(&self) -> Vec<Named> {
        let (memory, semaphores) = (
            &self.adapter.handles.memory,
            &self.adapter.handles.semaphores,
        );
        let revised = [
            ("cl_khr_external_memory", !memory.is_empty()),
            ("cl_khr_external_semaphore", !semaphores.is_empty()),
        ];
        let revised = revised.into_iter().filter(|(_, is_present)| *is_present);
        #[rustfmt::skip]
        let optional = [
            ("cl_khr_external_memory_opaque_fd", memory.contains(&MemoryHandle::Opaque)),
            ("cl_khr_external_memory_dma_buf", memory.contains(&MemoryHandle::DmaBuf)),
            ("cl_khr_external_semaphore_opaque_fd", semaphores.contains(&SemaphoreHandle::Opaque)),
            ("cl_khr_external_semaphore_sync_fd", semaphores.contains(&SemaphoreHandle::Fence)),
            ("cl_khr_image2d_from_buffer", self.target().images),
            ("cl_khr_egl_image", self.target().images),
            ("cl_khr_pci_bus_info", self.adapter.pci.is_some()),
        ];
        let present = optional.into_iter().filter(|(_, is_present)| *is_present);
        // Only an allocation would tell for sure, and that needs a Vulkan device. So a GPU is taken
        // to have it. A CPU device must import the host's pages, since its own memory's addresses
        // are already in use on the host.
        let has_usm =
            self.adapter.kind != AdapterKind::Cpu || self.limits().host_import_alignment.is_some();
        (language::extensions(self.target()).into_iter())
            .chain(has_usm.then_some(named("cl_intel_unified_shared_memory", (1, 2, 0))))
            .chain(PLATFORM_EXTENSIONS.iter().copied())
            .chain(revised.map(|(name, _)| named(name, (1, 0, 1))))
            .chain(present.map(|(name, _)| named(name, (1, 0, 0))))
            .collect()
    }
}
