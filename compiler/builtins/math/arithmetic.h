// Division, square roots and fused multiply-add, with the integer arithmetic that rounds them
// correctly where the device does not.

#pragma once

#include "real.h"

// The digits of a fraction from `split`, as an integer whose leading bit is UNIT_BIT.
HELPER word significand(real fraction) { return (bits_of(fraction) & FRACTION_BITS) | UNIT_BIT; }

// Shifts right by any distance, and sets the last bit if a set bit is lost.
HELPER word shift_sticky(word x, int distance) {
    int bounded = lesser(distance, REAL_BITS - 1);
    word kept = x >> bounded;
    return kept | (kept << bounded != x);
}

// Rounds `digits` to a number. Their leading bit is the word's second, and stands for 2^exponent.
HELPER real round_digits(word digits, int exponent) {
    const int spare = REAL_BITS - 1 - DIGITS;
    int normal = greater(exponent, 1 - BIAS);
    digits = shift_sticky(digits, normal - exponent);
    word rounded = (digits + ((word)1 << (spare - 1)) - 1 + (digits >> spare & 1)) >> spare;
    word field = (word)(uint)(normal + BIAS - 1) << (DIGITS - 1);
    return exponent > BIAS ? INF : from_bits(field + rounded);
}

OUT_OF_LINE real divide_exactly(real a, real b) {
    parts top = split(magnitude(a)), bottom = split(magnitude(b));
    real sign = times_sign_of(with_sign_of(1, a), b);
    if (!top.ordinary || !bottom.ordinary) {
        real dividend = top.ordinary ? 1 : flushed(magnitude(a));
        return sign * dividend * (bottom.ordinary ? 1 : is_nan(b) ? b : is_finite(b) ? INF : 0);
    }
    bool doubled = top.fraction < bottom.fraction;
    word divisor = significand(bottom.fraction);

    // One more digit than the format has, estimated from below. The remainder is small, so it
    // does not matter that both of its terms overflow.
    real estimate = quotient(doubled ? 2 * top.fraction : top.fraction, bottom.fraction);
    word digits = 2 * (bits_of(estimate) - bits_of(1) + UNIT_BIT) - 4;
    word rest = (significand(top.fraction) << (DIGITS + doubled)) - digits * divisor;
#pragma unroll
    for (word step = 4; step != 0; step /= 2) {
        bool fits = rest >= step * divisor;
        digits += fits ? step : 0;
        rest -= fits ? step * divisor : 0;
    }
    digits = digits << (REAL_BITS - 2 - DIGITS) | (rest != 0);
    return with_sign_of(round_digits(digits, top.exponent - bottom.exponent - doubled), sign);
}

// Whether |x| lies between 2^-reach and 2^reach.
HELPER bool is_moderate(real x, uint reach) {
    const int place = REAL_BITS == 32 ? 24 : 21;
    return (top_word(x) << 1) - ((BIAS - reach) << place) < 2 * reach << place;
}

// Whether `x` is the nearest number to x + residual / slope. The gap below a power of two is the
// smaller one, so the number before x decides. Nothing here may be near overflow or underflow.
HELPER bool is_nearest(real x, real residual, real slope, int slope_doublings) {
    word binade = (bits_of(x) - 1) & EXPONENT_BITS;
    word half_gap = binade - bits_of(power_of_two(DIGITS - slope_doublings));
    return magnitude(residual) < magnitude(from_bits(bits_of(slope) + half_gap));
}

// With the correctly rounded reciprocal, which a double's second refinement gives, one correction
// rounds the quotient correctly (Markstein's theorem). A float's quotient is checked instead.
HELPER real divide_correctly(real a, real b) {
    if (__clast_has_fused_fma(REAL_BITS)) {
        real inverse = reciprocal(b);
        if (REAL_BITS == 64)
            inverse = muladd(muladd(-b, inverse, 1), inverse, inverse);
        real first = a * inverse, result = muladd(muladd(-first, b, a), inverse, first);
        bool proved = REAL_BITS == 64 || is_nearest(result, muladd(-result, b, a), b, 0);
        bool a_fits = is_moderate(a, BIAS / 2 - 2), b_fits = is_moderate(b, BIAS / 2 - 2);
        if (proved && a_fits && b_fits)
            return result;
    }
    return divide_exactly(a, b);
}

HELPER bool divides_exactly(void) { return __clast_has_exact_divide_sqrt(REAL_BITS); }

HELPER bool rounds_correctly(void) {
    return REAL_BITS == 64 || __clast_correctly_rounded_divide_sqrt();
}

// Vulkan divides floats well enough once the divisor and its reciprocal are both normal.
HELPER real divide(real a, real b) {
    if (divides_exactly())
        return __spirv_FDiv(a, b);
    if (REAL_BITS == 64)
        return divide_correctly(a, b);
    real factor = magnitude(b) > R(0x1p126) ? R(0.25) : 1;
    if (!denormals_count())
        return __spirv_FDiv(a * factor, b * factor);

    // `FDiv` may flush even where other instructions do not, so it sees and gives no denormal.
    if (magnitude(b) < MIN_NORMAL)
        factor = R(0x1p24);
    bool small = magnitude(a) < (magnitude(b) > 1 ? R(0x1p28) : R(0x1p-100));
    real scaled = __spirv_FDiv(a * (small ? factor * R(0x1p48) : factor), b * factor);
    return scaled * (small ? R(0x1p-48) : 1);
}

SMALL_BUILTIN real __clast_divide(real a, real b) {
    if (REAL_BITS == 32 && rounds_correctly() && !divides_exactly())
        return divide_correctly(a, b);
    return relaxed() ? __spirv_FDiv(a, b) : divide(a, b);
}

OUT_OF_LINE real sqrt_exactly(real x) {
    parts square = split(x);
    if (!square.ordinary || has_sign(x))
        return x < 0 ? NOT_A_NUMBER : flushed(x);
    int odd = square.exponent & 1;
    real estimate = positive_root(odd ? 2 * square.fraction : square.fraction);
    word digits = bits_of(estimate) - bits_of(1) + UNIT_BIT;

    // The midpoints on either side have the squares digits^2 +- digits + 1/4.
    signed_word rest = (significand(square.fraction) << (DIGITS - 1 + odd)) - digits * digits;
    digits += (rest > (signed_word)digits) - (rest <= -(signed_word)digits);
    return from_bits(bits_of(power_of_two(square.exponent >> 1)) - UNIT_BIT + digits);
}

HELPER real sqrt_correctly(real x) {
    if (__clast_has_fused_fma(REAL_BITS)) {
        real result = positive_root(x);
        bool proved = is_nearest(result, muladd(-result, result, x), result, 1);
        bool fits = is_moderate(x, BIAS - 2 * DIGITS);
        if (proved && fits)
            return result;
    }
    return sqrt_exactly(x);
}

// Vulkan's `Sqrt` may be off by 4.5 ULP where OpenCL allows 3.
SMALL_BUILTIN real sqrt(real x) {
    if (rounds_correctly() && !divides_exactly())
        return sqrt_correctly(x);
    if (divides_exactly() || fine_approximations() || relaxed())
        return __glsl_Sqrt(x);
    bool small = x < 1;
    real result = positive_root(x * (small ? R(0x1p64) : R(0.25))) * (small ? R(0x1p-32) : 2);
    // Zeros and infinity gave NaN. The sum flushes a denormal that counted as zero.
    return is_nan(result) && x >= 0 ? x + x : result;
}

SMALL_BUILTIN real rsqrt(real x) {
    bool tiny = denormals_count() && x < MIN_NORMAL;
    real normal = tiny ? x * R(0x1p64) : x;
    real result = inverse_root(normal);
    if (REAL_BITS == 64 && !(normal >= MIN_NORMAL && normal < INF))
        result = normal == INF ? 0 : normal >= 0 ? with_sign_of(INF, x) : NOT_A_NUMBER;
    return tiny ? result * R(0x1p32) : result;
}

// An unsigned integer of two words.
typedef struct {
    word hi, lo;
} wide;

HELPER wide wide_sum(wide a, wide b) {
    word lo = a.lo + b.lo;
    return (wide){a.hi + b.hi + (lo < a.lo), lo};
}

HELPER wide wide_negate_if(bool negate, wide x) {
    return (wide){negate ? ~x.hi + (x.lo == 0) : x.hi, negate ? -x.lo : x.lo};
}

// The upper word of hi:lo after a shift to the left by less than a word.
HELPER word shifted_word(word hi, word lo, int distance) {
    return hi << distance | lo >> 1 >> (REAL_BITS - 1 - distance);
}

HELPER wide shift_sticky(wide x, int distance) {
    if (distance >= REAL_BITS)
        return (wide){0, shift_sticky(x.hi, distance - REAL_BITS) | (x.lo != 0)};
    word moved = x.hi << 1 << (REAL_BITS - 1 - distance);
    return (wide){x.hi >> distance, moved | shift_sticky(x.lo, distance)};
}

OUT_OF_LINE real fma_in_software(real a, real b, real c) {
    parts left = split(a), right = split(b), addend = split(c);
    if (!left.ordinary || !right.ordinary)
        return (left.ordinary ? left.fraction : flushed(a)) *
                   (right.ordinary ? right.fraction : flushed(b)) + c;
    if (!addend.ordinary)
        return is_finite(c) ? a * b : c;

    // Each term has its unit at the fourth bit, which leaves room for the sum and its sign. The
    // spare bits at the other end keep a shift exact whenever the terms can cancel.
    word a_digits = significand(left.fraction) << (REAL_BITS - 1 - DIGITS);
    word b_digits = significand(right.fraction) << (REAL_BITS - 1 - DIGITS);
    wide product = {__clast_umul_hi(a_digits, b_digits), a_digits * b_digits};
    wide other = {significand(addend.fraction) << (REAL_BITS - 3 - DIGITS), 0};
    int product_exponent = left.exponent + right.exponent;
    int exponent = greater(product_exponent, addend.exponent);
    product = shift_sticky(product, exponent - product_exponent);
    other = shift_sticky(other, exponent - addend.exponent);

    bool negative = has_sign(a) != has_sign(b);
    wide sum = wide_sum(product, wide_negate_if(negative != has_sign(c), other));
    bool reversed = (signed_word)sum.hi < 0;
    sum = wide_negate_if(reversed, sum);
    if ((sum.hi | sum.lo) == 0)
        return 0;

    if (sum.hi == 0) {
        sum = (wide){sum.lo >> 1, sum.lo << (REAL_BITS - 1)};
        exponent -= REAL_BITS - 1;
    }
    int distance = sum.hi == 0 ? REAL_BITS - 1 : leading_zeros(sum.hi) - 1;
    word digits = shifted_word(sum.hi, sum.lo, distance) | (sum.lo << distance != 0);
    return negate_if(negative != reversed, round_digits(digits, exponent + 2 - distance));
}

SMALL_BUILTIN real fma(real a, real b, real c) {
    return __clast_has_fused_fma(REAL_BITS) ? muladd(a, b, c) : fma_in_software(a, b, c);
}
