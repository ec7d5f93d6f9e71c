// Rounds on bits, so that neither the device's conversions nor its denormals matter.

#include "rounding.h"

HELPER bool rounds_away(enum rounding mode, bool negative) {
    return mode == (negative ? DOWNWARD : UPWARD);
}

#define SPLIT_ROUNDING(N, R, name, T)                              \
    BUILTIN R##N name(T##N x, enum rounding mode) {                \
        return (R##N)(name(LO(N, x), mode), name(HI(N, x), mode)); \
    }

// From T, with the bits U, to the narrower type with the bits R. FROM and TO are the prefixes of
// the two types' limits.
#define NARROW(R, name, T, U, FROM, TO)                                                        \
    HELPER R name(T x, enum rounding mode) {                                                   \
        const int fraction = FROM##_MANT_DIG - 1, dropped = FROM##_MANT_DIG - TO##_MANT_DIG;   \
        const int lowest_normal = FROM##_MAX_EXP - TO##_MAX_EXP + 1;                           \
        const U infinity = (U)(2 * TO##_MAX_EXP - 1) << (TO##_MANT_DIG - 1);                   \
        U magnitude = AS(U, x) & (U)-1 >> 1;                                                   \
        bool negative = AS(U, x) >> (BITS(U) - 1), away = rounds_away(mode, negative);         \
        /* A normal result has its exponent rebiased; a denormal one keeps the leading bit. */ \
        int exponent = clamp((int)(magnitude >> fraction), 1, lowest_normal);                  \
        U value = magnitude - ((U)(exponent - 1) << fraction);                                 \
        int shift = min(dropped + lowest_normal - exponent, BITS(U) - 1);                      \
        U lost = ((U)1 << shift) - 1;                                                          \
        U bias = mode == TO_EVEN ? (lost >> 1) + (value >> shift & 1) : away ? lost : 0;       \
        U highest = mode == TO_EVEN || away ? infinity : infinity - 1;                         \
        U result = min((value + bias) >> shift, highest);                                      \
        const U quiet_nan = infinity | infinity >> 1;                                          \
        U special = magnitude == AS(U, (T)INFINITY) ? infinity : quiet_nan;                    \
        result = magnitude >= AS(U, (T)INFINITY) ? special : result;                           \
        return (R)result | (R)negative << (BITS(R) - 1);                                       \
    }
NARROW(ushort, to_half, float, uint, FLT, HALF)
NARROW(ushort, to_half, double, ulong, DBL, HALF)
NARROW(uint, to_float, double, ulong, DBL, FLT)

// The usual case, in half as many steps: an addition rounds, since the sum's last place is the
// result's.
HELPER ushort to_nearest_half(float x) {
    uint magnitude = min(as_uint(x) & INT_MAX, as_uint(0x1p16f));
    uint exponent = max(magnitude & as_uint(INFINITY), as_uint(0x1p-14f));
    uint shifter = exponent + (13 << 23);
    uint significand = as_uint(as_float(magnitude) + as_float(shifter)) - shifter;
    uint result = ((exponent - as_uint(0x1p-14f)) >> 13) + significand;
    return (isnan(x) ? 0x7e00 : result) | (as_uint(x) >> 16 & 0x8000);
}

BUILTIN ushort __clast_half_bits(float x, enum rounding mode) {
    return mode == TO_EVEN ? to_nearest_half(x) : to_half(x, mode);
}

BUILTIN ushort __clast_half_bits(double x, enum rounding mode) { return to_half(x, mode); }

BUILTIN uint __clast_float_bits(double x, enum rounding mode) { return to_float(x, mode); }

FOR_VECTORS(SPLIT_ROUNDING, ushort, __clast_half_bits, float)
FOR_VECTORS(SPLIT_ROUNDING, ushort, __clast_half_bits, double)
FOR_VECTORS(SPLIT_ROUNDING, uint, __clast_float_bits, double)

// From the integer T to F, with the bits R. Without the bits that F lacks, the conversion is exact.
#define FROM_INTEGER(R, name, F, DIGITS, T, U)                                      \
    BUILTIN R name(T x, enum rounding mode) {                                       \
        U magnitude = abs(x);                                                       \
        U lost = magnitude & (U)-1 >> DIGITS >> clz(magnitude | 1);                 \
        R bits = AS(R, (F)(magnitude - lost)) + (lost && rounds_away(mode, x < 0)); \
        return bits | (R)(x < 0) << (BITS(R) - 1);                                  \
    }                                                                               \
    FOR_VECTORS(SPLIT_ROUNDING, R, name, T)
FROM_INTEGER(uint, __clast_float_bits, float, FLT_MANT_DIG, int, uint)
FROM_INTEGER(uint, __clast_float_bits, float, FLT_MANT_DIG, uint, uint)
FROM_INTEGER(uint, __clast_float_bits, float, FLT_MANT_DIG, long, ulong)
FROM_INTEGER(uint, __clast_float_bits, float, FLT_MANT_DIG, ulong, ulong)
FROM_INTEGER(ulong, __clast_double_bits, double, DBL_MANT_DIG, long, ulong)
FROM_INTEGER(ulong, __clast_double_bits, double, DBL_MANT_DIG, ulong, ulong)
