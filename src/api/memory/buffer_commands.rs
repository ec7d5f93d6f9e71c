//! Reading, writing, copying, filling and mapping buffers.

use std::sync::Arc;

use super::geometry::*;
use super::object_for;
use super::transfer::*;
use crate::api::enqueue::{Enqueue, Events};
use crate::api::prelude::*;
use crate::geometry::{Extent, Layout, Origin};
use crate::runtime::memory::{Copy, Fill, HostPlace, Memory, Region};
use crate::runtime::queue::Queue;

pub(super) fn buffer_for(queue: &Queue, buffer: cl_mem) -> Result<Arc<Memory>> {
    let buffer = object_for(queue, buffer)?;
    ensure!(
        buffer.is_buffer(),
        CL_INVALID_MEM_OBJECT,
        "the memory object is an image, not a buffer"
    );
    Ok(buffer)
}

/// Both ends of a read or write; `None` if it moves nothing.
fn range(
    buffer: &Arc<Memory>,
    offset: usize,
    size: usize,
    pointer: *const c_void,
) -> Result<Option<(Region, HostPlace)>> {
    let region = Region::bytes(Arc::clone(buffer), offset as u64, size as u64)?;
    ensure!(!pointer.is_null(), CL_INVALID_VALUE, "ptr is null");
    Ok(region.map(|region| (region, HostPlace::linear(pointer.cast(), size as u64))))
}

/// One end of a rectangular transfer, as C passes it.
pub struct Corner {
    pub origin: *const usize,
    pub row_pitch: usize,
    pub slice_pitch: usize,
}

impl Corner {
    pub fn new(origin: *const usize, row_pitch: usize, slice_pitch: usize) -> Self {
        Self {
            origin,
            row_pitch,
            slice_pitch,
        }
    }

    /// # Safety
    ///
    /// The origin is null or points to three values.
    unsafe fn check(self, extent: Extent) -> Result<(Layout, Origin)> {
        // SAFETY: the caller's guarantee.
        let origin = unsafe { coordinates("an origin", self.origin) }?;
        let layout = pitches(self.row_pitch, self.slice_pitch, extent, CL_INVALID_VALUE)?;
        ensure!(
            layout.slice_pitch.is_multiple_of(layout.row_pitch),
            CL_INVALID_VALUE,
            "slice pitch {} is not a multiple of row pitch {}",
            layout.slice_pitch,
            layout.row_pitch
        );
        Ok((layout, origin))
    }
}

/// Both ends of a rectangular read or write.
///
/// # Safety
///
/// The origins and `region` are null or point to three values.
unsafe fn rectangle(
    buffer: Arc<Memory>,
    in_buffer: Corner,
    pointer: *const c_void,
    on_host: Corner,
    region: *const usize,
) -> Result<(Region, HostPlace)> {
    // SAFETY: the caller's guarantee.
    let (extent, in_buffer, on_host) = unsafe {
        let extent = region_size(region)?.into();
        (extent, in_buffer.check(extent)?, on_host.check(extent)?)
    };
    let region = Region::rectangle(buffer, in_buffer.0, in_buffer.1, extent)?;
    Ok((region, host_place(pointer, on_host.0, on_host.1, extent)?))
}

/// `None` if it moves nothing.
pub fn copy_command(
    queue: &Queue,
    (source, source_offset): (cl_mem, usize),
    (target, target_offset): (cl_mem, usize),
    size: usize,
) -> Result<Option<Copy>> {
    let (source, target) = (buffer_for(queue, source)?, buffer_for(queue, target)?);
    let from = Region::bytes(source, source_offset as u64, size as u64)?;
    let to = Region::bytes(target, target_offset as u64, size as u64)?;
    from.zip(to)
        .map(|(from, to)| checked_copy(from, to))
        .transpose()
}

/// # Safety
///
/// The origins and `region` are null or point to three values.
pub unsafe fn copy_rectangle_command(
    queue: &Queue,
    (source, from): (cl_mem, Corner),
    (target, to): (cl_mem, Corner),
    region: *const usize,
) -> Result<Copy> {
    let (source, target) = (buffer_for(queue, source)?, buffer_for(queue, target)?);
    // SAFETY: the caller's guarantee.
    let (extent, from, to) = unsafe {
        let extent = region_size(region)?.into();
        (extent, from.check(extent)?, to.check(extent)?)
    };
    ensure!(
        !Arc::ptr_eq(&source, &target) || from.0 == to.0,
        CL_INVALID_VALUE,
        "a copy within one buffer needs equal pitches"
    );
    let from = Region::rectangle(source, from.0, from.1, extent)?;
    checked_copy(from, Region::rectangle(target, to.0, to.1, extent)?)
}

/// `None` if it fills nothing.
///
/// # Safety
///
/// `start` is null or points to `pattern_size` bytes.
pub unsafe fn fill_command(
    queue: &Queue,
    buffer: cl_mem,
    (start, pattern_size): (*const c_void, usize),
    offset: usize,
    size: usize,
) -> Result<Option<Fill>> {
    let buffer = buffer_for(queue, buffer)?;
    check_mutable(&buffer)?;
    // SAFETY: the caller's guarantee.
    let pattern = unsafe { pattern(start, pattern_size, offset, size) }?;
    let region = Region::bytes(buffer, offset as u64, size as u64)?;
    Ok(region.map(|region| Fill::pattern(region, pattern)))
}

#[entry_point(
    clEnqueueReadBuffer = Direction::ToHost(CL_COMMAND_READ_BUFFER),
    clEnqueueWriteBuffer = Direction::FromHost(CL_COMMAND_WRITE_BUFFER)
)]
unsafe fn transfer(
    direction: Direction,
    queue: cl_command_queue,
    buffer: cl_mem,
    blocking: cl_bool,
    offset: usize,
    size: usize,
    pointer: *mut c_void,
    events: Events,
) -> Result<()> {
    let call = Enqueue::new(queue, events)?;
    let buffer = buffer_for(call.queue(), buffer)?;
    let ends = range(&buffer, offset, size, pointer)?;
    direction.check(&buffer)?;
    // SAFETY: the application passes `size` bytes.
    unsafe { direction.submit(call, blocking, ends) }
}

#[entry_point(
    clEnqueueReadBufferRect = Direction::ToHost(CL_COMMAND_READ_BUFFER_RECT),
    clEnqueueWriteBufferRect = Direction::FromHost(CL_COMMAND_WRITE_BUFFER_RECT)
)]
unsafe fn transfer_rectangle(
    direction: Direction,
    queue: cl_command_queue,
    buffer: cl_mem,
    blocking: cl_bool,
    buffer_origin: *const usize,
    host_origin: *const usize,
    region: *const usize,
    buffer_row_pitch: usize,
    buffer_slice_pitch: usize,
    host_row_pitch: usize,
    host_slice_pitch: usize,
    pointer: *mut c_void,
    events: Events,
) -> Result<()> {
    let in_buffer = Corner::new(buffer_origin, buffer_row_pitch, buffer_slice_pitch);
    let on_host = Corner::new(host_origin, host_row_pitch, host_slice_pitch);
    let call = Enqueue::new(queue, events)?;
    // SAFETY: the application's pointers are as the specification requires.
    unsafe {
        let buffer = buffer_for(call.queue(), buffer)?;
        let (region, host) = rectangle(buffer, in_buffer, pointer, on_host, region)?;
        direction.check(region.memory())?;
        direction.submit(call, blocking, Some((region, host)))
    }
}

#[entry_point(clEnqueueCopyBuffer)]
fn copy(
    queue: cl_command_queue,
    source: cl_mem,
    target: cl_mem,
    source_offset: usize,
    target_offset: usize,
    size: usize,
    events: Events,
) -> Result<()> {
    let call = Enqueue::new(queue, events)?;
    let (from, to) = ((source, source_offset), (target, target_offset));
    let copy = copy_command(call.queue(), from, to, size)?;
    call.submit_optional(CL_COMMAND_COPY_BUFFER, copy)
}

#[entry_point(clEnqueueCopyBufferRect)]
unsafe fn copy_rectangle(
    queue: cl_command_queue,
    source: cl_mem,
    target: cl_mem,
    source_origin: *const usize,
    target_origin: *const usize,
    region: *const usize,
    source_row_pitch: usize,
    source_slice_pitch: usize,
    target_row_pitch: usize,
    target_slice_pitch: usize,
    events: Events,
) -> Result<()> {
    let from = Corner::new(source_origin, source_row_pitch, source_slice_pitch);
    let to = Corner::new(target_origin, target_row_pitch, target_slice_pitch);
    let call = Enqueue::new(queue, events)?;
    // SAFETY: the application's pointers are as the specification requires.
    let copy =
        unsafe { copy_rectangle_command(call.queue(), (source, from), (target, to), region) }?;
    call.submit(CL_COMMAND_COPY_BUFFER_RECT, false, copy)
}

#[entry_point(clEnqueueFillBuffer)]
unsafe fn fill(
    queue: cl_command_queue,
    buffer: cl_mem,
    pattern: *const c_void,
    pattern_size: usize,
    offset: usize,
    size: usize,
    events: Events,
) -> Result<()> {
    let call = Enqueue::new(queue, events)?;
    // SAFETY: the application's pointers are as the specification requires.
    let fill =
        unsafe { fill_command(call.queue(), buffer, (pattern, pattern_size), offset, size) }?;
    call.submit_optional(CL_COMMAND_FILL_BUFFER, fill)
}

#[entry_point(clEnqueueMapBuffer)]
fn map(
    queue: cl_command_queue,
    buffer: cl_mem,
    blocking: cl_bool,
    flags: cl_map_flags,
    offset: usize,
    size: usize,
    events: Events,
) -> Result<*mut c_void> {
    let call = Enqueue::new(queue, events)?;
    let buffer = buffer_for(call.queue(), buffer)?;
    let Some(region) = Region::bytes(buffer, offset as u64, size as u64)? else {
        bail!(CL_INVALID_VALUE, "size is 0");
    };
    let access = map_access(region.memory(), flags)?;
    submit_map(call, CL_COMMAND_MAP_BUFFER, blocking, region, access)
}
