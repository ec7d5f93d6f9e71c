//! Creating images.

use std::sync::Arc;

use clast_binary::signature::{Access, ImageShape};

use super::external::MemoryProperties;
use super::geometry::pitches;
use super::image_info::{format_of, has_slices, shape_of};
use super::request;
use crate::api::prelude::*;
use crate::format::{Format, ImageDescription};
use crate::geometry::{Extent, Layout};
use crate::runtime::context::Context;
use crate::runtime::device::Device;
use crate::runtime::memory::{Flags, Form, Memory, Request};
use crate::vulkan::MemoryHandle;

/// Checks that a device can have the image.
pub(super) fn check_device(
    device: &Device,
    image: &ImageDescription,
    access: Access,
) -> Result<()> {
    let ImageDescription {
        shape,
        format,
        size,
    } = *image;
    ensure!(
        device.target().images,
        CL_INVALID_OPERATION,
        "the device has no images"
    );
    let limits = device.limits();
    let (side, layers) = (limits.max_image_side, limits.max_image_layers);
    let largest = match shape {
        ImageShape::D1 => [side, 1, 1],
        ImageShape::D1Array => [side, 1, layers],
        ImageShape::D1Buffer => [limits.max_texel_buffer_elements, 1, 1],
        ImageShape::D2 => [side, side, 1],
        ImageShape::D2Array => [side, side, layers],
        ImageShape::D3 => [limits.max_image_3d; 3],
    };
    ensure!(
        (0..3).all(|i| (1..=largest[i].into()).contains(&size[i])),
        CL_INVALID_IMAGE_SIZE,
        "the image's size is {size:?}, and the device's limit {largest:?}"
    );
    ensure!(
        device.adapter().formats.supports(format, shape, access),
        CL_IMAGE_FORMAT_NOT_SUPPORTED,
        "the device lacks {format:?} for {access:?} access to a {shape:?} image"
    );
    Ok(())
}

/// Checks that some device of the context can have the image.
pub fn check_devices(context: &Context, image: &ImageDescription, access: Access) -> Result<()> {
    let outcomes = context
        .devices()
        .iter()
        .map(|one| check_device(one, image, access));
    // A device with images has the more telling reason.
    let rank = |outcome: &Result<()>| {
        outcome
            .as_ref()
            .err()
            .map(|error| error.code() == CL_INVALID_OPERATION)
    };
    outcomes.min_by_key(rank).expect("a context has a device")
}

/// The pitches of an image's box in the host's memory. Bad ones give `code`.
pub(super) fn host_pitches(
    shape: ImageShape,
    row: usize,
    slice: usize,
    extent: Extent,
    code: cl_int,
) -> Result<Layout> {
    pitches(row, if has_slices(shape) { slice } else { 0 }, extent, code)
}

#[entry_point(clCreateImageWithProperties)]
unsafe fn create_with_properties(
    context: cl_context,
    properties: *const cl_mem_properties,
    flags: cl_mem_flags,
    format: *const cl_image_format,
    given: *const cl_image_desc,
    host_pointer: *mut c_void,
) -> Result<cl_mem> {
    let context = Context::from_handle(context)?;
    // SAFETY: the application's pointers are as the specification requires.
    let (properties, format, given) = unsafe {
        let properties = MemoryProperties::read(&context, properties)?;
        (properties, format.as_ref(), given.as_ref())
    };
    ensure!(
        context.devices().iter().any(|one| one.target().images),
        CL_INVALID_OPERATION,
        "no device of the context has images"
    );
    ensure!(
        properties.exposed.is_none(),
        CL_INVALID_PROPERTY,
        "an image has no device address"
    );
    Flags::consistent(flags)?;
    let Some(format) = format else {
        bail!(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR, "image_format is null");
    };
    let Some(given) = given else {
        bail!(CL_INVALID_IMAGE_DESCRIPTOR, "image_desc is null");
    };
    let description = describe(format, given)?;
    let parent = parent_of(&context, description.shape, given.buffer)?;
    let flags = match &parent {
        None => properties.flags(flags)?,
        Some(parent) => {
            ensure!(
                properties.import.is_none(),
                CL_INVALID_IMAGE_DESCRIPTOR,
                "the image has both a descriptor and a mem_object"
            );
            ensure!(
                !parent.flags().is_immutable() || flags & CL_MEM_IMMUTABLE_EXT != 0,
                CL_INVALID_VALUE,
                "an image over an immutable object must be immutable"
            );
            parent.flags().narrowed(flags)?
        }
    };
    check_devices(&context, &description, flags.kernel_access())?;

    if let Some(parent) = parent {
        ensure!(
            host_pointer.is_null(),
            CL_INVALID_HOST_PTR,
            "an image over another object takes no host_ptr"
        );
        let pitches = pitches_over(&parent, &description, given)?;
        let mut request = Request::plain(context, flags);
        request.properties = properties.list;
        return parent.image_over(request, description, pitches).publish();
    }
    let limits = context.devices().iter().map(|device| device.limits());
    let largest = limits.fold(0, |largest, one| one.max_image_bytes.max(largest));
    let bytes = description.extent().bytes();
    let request = request(context, flags, host_pointer, properties.list)?;
    if let Some(import) = properties.import {
        let form = match import.handle == MemoryHandle::Opaque && given.image_row_pitch == 0 {
            true => Form::Tiled(description),
            false => Form::Rows(description, given_pitches(&description, given)?),
        };
        return import.create(request, form);
    }
    ensure!(
        !host_pointer.is_null() || given.image_row_pitch | given.image_slice_pitch == 0,
        CL_INVALID_IMAGE_DESCRIPTOR,
        "the image has pitches but no host_ptr"
    );
    let pitches = given_pitches(&description, given)?;
    ensure!(
        bytes <= largest,
        CL_MEM_OBJECT_ALLOCATION_FAILURE,
        "the image takes {bytes} bytes, and the limit is {largest}"
    );
    // SAFETY: as above.
    unsafe { Memory::image(request, description, pitches) }?.publish()
}

fn describe(format: &cl_image_format, given: &cl_image_desc) -> Result<ImageDescription> {
    let format = format_of(format)?;
    let shape = shape_of(given.image_type, CL_INVALID_IMAGE_DESCRIPTOR)?;
    ensure!(
        given.num_mip_levels == 0 && given.num_samples == 0,
        CL_INVALID_IMAGE_DESCRIPTOR,
        "num_mip_levels and num_samples must be 0"
    );
    let [rows, slices] = match shape {
        ImageShape::D1 | ImageShape::D1Buffer => [1, 1],
        ImageShape::D1Array => [1, given.image_array_size],
        ImageShape::D2 => [given.image_height, 1],
        ImageShape::D2Array => [given.image_height, given.image_array_size],
        ImageShape::D3 => [given.image_height, given.image_depth],
    };
    let size = [given.image_width, rows, slices].map(|count| count as u64);
    Ok(ImageDescription {
        shape,
        format,
        size,
    })
}

fn parent_of(
    context: &Arc<Context>,
    shape: ImageShape,
    handle: cl_mem,
) -> Result<Option<Arc<Memory>>> {
    if handle.is_null() && shape != ImageShape::D1Buffer {
        return Ok(None);
    }
    let parent = Memory::from_handle(handle)
        .map_err(|error| error.with_code(CL_INVALID_IMAGE_DESCRIPTOR))?;
    let suits = matches!(
        (shape, parent.image_shape()),
        (ImageShape::D1Buffer | ImageShape::D2, None) | (ImageShape::D2, Some(ImageShape::D2))
    );
    ensure!(
        suits && Arc::ptr_eq(parent.context(), context),
        CL_INVALID_IMAGE_DESCRIPTOR,
        "a {shape:?} image in this context cannot be made from mem_object"
    );
    Ok(Some(parent))
}

fn given_pitches(image: &ImageDescription, given: &cl_image_desc) -> Result<Layout> {
    let (row, slice) = (given.image_row_pitch, given.image_slice_pitch);
    let invalid = CL_INVALID_IMAGE_DESCRIPTOR;
    let pitches = host_pitches(image.shape, row, slice, image.extent(), invalid)?;
    ensure!(
        (pitches.row_pitch).is_multiple_of(image.format.texel_bytes())
            && pitches.slice_pitch.is_multiple_of(pitches.row_pitch),
        invalid,
        "a row pitch of {row} and a slice pitch of {slice} are not whole texels and rows"
    );
    Ok(pitches)
}

/// The pitches of an image that shares `parent`'s memory.
fn pitches_over(
    parent: &Memory,
    image: &ImageDescription,
    given: &cl_image_desc,
) -> Result<Layout> {
    if let Some(original) = parent.image_info() {
        let plain = |format: Format| (format.order.plain(), format.channel);
        ensure!(
            plain(original.description.format) == plain(image.format),
            CL_INVALID_IMAGE_FORMAT_DESCRIPTOR,
            "the format is not compatible with that of mem_object"
        );
        ensure!(
            original.description.size == image.size
                && [0, original.pitches.row_pitch].contains(&(given.image_row_pitch as u64)),
            CL_INVALID_IMAGE_DESCRIPTOR,
            "the size or the pitch is not that of mem_object"
        );
        return Ok(original.pitches);
    }
    let texel = image.format.texel_bytes() as usize;
    ensure!(
        given.image_row_pitch.is_multiple_of(texel)
            && parent.host_pointer()?.addr().is_multiple_of(texel),
        CL_INVALID_IMAGE_FORMAT_DESCRIPTOR,
        "the row pitch or the buffer's host_ptr is not a multiple of the texel's {texel} bytes"
    );
    let pitches = given_pitches(image, given)?;
    ensure!(
        pitches.slice_pitch <= parent.size(),
        CL_INVALID_IMAGE_SIZE,
        "the image takes {} bytes, and its buffer has {}",
        pitches.slice_pitch,
        parent.size()
    );
    Ok(pitches)
}

#[entry_point(clCreateImage)]
unsafe fn create(
    context: cl_context,
    flags: cl_mem_flags,
    format: *const cl_image_format,
    given: *const cl_image_desc,
    host_pointer: *mut c_void,
) -> Result<cl_mem> {
    let properties = std::ptr::null();
    // SAFETY: the application's pointers are as the specification requires.
    unsafe { create_with_properties(context, properties, flags, format, given, host_pointer) }
}

/// OpenCL 1.1's way to create an image, for which bad pitches are a bad size.
///
/// # Safety
///
/// As for [`create`].
unsafe fn create_legacy(
    context: cl_context,
    flags: cl_mem_flags,
    format: *const cl_image_format,
    image_type: cl_mem_object_type,
    [image_width, image_height, image_depth]: [usize; 3],
    [image_row_pitch, image_slice_pitch]: [usize; 2],
    host_pointer: *mut c_void,
) -> Result<cl_mem> {
    let given = cl_image_desc {
        image_type,
        image_width,
        image_height,
        image_depth,
        image_array_size: 0,
        image_row_pitch,
        image_slice_pitch,
        num_mip_levels: 0,
        num_samples: 0,
        buffer: std::ptr::null_mut(),
    };
    // SAFETY: the caller's guarantee.
    let created = unsafe { create(context, flags, format, &given, host_pointer) };
    created.map_err(|error| match error.code() {
        CL_INVALID_IMAGE_DESCRIPTOR => error.with_code(CL_INVALID_IMAGE_SIZE),
        _ => error,
    })
}

#[entry_point(clCreateImage2D)]
unsafe fn create_2d(
    context: cl_context,
    flags: cl_mem_flags,
    format: *const cl_image_format,
    width: usize,
    height: usize,
    row_pitch: usize,
    host_pointer: *mut c_void,
) -> Result<cl_mem> {
    let (kind, size, pitches) = (CL_MEM_OBJECT_IMAGE2D, [width, height, 0], [row_pitch, 0]);
    // SAFETY: the application's pointers are as the specification requires.
    unsafe { create_legacy(context, flags, format, kind, size, pitches, host_pointer) }
}

#[entry_point(clCreateImage3D)]
unsafe fn create_3d(
    context: cl_context,
    flags: cl_mem_flags,
    format: *const cl_image_format,
    width: usize,
    height: usize,
    depth: usize,
    row_pitch: usize,
    slice_pitch: usize,
    host_pointer: *mut c_void,
) -> Result<cl_mem> {
    let (size, pitches) = ([width, height, depth], [row_pitch, slice_pitch]);
    let kind = CL_MEM_OBJECT_IMAGE3D;
    // SAFETY: the application's pointers are as the specification requires.
    unsafe { create_legacy(context, flags, format, kind, size, pitches, host_pointer) }
}
