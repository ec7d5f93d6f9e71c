// Intel's sub-group functions: shuffles of vectors and of two values, and block reads and writes.

#include "image_packing.h"

#define OWN get_sub_group_local_id()
#define SIZE get_max_sub_group_size()

#define VECTOR_SHUFFLE(N, T)                                        \
    BUILTIN T##N intel_sub_group_shuffle(T##N x, uint id) {         \
        return (T##N)(intel_sub_group_shuffle(LO(N, x), id),        \
                      intel_sub_group_shuffle(HI(N, x), id));       \
    }

// Two values stand in a row of twice the sub-group's size.
#define RELATIVE_SHUFFLES(N, T)                                                          \
    BUILTIN T##N intel_sub_group_shuffle_down(T##N current, T##N next, uint delta) {     \
        uint index = OWN + delta;                                                        \
        T##N low = intel_sub_group_shuffle(current, index % SIZE);                       \
        T##N high = intel_sub_group_shuffle(next, index % SIZE);                         \
        return index < SIZE ? low : high;                                                \
    }                                                                                    \
    BUILTIN T##N intel_sub_group_shuffle_up(T##N previous, T##N current, uint delta) {   \
        return intel_sub_group_shuffle_down(previous, current, SIZE - delta);            \
    }                                                                                    \
    BUILTIN T##N intel_sub_group_shuffle_xor(T##N x, uint mask) {                        \
        return intel_sub_group_shuffle(x, OWN ^ mask);                                   \
    }

#define SHUFFLES(T, ...)                                                                 \
    BUILTIN T intel_sub_group_shuffle(T x, uint id) { return sub_group_shuffle(x, id); } \
    FOR_VECTORS(VECTOR_SHUFFLE, T)                                                       \
    FOR_WIDTHS(RELATIVE_SHUFFLES, T)
FOR_TYPES(SHUFFLES)

#define ALIAS(T, name) BUILTIN T intel_sub_group_##name(T x) { return sub_group_##name(x); }
#define ALIASES(T, op) ALIAS(T, reduce_##op) ALIAS(T, scan_inclusive_##op) ALIAS(T, scan_exclusive_##op)
#define NARROW(T)                                                                            \
    BUILTIN T intel_sub_group_broadcast(T x, uint id) { return sub_group_broadcast(x, id); } \
    ALIASES(T, add) ALIASES(T, min) ALIASES(T, max)
NARROW(char)
NARROW(uchar)
NARROW(short)
NARROW(ushort)

HELPER int texel_bytes(int order, int type) {
    if (order == CLK_RGB) {
        return type == CLK_UNORM_INT_101010 ? 4 : 2;
    }
    bool has_four =
        order == CLK_RGBA || order == CLK_BGRA || order == CLK_sRGBA || order == CLK_sBGRA;
    return (has_four ? 4 : order == CLK_RG ? 2 : 1) * channel_bytes(type);
}

// An image's block is bytes, whatever its format. Reads are clamped to the edge in steps of four
// bytes, and writes outside are dropped.
#define IMAGE_BYTES(ACCESS)                                                                    \
    PURE global void *__clast_image_texels(ACCESS image2d_t);                                  \
    HELPER int row_bytes(ACCESS image2d_t image) {                                             \
        return extent(image).x *                                                               \
               texel_bytes(PROPERTY(image, CHANNEL_ORDER), PROPERTY(image, CHANNEL_TYPE));     \
    }                                                                                          \
    HELPER global uchar *row(ACCESS image2d_t image, int y) {                                  \
        return (global uchar *)__clast_image_texels(image) + (ulong)y * row_bytes(image);      \
    }                                                                                          \
    HELPER ulong read_bytes(ACCESS image2d_t image, int2 at, int count) {                      \
        global uchar *bytes = row(image, clamp(at.y, 0, extent(image).y - 1));                 \
        int last = row_bytes(image) - 1;                                                       \
        ulong value = 0;                                                                       \
        for (int i = 0; i < count; i++) {                                                      \
            int x = clamp((at.x + i) & ~3, 0, last & ~3) | ((at.x + i) & 3);                   \
            value |= (ulong)bytes[min(x, last)] << 8 * i;                                      \
        }                                                                                      \
        return value;                                                                          \
    }                                                                                          \
    HELPER void write_bytes(ACCESS image2d_t image, int2 at, int count, ulong value) {         \
        for (int i = 0; i < count; i++) {                                                      \
            if (is_inside(at + (int2)(i, 0), (int2)(row_bytes(image), extent(image).y))) {     \
                row(image, at.y)[at.x + i] = value >> 8 * i;                                   \
            }                                                                                  \
        }                                                                                      \
    }
IMAGE_BYTES(read_only)
IMAGE_BYTES(write_only)
IMAGE_BYTES(read_write)

// The statement for each `lane` of `data`, whose index is `i`.
#define EACH_LANE(T, data, statement)                                     \
    _Pragma("unroll") for (int i = 0; i < sizeof(data) / sizeof(T); i++) { \
        private T *lane = (private T *)&data + i;                          \
        statement;                                                         \
    }
#define PLACE(T, at) (at + (int2)(OWN * sizeof(T), i))

#define MEMORY_BLOCKS(SPACE, N, T, suffix)                                     \
    BUILTIN T##N intel_sub_group_block_read##suffix##N(const SPACE T *p) {     \
        T##N data;                                                             \
        EACH_LANE(T, data, *lane = p[i * SIZE + OWN])                          \
        return data;                                                           \
    }                                                                          \
    BUILTIN void intel_sub_group_block_write##suffix##N(SPACE T *p, T##N data) { \
        EACH_LANE(T, data, p[i * SIZE + OWN] = *lane)                          \
    }
#define IMAGE_READ(ACCESS, N, T, suffix)                                                  \
    BUILTIN T##N intel_sub_group_block_read##suffix##N(ACCESS image2d_t image, int2 at) { \
        T##N data;                                                                        \
        EACH_LANE(T, data, *lane = read_bytes(image, PLACE(T, at), sizeof(T)))            \
        return data;                                                                      \
    }
#define IMAGE_WRITE(ACCESS, N, T, suffix)                                                             \
    BUILTIN void intel_sub_group_block_write##suffix##N(ACCESS image2d_t image, int2 at, T##N data) { \
        EACH_LANE(T, data, write_bytes(image, PLACE(T, at), sizeof(T), *lane))                        \
    }
#define BLOCKS_OF(...)                                                     \
    MEMORY_BLOCKS(global, __VA_ARGS__) MEMORY_BLOCKS(local, __VA_ARGS__)   \
    IMAGE_READ(read_only, __VA_ARGS__) IMAGE_READ(read_write, __VA_ARGS__) \
    IMAGE_WRITE(write_only, __VA_ARGS__) IMAGE_WRITE(read_write, __VA_ARGS__)
#define BLOCKS(...)                                                              \
    BLOCKS_OF(, __VA_ARGS__) BLOCKS_OF(2, __VA_ARGS__) BLOCKS_OF(4, __VA_ARGS__) \
    BLOCKS_OF(8, __VA_ARGS__) BLOCKS_OF(16, __VA_ARGS__)
BLOCKS(uint, )
BLOCKS(uchar, _uc)
BLOCKS(ushort, _us)
BLOCKS(uint, _ui)
BLOCKS(ulong, _ul)
