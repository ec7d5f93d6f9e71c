//! Reading, writing, copying, filling and mapping images.

use std::sync::Arc;

use clast_binary::signature::{Access, ImageShape};

use super::buffer_commands::buffer_for;
use super::geometry::*;
use super::image::{check_device, host_pitches};
use super::image_info::{has_slices, reported_pitches};
use super::object_for;
use super::transfer::*;
use crate::api::enqueue::{Enqueue, Events};
use crate::api::prelude::*;
use crate::format::{ChannelOrder, ImageDescription};
use crate::runtime::memory::{Copy, Fill, HostPlace, Memory, Region};
use crate::runtime::queue::Queue;

/// An image that a command on `queue` may use.
struct Target {
    memory: Arc<Memory>,
    description: ImageDescription,
}

impl Target {
    fn new(queue: &Queue, image: cl_mem) -> Result<Self> {
        let memory = object_for(queue, image)?;
        let Some(description) = memory.image_info().map(|info| info.description) else {
            bail!(
                CL_INVALID_MEM_OBJECT,
                "the memory object is a buffer, not an image"
            );
        };
        // GL's textures can be opened for writing in formats that kernels only read.
        let check = |access| check_device(queue.device(), &description, access);
        check(memory.kernel_access()).or_else(|_| check(Access::Read))?;
        Ok(Self {
            memory,
            description,
        })
    }

    /// # Safety
    ///
    /// `origin` and `region` are null or point to three values.
    unsafe fn region(&self, origin: *const usize, region: *const usize) -> Result<Region> {
        // SAFETY: the caller's guarantee.
        let (mut origin, mut size) =
            unsafe { (coordinates("an origin", origin)?, region_size(region)?) };
        // OpenCL gives a 1D array's layer as its second coordinate.
        if self.description.shape == ImageShape::D1Array {
            origin.swap(1, 2);
            size.swap(1, 2);
        }
        Region::texels(Arc::clone(&self.memory), origin, size)
    }

    /// The host's end of a read or write of `region`.
    fn host(
        &self,
        region: &Region,
        pointer: *const c_void,
        row_pitch: usize,
        slice_pitch: usize,
    ) -> Result<HostPlace> {
        let (shape, extent) = (self.description.shape, region.extent());
        ensure!(
            slice_pitch == 0 || has_slices(shape),
            CL_INVALID_VALUE,
            "the slice pitch of a 1D or 2D image is {slice_pitch}, not 0"
        );
        let pitches = host_pitches(shape, row_pitch, slice_pitch, extent, CL_INVALID_VALUE)?;
        host_place(pointer, pitches, [0; 3], extent)
    }
}

/// # Safety
///
/// The origins and `region` are null or point to three values.
pub unsafe fn copy_command(
    queue: &Queue,
    (source, source_origin): (cl_mem, *const usize),
    (target, target_origin): (cl_mem, *const usize),
    region: *const usize,
) -> Result<Copy> {
    let (source, target) = (Target::new(queue, source)?, Target::new(queue, target)?);
    let formats = [source.description.format, target.description.format];
    ensure!(
        formats[0] == formats[1],
        CL_IMAGE_FORMAT_MISMATCH,
        "the formats differ: {formats:?}"
    );
    // SAFETY: the caller's guarantee.
    unsafe {
        checked_copy(
            source.region(source_origin, region)?,
            target.region(target_origin, region)?,
        )
    }
}

/// A copy from an image to a buffer or, if `to_image`, the other way.
///
/// # Safety
///
/// `origin` and `region` are null or point to three values.
pub unsafe fn mixed_copy_command(
    queue: &Queue,
    (image, origin): (cl_mem, *const usize),
    (buffer, offset): (cl_mem, usize),
    region: *const usize,
    to_image: bool,
) -> Result<Copy> {
    let (image, buffer) = (Target::new(queue, image)?, buffer_for(queue, buffer)?);
    let parent = image.memory.parent();
    ensure!(
        image.description.shape != ImageShape::D1Buffer
            || !parent.is_some_and(|parent| Arc::ptr_eq(parent, &buffer)),
        CL_INVALID_MEM_OBJECT,
        "the image was made from this buffer"
    );
    // SAFETY: the caller's guarantee.
    let texels = unsafe { image.region(origin, region) }?;
    let extent = texels.extent();
    let bytes = Region::rectangle(buffer, extent.packed(), [offset as u64, 0, 0], extent)?;
    match to_image {
        true => checked_copy(bytes, texels),
        false => checked_copy(texels, bytes),
    }
}

/// # Safety
///
/// `colour` is null or points to four words, or one for a depth image, and `origin` and `region` to
/// three values.
pub unsafe fn fill_command(
    queue: &Queue,
    image: cl_mem,
    colour: *const c_void,
    origin: *const usize,
    region: *const usize,
) -> Result<Fill> {
    let image = Target::new(queue, image)?;
    check_mutable(&image.memory)?;
    ensure!(!colour.is_null(), CL_INVALID_VALUE, "fill_color is null");
    // SAFETY: the caller's guarantee.
    unsafe {
        let colour = match image.description.format.order {
            ChannelOrder::Depth => [colour.cast::<u32>().read_unaligned(); 4],
            _ => colour.cast::<[u32; 4]>().read_unaligned(),
        };
        Ok(Fill::colour(image.region(origin, region)?, colour))
    }
}

#[entry_point(
    clEnqueueReadImage = Direction::ToHost(CL_COMMAND_READ_IMAGE),
    clEnqueueWriteImage = Direction::FromHost(CL_COMMAND_WRITE_IMAGE)
)]
unsafe fn transfer(
    direction: Direction,
    queue: cl_command_queue,
    image: cl_mem,
    blocking: cl_bool,
    origin: *const usize,
    region: *const usize,
    row_pitch: usize,
    slice_pitch: usize,
    pointer: *mut c_void,
    events: Events,
) -> Result<()> {
    let call = Enqueue::new(queue, events)?;
    // SAFETY: the application's pointers are as the specification requires.
    unsafe {
        let image = Target::new(call.queue(), image)?;
        direction.check(&image.memory)?;
        let region = image.region(origin, region)?;
        let host = image.host(&region, pointer, row_pitch, slice_pitch)?;
        direction.submit(call, blocking, Some((region, host)))
    }
}

#[entry_point(clEnqueueCopyImage)]
unsafe fn copy(
    queue: cl_command_queue,
    source: cl_mem,
    target: cl_mem,
    source_origin: *const usize,
    target_origin: *const usize,
    region: *const usize,
    events: Events,
) -> Result<()> {
    let (from, to) = ((source, source_origin), (target, target_origin));
    let call = Enqueue::new(queue, events)?;
    // SAFETY: the application's pointers are as the specification requires.
    let copy = unsafe { copy_command(call.queue(), from, to, region) }?;
    call.submit(CL_COMMAND_COPY_IMAGE, false, copy)
}

#[entry_point(clEnqueueCopyImageToBuffer)]
unsafe fn copy_to_buffer(
    queue: cl_command_queue,
    image: cl_mem,
    buffer: cl_mem,
    origin: *const usize,
    region: *const usize,
    offset: usize,
    events: Events,
) -> Result<()> {
    let (from, to) = ((image, origin), (buffer, offset));
    let call = Enqueue::new(queue, events)?;
    // SAFETY: the application's pointers are as the specification requires.
    let copy = unsafe { mixed_copy_command(call.queue(), from, to, region, false) }?;
    call.submit(CL_COMMAND_COPY_IMAGE_TO_BUFFER, false, copy)
}

#[entry_point(clEnqueueCopyBufferToImage)]
unsafe fn copy_from_buffer(
    queue: cl_command_queue,
    buffer: cl_mem,
    image: cl_mem,
    offset: usize,
    origin: *const usize,
    region: *const usize,
    events: Events,
) -> Result<()> {
    let (from, to) = ((buffer, offset), (image, origin));
    let call = Enqueue::new(queue, events)?;
    // SAFETY: the application's pointers are as the specification requires.
    let copy = unsafe { mixed_copy_command(call.queue(), to, from, region, true) }?;
    call.submit(CL_COMMAND_COPY_BUFFER_TO_IMAGE, false, copy)
}

#[entry_point(clEnqueueFillImage)]
unsafe fn fill(
    queue: cl_command_queue,
    image: cl_mem,
    colour: *const c_void,
    origin: *const usize,
    region: *const usize,
    events: Events,
) -> Result<()> {
    let call = Enqueue::new(queue, events)?;
    // SAFETY: the application's pointers are as the specification requires.
    let fill = unsafe { fill_command(call.queue(), image, colour, origin, region) }?;
    call.submit(CL_COMMAND_FILL_IMAGE, false, fill)
}

#[entry_point(clEnqueueMapImage)]
unsafe fn map(
    queue: cl_command_queue,
    image: cl_mem,
    blocking: cl_bool,
    flags: cl_map_flags,
    origin: *const usize,
    region: *const usize,
    row_pitch: *mut usize,
    slice_pitch: *mut usize,
    events: Events,
) -> Result<*mut c_void> {
    let call = Enqueue::new(queue, events)?;
    let image = Target::new(call.queue(), image)?;
    // SAFETY: the application's pointers are as the specification requires.
    let region = unsafe { image.region(origin, region) }?;
    let access = map_access(&image.memory, flags)?;
    ensure!(
        !row_pitch.is_null() && (!slice_pitch.is_null() || !has_slices(image.description.shape)),
        CL_INVALID_VALUE,
        "image_row_pitch or image_slice_pitch is null"
    );
    let pointer = submit_map(call, CL_COMMAND_MAP_IMAGE, blocking, region, access)?;
    let [row, slice] = image.memory.image_info().map_or([0; 2], reported_pitches);
    // SAFETY: as above.
    unsafe {
        store(row_pitch, row);
        store(slice_pitch, slice);
    }
    Ok(pointer)
}
