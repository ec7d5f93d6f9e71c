//! What a kernel writes to an image is what a fill with the same colour leaves there.

use super::image::{describe, new_image, read};
use super::*;

type Place = [usize; 3];

/// OpenCL C's name for a type, a coordinate in it, and the same as a size and an origin of the API's.
#[rustfmt::skip]
const TYPES: [(cl_mem_object_type, &str, &str, Place, Place); 6] = [
    (CL_MEM_OBJECT_IMAGE2D, "image2d_t", "(int2)(3, 1)", [5, 3, 1], [3, 1, 0]),
    (CL_MEM_OBJECT_IMAGE1D, "image1d_t", "3", [5, 1, 1], [3, 0, 0]),
    (CL_MEM_OBJECT_IMAGE1D_BUFFER, "image1d_buffer_t", "3", [5, 1, 1], [3, 0, 0]),
    (CL_MEM_OBJECT_IMAGE1D_ARRAY, "image1d_array_t", "(int2)(3, 2)", [5, 3, 1], [3, 2, 0]),
    (CL_MEM_OBJECT_IMAGE2D_ARRAY, "image2d_array_t", "(int4)(3, 1, 2, 0)", [5, 3, 3], [3, 1, 2]),
    (CL_MEM_OBJECT_IMAGE3D, "image3d_t", "(int4)(3, 1, 2, 0)", [5, 3, 3], [3, 1, 2]),
];

/// The end of the name of the function that writes a type of channel, and a colour for it.
fn colour_for(channel: cl_channel_type) -> (&'static str, [u32; 4]) {
    match channel {
        CL_SIGNED_INT8 | CL_SIGNED_INT16 | CL_SIGNED_INT32 => {
            ("i", [-3, 100, -70_000, 300].map(i32::cast_unsigned))
        }
        CL_UNSIGNED_INT8 | CL_UNSIGNED_INT16 | CL_UNSIGNED_INT32 => ("ui", [3, 200, 70_000, 300]),
        _ => ("f", [0.25, -0.75, 2.0, 0.125].map(f32::to_bits)),
    }
}

pub fn formats(cl: &Cl, flags: cl_mem_flags, kind: cl_mem_object_type) -> Vec<[u32; 2]> {
    let (mut formats, mut count) = (vec![[0; 2]; 100], 0);
    let room = formats.as_mut_ptr().cast();
    ok(unsafe { clGetSupportedImageFormats(cl.context, flags, kind, 100, room, &mut count) });
    formats.truncate(count as usize);
    formats
}

#[test]
fn in_every_format_and_type() {
    run(|cl| {
        cl.require("__opencl_c_images");
        for (kind, name, at, size, origin) in TYPES {
            let kernel = |(end, lanes)| {
                format!(
                    "kernel void write_{end}(write_only {name} image, {lanes}4 colour) {{
                        write_image{end}(image, {at}, colour);
                    }}"
                )
            };
            let source = [("f", "float"), ("i", "int"), ("ui", "uint")].map(kernel);
            let program = cl.program(source.concat(), "-cl-std=CL3.0");
            let mut formats = formats(cl, CL_MEM_WRITE_ONLY, kind);
            assert!(formats.len() >= 10, "{name}");
            if kind != CL_MEM_OBJECT_IMAGE2D {
                formats.retain(|&format| format == [CL_RGBA, CL_HALF_FLOAT]);
            }
            for format in formats {
                let [written, filled] = [(); 2].map(|()| {
                    let mut old = [0x11u8; 5 * 3 * 3 * 16];
                    let (flags, buffer, host) = match kind {
                        CL_MEM_OBJECT_IMAGE1D_BUFFER => (0, cl.buffer(&old), null_mut()),
                        _ => (CL_MEM_COPY_HOST_PTR, null_mut(), old.as_mut_ptr()),
                    };
                    let description = describe(kind, [5, 3, 3], [0; 2], buffer);
                    new_image(cl, flags | CL_MEM_WRITE_ONLY, format, description, host).unwrap()
                });
                let (end, colour) = colour_for(format[1]);
                let kernel = cl.kernel_of(program, &format!("write_{end}"));
                cl.launch(kernel, &[&written, &colour], &[1]);
                let (colour, one) = (colour.as_ptr().cast(), [1usize; 3]);
                ok(enqueue!(clEnqueueFillImage(
                    cl.queue,
                    filled,
                    colour,
                    origin.as_ptr(),
                    one.as_ptr()
                )));
                let [written, filled] =
                    [written, filled].map(|image| read(cl, image, [0; 3], size));
                assert_eq!(written, filled, "{name} of {format:x?}");
            }
        }
    });
}
