//! A Vulkan layer through which lavapipe poses as a GPU family, with the features, limits and memory
//! types of its file in `tests/fleet/`. It lies below the validation layer, which so holds clast to
//! the family's limits. `tests/fleet/pose` sets it up.
//!
//! Each `extern` function stands for one of Vulkan's, and its safety contract is that function's.

mod facts;
mod members;
mod memory;
mod physical;

use std::collections::BTreeMap;
use std::ffi::{CStr, c_char, c_void};
use std::mem::transmute;
use std::sync::{Arc, Mutex, MutexGuard};
use std::{iter, ptr};

use ash::vk::{self, Handle};

/// What lies below the layer, for each instance and device by its [`dispatch_key`].
struct Below {
    instances: BTreeMap<usize, (Arc<ash::Instance>, vk::PFN_vkGetInstanceProcAddr)>,
    devices: BTreeMap<usize, (Arc<ash::Device>, vk::PFN_vkGetDeviceProcAddr)>,
}

fn below() -> MutexGuard<'static, Below> {
    static BELOW: Mutex<Below> = Mutex::new(Below {
        instances: BTreeMap::new(),
        devices: BTreeMap::new(),
    });
    BELOW.lock().expect("a panic aborts")
}

/// An instance shares it with its physical devices. A new object replaces a dead one's entry.
fn dispatch_key(handle: impl Handle) -> usize {
    // SAFETY: the loader starts each live instance and device with the address of its table.
    unsafe { *(handle.as_raw() as *const usize) }
}

fn instance_of(physical: vk::PhysicalDevice) -> Arc<ash::Instance> {
    below().instances[&dispatch_key(physical)].0.clone()
}

fn device_of(device: vk::Device) -> Arc<ash::Device> {
    below().devices[&dispatch_key(device)].0.clone()
}

/// # Safety
/// The chain must be valid, or null, for as long as the result is used.
unsafe fn links(
    first: *mut vk::BaseOutStructure<'_>,
) -> impl Iterator<Item = *mut vk::BaseOutStructure<'_>> {
    let present = |link: *mut _| ptr::NonNull::new(link).map(ptr::NonNull::as_ptr);
    // SAFETY: as the caller promises.
    iter::successors(present(first), move |&link| unsafe {
        present((*link).p_next)
    })
}

/// The start of the loader's `VkLayerInstanceCreateInfo` and `VkLayerDeviceCreateInfo`.
#[repr(C)]
struct LoaderInfo {
    header: vk::BaseOutStructure<'static>,
    /// 0 where `layers` is the member in use.
    function: i32,
    layers: *const NextLayer,
}

#[repr(C)]
#[derive(Clone, Copy)]
struct NextLayer {
    next: *const NextLayer,
    instance_address: vk::PFN_vkGetInstanceProcAddr,
    /// Only for a device.
    device_address: Option<vk::PFN_vkGetDeviceProcAddr>,
}

/// Takes the next layer from the list that the loader put in a create info's chain.
unsafe fn take_next_layer(chain: *const c_void, tag: vk::StructureType) -> NextLayer {
    // SAFETY: the caller passes the loader's chain, and each layer advances its list.
    unsafe {
        let tagged = links(chain.cast_mut().cast()).filter(|&link| (*link).s_type == tag);
        let mut infos = tagged.map(|link| &mut *link.cast::<LoaderInfo>());
        let info = infos.find(|info| info.function == 0).expect("a list");
        let layer = *info.layers;
        info.layers = layer.next;
        layer
    }
}

unsafe extern "system" fn create_instance(
    info: &vk::InstanceCreateInfo<'_>,
    allocator: *const vk::AllocationCallbacks<'_>,
    out: &mut vk::Instance,
) -> vk::Result {
    // SAFETY: the call's own arguments, passed to the next layer's function of the same name.
    unsafe {
        let tag = vk::StructureType::LOADER_INSTANCE_CREATE_INFO;
        let address = take_next_layer(info.p_next, tag).instance_address;
        let next: vk::PFN_vkCreateInstance =
            transmute(address(vk::Instance::null(), c"vkCreateInstance".as_ptr()));
        let result = next(info, allocator, out);
        if result == vk::Result::SUCCESS {
            let load = |name: &CStr| transmute(address(*out, name.as_ptr()));
            let instance = Arc::new(ash::Instance::load_with(load, *out));
            (below().instances).insert(dispatch_key(*out), (instance, address));
        }
        result
    }
}

unsafe extern "system" fn create_device(
    physical: vk::PhysicalDevice,
    info: &vk::DeviceCreateInfo<'_>,
    allocator: *const vk::AllocationCallbacks<'_>,
    out: &mut vk::Device,
) -> vk::Result {
    // SAFETY: the call's own arguments, passed to the next layer's function of the same name.
    unsafe {
        if physical::asks_too_much(info) {
            return vk::Result::ERROR_FEATURE_NOT_PRESENT;
        }
        let layer = take_next_layer(info.p_next, vk::StructureType::LOADER_DEVICE_CREATE_INFO);
        let address = layer.device_address.expect("a device's layer");
        let next = instance_of(physical).fp_v1_0().create_device;
        let result = next(physical, info, allocator, out);
        if result == vk::Result::SUCCESS {
            let load = |name: &CStr| transmute(address(*out, name.as_ptr()));
            let device = Arc::new(ash::Device::load_with(load, *out));
            (below().devices).insert(dispatch_key(*out), (device, address));
        }
        result
    }
}

/// The layer's own function of this name.
unsafe fn own(name: *const c_char) -> vk::PFN_vkVoidFunction {
    // SAFETY: the caller passes a C string.
    let name = unsafe { CStr::from_ptr(name) }.to_str().ok()?;
    let function = match name.trim_end_matches("KHR") {
        "vkGetInstanceProcAddr" => pose_instance_address as *const (),
        "vkGetDeviceProcAddr" => pose_device_address as _,
        "vkCreateInstance" => create_instance as _,
        "vkCreateDevice" => create_device as _,
        "vkEnumerateDeviceExtensionProperties" => physical::extensions as _,
        "vkGetPhysicalDeviceFeatures" => physical::features as _,
        "vkGetPhysicalDeviceFeatures2" => physical::features2 as _,
        "vkGetPhysicalDeviceProperties" => physical::properties as _,
        "vkGetPhysicalDeviceProperties2" => physical::properties2 as _,
        "vkGetPhysicalDeviceMemoryProperties" => physical::memory as _,
        "vkGetPhysicalDeviceMemoryProperties2" => physical::memory2 as _,
        "vkGetPhysicalDeviceFormatProperties" => physical::format as _,
        "vkGetPhysicalDeviceFormatProperties2" => physical::format2 as _,
        "vkAllocateMemory" => memory::allocate as _,
        "vkFreeMemory" => memory::free as _,
        "vkMapMemory" => memory::map as _,
        "vkMapMemory2" => memory::map2 as _,
        "vkUnmapMemory" => memory::unmap as _,
        "vkFlushMappedMemoryRanges" => memory::synchronize::<true> as _,
        "vkInvalidateMappedMemoryRanges" => memory::synchronize::<false> as _,
        "vkGetBufferMemoryRequirements" => memory::buffer_needs as _,
        "vkGetBufferMemoryRequirements2" => memory::buffer_needs2 as _,
        "vkGetImageMemoryRequirements" => memory::image_needs as _,
        "vkGetImageMemoryRequirements2" => memory::image_needs2 as _,
        "vkGetMemoryHostPointerPropertiesEXT" => memory::host_pointer as _,
        _ => return None,
    };
    // SAFETY: the caller turns it back into the type that its name has.
    unsafe { transmute::<*const (), vk::PFN_vkVoidFunction>(function) }
}

#[unsafe(no_mangle)]
unsafe extern "system" fn pose_instance_address(
    instance: vk::Instance,
    name: *const c_char,
) -> vk::PFN_vkVoidFunction {
    // SAFETY: the call's own arguments.
    unsafe {
        // The layer above may ask for this one with an instance that is not made yet.
        if instance.is_null() || CStr::from_ptr(name) == c"vkCreateInstance" {
            return own(name);
        }
        let next = below().instances[&dispatch_key(instance)].1;
        next(instance, name).map(|next| own(name).unwrap_or(next))
    }
}

#[unsafe(no_mangle)]
unsafe extern "system" fn pose_device_address(
    device: vk::Device,
    name: *const c_char,
) -> vk::PFN_vkVoidFunction {
    let next = below().devices[&dispatch_key(device)].1;
    // SAFETY: the call's own arguments.
    unsafe { next(device, name).map(|next| own(name).unwrap_or(next)) }
}
