//! The family's memory types, all on lavapipe's one.
//!
//! The host sees memory that is not coherent through a copy, as through a cache that never writes
//! back or refills by itself. Only a flush and an invalidation move bytes between the two.

use std::collections::BTreeMap;
use std::ffi::c_void;
use std::sync::{Mutex, MutexGuard};
use std::{ptr, slice};

use ash::vk::{self, Handle, MemoryPropertyFlags as Property};

use crate::device_of;
use crate::facts::FACTS;

/// An allocation that is not coherent.
struct Cached {
    size: u64,
    mapping: Option<Mapping>,
}

/// A mapped range, with the addresses of lavapipe's memory and of the host's copy.
struct Mapping {
    offset: u64,
    size: usize,
    real: usize,
    copy: usize,
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: `map` made these pages, and Vulkan's rules end their use here.
        unsafe { libc::munmap(self.copy as *mut c_void, self.size) };
    }
}

fn cached() -> MutexGuard<'static, BTreeMap<u64, Cached>> {
    static CACHED: Mutex<BTreeMap<u64, Cached>> = Mutex::new(BTreeMap::new());
    CACHED.lock().expect("a panic aborts")
}

pub unsafe extern "system" fn allocate(
    device: vk::Device,
    info: &vk::MemoryAllocateInfo<'_>,
    allocator: *const vk::AllocationCallbacks<'_>,
    out: &mut vk::DeviceMemory,
) -> vk::Result {
    let next = device_of(device).fp_v1_0().allocate_memory;
    // SAFETY: the call's own arguments, but for the type, of which lavapipe has one.
    let result = unsafe { next(device, &info.memory_type_index(0), allocator, out) };
    let properties = FACTS.memory_types[info.memory_type_index as usize].property_flags;
    if result == vk::Result::SUCCESS && !properties.contains(Property::HOST_COHERENT) {
        let (size, mapping) = (info.allocation_size, None);
        cached().insert(out.as_raw(), Cached { size, mapping });
    }
    result
}

pub unsafe extern "system" fn free(
    device: vk::Device,
    memory: vk::DeviceMemory,
    allocator: Option<&vk::AllocationCallbacks<'_>>,
) {
    cached().remove(&memory.as_raw());
    // SAFETY: the call's own arguments.
    unsafe { device_of(device).free_memory(memory, allocator) };
}

pub unsafe extern "system" fn map(
    device: vk::Device,
    memory: vk::DeviceMemory,
    offset: u64,
    size: u64,
    flags: vk::MemoryMapFlags,
    out: &mut *mut c_void,
) -> vk::Result {
    // SAFETY: the call's own arguments.
    *out = match unsafe { device_of(device).map_memory(memory, offset, size, flags) } {
        Ok(real) => real,
        Err(error) => return error,
    };
    if let Some(cached) = cached().get_mut(&memory.as_raw()) {
        let size = size.min(cached.size - offset) as usize;
        let access = libc::PROT_READ | libc::PROT_WRITE;
        let kind = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
        // SAFETY: the pages are new.
        let copy = unsafe { libc::mmap(ptr::null_mut(), size, access, kind, -1, 0) };
        if copy == libc::MAP_FAILED {
            return vk::Result::ERROR_MEMORY_MAP_FAILED;
        }
        cached.mapping = Some(Mapping {
            offset,
            size,
            real: std::mem::replace(out, copy) as usize,
            copy: copy as usize,
        });
    }
    vk::Result::SUCCESS
}

pub unsafe extern "system" fn unmap(device: vk::Device, memory: vk::DeviceMemory) {
    if let Some(cached) = cached().get_mut(&memory.as_raw()) {
        cached.mapping = None;
    }
    // SAFETY: the call's own arguments.
    unsafe { device_of(device).unmap_memory(memory) };
}

/// Memory that was mapped this way would be coherent by mistake.
pub extern "system" fn map2() {
    panic!("the layer has no vkMapMemory2");
}

/// A flush, or else an invalidation.
pub unsafe extern "system" fn synchronize<const FLUSHES: bool>(
    _: vk::Device,
    count: u32,
    ranges: *const vk::MappedMemoryRange<'_>,
) -> vk::Result {
    let all = cached();
    // SAFETY: the call's own list.
    for range in unsafe { slice::from_raw_parts(ranges, count as usize) } {
        let Some(cached) = all.get(&range.memory.as_raw()) else {
            continue;
        };
        let mapping = cached.mapping.as_ref().expect("mapped memory");
        let start = range.offset.checked_sub(mapping.offset);
        let start = start.expect("a mapped range") as usize;
        let size = (range.size as usize).min(mapping.size - start);
        let [real, copy] = [mapping.real, mapping.copy].map(|base| (base + start) as *mut u8);
        let (from, to) = if FLUSHES { (copy, real) } else { (real, copy) };
        // SAFETY: the range lies in both, which stay mapped while the lock is held.
        unsafe { to.copy_from_nonoverlapping(from, size) };
    }
    vk::Result::SUCCESS
}

/// Defines queries of a resource's needs, whose answer allows every type.
macro_rules! requirements {
    ($($name:ident($of:ty, $out:ty $(, $path:ident)?) = $version:ident.$next:ident;)*) => {
        $(pub unsafe extern "system" fn $name(device: vk::Device, of: $of, out: &mut $out) {
            // SAFETY: the call's own arguments.
            unsafe { (device_of(device).$version().$next)(device, of, out) };
            out$(.$path)?.memory_type_bits = FACTS.types_with(Property::empty());
        })*
    };
}

requirements! {
    buffer_needs(vk::Buffer, vk::MemoryRequirements) = fp_v1_0.get_buffer_memory_requirements;
    image_needs(vk::Image, vk::MemoryRequirements) = fp_v1_0.get_image_memory_requirements;
    buffer_needs2(&vk::BufferMemoryRequirementsInfo2<'_>, vk::MemoryRequirements2<'_>, memory_requirements)
        = fp_v1_1.get_buffer_memory_requirements2;
    image_needs2(&vk::ImageMemoryRequirementsInfo2<'_>, vk::MemoryRequirements2<'_>, memory_requirements)
        = fp_v1_1.get_image_memory_requirements2;
}

/// The host keeps its own pointer to what it lends, so that can have no copy.
pub extern "system" fn host_pointer(
    _: vk::Device,
    _: vk::ExternalMemoryHandleTypeFlags,
    _: *const c_void,
    out: &mut vk::MemoryHostPointerPropertiesEXT<'_>,
) -> vk::Result {
    out.memory_type_bits = FACTS.types_with(Property::HOST_COHERENT);
    vk::Result::SUCCESS
}
