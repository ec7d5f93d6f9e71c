// What the image functions share.
//
// An image of CL_A, CL_INTENSITY, CL_LUMINANCE or CL_DEPTH is one of red to Vulkan, and one of CL_BGRA
// is RGBA. A sampled image's view puts the channels in their places; for storage images and buffers
// the shader does.

#pragma once

#include "overloads.h"
#include "rounding.h"

// M(IMAGE, N, P, ...): an image type, the width of its coordinates, and how many lanes count.
#define FOR_SHAPES(M, ...)                \
    M(image1d_t, , , __VA_ARGS__)         \
    M(image1d_buffer_t, , , __VA_ARGS__)  \
    M(image1d_array_t, 2, 2, __VA_ARGS__) \
    M(image2d_t, 2, 2, __VA_ARGS__)       \
    M(image2d_array_t, 4, 3, __VA_ARGS__) \
    M(image3d_t, 4, 3, __VA_ARGS__)
#define FOR_DEPTH_SHAPES(M, ...)          \
    M(image2d_depth_t, 2, 2, __VA_ARGS__) \
    M(image2d_array_depth_t, 4, 3, __VA_ARGS__)

// The P lanes of a coordinate that count.
#define USED(P, coord) USED_##P(coord)
#define USED_(coord) (coord)
#define USED_2(coord) (coord)
#define USED_3(coord) (coord).xyz

// M(suffix, T, ...): the letters that end a function's name, and its texels' element type.
#define FOR_TEXELS(M, ...) M(f, float, __VA_ARGS__) M(i, int, __VA_ARGS__) M(ui, uint, __VA_ARGS__)

#define PROPERTY(image, NAME) ((int)__clast_image_property(image, CLAST_IMAGE_##NAME))

// For `read_image_integers` and `write_image_integers`, which serve SPIR-V that does not say whether
// texels are signed.
#define HAS_UNSIGNED_TEXELS(image) (PROPERTY(image, CHANNEL_TYPE) - (uint)CLK_UNSIGNED_INT8 < 3)
#define READ_INTEGERS(image, ...)                                          \
    HAS_UNSIGNED_TEXELS(image) ? as_int4(read_imageui(image, __VA_ARGS__)) \
                               : read_imagei(image, __VA_ARGS__)

// `extent(image)` is the bound of each lane of a coordinate.
#define EXTENT(IMAGE, T, ...)                      \
    PURE uint __clast_image_property(IMAGE, uint); \
    HELPER T extent(IMAGE image) { return (T)(__VA_ARGS__); }
#define EXTENTS(ACCESS)                                                                       \
    EXTENT(ACCESS image1d_t, int, PROPERTY(image, WIDTH))                                     \
    EXTENT(ACCESS image1d_buffer_t, int, PROPERTY(image, WIDTH))                              \
    EXTENT(ACCESS image1d_array_t, int2, PROPERTY(image, WIDTH), PROPERTY(image, ARRAY_SIZE)) \
    EXTENT(ACCESS image2d_t, int2, PROPERTY(image, WIDTH), PROPERTY(image, HEIGHT))           \
    EXTENT(ACCESS image2d_array_t, int3, PROPERTY(image, WIDTH), PROPERTY(image, HEIGHT),     \
           PROPERTY(image, ARRAY_SIZE))                                                       \
    EXTENT(ACCESS image2d_depth_t, int2, PROPERTY(image, WIDTH), PROPERTY(image, HEIGHT))     \
    EXTENT(ACCESS image2d_array_depth_t, int3, PROPERTY(image, WIDTH),                        \
           PROPERTY(image, HEIGHT), PROPERTY(image, ARRAY_SIZE))                              \
    EXTENT(ACCESS image3d_t, int3, PROPERTY(image, WIDTH), PROPERTY(image, HEIGHT),           \
           PROPERTY(image, DEPTH))
EXTENTS(read_only)
EXTENTS(write_only)
EXTENTS(read_write)

HELPER bool is_inside(int at, int size) { return (uint)at < (uint)size; }
HELPER bool is_inside(int2 at, int2 size) { return all(as_uint2(at) < as_uint2(size)); }
HELPER bool is_inside(int3 at, int3 size) { return all(as_uint3(at) < as_uint3(size)); }

// The primitives' names, by the suffixes of FOR_TEXELS.
#define FETCH_f __clast_image_read_f
#define FETCH_i __clast_image_read_i
#define FETCH_ui __clast_image_read_u
#define STORE_f __clast_image_write_f
#define STORE_i __clast_image_write_i
#define STORE_ui __clast_image_write_u

// A texel that was fetched, moved back onto its channels' steps if the device has widened them.
HELPER int4 on_steps(int4 texel, int type) { return texel; }
HELPER uint4 on_steps(uint4 texel, int type) { return texel; }

HELPER float4 on_steps(float4 texel, int type) {
    bool is_565 = type == CLK_UNORM_SHORT_565;
    if (__clast_widens_narrow_channels() && __clast_has_narrow_channels() &&
        (is_565 || type == CLK_UNORM_SHORT_555)) {
        float3 steps = ROUND(texel.xyz * (float3)(31, is_565 ? 63 : 31, 31));
        texel.xyz = steps * (float3)(1.0f / 31, is_565 ? 1.0f / 63 : 1.0f / 31, 1.0f / 31);
    }
    return texel;
}

#define TEXEL(suffix, image, at) on_steps(FETCH_##suffix(image, at), PROPERTY(image, CHANNEL_TYPE))

#define DECLARE_FETCH(suffix, T, IMAGE, P)             \
    PURE T##4 FETCH_##suffix(read_only IMAGE, int##P); \
    IMPURE T##4 FETCH_##suffix(read_write IMAGE, int##P);
#define DECLARE_FETCHES(IMAGE, N, P, ...) FOR_TEXELS(DECLARE_FETCH, IMAGE, P)
FOR_SHAPES(DECLARE_FETCHES)
FOR_DEPTH_SHAPES(DECLARE_FETCHES)
