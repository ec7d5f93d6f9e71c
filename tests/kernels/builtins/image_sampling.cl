/*!
[config]
name: image_sampling
build_options: -I tests/kernels/builtins
require_device_extensions: __opencl_c_images
kernel_name: test

[test]
name: checks
global_size: 1 0 0
arg_out: 0 buffer int[1] repeat 0
arg_in: 1 uint 0
arg_in: 2 image float 1 2 4 8 16 32 type 2d image_width 3 image_height 2 \
    image_channel_order R image_channel_data_type FLOAT
arg_in: 3 sampler normalized_coords 1 addressing_mode REPEAT filter_mode NEAREST
arg_in: 4 image uchar 10 31 200 77 type 2d image_width 2 image_height 2 \
    image_channel_order R image_channel_data_type UNORM_INT8
!*/

#include "check.h"

constant sampler_t edge = CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;
constant sampler_t border = CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST;
constant sampler_t linear = CLK_ADDRESS_CLAMP | CLK_FILTER_LINEAR;
constant sampler_t mirror =
    CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_MIRRORED_REPEAT | CLK_FILTER_NEAREST;

#define AT(sampler, T, x, y) read_imagef(image, sampler, (T##2)(V(x), y))

kernel void test(global int *out, uint zero, read_only image2d_t image, sampler_t repeat,
                 read_only image2d_t bytes)
{
    int failed = 0;
    CHECK(EQUAL(get_image_dim(image), (int2)(3, 2)) && get_image_channel_order(image) == CLK_R);
    CHECK(EQUAL(read_imagef(image, (int2)(V(1), 1)), (float4)(16, 0, 0, 1)));
    CHECK(AT(edge, int, -7, 9).x == 8 && AT(edge, float, 1e30f, 0.99f).x == 4);
    CHECK(EQUAL(AT(border, int, 3, 0), (float4)(0, 0, 0, 1)));
    CHECK(AT(border, float, -0.01f, 0).x == 0 && AT(border, float, 2.99f, 0).x == 4);
    CHECK(AT(repeat, float, -0.1f, 1.25f).x == 4 && AT(mirror, float, -0.1f, 1.25f).x == 8);
    CHECK(AT(linear, float, 1.0f, 1).x == 6.75f);
    CHECK(EQUAL(AT(linear, float, 0.0f, 1.5f), (float4)(4, 0, 0, 1)));
    CHECK(fabs(read_imagef(bytes, linear, (float2)V(0.75f)).x * 255 - 53.75f) < 0.6f);
    *out = failed;
}
