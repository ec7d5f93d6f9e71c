//! Creating and describing images.

use std::sync::Arc;

use clast_binary::signature::{Access, ImageShape};

use super::{largest_allocation, parent_handle, pitches, request};
use crate::api::prelude::*;
use crate::runtime::context::Context;
use crate::runtime::device::Device;
use crate::runtime::memory::{
    Flags, ImageInfo, Memory, Request, channel_order_code, channel_type_code,
};
use crate::vulkan::{Extent, Format, ImageDescription, Layout};

const SHAPES: [(cl_mem_object_type, ImageShape); 6] = [
    (CL_MEM_OBJECT_IMAGE1D, ImageShape::D1),
    (CL_MEM_OBJECT_IMAGE1D_ARRAY, ImageShape::D1Array),
    (CL_MEM_OBJECT_IMAGE1D_BUFFER, ImageShape::D1Buffer),
    (CL_MEM_OBJECT_IMAGE2D, ImageShape::D2),
    (CL_MEM_OBJECT_IMAGE2D_ARRAY, ImageShape::D2Array),
    (CL_MEM_OBJECT_IMAGE3D, ImageShape::D3),
];

pub(super) fn type_code(shape: ImageShape) -> cl_mem_object_type {
    let row = SHAPES.iter().find(|row| row.1 == shape);
    row.map_or(0, |row| row.0)
}

fn shape_of(code: cl_mem_object_type, invalid: cl_int) -> Result<ImageShape> {
    match SHAPES.iter().find(|row| row.0 == code) {
        Some(&(_, shape)) => Ok(shape),
        None => bail!(invalid, "{code:#x} is not a type of image"),
    }
}

pub(super) fn has_slices(shape: ImageShape) -> bool {
    matches!(
        shape,
        ImageShape::D1Array | ImageShape::D2Array | ImageShape::D3
    )
}

fn format_code(format: Format) -> cl_image_format {
    cl_image_format {
        image_channel_order: channel_order_code(format.order),
        image_channel_data_type: channel_type_code(format.channel),
    }
}

fn format_of(given: &cl_image_format) -> Result<Format> {
    let codes =
        |format: &cl_image_format| (format.image_channel_order, format.image_channel_data_type);
    let (order, channel) = codes(given);
    if let Some(format) = Format::all().find(|&one| codes(&format_code(one)) == (order, channel)) {
        return Ok(format);
    }
    let packed = matches!(
        channel,
        CL_UNORM_SHORT_565 | CL_UNORM_SHORT_555 | CL_UNORM_INT_101010
    );
    let exists = (CL_R..=CL_ABGR).contains(&order)
        && (CL_SNORM_INT8..=CL_UNORM_INT_101010_2).contains(&channel)
        && packed == [CL_RGB, CL_RGBx].contains(&order);
    let code = match exists {
        true => CL_IMAGE_FORMAT_NOT_SUPPORTED,
        false => CL_INVALID_IMAGE_FORMAT_DESCRIPTOR,
    };
    bail!(
        code,
        "no image has channel order {order:#x} with type {channel:#x}"
    )
}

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
    let (side, layers) = (
        limits.max_image_2d.min(limits.max_image_1d),
        limits.max_image_layers,
    );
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

/// The row and slice pitches that queries and maps give.
pub(super) fn reported_pitches(image: &ImageInfo) -> [usize; 2] {
    let slices = has_slices(image.description.shape);
    let slice = if slices { image.pitches.slice_pitch } else { 0 };
    [image.pitches.row_pitch as usize, slice as usize]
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
        let properties = Properties::read(properties, CL_INVALID_PROPERTY)?;
        (properties, format.as_ref(), given.as_ref())
    };
    let mut devices = context.devices().iter().filter(|one| one.target().images);
    let Some(first) = devices.next() else {
        bail!(CL_INVALID_OPERATION, "no device of the context has images");
    };
    if let Some(property) = properties.pairs().next() {
        bail!(CL_INVALID_PROPERTY, "unsupported property {property:x?}");
    }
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
        None => Flags::new(flags)?,
        Some(parent) => {
            ensure!(
                !parent.flags().is_immutable() || flags & CL_MEM_IMMUTABLE_EXT != 0,
                CL_INVALID_VALUE,
                "an image over an immutable object must be immutable"
            );
            parent.flags().narrowed(flags)?
        }
    };
    let suits = |device: &Arc<Device>| check_device(device, &description, flags.kernel_access());
    devices.fold(suits(first), |found, device| {
        found.or_else(|_| suits(device))
    })?;

    if let Some(parent) = parent {
        ensure!(
            host_pointer.is_null(),
            CL_INVALID_HOST_PTR,
            "an image over another object takes no host_ptr"
        );
        let pitches = pitches_over(&parent, &description, given)?;
        let mut request = Request::plain(context, flags);
        request.properties = properties.into_list();
        return parent.image_over(request, description, pitches).publish();
    }
    let (bytes, largest) = (description.extent().bytes(), largest_allocation(&context));
    let request = request(context, flags, host_pointer, properties)?;
    ensure!(
        !host_pointer.is_null() || given.image_row_pitch | given.image_slice_pitch == 0,
        CL_INVALID_IMAGE_DESCRIPTOR,
        "the image has pitches but no host_ptr"
    );
    let pitches = given_pitches(&description, given)?;
    ensure!(
        bytes <= largest,
        CL_MEM_OBJECT_ALLOCATION_FAILURE,
        "the image takes {bytes} bytes, and the largest allocation is {largest}"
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
        .map_err(|error| Error::new(CL_INVALID_IMAGE_DESCRIPTOR, error.cause().to_owned()))?;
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
        ensure!(
            original.description.format == image.format,
            CL_INVALID_IMAGE_FORMAT_DESCRIPTOR,
            "the format is not that of mem_object"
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
        CL_INVALID_IMAGE_DESCRIPTOR => Error::new(CL_INVALID_IMAGE_SIZE, error.cause().to_owned()),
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

#[entry_point(clGetSupportedImageFormats)]
unsafe fn supported_formats(
    context: cl_context,
    flags: cl_mem_flags,
    image_type: cl_mem_object_type,
    capacity: cl_uint,
    formats: *mut cl_image_format,
    count: *mut cl_uint,
) -> Result<()> {
    let context = Context::from_handle(context)?;
    let access = Flags::consistent(flags & !CL_MEM_KERNEL_READ_AND_WRITE)?.kernel_access();
    let shape = shape_of(image_type, CL_INVALID_VALUE)?;
    ensure!(
        capacity > 0 || formats.is_null(),
        CL_INVALID_VALUE,
        "num_entries is 0"
    );
    let supported: Vec<Format> = Format::all()
        .filter(|&format| {
            let mut adapters = context.devices().iter().map(|device| device.adapter());
            adapters.any(|one| one.target.images && one.formats.supports(format, shape, access))
        })
        .collect();
    // SAFETY: the application's pointers are null or have room for what it says.
    unsafe {
        store(count, supported.len() as cl_uint);
        if !formats.is_null() {
            for (index, &format) in supported.iter().take(capacity as usize).enumerate() {
                store(formats.add(index), format_code(format));
            }
        }
    }
    Ok(())
}

#[entry_point(clGetImageInfo)]
fn image_info(image: cl_mem, name: cl_image_info, reply: Reply<'_>) -> Result<()> {
    use ImageShape::*;
    let memory = Memory::from_handle(image)?;
    let Some(image) = memory.image_info() else {
        bail!(
            CL_INVALID_MEM_OBJECT,
            "the memory object is a buffer, not an image"
        );
    };
    let ImageDescription {
        shape,
        format,
        size,
    } = image.description;
    let size_for = |axis: usize, shapes: &[ImageShape]| match shapes.contains(&shape) {
        true => size[axis] as usize,
        false => 0,
    };
    match name {
        CL_IMAGE_FORMAT => reply.put_slice::<cl_uint>(&[
            channel_order_code(format.order),
            channel_type_code(format.channel),
        ]),
        CL_IMAGE_ELEMENT_SIZE => reply.put::<usize>(format.texel_bytes() as usize),
        CL_IMAGE_ROW_PITCH => reply.put::<usize>(reported_pitches(image)[0]),
        CL_IMAGE_SLICE_PITCH => reply.put::<usize>(reported_pitches(image)[1]),
        CL_IMAGE_WIDTH => reply.put::<usize>(size[0] as usize),
        CL_IMAGE_HEIGHT => reply.put::<usize>(size_for(1, &[D2, D2Array, D3])),
        CL_IMAGE_DEPTH => reply.put::<usize>(size_for(2, &[D3])),
        CL_IMAGE_ARRAY_SIZE => reply.put::<usize>(size_for(2, &[D1Array, D2Array])),
        CL_IMAGE_BUFFER => reply.put::<cl_mem>(parent_handle(&memory)),
        CL_IMAGE_NUM_MIP_LEVELS | CL_IMAGE_NUM_SAMPLES => reply.put::<cl_uint>(0),
        _ => Err(unknown_query(name)),
    }
}
