// Sines, cosines and tangents. An angle is reduced to whole quarter turns and a rest of at most
// about pi / 4.

#pragma once

#include "arithmetic.h"

typedef struct {
    // Only the last two bits count.
    int quarters;
    real rest;
} angle;

// Up to here, three parts of pi are enough for the angles closest to its multiples.
#define SHORT_REDUCTION_LIMIT PICK(0x1p17f, 0x1p40)

// The rest and the quarters of a positive x of any size (Payne and Hanek's method). Of 2 / pi, the
// digits before a window of three words add whole turns and those after it add nothing.
OUT_OF_LINE real2 reduce_large_angle(real x) {
    uint start = exponent_of(x) - DIGITS - 1 + REAL_BITS;
    constant word *digits = TWO_OVER_PI_WORDS + start / REAL_BITS;
    int offset = start % REAL_BITS;
    word first = shifted_word(digits[0], digits[1], offset);
    word second = shifted_word(digits[1], digits[2], offset);
    word third = shifted_word(digits[2], digits[3], offset);

    // The fraction of a turn, in two words.
    word m = significand(x);
    wide turn = wide_sum((wide){m * first + __clast_umul_hi(m, second), m * second},
                         (wide){0, __clast_umul_hi(m, third)});
    wide rest = {shifted_word(turn.hi, turn.lo, 2), turn.lo << 2};
    bool negative = (signed_word)rest.hi < 0;
    int quarters = (int)(turn.hi >> (REAL_BITS - 2)) + negative;
    rest = wide_negate_if(negative, rest);

    // No number is so close to a multiple of pi / 2 that the upper word is zero.
    int zeros = leading_zeros(rest.hi);
    word radians = __clast_umul_hi(shifted_word(rest.hi, rest.lo, zeros), QUARTER_PI_WORD);
    int carry = (int)(radians >> (REAL_BITS - 1));
    real result = negate_if(negative, round_digits(radians >> carry, carry - 1 - zeros));
    return (real2)(is_finite(x) ? result : NOT_A_NUMBER, (real)quarters);
}

// Reduces |x|.
HELPER angle reduce_radians(real x) {
    real a = magnitude(x);
    integer n = nearest_integer(a, 2 * INVERSE_PI);
    real rest = cancel(n.value, R(-0.5) * PI_HI, a);
    rest = cancel(n.value, R(-0.5) * PI_LO, rest);
    angle reduced = {n.low, muladd(n.value, R(-0.5) * PI_LOWEST, rest)};
    if (a > SHORT_REDUCTION_LIMIT) {
        real2 large = reduce_large_angle(a);
        reduced = (angle){(int)large.y, large.x};
    }
    return reduced;
}

// Reduces pi |x|. The rest is +0 exactly at the multiples of a quarter turn.
HELPER angle reduce_half_turns(real x) {
    real a = magnitude(x);
    real in_turn = a - 2 * __builtin_elementwise_floor(R(0.5) * a);
    integer n = nearest_integer(in_turn, 2);
    real rest = muladd(n.value, R(-0.5), in_turn);
    return (angle){n.low, muladd(rest, PI_HI, rest * PI_LO)};
}

HELPER real reduced_sin(real r) { return muladd(r * (r * r), sin_polynomial(r * r), r); }
HELPER real reduced_cos(real r) { return muladd(r * r, cos_polynomial(r * r), 1); }

HELPER real sine(angle a) {
    real sin_rest = reduced_sin(a.rest), cos_rest = reduced_cos(a.rest);
    real result = a.quarters & 1 ? cos_rest : sin_rest;
    return from_bits(bits_of(result) ^ (word)(a.quarters & 2) << (REAL_BITS - 2));
}

HELPER real cosine(angle a) { return sine((angle){a.quarters + 1, a.rest}); }

HELPER real tangent(angle a) {
    real sin_rest = reduced_sin(a.rest), cos_rest = reduced_cos(a.rest);
    bool odd = a.quarters & 1;
    return quotient(odd ? -cos_rest : sin_rest, odd ? sin_rest : cos_rest);
}

BUILTIN real sin(real x) {
    return relaxed() ? __glsl_Sin((float)x) : times_sign_of(sine(reduce_radians(x)), x);
}

BUILTIN real cos(real x) { return relaxed() ? __glsl_Cos((float)x) : cosine(reduce_radians(x)); }

SMALL_BUILTIN real sincos(real x, private real *cos_x) {
    if (relaxed()) {
        *cos_x = __glsl_Cos((float)x);
        return __glsl_Sin((float)x);
    }
    angle a = reduce_radians(x);
    *cos_x = cosine(a);
    return times_sign_of(sine(a), x);
}

BUILTIN real tan(real x) {
    if (relaxed())
        return __glsl_Sin((float)x) * __spirv_FDiv(1.0f, __glsl_Cos((float)x));
    return times_sign_of(tangent(reduce_radians(x)), x);
}

HELPER real without_negative_zero(real x) { return bits_of(x) == SIGN_BIT ? 0 : x; }

HELPER real sine_of_half_turns(real x) {
    return times_sign_of(without_negative_zero(sine(reduce_half_turns(x))), x);
}

BUILTIN real sinpi(real x) { return sine_of_half_turns(x); }

BUILTIN real cospi(real x) { return without_negative_zero(cosine(reduce_half_turns(x))); }

BUILTIN real tanpi(real x) {
    angle a = reduce_half_turns(x);
    real on_axis = negate_if(a.quarters & 2, a.quarters & 1 ? INF : 0);
    return times_sign_of(a.rest == 0 ? on_axis : tangent(a), x);
}
