//! Images and samplers, on the host's side.

use super::*;

const IMAGES: &str = "__opencl_c_images";
pub const RGBA8: [u32; 2] = [CL_RGBA, CL_UNSIGNED_INT8];

/// `size` is a width, a height, and a depth or number of layers.
pub fn describe(
    kind: cl_mem_object_type,
    size: [usize; 3],
    pitches: [usize; 2],
    buffer: cl_mem,
) -> cl_image_desc {
    cl_image_desc {
        image_type: kind,
        image_width: size[0],
        image_height: size[1],
        image_depth: size[2],
        image_array_size: size[2],
        image_row_pitch: pitches[0],
        image_slice_pitch: pitches[1],
        num_mip_levels: 0,
        num_samples: 0,
        buffer,
    }
}

pub fn new_image(
    cl: &Cl,
    flags: cl_mem_flags,
    format: [u32; 2],
    description: cl_image_desc,
    host: *mut u8,
) -> Result<cl_mem, cl_int> {
    create(|e| unsafe {
        clCreateImage(
            cl.context,
            flags,
            format.as_ptr().cast(),
            &description,
            host.cast(),
            e,
        )
    })
}

pub fn read(cl: &Cl, image: cl_mem, origin: [usize; 3], size: [usize; 3]) -> Vec<u8> {
    let texel: usize = info!(clGetImageInfo(image, CL_IMAGE_ELEMENT_SIZE)).get();
    let mut data = vec![0; size.iter().product::<usize>() * texel];
    let to = data.as_mut_ptr().cast();
    ok(enqueue!(clEnqueueReadImage(
        cl.queue,
        image,
        CL_TRUE,
        origin.as_ptr(),
        size.as_ptr(),
        0,
        0,
        to
    )));
    data
}

/// The index of each texel of a box, in an image of `size`.
fn indices(
    size: [usize; 3],
    [x, y, z]: [usize; 3],
    [width, rows, slices]: [usize; 3],
) -> Vec<usize> {
    let index = |n: usize| {
        x + n % width + size[0] * (y + n / width % rows + size[1] * (z + n / width / rows))
    };
    (0..width * rows * slices).map(index).collect()
}

#[test]
fn every_type_is_written_filled_copied_and_mapped() {
    run(|cl| {
        cl.require(IMAGES);
        let (mut random, queue) = (fastrand::Rng::with_seed(1), cl.queue);
        let backing = || new_buffer(cl, 0, 4096, null_mut()).unwrap();
        // `size` is in the order of an origin's coordinates.
        for (kind, size, buffer) in [
            (CL_MEM_OBJECT_IMAGE1D, [13, 1, 1], null_mut()),
            (CL_MEM_OBJECT_IMAGE1D_BUFFER, [13, 1, 1], backing()),
            (CL_MEM_OBJECT_IMAGE1D_ARRAY, [13, 7, 1], null_mut()),
            (CL_MEM_OBJECT_IMAGE2D, [13, 7, 1], null_mut()),
            (CL_MEM_OBJECT_IMAGE2D, [13, 7, 1], backing()),
            (CL_MEM_OBJECT_IMAGE2D_ARRAY, [13, 7, 5], null_mut()),
            (CL_MEM_OBJECT_IMAGE3D, [13, 7, 5], null_mut()),
        ] {
            let layered = kind == CL_MEM_OBJECT_IMAGE1D_ARRAY;
            let given = if layered { [13, 0, 7] } else { size };
            let pitches = [if buffer.is_null() { 0 } else { 60 }, 0];
            let image = new_image(
                cl,
                0,
                RGBA8,
                describe(kind, given, pitches, buffer),
                null_mut(),
            )
            .unwrap();
            let other = describe(CL_MEM_OBJECT_IMAGE3D, [13, 7, 5], [0; 2], null_mut());
            let (other, between) = (
                new_image(cl, 0, RGBA8, other, null_mut()).unwrap(),
                backing(),
            );
            let mut expected = vec![[0u8; 4]; size.iter().product()];
            for step in 0..25 {
                let mut part = size.map(|limit| random.usize(1..=limit));
                if step == 0 {
                    part = size;
                }
                let origin = [0, 1, 2].map(|i| random.usize(..=size[i] - part[i]));
                let texels = indices(size, origin, part);
                let mut data = random_bytes(&mut random, 4 * texels.len());
                let (at, extent, zero) = (origin.as_ptr(), part.as_ptr(), [0usize; 3]);
                let (from, zero) = (data.as_ptr().cast(), zero.as_ptr());
                match step % 5 {
                    0 => ok(enqueue!(clEnqueueWriteImage(
                        queue, image, CL_TRUE, at, extent, 0, 0, from
                    ))),
                    1 => {
                        let colour = [step, 300, 0, 9u32];
                        ok(enqueue!(clEnqueueFillImage(
                            queue,
                            image,
                            colour.as_ptr().cast(),
                            at,
                            extent
                        )));
                        data = [step as u8, 255, 0, 9].repeat(texels.len());
                    }
                    2 => {
                        ok(enqueue!(clEnqueueWriteImage(
                            queue, other, CL_TRUE, zero, extent, 0, 0, from
                        )));
                        ok(enqueue!(clEnqueueCopyImage(
                            queue, other, image, zero, at, extent
                        )));
                    }
                    3 => {
                        // The offset is no multiple of a texel.
                        ok(enqueue!(clEnqueueWriteBuffer(
                            queue,
                            between,
                            CL_TRUE,
                            3,
                            data.len(),
                            from
                        )));
                        ok(enqueue!(clEnqueueCopyBufferToImage(
                            queue, between, image, 3, at, extent
                        )));
                        ok(enqueue!(clEnqueueCopyImageToBuffer(
                            queue, image, between, at, extent, 2001
                        )));
                        assert_eq!(cl.read::<u8>(between)[2001..][..data.len()], data);
                    }
                    _ => {
                        let (mut row, mut slice) = (0, 0);
                        let mapped = create(|e| enqueue!(clEnqueueMapImage(queue, image, CL_TRUE, CL_MAP_WRITE, at, extent, &mut row, &mut slice; e))).unwrap();
                        let row = if layered { slice } else { row };
                        for (n, &index) in texels.iter().enumerate() {
                            let (x, y, z) =
                                (n % part[0], n / part[0] % part[1], n / part[0] / part[1]);
                            let texel = mapped
                                .wrapping_byte_add(4 * x + y * row + z * slice)
                                .cast::<[u8; 4]>();
                            assert_eq!(
                                unsafe { texel.replace(data.as_chunks().0[n]) },
                                expected[index]
                            );
                        }
                        ok(enqueue!(clEnqueueUnmapMemObject(queue, image, mapped)));
                    }
                }
                for (&index, texel) in texels.iter().zip(data.as_chunks().0) {
                    expected[index] = *texel;
                }
                assert_eq!(
                    read(cl, image, [0; 3], size),
                    expected.as_flattened(),
                    "type {kind:#x}, step {step}"
                );
            }
        }
    });
}

const INCREMENT: &str = "kernel void f(read_only image2d_t from, write_only image2d_t to) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    write_imageui(to, at, read_imageui(from, at) + 1);
}";

#[test]
fn kernels_and_an_images_buffer_see_each_others_writes() {
    run(|cl| {
        cl.require(IMAGES);
        let kernel = cl.kernel(INCREMENT, "f");
        // Two rows of one texel, each followed by a gap.
        let [from, to] = [1u8, 50].map(|value| cl.buffer(&[value; 16]));
        let [source, target] = [from, to].map(|buffer| {
            let description = describe(CL_MEM_OBJECT_IMAGE2D, [1, 2, 1], [8, 0], buffer);
            new_image(cl, 0, RGBA8, description, null_mut()).unwrap()
        });
        for value in [1u8, 7] {
            ok(enqueue!(clEnqueueFillBuffer(
                cl.queue,
                from,
                (&raw const value).cast(),
                1,
                0,
                16
            )));
            cl.launch(kernel, &[&source, &target], &[1, 2]);
            assert_eq!(cl.read::<[u8; 4]>(to), [[value + 1; 4], [50; 4]].repeat(2));
        }
    });
}

#[test]
fn a_large_pitched_image_follows_its_use_between_devices() {
    run_on_two_devices(|devices| {
        devices.iter().for_each(|cl| cl.require(IMAGES));
        let (size, pitch) = ([1001, 1300, 1], 4008);
        let mut host = random_bytes(&mut fastrand::Rng::with_seed(2), pitch * size[1]);
        let mut expected: Vec<u8> = host
            .chunks(pitch)
            .map(|row| &row[..4004])
            .collect::<Vec<_>>()
            .concat();
        let description = describe(CL_MEM_OBJECT_IMAGE2D, size, [pitch, 0], null_mut());
        let image = new_image(
            &devices[0],
            CL_MEM_USE_HOST_PTR,
            RGBA8,
            description,
            host.as_mut_ptr(),
        )
        .unwrap();
        for (row, cl) in devices.iter().enumerate() {
            let (colour, origin, extent) = ([9u32; 4], [0, row, 0], [2, 1, 1]);
            ok(enqueue!(clEnqueueFillImage(
                cl.queue,
                image,
                colour.as_ptr().cast(),
                origin.as_ptr(),
                extent.as_ptr()
            )));
            cl.finish();
            expected[row * 4004..][..8].fill(9);
        }
        assert!(read(&devices[0], image, [0; 3], size) == expected);
    });
}

#[test]
fn bad_images_and_samplers_get_their_codes() {
    run(|cl| {
        cl.require(IMAGES);
        let widest: usize = cl.device_info(CL_DEVICE_IMAGE2D_MAX_WIDTH);
        let flat = |size, pitch, buffer| describe(CL_MEM_OBJECT_IMAGE2D, size, [pitch, 0], buffer);
        let (good, small) = (flat([4; 3], 0, null_mut()), cl.buffer(&[0u8; 63]));
        for (format, description, code) in [
            ([CL_RGBA, 1], good, CL_INVALID_IMAGE_FORMAT_DESCRIPTOR),
            (
                [CL_RGBx, CL_UNORM_SHORT_565],
                good,
                CL_IMAGE_FORMAT_NOT_SUPPORTED,
            ),
            (RGBA8, flat([0, 4, 0], 0, null_mut()), CL_INVALID_IMAGE_SIZE),
            (
                RGBA8,
                flat([widest + 1, 4, 0], 0, null_mut()),
                CL_INVALID_IMAGE_SIZE,
            ),
            (
                RGBA8,
                flat([usize::MAX; 3], 0, null_mut()),
                CL_INVALID_IMAGE_SIZE,
            ),
            (
                RGBA8,
                flat([4; 3], 16, null_mut()),
                CL_INVALID_IMAGE_DESCRIPTOR,
            ),
            (RGBA8, flat([4; 3], 0, small), CL_INVALID_IMAGE_SIZE),
        ] {
            assert_eq!(new_image(cl, 0, format, description, null_mut()), Err(code));
        }
        let image = new_image(cl, 0, RGBA8, good, null_mut()).unwrap();
        let copy = |from: [usize; 3], to: [usize; 3]| {
            enqueue!(clEnqueueCopyImage(
                cl.queue,
                image,
                image,
                from.as_ptr(),
                to.as_ptr(),
                [2, 2, 1].as_ptr()
            ))
        };
        assert_eq!(copy([0; 3], [1, 1, 0]), CL_MEM_COPY_OVERLAP);
        assert_eq!(copy([0; 3], [3, 0, 0]), CL_INVALID_VALUE);
        assert_eq!(copy([0, 0, 1], [2, 0, 0]), CL_INVALID_VALUE);
        assert_eq!(copy([0; 3], [2, 1, 0]), CL_SUCCESS);
        assert_eq!(
            map(cl, image, CL_MAP_READ, 0, 4),
            Err(CL_INVALID_MEM_OBJECT)
        );

        let sampler = |list: &[u64]| {
            create(|e| unsafe { clCreateSamplerWithProperties(cl.context, list.as_ptr(), e) })
        };
        let filter = CL_SAMPLER_FILTER_MODE.into();
        assert_eq!(sampler(&[filter, 1, 0]), Err(CL_INVALID_VALUE));
        let linear = sampler(&[filter, CL_FILTER_LINEAR.into(), 0]).unwrap();
        let query = |name| info!(clGetSamplerInfo(linear, name)).get::<u32>();
        assert_eq!(query(CL_SAMPLER_FILTER_MODE), CL_FILTER_LINEAR);
        assert_eq!(query(CL_SAMPLER_ADDRESSING_MODE), CL_ADDRESS_CLAMP);
    });
}

#[test]
fn only_a_gpu_takes_an_image_past_the_largest_buffer() {
    run(|cl| {
        cl.require(IMAGES);
        let width: usize = cl.device_info(CL_DEVICE_IMAGE2D_MAX_WIDTH);
        let largest: usize = cl.device_info(CL_DEVICE_MAX_MEM_ALLOC_SIZE);
        let rows = (largest / (16 * width) + 1).min(cl.device_info(CL_DEVICE_IMAGE2D_MAX_HEIGHT));
        let description = describe(CL_MEM_OBJECT_IMAGE2D, [width, rows, 1], [0; 2], null_mut());
        let made = new_image(cl, 0, [CL_RGBA, CL_UNSIGNED_INT32], description, null_mut());
        if cl.device_info::<cl_device_type>(CL_DEVICE_TYPE) == CL_DEVICE_TYPE_CPU {
            return assert_eq!(made, Err(CL_MEM_OBJECT_ALLOCATION_FAILURE));
        }
        let (image, corner, one) = (made.unwrap(), [width - 1, rows - 1, 0], [1; 3]);
        ok(enqueue!(clEnqueueFillImage(
            cl.queue,
            image,
            [0x0707_0707_u32; 4].as_ptr().cast(),
            corner.as_ptr(),
            one.as_ptr()
        )));
        assert_eq!(read(cl, image, corner, one), [7; 16]);
    });
}

#[test]
fn linear_filtering_at_a_texels_centre_gives_that_texel() {
    const SOURCE: &str = "
        constant sampler_t linear = CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_LINEAR;
        kernel void centres(read_only image3d_t image, global float *out) {
            int x = get_global_id(0);
            out[x] = read_imagef(image, linear, (float4)(x + 0.5f, 0.5f, 0.5f, 0)).x;
        }";
    run(|cl| {
        cl.require(IMAGES);
        let row = [1.0_f32, 1e9].repeat(43);
        let mut texels = row.repeat(4);
        let size = describe(CL_MEM_OBJECT_IMAGE3D, [86, 2, 2], [0; 2], null_mut());
        let (format, host) = ([CL_R, CL_FLOAT], texels.as_mut_ptr().cast());
        let image = new_image(cl, CL_MEM_COPY_HOST_PTR, format, size, host).unwrap();
        let out = cl.buffer(&[0.0_f32; 86]);
        cl.launch(cl.kernel(SOURCE, "centres"), &[&image, &out], &[86]);
        assert_eq!(cl.read::<f32>(out), row);
    });
}
