/*!
[config]
name: chosen_images
require_device_extensions: __opencl_c_images
build_options: -I tests/kernels

[test]
name: each work-item picks its own image and sampler
kernel_name: test
global_size: 4 0 0
arg_out: 0 buffer float2[4] 8 3 1 2 0 3 0 2
arg_in: 1 image float 1 2 type 2d image_width 2 image_height 1 \
    image_channel_order R image_channel_data_type FLOAT
arg_in: 2 image float 8 16 32 type 2d image_width 3 image_height 1 \
    image_channel_order R image_channel_data_type FLOAT
arg_in: 3 sampler normalized_coords 0 addressing_mode CLAMP_TO_EDGE filter_mode LINEAR

[test]
name: images go down a tree of calls that is too large to inline
kernel_name: tree
global_size: 2 0 0
arg_out: 0 buffer uint[2] 1008 1016
arg_in: 1 image float 1 2 type 2d image_width 2 image_height 1 \
    image_channel_order R image_channel_data_type FLOAT
arg_in: 2 image float 8 16 32 type 2d image_width 3 image_height 1 \
    image_channel_order R image_channel_data_type FLOAT
!*/

#include "call_tree.h"

kernel void test(global float2 *out, read_only image2d_t a, read_only image2d_t b, sampler_t edge)
{
    const sampler_t border = CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST;
    size_t id = get_global_id(0);
    float texel = read_imagef(id & 1 ? a : b, id & 2 ? border : edge, (float2)(-3, 0.5f)).x;
    out[id] = (float2)(texel, get_image_width(id & 1 ? a : b));
}

uint texel(uint way, read_only image2d_t image)
{
    const sampler_t nearest = CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST;
    return read_imagef(image, nearest, (int2)(get_global_id(0), 0)).x * (get_image_width(image) - 2);
}
CALL_TREE(far_texel, texel, read_only image2d_t)

kernel void tree(global uint *out, read_only image2d_t a, read_only image2d_t b)
{
    out[get_global_id(0)] = far_texel(300, a) + far_texel(700, b);
}
