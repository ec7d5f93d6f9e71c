//! What kernels read from the formats whose channels Vulkan has in another form.

use super::image::{describe, new_image, read};
use super::image_writes::formats;
use super::*;

const IMAGE_2D: cl_mem_object_type = CL_MEM_OBJECT_IMAGE2D;

const READERS: &str = "
    constant sampler_t border = CLK_ADDRESS_CLAMP | CLK_FILTER_LINEAR;
    kernel void sampled(read_only image2d_t image, global float4 *out) {
        out[0] = read_imagef(image, (int2)0);
        out[1] = read_imagef(image, border, (float2)-5);
    }
    #ifdef __opencl_c_read_write_images
    kernel void stored(read_write image2d_t image, global float4 *out) {
        out[0] = read_imagef(image, (int2)0);
    }
    #endif";

fn one_texel(cl: &Cl, flags: cl_mem_flags, format: [u32; 2], mut texel: u32) -> cl_mem {
    let description = describe(IMAGE_2D, [1; 3], [0; 2], null_mut());
    let (flags, host) = (flags | CL_MEM_COPY_HOST_PTR, (&raw mut texel).cast());
    new_image(cl, flags, format, description, host).unwrap()
}

#[track_caller]
fn assert_near(found: [f32; 4], wanted: [f32; 4], format: [u32; 2]) {
    let is_near = (0..4).all(|lane| (found[lane] - wanted[lane]).abs() < 0.002);
    assert!(is_near, "{found:?} for {wanted:?} in {format:x?}");
}

#[test]
fn channels_come_in_their_places() {
    #[rustfmt::skip]
    const CASES: [([u32; 2], u32, [f32; 4]); 7] = [
        ([CL_BGRA, CL_UNORM_INT8], 0x3300_66ff, [0.0, 0.4, 1.0, 0.2]),
        ([CL_BGRA, CL_SNORM_INT8], 0x7f81_007f, [-1.0, 0.0, 1.0, 1.0]),
        ([CL_sRGBA, CL_UNORM_INT8], 0x3300_bcff, [1.0, 0.5029, 0.0, 0.2]),
        ([CL_sBGRA, CL_UNORM_INT8], 0x3300_bcff, [0.0, 0.5029, 1.0, 0.2]),
        ([CL_RGB, CL_UNORM_SHORT_565], 31 << 11 | 21 << 5, [1.0, 0.3333, 0.0, 1.0]),
        ([CL_RGB, CL_UNORM_SHORT_555], 31 << 10 | 10 << 5, [1.0, 0.3226, 0.0, 1.0]),
        ([CL_RGB, CL_UNORM_INT_101010], 1023 << 20 | 341 << 10, [1.0, 0.3333, 0.0, 1.0]),
    ];
    run(|cl| {
        cl.require("__opencl_c_images");
        let program = cl.program(READERS, "-cl-std=CL3.0");
        let out = cl.buffer(&[[0.0_f32; 4]; 2]);
        for (format, texel, colour) in CASES {
            if formats(cl, CL_MEM_READ_ONLY, IMAGE_2D).contains(&format) {
                let image = one_texel(cl, CL_MEM_READ_ONLY, format, texel);
                cl.launch(cl.kernel_of(program, "sampled"), &[&image, &out], &[1]);
                let found = cl.read::<[f32; 4]>(out);
                assert_near(found[0], colour, format);
                let alpha = f32::from(format[0] == CL_RGB);
                assert_near(found[1], [0.0, 0.0, 0.0, alpha], format);
            } else {
                assert_eq!(format[1], CL_UNORM_INT_101010, "Vulkan requires the others");
            }
            if formats(cl, CL_MEM_KERNEL_READ_AND_WRITE, IMAGE_2D).contains(&format) {
                let image = one_texel(cl, 0, format, texel);
                cl.launch(cl.kernel_of(program, "stored"), &[&image, &out], &[1]);
                assert_near(cl.read::<[f32; 4]>(out)[0], colour, format);
            }
        }
    });
}

#[test]
fn narrow_channels_are_exact() {
    const SOURCE: &str = "
        constant sampler_t nearest = CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST;
        kernel void both(read_only image2d_t image, global float4 *out) {
            int x = get_global_id(0);
            out[2 * x] = read_imagef(image, (int2)(x, 0));
            out[2 * x + 1] = read_imagef(image, nearest, (float2)(x, 0));
        }";
    run(|cl| {
        cl.require("__opencl_c_images");
        let (kernel, out) = (cl.kernel(SOURCE, "both"), cl.buffer(&[[0.0_f32; 4]; 128]));
        for (channel, green_bits) in [(CL_UNORM_SHORT_565, 6), (CL_UNORM_SHORT_555, 5)] {
            let highest = [31, (1 << green_bits) - 1, 31];
            let steps = |x: usize| highest.map(|mask: u16| x as u16 & mask);
            let pack = |[r, g, b]: [u16; 3]| (r << green_bits | g) << 5 | b;
            let mut texels: [u16; 64] = std::array::from_fn(|x| pack(steps(x)));
            let description = describe(IMAGE_2D, [64, 1, 1], [0; 2], null_mut());
            let (flags, host) = (
                CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR,
                texels.as_mut_ptr().cast(),
            );
            let image = new_image(cl, flags, [CL_RGB, channel], description, host).unwrap();
            cl.launch(kernel, &[&image, &out], &[64]);
            for (index, found) in cl.read::<[f32; 4]>(out).into_iter().enumerate() {
                for (lane, step) in steps(index / 2).into_iter().enumerate() {
                    let wanted = f32::from(step) / f32::from(highest[lane]);
                    let room = u32::from(step % highest[lane] != 0);
                    let ulps = found[lane].to_bits().abs_diff(wanted.to_bits());
                    assert!(ulps <= room, "{found:?} for step {step} in {channel:#x}");
                }
            }
        }
    });
}

#[test]
fn rare_formats_are_filtered_finely() {
    const SOURCE: &str = "
        constant sampler_t linear = CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_LINEAR;
        kernel void blend(read_only image2d_t image, global float *out) {
            out[0] = read_imagef(image, linear, (float2)(0.9f, 0.5f)).x;
            out[1] = mix(read_imagef(image, (int2)0).x, read_imagef(image, (int2)(1, 0)).x, 0.4f);
        }";
    Case::default()
        .quirks("+filters_rare_formats_coarsely")
        .run(|cl| {
            cl.require("__opencl_c_images");
            let (kernel, out) = (cl.kernel(SOURCE, "blend"), cl.buffer(&[0.0_f32; 2]));
            let offered = formats(cl, CL_MEM_READ_ONLY, IMAGE_2D);
            let mut cases = vec![
                ([CL_RGBA, CL_SNORM_INT8], [0x80u32, 0x7f], -0.2),
                ([CL_sRGBA, CL_UNORM_INT8], [250, 0], 0.5736),
                ([CL_RGB, CL_UNORM_INT_101010], [1 << 20, 0], 0.0006),
            ];
            cases.retain(|(format, ..)| offered.contains(format));
            assert!(cases.len() >= 2, "Vulkan requires the first two");
            for (format, mut texels, wanted) in cases {
                let description = describe(IMAGE_2D, [2, 1, 1], [0; 2], null_mut());
                let flags = CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR;
                let image = new_image(cl, flags, format, description, texels.as_mut_ptr().cast());
                cl.launch(kernel, &[&image.unwrap(), &out], &[1]);
                let found = cl.read::<f32>(out);
                let errors = [found[1], wanted].map(|other| (found[0] - other).abs());
                assert!(
                    errors[0] < 1e-6 && errors[1] < 0.002,
                    "{found:?} in {format:x?}"
                );
            }
        });
}

#[test]
fn an_srgb_view_follows_its_image() {
    run(|cl| {
        cl.require("__opencl_c_images");
        let image = one_texel(cl, 0, [CL_RGBA, CL_UNORM_INT8], 0);
        let view = |flags, order| {
            let over = describe(IMAGE_2D, [1; 3], [0; 2], image);
            new_image(cl, flags, [order, CL_UNORM_INT8], over, null_mut())
        };
        let unlike = view(CL_MEM_READ_ONLY, CL_sBGRA);
        assert_eq!(unlike, Err(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR));
        assert_eq!(view(0, CL_sRGBA), Err(CL_IMAGE_FORMAT_NOT_SUPPORTED));
        let view = view(CL_MEM_READ_ONLY, CL_sRGBA).unwrap();
        let (kernel, out) = (cl.kernel(READERS, "sampled"), cl.buffer(&[0.0_f32; 8]));
        let (origin, one) = ([0usize; 3], [1usize; 3]);
        for (filled, value, stored, seen) in [(image, 0.4, 102, 0.1329), (view, 0.5, 188, 0.5029)] {
            let colour = [value, 0.0, 0.0, 1.0_f32];
            let (colour, at, size) = (colour.as_ptr().cast(), origin.as_ptr(), one.as_ptr());
            ok(enqueue!(clEnqueueFillImage(
                cl.queue, filled, colour, at, size
            )));
            assert_eq!(read(cl, image, origin, one), [stored, 0, 0, 255]);
            cl.launch(kernel, &[&view, &out], &[1]);
            assert_near(cl.read(out)[0], [seen, 0.0, 0.0, 1.0], [CL_sRGBA, 0]);
        }
    });
}

#[test]
fn depth_is_written_and_filtered() {
    const SOURCE: &str = "
        constant sampler_t linear = CLK_ADDRESS_CLAMP | CLK_FILTER_LINEAR;
        kernel void write(write_only image2d_depth_t flat, write_only image2d_array_depth_t layers) {
            int x = get_global_id(0);
            write_imagef(flat, (int2)(x, 0), x * 0.5f);
            write_imagef(layers, (int4)(x, 0, get_image_array_size(layers) - 1, 0), 1 - x * 0.25f);
        }
        kernel void read(read_only image2d_depth_t flat, read_only image2d_array_depth_t layers,
                         global float4 *out) {
            *out = (float4)(read_imagef(flat, (int2)(get_image_dim(flat).x - 1, 0)),
                            read_imagef(flat, linear, (float2)(1, 0.5f)),
                            read_imagef(layers, linear, (float4)(1, 0.5f, 2, 0)),
                            read_imagef(flat, linear, (float2)(9, 0.5f)));
        }";
    run(|cl| {
        cl.require("__opencl_c_images");
        let (program, out) = (cl.program(SOURCE, ""), cl.buffer(&[0.0_f32; 4]));
        for format in [[CL_DEPTH, CL_UNORM_INT16], [CL_DEPTH, CL_FLOAT]] {
            let image = |kind| {
                let description = describe(kind, [2, 1, 3], [0; 2], null_mut());
                new_image(cl, 0, format, description, null_mut())
            };
            let deep = image(CL_MEM_OBJECT_IMAGE3D);
            assert_eq!(deep, Err(CL_IMAGE_FORMAT_NOT_SUPPORTED));
            let [flat, layers] =
                [IMAGE_2D, CL_MEM_OBJECT_IMAGE2D_ARRAY].map(|kind| image(kind).unwrap());
            cl.launch(cl.kernel_of(program, "write"), &[&flat, &layers], &[2]);
            cl.launch(cl.kernel_of(program, "read"), &[&flat, &layers, &out], &[1]);
            assert_near(cl.read(out)[0], [0.5, 0.25, 0.875, 0.0], format);
        }
    });
}
