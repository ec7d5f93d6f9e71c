/*!
[config]
name: chosen_images
require_device_extensions: __opencl_c_images
kernel_name: test

[test]
name: each work-item picks its own image and sampler
global_size: 4 0 0
arg_out: 0 buffer float2[4] 8 3 1 2 0 3 0 2
arg_in: 1 image float 1 2 type 2d image_width 2 image_height 1 \
    image_channel_order R image_channel_data_type FLOAT
arg_in: 2 image float 8 16 32 type 2d image_width 3 image_height 1 \
    image_channel_order R image_channel_data_type FLOAT
arg_in: 3 sampler normalized_coords 0 addressing_mode CLAMP_TO_EDGE filter_mode LINEAR
!*/

kernel void test(global float2 *out, read_only image2d_t a, read_only image2d_t b, sampler_t edge)
{
    const sampler_t border = CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST;
    size_t id = get_global_id(0);
    float texel = read_imagef(id & 1 ? a : b, id & 2 ? border : edge, (float2)(-3, 0.5f)).x;
    out[id] = (float2)(texel, get_image_width(id & 1 ? a : b));
}
