// Reads through a sampler. Only linear filtering uses Vulkan's sampler. Every other read finds its
// texel by the specification's formulas and fetches it, which is exact.

#include "image.h"

enum { ADDRESSING = 0xe };

HELPER uint addressing(sampler_t sampler) { return __clast_sampler_bits(sampler) & ADDRESSING; }

HELPER bool is_normalized(sampler_t sampler) {
    return __clast_sampler_bits(sampler) & CLK_NORMALIZED_COORDS_TRUE;
}

HELPER bool is_linear(sampler_t sampler) {
    return __clast_sampler_bits(sampler) & CLK_FILTER_LINEAR;
}

// Whether the channel order lacks alpha, which then reads as 1 even on the border.
HELPER bool is_opaque(int order) {
    return order == CLK_R || order == CLK_RG || order == CLK_RGB || order == CLK_sRGB ||
           order == CLK_LUMINANCE;
}

#define COORDINATES(P)                                                               \
    /* An integral coordinate as an integer, at most one texel outside the image. */ \
    HELPER int##P bounded(float##P at, int##P size) {                                \
        return CAST(int, P, clamp(at, (float##P)-1, CAST(float, P, size)));          \
    }                                                                                \
    HELPER float##P in_texels(float##P coord, int##P size, sampler_t sampler) {      \
        if (addressing(sampler) == CLK_ADDRESS_REPEAT) {                             \
            coord -= FLOOR(coord);                                                   \
        } else if (addressing(sampler) == CLK_ADDRESS_MIRRORED_REPEAT) {             \
            coord = __builtin_elementwise_abs(coord - 2 * ROUND(0.5f * coord));      \
        }                                                                            \
        return is_normalized(sampler) ? coord * CAST(float, P, size) : coord;        \
    }                                                                                \
    HELPER int##P texel_at(float##P integral, int##P size, sampler_t sampler) {      \
        int##P at = bounded(integral, size);                                         \
        if (addressing(sampler) == CLK_ADDRESS_REPEAT) {                             \
            at = at == size ? 0 : at < 0 ? size - 1 : at;                            \
        }                                                                            \
        return at;                                                                   \
    }
COORDINATES()
COORDINATES(2)
COORDINATES(3)

HELPER float product(float x) { return x; }
HELPER float product(float2 x) { return x.x * x.y; }
HELPER float product(float3 x) { return x.x * x.y * x.z; }

// The corner of a unit cube that the bits of `index` name.
#define CORNER_(index) (float)(index & 1)
#define CORNER_2(index) (float2)(CORNER_(index), CORNER_(index >> 1))
#define CORNER_3(index) (float3)(CORNER_2(index), CORNER_(index >> 2))

// Give `at` the layer of `from`. A layer is never scaled, wrapped or on the border.
#define NO_LAYER(at, from)
#define LAYER_IN_Y(at, from) at.y = (from).y
#define LAYER_IN_Z(at, from) at.z = (from).z

#define UNFILTERED(suffix, T, IMAGE, P, LAYER)                                       \
    HELPER T##4 fetch_##suffix(IMAGE image, sampler_t sampler, int##P at) {          \
        int##P size = extent(image), clamped = clamp(at, (int##P)0, size - 1);       \
        T##4 texel = TEXEL(suffix, image, clamped);                                  \
        if (addressing(sampler) != CLK_ADDRESS_CLAMP) {                              \
            return texel;                                                            \
        }                                                                            \
        LAYER(at, clamped);                                                          \
        T##4 border = (T##4)(0, 0, 0, is_opaque(PROPERTY(image, CHANNEL_ORDER)));    \
        return is_inside(at, size) ? texel : border;                                 \
    }                                                                                \
    HELPER T##4 fetch_##suffix(IMAGE image, sampler_t sampler, float##P coord) {     \
        int##P size = extent(image);                                                 \
        int##P at = texel_at(FLOOR(in_texels(coord, size, sampler)), size, sampler); \
        LAYER(at, bounded(ROUND(coord), size));                                      \
        return fetch_##suffix(image, sampler, at);                                   \
    }

#define INTERPOLATED(IMAGE, P, LAYER, AXES)                                                      \
    HELPER float4 interpolate(IMAGE image, sampler_t sampler, float##P coord) {                  \
        int##P size = extent(image);                                                             \
        float##P position = in_texels(coord, size, sampler) - 0.5f;                              \
        float##P low = FLOOR(position), fraction = position - low;                               \
        LAYER(fraction, (float##P)0);                                                            \
        float4 sum = 0;                                                                          \
        for (int index = 0; index < 1 << AXES; index++) {                                        \
            float##P corner = CORNER_##P(index);                                                 \
            int##P at = texel_at(low + corner, size, sampler);                                   \
            LAYER(at, bounded(ROUND(coord), size));                                              \
            sum += product(corner == 0 ? 1 - fraction : fraction) * fetch_f(image, sampler, at); \
        }                                                                                        \
        return sum;                                                                              \
    }

// Vulkan takes unnormalized coordinates for plain 1D and 2D images only; the others NORMALIZE.
#define FILTERED(IMAGE, P, LAYER, AXES, NORMALIZE)                             \
    INTERPOLATED(IMAGE, P, LAYER, AXES)                                        \
    PURE float4 __clast_image_sample_f(IMAGE, sampler_t, float##P, bool);      \
    HELPER float4 sample(IMAGE image, sampler_t sampler, float##P coord) {     \
        float##P at = coord;                                                   \
        if (!is_linear(sampler)) {                                             \
            return fetch_f(image, sampler, at);                                \
        }                                                                      \
        bool is_rescaled = NORMALIZE && !is_normalized(sampler);               \
        if (!__clast_has_filtering() ||                                        \
            (__clast_filters_with_unrounded_weights() && is_rescaled) ||       \
            (__clast_filters_rare_formats_coarsely() &&                        \
             __clast_has_rare_formats()) ||                                    \
            (__clast_filters_bytes_coarsely() &&                               \
             PROPERTY(image, CHANNEL_TYPE) == CLK_UNORM_INT8)) {               \
            return interpolate(image, sampler, at);                            \
        }                                                                      \
        if (is_rescaled) {                                                     \
            at /= CAST(float, P, extent(image));                               \
        }                                                                      \
        LAYER(at, ROUND(coord));                                               \
        float4 texel = __clast_image_sample_f(image, sampler, at, NORMALIZE);  \
        if (addressing(sampler) == CLK_ADDRESS_CLAMP) {                        \
            texel.w = is_opaque(PROPERTY(image, CHANNEL_ORDER)) ? 1 : texel.w; \
        }                                                                      \
        return texel;                                                          \
    }

#define AT_INTEGERS(suffix, T, IMAGE, N, P)                                         \
    BUILTIN T##4 read_image##suffix(IMAGE image, sampler_t sampler, int##N coord) { \
        return fetch_##suffix(image, sampler, USED(P, coord));                      \
    }
#define INTEGERS(IMAGE, COORD)                                                      \
    BUILTIN int4 read_image_integers(IMAGE image, sampler_t sampler, COORD coord) { \
        return READ_INTEGERS(image, sampler, coord);                                \
    }
#define SAMPLED(IMAGE, N, P, LAYER, AXES, NORMALIZE)                             \
    FOR_TEXELS(UNFILTERED, IMAGE, P, LAYER)                                      \
    FOR_TEXELS(AT_INTEGERS, IMAGE, N, P)                                         \
    FILTERED(IMAGE, P, LAYER, AXES, NORMALIZE)                                   \
    BUILTIN float4 read_imagef(IMAGE image, sampler_t sampler, float##N coord) { \
        return sample(image, sampler, USED(P, coord));                           \
    }                                                                            \
    BUILTIN int4 read_imagei(IMAGE image, sampler_t sampler, float##N coord) {   \
        return fetch_i(image, sampler, USED(P, coord));                          \
    }                                                                            \
    BUILTIN uint4 read_imageui(IMAGE image, sampler_t sampler, float##N coord) { \
        return fetch_ui(image, sampler, USED(P, coord));                         \
    }                                                                            \
    INTEGERS(IMAGE, int##N)                                                      \
    INTEGERS(IMAGE, float##N)                                                    \
    BUILTIN half4 read_imageh(IMAGE image, sampler_t sampler, int##N coord) {    \
        return CAST(half, 4, read_imagef(image, sampler, coord));                \
    }                                                                            \
    BUILTIN half4 read_imageh(IMAGE image, sampler_t sampler, float##N coord) {  \
        return CAST(half, 4, read_imagef(image, sampler, coord));                \
    }
SAMPLED(image1d_t, , , NO_LAYER, 1, false)
SAMPLED(image1d_array_t, 2, 2, LAYER_IN_Y, 1, true)
SAMPLED(image2d_t, 2, 2, NO_LAYER, 2, false)
SAMPLED(image2d_array_t, 4, 3, LAYER_IN_Z, 2, true)
SAMPLED(image3d_t, 4, 3, NO_LAYER, 3, true)

#define SAMPLED_DEPTH(IMAGE, N, P, LAYER, NORMALIZE)                            \
    UNFILTERED(f, float, IMAGE, P, LAYER)                                       \
    FILTERED(IMAGE, P, LAYER, 2, NORMALIZE)                                     \
    BUILTIN float read_imagef(IMAGE image, sampler_t sampler, int##N coord) {   \
        return fetch_f(image, sampler, USED(P, coord)).x;                       \
    }                                                                           \
    BUILTIN float read_imagef(IMAGE image, sampler_t sampler, float##N coord) { \
        return sample(image, sampler, USED(P, coord)).x;                        \
    }
SAMPLED_DEPTH(image2d_depth_t, 2, 2, NO_LAYER, false)
SAMPLED_DEPTH(image2d_array_depth_t, 4, 3, LAYER_IN_Z, true)
