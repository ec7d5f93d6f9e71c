//! The kinds of file descriptor that memory and semaphores are made from, and the passing of one
//! from the application to clast.

use std::os::fd::{AsRawFd, BorrowedFd};

use super::prelude::*;
use crate::process::descriptor;
use crate::runtime::device::Device;
use crate::runtime::platform::Platform;
use crate::vulkan::{MemoryHandle, SemaphoreHandle};

pub fn memory_code(handle: MemoryHandle) -> cl_uint {
    match handle {
        MemoryHandle::Opaque => CL_EXTERNAL_MEMORY_HANDLE_OPAQUE_FD_KHR,
        MemoryHandle::DmaBuf => CL_EXTERNAL_MEMORY_HANDLE_DMA_BUF_KHR,
    }
}

pub fn semaphore_code(handle: SemaphoreHandle) -> cl_uint {
    match handle {
        SemaphoreHandle::Opaque => CL_SEMAPHORE_HANDLE_OPAQUE_FD_KHR,
        SemaphoreHandle::Fence => CL_SEMAPHORE_HANDLE_SYNC_FD_KHR,
    }
}

/// The answer to a device's query for kinds of descriptor, if `name` is one.
pub fn device_kinds(device: &Device, name: cl_device_info) -> Option<Vec<cl_uint>> {
    let handles = &device.adapter().handles;
    let memory = handles.memory.iter().copied();
    Some(match name {
        CL_DEVICE_EXTERNAL_MEMORY_IMPORT_HANDLE_TYPES_KHR => memory.map(memory_code).collect(),
        CL_DEVICE_EXTERNAL_MEMORY_IMPORT_ASSUME_LINEAR_IMAGES_HANDLE_TYPES_KHR => {
            let linear = memory.filter(|&handle| handle == MemoryHandle::DmaBuf);
            linear.map(memory_code).collect()
        }
        CL_DEVICE_SEMAPHORE_IMPORT_HANDLE_TYPES_KHR
        | CL_DEVICE_SEMAPHORE_EXPORT_HANDLE_TYPES_KHR => {
            (handles.semaphores.iter().copied().map(semaphore_code)).collect()
        }
        _ => return None,
    })
}

/// What all the platform's devices answer to such a query.
pub fn common_kinds(platform: &Platform, name: cl_device_info) -> Result<Vec<cl_uint>> {
    let lists = platform
        .devices()?
        .iter()
        .filter_map(|device| device_kinds(device, name));
    let common = lists.reduce(|mut common, list| {
        common.retain(|kind| list.contains(kind));
        common
    });
    Ok(common.unwrap_or_default())
}

/// Lets `import` use the application's descriptor, of whose file it is told too. If that succeeds the
/// descriptor is clast's, and is closed.
pub fn consume<T>(
    number: i32,
    import: impl FnOnce(BorrowedFd<'_>, &libc::stat) -> Result<T>,
) -> Result<T> {
    let Some(status) = descriptor::status(number) else {
        bail!(CL_INVALID_VALUE, "{number} is not an open file descriptor");
    };
    // SAFETY: it is open, and the application has offered it for the length of the call.
    let file = unsafe { BorrowedFd::borrow_raw(number) };
    let imported = import(file, &status)?;
    // SAFETY: the application has given it up.
    unsafe { libc::close(file.as_raw_fd()) };
    Ok(imported)
}
