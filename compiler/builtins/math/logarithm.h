// Logarithms, and the inverse hyperbolic functions that are made of them. An argument is reduced
// to 2^k (1 + f) with 1 + f between sqrt(1/2) and sqrt(2).

#pragma once

#include "real.h"

typedef struct {
    real k, f;
    // The argument is positive and finite. Otherwise `special` is its logarithm to any base.
    bool ordinary;
    real special;
} log_argument;

HELPER int log_exponent(real x) {
    return (int)((signed_word)(bits_of(x) - bits_of(SQRT_HALF)) >> (DIGITS - 1));
}

// x 2^-k, where both are normal.
HELPER real without_exponent(real x, int k) {
    return from_bits(bits_of(x) - ((word)k << (DIGITS - 1)));
}

HELPER log_argument reduce_for_log(real x) {
    bool tiny = denormals_count() && x < MIN_NORMAL;
    real normal = tiny ? x * power_of_two(DIGITS) : x;
    int k = log_exponent(normal);
    return (log_argument){
        k - (tiny ? DIGITS : 0),
        without_exponent(normal, k) - 1,
        normal >= MIN_NORMAL && normal < INF,
        normal < 0 ? NOT_A_NUMBER : normal < MIN_NORMAL ? -INF : normal,
    };
}

// The same in fewer instructions where `Log2` can choose k. A special value then stays in k, and
// f is merely finite.
HELPER log_argument quickly_reduce_for_log(real x) {
    if (!fine_approximations())
        return reduce_for_log(x);
    integer k = nearest_integer(__glsl_Log2((float)x), 1);
    real f = __builtin_elementwise_minnum(without_exponent(x, k.low), R(2.0)) - 1;
    return (log_argument){k.value, f, true, 0};
}

// ln(1 + f) - f. For doubles, a series in s = f / (2 + f) is much shorter, and 2 s = f - s f.
HELPER real log_tail(real f) {
    if (REAL_BITS == 32)
        return f * f * log_polynomial(f);
    real s = f * reciprocal(2 + f), square = s * s;
    return s * muladd(square, log_polynomial(square), -f);
}

// k ln 2 + ln(1 + f)
HELPER real reduced_log(real k, real f) {
    return muladd(k, LN_2_HI, f + muladd(k, LN_2_LO, log_tail(f)));
}

// ln(1 + f) times a constant, plus a small term.
HELPER real rebased_log(real f, pair factor, real small) {
    return muladd(f, factor.hi, muladd(log_tail(f), factor.hi, muladd(f, factor.lo, small)));
}

// Whether a device's logarithm takes x. lavapipe's misreads denormals.
HELPER bool is_relaxed_argument(real x) {
    return relaxed() && (fine_approximations() || x >= MIN_NORMAL);
}

BUILTIN real log(real x) {
    if (is_relaxed_argument(x))
        return __glsl_Log((float)x);
    log_argument a = quickly_reduce_for_log(x);
    if (fine_approximations())
        return muladd(a.k, LN_2, muladd(a.f * a.f, log_polynomial(a.f), a.f));
    return a.ordinary ? reduced_log(a.k, a.f) : a.special;
}

BUILTIN real log2(real x) {
    if (is_relaxed_argument(x))
        return __glsl_Log2((float)x);
    log_argument a = quickly_reduce_for_log(x);
    return a.ordinary ? a.k + rebased_log(a.f, (pair){LOG2_E_HI, LOG2_E_LO}, 0) : a.special;
}

BUILTIN real log10(real x) {
    log_argument a = quickly_reduce_for_log(x);
    real fraction = rebased_log(a.f, (pair){LOG10_E_HI, LOG10_E_LO}, a.k * LOG10_2_LO);
    return a.ordinary ? muladd(a.k, LOG10_2_HI, fraction) : a.special;
}

// ln(1 + x) + doublings ln 2, for x >= -1 or NaN. The rounded sum only chooses k; f comes from x.
HELPER real shifted_log1p(real x, int doublings) {
    int k = log_exponent(1 + x);
    real f = without_exponent(x, k) + (power_of_two(-lesser(k, 2 * DIGITS)) - 1);
    return x == -1 ? -INF : x < INF ? reduced_log(k + doublings, f) : x;
}

BUILTIN real log1p(real x) {
    return x < -1 ? NOT_A_NUMBER : with_sign_of(shifted_log1p(x, 0), x);
}

// ln x with enough further digits for every power, as 2 atanh s for s = f / (2 + f).
HELPER pair precise_log(real x) {
    log_argument a = reduce_for_log(x);
    real inverse = reciprocal(2 + a.f);
    real s = a.f * inverse;
    real s_lo = cancel(-s, a.f, muladd(s, -2, a.f)) * inverse;

    // The smaller range of floats magnifies the error less, so their cubic term needs no low part.
    pair square = exact_product(s, s);
    pair cubic = pair_product(pair_product(square, s), (pair){TWO_THIRDS_HI, TWO_THIRDS_LO});
    if (REAL_BITS == 32)
        cubic.lo = -R(0.0);
    real higher = s * square.hi * square.hi * precise_log_polynomial(square.hi);
    real slope = muladd(square.hi, muladd(square.hi, 2, 2), 2);
    real small = muladd(a.k, LN_2_LO, muladd(s_lo, slope, cubic.lo) + higher);

    pair series = ordered_sum(2 * s, cubic.hi);
    pair sum = ordered_sum(a.k * LN_2_HI, series.hi);
    sum = ordered_sum(sum.hi, sum.lo + series.lo + small);
    return (pair){a.ordinary ? sum.hi : a.special, sum.lo};
}

// From here on, x + sqrt(x^2 +- 1) rounds to 2 x.
#define HYPERBOLA_LIMIT PICK(0x1p13f, 0x1p28)

BUILTIN real asinh(real x) {
    real a = magnitude(x), square = a * a;
    bool large = a > HYPERBOLA_LIMIT;
    real less_1 = a + quotient(square, 1 + positive_root(1 + square));
    return with_sign_of(shifted_log1p(large ? a - 1 : less_1, large), x);
}

BUILTIN real acosh(real x) {
    real t = x - 1;
    bool large = x > HYPERBOLA_LIMIT;
    real result = shifted_log1p(large ? t : t + root(muladd(t, t, 2 * t)), large);
    return x < 1 ? NOT_A_NUMBER : result;
}

// (1 + a) / (1 - a) - 1 = 2 a + 2 a^2 / (1 - a)
BUILTIN real atanh(real x) {
    real a = magnitude(x);
    real result = R(0.5) * shifted_log1p(2 * muladd(a, quotient(a, 1 - a), a), 0);
    return with_sign_of(a < 1 ? result : a == 1 ? INF : NOT_A_NUMBER, x);
}
