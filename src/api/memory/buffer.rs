//! Creating buffers and sub-buffers.

use super::external::MemoryProperties;
use super::{largest_allocation, request};
use crate::api::prelude::*;
use crate::runtime::context::Context;
use crate::runtime::memory::{BASE_ALIGNMENT, Form, Memory};

#[entry_point(clCreateBuffer)]
unsafe fn create_buffer(
    context: cl_context,
    flags: cl_mem_flags,
    size: usize,
    host_pointer: *mut c_void,
) -> Result<cl_mem> {
    // SAFETY: the application's pointer is as the specification requires.
    unsafe { create_with_properties(context, std::ptr::null(), flags, size, host_pointer) }
}

#[entry_point(clCreateBufferWithProperties)]
unsafe fn create_with_properties(
    context: cl_context,
    properties: *const cl_mem_properties,
    flags: cl_mem_flags,
    size: usize,
    host_pointer: *mut c_void,
) -> Result<cl_mem> {
    let context = Context::from_handle(context)?;
    // SAFETY: the application's list ends.
    let properties = unsafe { MemoryProperties::read(&context, properties) }?;
    let (flags, size, largest) = (
        properties.flags(flags)?,
        size as u64,
        largest_allocation(&context),
    );
    ensure!(
        (1..=largest).contains(&size),
        CL_INVALID_BUFFER_SIZE,
        "size {size} is not between 1 and {largest}"
    );
    let mut request = request(context, flags, host_pointer, properties.list)?;
    request.exposed = properties.exposed == Some(true);
    if let Some(import) = properties.import {
        return import.create(request, Form::Buffer(size));
    }
    // SAFETY: the application's pointer is as the specification requires.
    unsafe { Memory::buffer(request, size) }?.publish()
}

#[entry_point(clCreateSubBuffer)]
unsafe fn create_sub_buffer(
    buffer: cl_mem,
    flags: cl_mem_flags,
    kind: cl_buffer_create_type,
    info: *const c_void,
) -> Result<cl_mem> {
    let buffer = Memory::from_handle(buffer)?;
    ensure!(
        buffer.is_buffer() && buffer.parent().is_none(),
        CL_INVALID_MEM_OBJECT,
        "the parent is an image or a sub-buffer"
    );
    let flags = buffer.flags().narrowed(flags)?;
    ensure!(
        kind == CL_BUFFER_CREATE_TYPE_REGION,
        CL_INVALID_VALUE,
        "unknown buffer_create_type {kind:#x}"
    );
    // SAFETY: for this type, the application passes a region.
    let [region] = (unsafe { array(info.cast::<cl_buffer_region>(), 1) }) else {
        bail!(CL_INVALID_VALUE, "buffer_create_info is null");
    };
    let (origin, size, room) = (region.origin as u64, region.size as u64, buffer.size());
    ensure!(size > 0, CL_INVALID_BUFFER_SIZE, "the region is empty");
    ensure!(
        origin <= room && size <= room - origin,
        CL_INVALID_VALUE,
        "{size} bytes at {origin} pass the end of the buffer of {room}"
    );
    ensure!(
        origin.is_multiple_of(BASE_ALIGNMENT),
        CL_MISALIGNED_SUB_BUFFER_OFFSET,
        "origin {origin} is not a multiple of {BASE_ALIGNMENT}"
    );
    buffer.sub_buffer(flags, origin, size).publish()
}
