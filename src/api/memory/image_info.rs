//! OpenCL's codes for images' types and formats, and the queries about images.

use clast_binary::signature::ImageShape;

use super::parent_handle;
use crate::api::prelude::*;
use crate::format::{Format, ImageDescription};
use crate::runtime::context::Context;
use crate::runtime::memory::{Flags, ImageInfo, Memory, channel_order_code, channel_type_code};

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

pub(super) fn shape_of(code: cl_mem_object_type, invalid: cl_int) -> Result<ImageShape> {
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

pub(super) fn format_of(given: &cl_image_format) -> Result<Format> {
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

/// The row and slice pitches that queries and maps give.
pub(super) fn reported_pitches(image: &ImageInfo) -> [usize; 2] {
    let slices = has_slices(image.description.shape);
    let slice = if slices { image.pitches.slice_pitch } else { 0 };
    [image.pitches.row_pitch as usize, slice as usize]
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
            adapters.any(|one| match flags & CL_MEM_KERNEL_READ_AND_WRITE {
                0 => one.target.images && one.formats.supports(format, shape, access),
                _ => one.reads_and_writes(format, shape),
            })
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
