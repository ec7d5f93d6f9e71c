// The image functions that take no sampler. OpenCL leaves coordinates outside the image undefined,
// and Vulkan allows them to fault, so reads are clamped and writes are dropped.

#include "image_packing.h"

#define QUERIES(IMAGE, N, P, ACCESS)                                                   \
    BUILTIN int get_image_width(ACCESS IMAGE image) { return PROPERTY(image, WIDTH); } \
    BUILTIN int get_image_channel_order(ACCESS IMAGE image) {                          \
        return PROPERTY(image, CHANNEL_ORDER);                                         \
    }                                                                                  \
    BUILTIN int get_image_channel_data_type(ACCESS IMAGE image) {                      \
        return PROPERTY(image, CHANNEL_TYPE);                                          \
    }
#define FLAT_QUERIES(IMAGE)                                               \
    BUILTIN int get_image_height(IMAGE image) { return extent(image).y; } \
    BUILTIN int2 get_image_dim(IMAGE image) { return extent(image).xy; }
#define LAYER_QUERY(IMAGE) \
    BUILTIN size_t get_image_array_size(IMAGE image) { return PROPERTY(image, ARRAY_SIZE); }
#define ALL_QUERIES(ACCESS)                                                          \
    FOR_SHAPES(QUERIES, ACCESS)                                                      \
    FOR_DEPTH_SHAPES(QUERIES, ACCESS)                                                \
    FLAT_QUERIES(ACCESS image2d_t)                                                   \
    FLAT_QUERIES(ACCESS image2d_depth_t)                                             \
    FLAT_QUERIES(ACCESS image2d_array_t)                                             \
    FLAT_QUERIES(ACCESS image2d_array_depth_t)                                       \
    LAYER_QUERY(ACCESS image1d_array_t)                                              \
    LAYER_QUERY(ACCESS image2d_array_t)                                              \
    LAYER_QUERY(ACCESS image2d_array_depth_t)                                        \
    BUILTIN int get_image_height(ACCESS image3d_t image) { return extent(image).y; } \
    BUILTIN int get_image_depth(ACCESS image3d_t image) { return extent(image).z; }  \
    BUILTIN int4 get_image_dim(ACCESS image3d_t image) { return (int4)(extent(image), 0); }
ALL_QUERIES(read_only)
ALL_QUERIES(write_only)
ALL_QUERIES(read_write)

#define CHANNEL_ORDERS(suffix, T, ...)                                               \
    HELPER T##4 from_stored(T##4 texel, int order) {                                 \
        return order == CLK_A           ? (T##4)(0, 0, 0, texel.x)                   \
               : order == CLK_INTENSITY ? texel.xxxx                                 \
               : order == CLK_LUMINANCE ? texel.xxxw                                 \
               : order == CLK_RGB       ? (T##4)(texel.xyz, 1)                       \
               : order == CLK_BGRA      ? texel.zyxw                                 \
                                        : texel;                                     \
    }                                                                                \
    HELPER T##4 to_stored(T##4 texel, int order) {                                   \
        return order == CLK_A ? texel.wyzw : order == CLK_BGRA ? texel.zyxw : texel; \
    }
FOR_TEXELS(CHANNEL_ORDERS)

// Whether Vulkan sees a sampled image.
#define IS_SAMPLED(ACCESS, IMAGE) IS_SAMPLED_##ACCESS(IMAGE)
#define IS_SAMPLED_read_only(IMAGE) !__builtin_types_compatible_p(IMAGE, image1d_buffer_t)
#define IS_SAMPLED_read_write(IMAGE) false

#define FETCH(suffix, P, image, coord) \
    TEXEL(suffix, image, AS(int##P, min(AS(uint##P, USED(P, coord)), AS(uint##P, extent(image) - 1))))
#define READ(suffix, T, IMAGE, N, P, ACCESS)                            \
    BUILTIN T##4 read_image##suffix(ACCESS IMAGE image, int##N coord) { \
        T##4 texel = FETCH(suffix, P, image, coord);                    \
        if (IS_SAMPLED(ACCESS, IMAGE)) {                                \
            return texel;                                               \
        }                                                               \
        return from_stored(texel, PROPERTY(image, CHANNEL_ORDER));      \
    }
#define READS(IMAGE, N, P, ACCESS)                                       \
    FOR_TEXELS(READ, IMAGE, N, P, ACCESS)                                \
    BUILTIN half4 read_imageh(ACCESS IMAGE image, int##N coord) {        \
        return CAST(half, 4, read_imagef(image, coord));                 \
    }                                                                    \
    BUILTIN int4 read_image_integers(ACCESS IMAGE image, int##N coord) { \
        return READ_INTEGERS(image, coord);                              \
    }
FOR_SHAPES(READS, read_only)
FOR_SHAPES(READS, read_write)

#define READ_DEPTH(IMAGE, N, P, ACCESS) \
    BUILTIN float read_imagef(ACCESS IMAGE image, int##N coord) { return FETCH(f, P, image, coord).x; }
FOR_DEPTH_SHAPES(READ_DEPTH, read_only)
FOR_DEPTH_SHAPES(READ_DEPTH, read_write)

// Vulkan clamps to a normalized channel's range, but not to an integer channel's.
HELPER float4 saturate(float4 texel, int type) { return texel; }

HELPER int4 saturate(int4 texel, int type) {
    int highest = type == CLK_SIGNED_INT8    ? CHAR_MAX
                  : type == CLK_SIGNED_INT16 ? SHRT_MAX
                                             : INT_MAX;
    return clamp(texel, ~highest, highest);
}

HELPER uint4 saturate(uint4 texel, int type) {
    uint highest = type == CLK_UNSIGNED_INT8    ? UCHAR_MAX
                   : type == CLK_UNSIGNED_INT16 ? USHRT_MAX
                                                : UINT_MAX;
    return min(texel, highest);
}

#define STORE(suffix, T, IMAGE, P, ACCESS)                                                  \
    IMPURE void STORE_##suffix(ACCESS IMAGE, int##P, T##4);                                 \
    PURE global void *__clast_image_texels(ACCESS IMAGE);                                   \
    HELPER void store(ACCESS IMAGE image, int##P at, T##4 texel) {                          \
        if (!is_inside(at, extent(image))) {                                                \
            return;                                                                         \
        }                                                                                   \
        int order = PROPERTY(image, CHANNEL_ORDER), type = PROPERTY(image, CHANNEL_TYPE);   \
        texel = saturate(to_stored(texel, order), type);                                    \
        if (__clast_has_storage_images()) {                                                 \
            STORE_##suffix(image, at, texel);                                               \
            return;                                                                         \
        }                                                                                   \
        uint index = texel_index(at, extent(image));                                        \
        store_packed(__clast_image_texels(image), index, encode(texel, type), order, type); \
    }
#define WRITE(suffix, T, IMAGE, N, P, ACCESS)                                        \
    STORE(suffix, T, IMAGE, P, ACCESS)                                               \
    BUILTIN void write_image##suffix(ACCESS IMAGE image, int##N coord, T##4 texel) { \
        store(image, USED(P, coord), texel);                                         \
    }
#define WRITES(IMAGE, N, P, ACCESS)                                                   \
    FOR_TEXELS(WRITE, IMAGE, N, P, ACCESS)                                            \
    BUILTIN void write_imageh(ACCESS IMAGE image, int##N coord, half4 texel) {        \
        write_imagef(image, coord, CAST(float, 4, texel));                            \
    }                                                                                 \
    BUILTIN void write_image_integers(ACCESS IMAGE image, int##N coord, int4 texel) { \
        HAS_UNSIGNED_TEXELS(image) ? write_imageui(image, coord, as_uint4(texel))     \
                                   : write_imagei(image, coord, texel);               \
    }
FOR_SHAPES(WRITES, write_only)
FOR_SHAPES(WRITES, read_write)

#define WRITE_DEPTH(IMAGE, N, P, ACCESS)                                       \
    STORE(f, float, IMAGE, P, ACCESS)                                          \
    BUILTIN void write_imagef(ACCESS IMAGE image, int##N coord, float depth) { \
        store(image, USED(P, coord), (float4)depth);                           \
    }
FOR_DEPTH_SHAPES(WRITE_DEPTH, write_only)
FOR_DEPTH_SHAPES(WRITE_DEPTH, read_write)
