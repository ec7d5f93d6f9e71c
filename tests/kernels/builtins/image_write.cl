/*!
[config]
name: image_write
need_image_support: true
kernel_name: test

[test]
name: results
global_size: 4 0 0
arg_out: 0 image char4 -128 -50 0 0 127 50 0 1 type 2d image_width 2 image_height 1 \
    image_channel_order RGBA image_channel_data_type SIGNED_INT8
arg_out: 1 image float 4 4 type 2d image_width 2 image_height 1 \
    image_channel_order A image_channel_data_type FLOAT
!*/

// Integers saturate, an alpha image keeps the last channel, and writes outside are dropped.

kernel void test(write_only image2d_t bytes, write_only image2d_t alpha)
{
    int x = get_global_id(0) - 1;
    write_imagei(bytes, (int2)(x, 0), (int4)(2000 * x - 1000, 100 * x - 50, 0, x));
    write_imagef(alpha, (int2)(x, 0), (float4)(1, 2, 3, 4));
}
