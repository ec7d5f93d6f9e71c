// Exponentials, and the hyperbolic functions that are made of them. An argument is reduced to
// k ln 2 + r with |r| <= ln(2) / 2, a polynomial gives e^r, and 2^k goes into the exponent.

#pragma once

#include "real.h"

// Beyond this, e^x is far out of range; within it, `scale` reaches every 2^k.
#define EXP_LIMIT PICK(160.0f, 1300.0)

// k ln 2 + head + tail, where the head is exact and the tail is small.
typedef struct {
    int k;
    real head, tail;
} exp_argument;

HELPER exp_argument reduce_by_ln_2(real x) {
    integer k = nearest_integer(x, LOG2_E_HI);
    return (exp_argument){k.low, muladd(k.value, -LN_2_HI, x), k.value * -LN_2_LO};
}

// e^(head + tail) - 1, with one rounding that matters.
HELPER real reduced_expm1(exp_argument a) {
    real r = a.head + a.tail;
    return a.head + muladd(r * r, exp_polynomial(r), a.tail);
}

// factor e^x, which overflows or underflows only if the result does.
HELPER real scaled_exp(real factor, pair x) {
    exp_argument a = reduce_by_ln_2(within(x.hi, EXP_LIMIT));
    // The low part is large or NaN only where it does not matter.
    a.tail += magnitude(x.lo) < R(0.25) ? x.lo : 0;
    return scale(factor * (1 + reduced_expm1(a)), a.k);
}

// e^x as 2^p (1 + d), where d is what rounding p = x / ln 2 lost.
HELPER real corrected_exp2(real x) {
    real p = x * LOG2_E_HI, power = __glsl_Exp2((float)p);
    real d = muladd(p, (LN_2 - LN_2_HI) - LN_2_LO, muladd(p, -LN_2, x));
    real result = muladd(power, d, power);
    return is_nan(result) ? power : result;
}

// Even the relaxed limits of `exp` and `exp2` are a little tighter than Vulkan's.
BUILTIN real exp(real x) {
    if (fine_approximations())
        return relaxed() ? __glsl_Exp((float)x) : corrected_exp2(x);
    x = within(x, EXP_LIMIT);
    integer k = nearest_integer(x, LOG2_E_HI);
    real r = muladd(k.value, -LN_2_LO, muladd(k.value, -LN_2_HI, x));
    return scale(muladd(r, muladd(r, exp_polynomial(r), 1), 1), k.low);
}

BUILTIN real exp2(real x) {
    if (fine_approximations())
        return __glsl_Exp2((float)x);
    x = within(x, EXP_LIMIT);
    integer k = nearest_integer(x, 1);
    real r = x - k.value;
    return scale(muladd(r, exp2_polynomial(r), 1), k.low);
}

BUILTIN real exp10(real x) {
    if (relaxed())
        return __glsl_Exp2((float)(x * LOG2_10));
    x = within(x, PICK(60.0f, 500.0));
    integer k = nearest_integer(x, LOG2_10);
    real r = muladd(k.value, -LOG10_2_LO, muladd(k.value, -LOG10_2_HI, x));
    return scale(muladd(r, exp10_polynomial(r), 1), k.low);
}

// 2^-k for a term that no longer counts once k passes DIGITS.
HELPER real vanishing_power(int k) { return power_of_two(-lesser(k, 2 * DIGITS)); }

// 2^k (e^r - 1 + (1 - 2^-k)), for x from -DIGITS to EXP_LIMIT.
HELPER real bounded_expm1(real x) {
    exp_argument a = reduce_by_ln_2(x);
    return scale(reduced_expm1(a) + (1 - vanishing_power(a.k)), a.k);
}

BUILTIN real expm1(real x) {
    return with_sign_of(bounded_expm1(x < -DIGITS ? -DIGITS : at_most(x, EXP_LIMIT)), x);
}

// sinh x and cosh x, each divided by 2^exponent.
typedef struct {
    real sinh, cosh;
    int exponent;
} hyperbolic;

// The addition theorems at k ln 2 + r, which neither cancel near zero nor divide.
HELPER hyperbolic hyperbolic_parts(real x) {
    exp_argument a = reduce_by_ln_2(at_most(magnitude(x), EXP_LIMIT));
    real r = a.head + a.tail, square = r * r;
    real sinh_r = a.head + muladd(r * square, sinh_polynomial(square), a.tail);
    real cosh_r_less_1 = square * cosh_polynomial(square);
    real inverse = vanishing_power(2 * a.k), sinh_k = 1 - inverse, cosh_k = 1 + inverse;
    return (hyperbolic){
        sinh_k + muladd(cosh_k, sinh_r, sinh_k * cosh_r_less_1),
        cosh_k + muladd(sinh_k, sinh_r, cosh_k * cosh_r_less_1),
        a.k - 1,
    };
}

BUILTIN real sinh(real x) {
    hyperbolic h = hyperbolic_parts(x);
    return with_sign_of(scale(h.sinh, h.exponent), x);
}

BUILTIN real cosh(real x) {
    hyperbolic h = hyperbolic_parts(x);
    return scale(h.cosh, h.exponent);
}

BUILTIN real tanh(real x) {
    real t = bounded_expm1(at_most(2 * magnitude(x), DIGITS));
    return with_sign_of(quotient(t, t + 2), x);
}
