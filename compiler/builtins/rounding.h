// Rounding to a floating-point type in a given mode, which Vulkan's conversions do not offer.

#pragma once

#include "overloads.h"

#define CEIL __builtin_elementwise_ceil
#define FLOOR __builtin_elementwise_floor
#define ROUND __builtin_elementwise_roundeven

enum rounding { TO_EVEN, TO_ZERO, UPWARD, DOWNWARD };

// M(suffix, MODE, ...), where no suffix means the mode DEFAULT.
#define FOR_ROUNDINGS(M, DEFAULT, ...) \
    M(, DEFAULT, __VA_ARGS__)          \
    M(_rte, TO_EVEN, __VA_ARGS__)      \
    M(_rtz, TO_ZERO, __VA_ARGS__)      \
    M(_rtp, UPWARD, __VA_ARGS__)       \
    M(_rtn, DOWNWARD, __VA_ARGS__)

#define DECLARE_ROUNDINGS(N, ...)                               \
    PURE ushort##N __clast_half_bits(float##N, enum rounding);  \
    PURE ushort##N __clast_half_bits(double##N, enum rounding); \
    PURE uint##N __clast_float_bits(double##N, enum rounding);  \
    /* Integers take the directed modes only. */                \
    PURE uint##N __clast_float_bits(int##N, enum rounding);     \
    PURE uint##N __clast_float_bits(uint##N, enum rounding);    \
    PURE uint##N __clast_float_bits(long##N, enum rounding);    \
    PURE uint##N __clast_float_bits(ulong##N, enum rounding);   \
    PURE ulong##N __clast_double_bits(long##N, enum rounding);  \
    PURE ulong##N __clast_double_bits(ulong##N, enum rounding);
FOR_WIDTHS(DECLARE_ROUNDINGS)
