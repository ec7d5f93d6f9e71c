// The scalar math functions of halves. They are computed as floats and rounded once more, by
// `__clast_cast_half`, since a driver may round either way.

#include "functions.h"

PURE half __clast_cast_half(float);

#define UNARY(name, unused)                                                       \
    DECLARE(float, name, float)                                                   \
    SMALL_BUILTIN half name(half x) { return __clast_cast_half(name((float)x)); }
FOR_UNARY(UNARY, )

#define BINARY(name, SECOND, WIDENED)                         \
    DECLARE(float, name, float, WIDENED)                      \
    SMALL_BUILTIN half name(half x, SECOND y) {               \
        return __clast_cast_half(name((float)x, (WIDENED)y)); \
    }
FOR_BINARY(BINARY, half, float)
FOR_WITH_INT(BINARY, int, int)

#define WITH_INT_RESULT(name)                              \
    DECLARE(float, name, float, private int *)             \
    SMALL_BUILTIN half name(half x, private int *second) { \
        return __clast_cast_half(name((float)x, second));  \
    }
WITH_INT_RESULT(frexp)
WITH_INT_RESULT(lgamma_r)

// The first result is capped at `limit`.
#define WITH_HALF_RESULT(name, limit)                            \
    DECLARE(float, name, float, private float *)                 \
    SMALL_BUILTIN half name(half x, private half *second) {      \
        float wide_second, first = name((float)x, &wide_second); \
        *second = __clast_cast_half(wide_second);                \
        return __clast_cast_half(first > limit ? limit : first); \
    }
WITH_HALF_RESULT(fract, 0x1.ffcp-1f)
WITH_HALF_RESULT(modf, INFINITY)
WITH_HALF_RESULT(sincos, INFINITY)

DECLARE(float, remquo, float, float, private int *)
SMALL_BUILTIN half remquo(half x, half y, private int *last_bits) {
    return __clast_cast_half(remquo((float)x, (float)y, last_bits));
}

DECLARE(int, ilogb, float)
SMALL_BUILTIN int ilogb(half x) { return ilogb((float)x); }

SMALL_BUILTIN half nan(ushort code) { return AS(half, (ushort)(0x7e00 | (code & 0x3ff))); }

// The product is exact as a float. An inexact sum is moved to its odd neighbour, which no half
// and no midpoint between halves is, so that the second rounding goes the right way.
SMALL_BUILTIN half fma(half a, half b, half c) {
    float product = (float)a * (float)b, sum = product + (float)c;
    float c_part = sum - product;
    float error = (product - (sum - c_part)) + ((float)c - c_part);
    uint bits = AS(uint, sum);
    if (__builtin_fabsf(error) > 0)
        bits = (bits - ((error < 0) != (sum < 0))) | 1;
    return __clast_cast_half(AS(float, bits));
}
