//! The platform, and how the ICD loader finds it.

use std::ffi::CStr;

use clast_binary::language::{Named, OPENCL_VERSION, Version};

use super::descriptor::common_kinds;
use super::prelude::*;
use super::survey::{self, CL_PLATFORM_LOADER_ERRORS_CLAST, CL_PLATFORM_SURVEY_CLAST};
use super::{dispatch, entry};
use crate::runtime::compiler;
use crate::runtime::device::PLATFORM_EXTENSIONS;
use crate::runtime::platform::{self, Platform};
use crate::{lifecycle, registry};

/// The platform behind a handle, where null stands for the only one.
pub fn platform_or_default(handle: cl_platform_id) -> Result<&'static Platform> {
    if !handle.is_null() {
        Platform::from_handle(handle)?;
    }
    dispatch::install();
    lifecycle::install();
    Ok(Platform::get()?)
}

#[entry_point(clGetPlatformIDs, clIcdGetPlatformIDsKHR)]
unsafe fn platform_ids(
    num_entries: cl_uint,
    platforms: *mut cl_platform_id,
    num_platforms: *mut cl_uint,
) -> Result<()> {
    // SAFETY: the application gives room for `num_entries` handles and a count.
    let list = unsafe { HandleList::new(num_entries, platforms, num_platforms) }?;
    let platform = platform_or_default(std::ptr::null_mut())?;
    if platform.is_in_the_way() {
        list.put(&[]);
        bail!(
            CL_PLATFORM_NOT_FOUND_KHR,
            "clast has no usable device, so only the other drivers are listed"
        );
    }
    list.put(&[platform.handle()]);
    Ok(())
}

#[entry_point(clGetPlatformInfo)]
fn platform_info(platform: cl_platform_id, name: cl_platform_info, reply: Reply<'_>) -> Result<()> {
    let platform = platform_or_default(platform)?;
    match name {
        CL_PLATFORM_PROFILE => reply.put_str(platform::PROFILE),
        CL_PLATFORM_VERSION => reply.put_str(version_text("OpenCL", OPENCL_VERSION)),
        CL_PLATFORM_NUMERIC_VERSION => reply.put::<cl_version>(pack_version(OPENCL_VERSION)),
        CL_PLATFORM_NAME | CL_PLATFORM_VENDOR => reply.put_str(platform::NAME),
        CL_PLATFORM_EXTENSIONS => reply.put_str(joined_names(PLATFORM_EXTENSIONS)),
        CL_PLATFORM_EXTENSIONS_WITH_VERSION => reply.put_slice(&name_versions(PLATFORM_EXTENSIONS)),
        CL_PLATFORM_HOST_TIMER_RESOLUTION => reply.put::<cl_ulong>(1),
        CL_PLATFORM_SEMAPHORE_TYPES_KHR => {
            reply.put::<cl_semaphore_type_khr>(CL_SEMAPHORE_TYPE_BINARY_KHR)
        }
        CL_PLATFORM_SEMAPHORE_IMPORT_HANDLE_TYPES_KHR
        | CL_PLATFORM_SEMAPHORE_EXPORT_HANDLE_TYPES_KHR => reply.put_slice(&common_kinds(
            platform,
            CL_DEVICE_SEMAPHORE_IMPORT_HANDLE_TYPES_KHR,
        )?),
        CL_PLATFORM_EXTERNAL_MEMORY_IMPORT_HANDLE_TYPES_KHR => reply.put_slice(&common_kinds(
            platform,
            CL_DEVICE_EXTERNAL_MEMORY_IMPORT_HANDLE_TYPES_KHR,
        )?),
        CL_PLATFORM_ICD_SUFFIX_KHR => reply.put_str("CLAST"),
        CL_PLATFORM_SURVEY_CLAST => reply.put_str(survey::describe(platform)?),
        CL_PLATFORM_LOADER_ERRORS_CLAST => reply.put_str(platform.loader_errors()?.join("\n")),
        _ => Err(unknown_query(name)),
    }
}

#[entry_point(clGetExtensionFunctionAddress, no_code)]
unsafe fn function_address(name: *const c_char) -> Result<*mut c_void> {
    ensure!(!name.is_null(), CL_INVALID_VALUE, "the name is null");
    // SAFETY: the application passes a C string.
    let name = unsafe { CStr::from_ptr(name) };
    // Loaders and applications probe for functions, so a missing one is no failure.
    Ok(entry::find(name.to_bytes()).unwrap_or_default())
}

#[entry_point(
    clGetExtensionFunctionAddressForPlatform,
    clIcdGetFunctionAddressForPlatformKHR,
    no_code
)]
unsafe fn platform_function_address(
    platform: cl_platform_id,
    name: *const c_char,
) -> Result<*mut c_void> {
    Platform::from_handle(platform)?;
    // SAFETY: the application passes a C string.
    unsafe { function_address(name) }
}

#[entry_point(clIcdSetPlatformDispatchDataKHR)]
fn set_dispatch_data(platform: cl_platform_id, data: *mut c_void) -> Result<()> {
    Platform::from_handle(platform)?;
    registry::set_dispatch_data(data);
    Ok(())
}

#[entry_point(clUnloadCompiler)]
fn unload_compiler() -> Result<()> {
    compiler::dismiss_idle();
    Ok(())
}

#[entry_point(clUnloadPlatformCompiler)]
fn unload_platform_compiler(platform: cl_platform_id) -> Result<()> {
    Platform::from_handle(platform)?;
    unload_compiler()
}

/// Such as `OpenCL 3.1 clast 0.1.0`.
pub fn version_text(subject: &str, (major, minor, _): Version) -> String {
    let (name, release) = (platform::NAME, platform::RELEASE);
    format!("{subject} {major}.{minor} {name} {release}")
}

pub fn pack_version((major, minor, patch): Version) -> cl_version {
    make_version(major, minor, patch)
}

pub fn joined_names(list: &[Named]) -> String {
    let names: Vec<&str> = list.iter().map(|named| named.name).collect();
    names.join(" ")
}

pub fn name_versions(list: &[Named]) -> Vec<cl_name_version> {
    let convert = |named: &Named| {
        let mut name = [0; CL_NAME_VERSION_MAX_NAME_SIZE];
        for (place, byte) in name.iter_mut().zip(named.name.bytes()) {
            *place = byte as _;
        }
        let version = pack_version(named.version);
        cl_name_version { version, name }
    };
    list.iter().map(convert).collect()
}
