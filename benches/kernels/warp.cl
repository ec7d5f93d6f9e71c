constant sampler_t linear = CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_LINEAR;

// Turns and enlarges an image about its centre.
kernel void warp(write_only image2d_t out, read_only image2d_t in) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    float2 p = convert_float2(at) / convert_float2(get_image_dim(out)) - 0.5f;
    write_imagef(out, at, read_imagef(in, linear, (float2)(0.7f * p.x - 0.2f * p.y, 0.2f * p.x + 0.7f * p.y) + 0.5f));
}
