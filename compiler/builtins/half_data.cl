// `vload_half`, `vstore_half` and their kin. They work on bits, since a device may lack `half`.

#include "rounding.h"

HELPER float widen(ushort bits) {
    if (__clast_has_halves() && __clast_has_denormals(16)) {
        return as_half(bits);
    }
    uint magnitude = bits & 0x7fff;
    uint denormal = as_uint((float)magnitude * 0x1p-24f);
    // The exponent's bias grows by 112, and the highest exponent stays the highest.
    uint normal = (magnitude << 13) + ((magnitude >= 0x7c00 ? 224 : 112) << 23);
    return as_float((magnitude < 0x400 ? denormal : normal) | (bits & 0x8000u) << 16);
}

#define WIDEN(N, ...)                                              \
    static BUILTIN float##N widen(ushort##N bits) {                \
        return (float##N)(widen(LO(N, bits)), widen(HI(N, bits))); \
    }
FOR_VECTORS(WIDEN)

#define SCALAR_LOAD(SPACE, ...)                                    \
    BUILTIN float vload_half(size_t offset, const SPACE half *p) { \
        return widen(((const SPACE ushort *)p)[offset]);           \
    }
FOR_SPACES(SCALAR_LOAD)

#define VECTOR_LOADS(SPACE, N)                                              \
    BUILTIN float##N vload_half##N(size_t offset, const SPACE half *p) {    \
        return widen(vload##N(offset, (const SPACE ushort *)p));            \
    }                                                                       \
    BUILTIN float##N vloada_half##N(size_t offset, const SPACE half *p) {   \
        const SPACE ushort##N *at = (const SPACE ushort##N *)p + offset;    \
        return widen(N == 3 ? vload##N(0, (const SPACE ushort *)at) : *at); \
    }
#define LOADS(N, ...) FOR_SPACES(VECTOR_LOADS, N)
FOR_VECTORS(LOADS)

#define SCALAR_STORE(SPACE, T, suffix, MODE)                                 \
    BUILTIN void vstore_half##suffix(T data, size_t offset, SPACE half *p) { \
        ((SPACE ushort *)p)[offset] = __clast_half_bits(data, MODE);         \
    }
#define VECTOR_STORES(SPACE, N, T, suffix, MODE)                                    \
    BUILTIN void vstore_half##N##suffix(T##N data, size_t offset, SPACE half *p) {  \
        vstore##N(__clast_half_bits(data, MODE), offset, (SPACE ushort *)p);        \
    }                                                                               \
    BUILTIN void vstorea_half##N##suffix(T##N data, size_t offset, SPACE half *p) { \
        SPACE ushort##N *at = (SPACE ushort##N *)p + offset;                        \
        if (N == 3) {                                                               \
            vstore##N(__clast_half_bits(data, MODE), 0, (SPACE ushort *)at);        \
        } else {                                                                    \
            *at = __clast_half_bits(data, MODE);                                    \
        }                                                                           \
    }
#define STORES_AT(N, ...) FOR_WRITABLE_SPACES(VECTOR_STORES, N, __VA_ARGS__)
#define STORES(suffix, MODE, T)                        \
    FOR_WRITABLE_SPACES(SCALAR_STORE, T, suffix, MODE) \
    FOR_VECTORS(STORES_AT, T, suffix, MODE)
FOR_ROUNDINGS(STORES, TO_EVEN, float)
FOR_ROUNDINGS(STORES, TO_EVEN, double)
