//! Finding devices, and their queries.

mod language;
mod query;
mod vendor;

use std::sync::Arc;

use super::identity;
use super::platform::platform_or_default;
use super::prelude::*;
use crate::runtime::device::Device;
use crate::runtime::platform::Platform;

const KNOWN_TYPES: cl_device_type = CL_DEVICE_TYPE_DEFAULT
    | CL_DEVICE_TYPE_CPU
    | CL_DEVICE_TYPE_GPU
    | CL_DEVICE_TYPE_ACCELERATOR
    | CL_DEVICE_TYPE_CUSTOM;

#[entry_point(clGetDeviceIDs)]
unsafe fn device_ids(
    platform: cl_platform_id,
    device_type: cl_device_type,
    num_entries: cl_uint,
    devices: *mut cl_device_id,
    num_devices: *mut cl_uint,
) -> Result<()> {
    let platform = platform_or_default(platform)?;
    // SAFETY: the application gives room for `num_entries` handles and a count.
    let list = unsafe { HandleList::new(num_entries, devices, num_devices) }?;
    let found = devices_of_type(platform, device_type);
    // Some applications read the count and ignore the code.
    let handles = found.iter().flatten().map(|device| device.handle());
    list.put(&handles.collect::<Vec<_>>());
    found.map(drop)
}

/// The devices that have one of the `types`, of which there is at least one.
pub fn devices_of_type(platform: &Platform, types: cl_device_type) -> Result<Vec<Arc<Device>>> {
    // Applications widen a negative `int` for "all", and keep flags of their own beside it.
    let is_known = types & !KNOWN_TYPES == 0 || types & CL_DEVICE_TYPE_ALL == CL_DEVICE_TYPE_ALL;
    ensure!(
        types != 0 && is_known,
        CL_INVALID_DEVICE_TYPE,
        "{types:#x} is no device type"
    );
    let all = platform.devices()?;
    let is_wanted = |device: &&Arc<Device>| {
        let default = flags(&[(CL_DEVICE_TYPE_DEFAULT, device.index() == 0)]);
        types & (identity::device_type(device.adapter()) | default) != 0
    };
    let devices: Vec<_> = all.iter().filter(is_wanted).cloned().collect();
    ensure!(
        !devices.is_empty(),
        CL_DEVICE_NOT_FOUND,
        "no device has the type {types:#x}"
    );
    Ok(devices)
}

/// The devices behind a list of handles, without repeats.
pub fn unique_devices(handles: &[cl_device_id]) -> Result<Vec<Arc<Device>>> {
    let mut devices = Vec::new();
    for &handle in handles {
        let device = Device::from_handle(handle)?;
        if device.position_in(&devices).is_none() {
            devices.push(device);
        }
    }
    Ok(devices)
}

/// Every device is a root device, which has no count.
#[entry_point(clRetainDevice, clReleaseDevice, clRetainDeviceEXT, clReleaseDeviceEXT)]
fn retain_or_release_device(device: cl_device_id) -> Result<()> {
    Device::from_handle(device).map(drop)
}

#[entry_point(clGetDeviceInfo)]
fn device_info(device: cl_device_id, name: cl_device_info, reply: Reply<'_>) -> Result<()> {
    let device = Device::from_handle(device)?;
    match vendor::is_attribute(name) {
        true => vendor::attribute(&device, name, reply),
        false => query::identity(&device, name, reply),
    }
}
