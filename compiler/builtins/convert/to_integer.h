// Conversions to an integer type. They are thousands, so each size has a file of its own, and a
// kernel pays for loading only those that it uses.

#pragma once

#include "../rounding.h"

#define IS_SIGNED(T) ((T)-1 < 0)
#define HIGHEST(T) ((ulong)-1 >> (64 - BITS(T) + IS_SIGNED(T)))
#define LOWEST(T) (IS_SIGNED(T) ? -(long)HIGHEST(T) - 1 : 0)

// Rounding modes mean nothing between integers.
#define INTEGER_IN_MODE(suffix, MODE, N, D, T)                            \
    BUILTIN D##N convert_##D##N##suffix(T##N x) { return CAST(D, N, x); } \
    BUILTIN D##N convert_##D##N##_sat##suffix(T##N x) { return saturate_##D(x); }
#define FROM_INTEGER_AT(N, D, T)                                   \
    HELPER D##N saturate_##D(T##N x) {                             \
        if (LOWEST(D) > LOWEST(T)) {                               \
            x = __builtin_elementwise_max(x, (T##N)(T)LOWEST(D));  \
        }                                                          \
        if (HIGHEST(D) < HIGHEST(T)) {                             \
            x = __builtin_elementwise_min(x, (T##N)(T)HIGHEST(D)); \
        }                                                          \
        return CAST(D, N, x);                                      \
    }                                                              \
    FOR_ROUNDINGS(INTEGER_IN_MODE, TO_ZERO, N, D, T)
#define FROM_INTEGER(T, S, U, D) FOR_WIDTHS(FROM_INTEGER_AT, D, T)

// `integral_MODE(x)` is a float or double that truncates to `x` rounded in that mode.
#define INTEGRAL(N, ...)                                                                      \
    HELPER float##N integral_TO_ZERO(float##N x) { return x; }                                \
    HELPER float##N integral_TO_EVEN(float##N x) { return ROUND(x); }                         \
    HELPER float##N integral_UPWARD(float##N x) { return CEIL(x); }                           \
    HELPER float##N integral_DOWNWARD(float##N x) { return FLOOR(x); }                        \
    /* Doubles must have denormals, so where the device lacks them they are made normal. */   \
    HELPER double##N normal(double##N x) {                                                    \
        ulong##N bits = AS(ulong##N, x), raised = bits | as_ulong(DBL_MIN);                   \
        return __clast_has_denormals(64)                                                      \
                   ? x                                                                        \
                   : AS(double##N, (bits << 1) - 1 < as_ulong(DBL_MIN) << 1 ? raised : bits); \
    }                                                                                         \
    HELPER double##N integral_TO_ZERO(double##N x) { return x; }                              \
    HELPER double##N integral_TO_EVEN(double##N x) { return ROUND(x); }                       \
    HELPER double##N integral_UPWARD(double##N x) { return CEIL(normal(x)); }                 \
    HELPER double##N integral_DOWNWARD(double##N x) { return FLOOR(normal(x)); }
FOR_WIDTHS(INTEGRAL)

// F is float or double, with DIGITS bits of precision, and DS is the signed form of D.
#define SATURATE_FLOAT(N, D, DS, F, DIGITS)                                           \
    HELPER D##N saturate_##D(F##N x) {                                                \
        /* For unsigned types the lower bound turns NaN into 0 by itself. */          \
        if (IS_SIGNED(D)) {                                                           \
            x = x == x ? x : (F##N)0;                                                 \
        }                                                                             \
        x = __builtin_elementwise_maxnum(x, (F##N)(F)LOWEST(D));                      \
        if (BITS(D) <= DIGITS) {                                                      \
            return CAST(D, N, __builtin_elementwise_minnum(x, (F##N)(F)HIGHEST(D)));  \
        }                                                                             \
        /* As an F, the highest D rounds up to the first value out of range. */       \
        return CAST(DS, N, x >= (F)HIGHEST(D)) ? (D##N)(D)HIGHEST(D) : CAST(D, N, x); \
    }

// From T, which is computed on as F.
#define FLOAT_IN_MODE(suffix, MODE, N, D, T, F)              \
    BUILTIN D##N convert_##D##N##suffix(T##N x) {            \
        return CAST(D, N, integral_##MODE(CAST(F, N, x)));   \
    }                                                        \
    BUILTIN D##N convert_##D##N##_sat##suffix(T##N x) {      \
        return saturate_##D(integral_##MODE(CAST(F, N, x))); \
    }
#define FROM_FLOATS(N, D, DS)                                 \
    SATURATE_FLOAT(N, D, DS, float, FLT_MANT_DIG)             \
    SATURATE_FLOAT(N, D, DS, double, DBL_MANT_DIG)            \
    FOR_ROUNDINGS(FLOAT_IN_MODE, TO_ZERO, N, D, half, float)  \
    FOR_ROUNDINGS(FLOAT_IN_MODE, TO_ZERO, N, D, float, float) \
    FOR_ROUNDINGS(FLOAT_IN_MODE, TO_ZERO, N, D, double, double)

#define CONVERSIONS_TO(D, DS) FOR_INTEGERS(FROM_INTEGER, D) FOR_WIDTHS(FROM_FLOATS, D, DS)
