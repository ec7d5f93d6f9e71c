// The error and gamma functions.

#pragma once

#include "exponential.h"
#include "logarithm.h"
#include "trigonometric.h"

// erf x for |x| <= 1.
HELPER real central_erf(real x) { return x * erf_polynomial(x * x); }

// erfc a for a >= 1/2.
HELPER real outer_erfc(real a) {
    a = at_most(a, PICK(10.25f, 27.375));
    real u = quotient(4, a + 4);
    return scaled_exp(u * erfc_polynomial(u - R(0.5)), exact_product(-a, a));
}

// Beyond 1, the absolute error of erfc is what counts, so for floats `Exp2` is good enough.
BUILTIN real erf(real x) {
    real a = magnitude(x);
#if REAL_BITS == 32
    real central = central_erf(x), outer = 1 - __glsl_Exp2(log2_erfc_polynomial(at_most(a, 4)));
    return a <= 1 ? central : with_sign_of(outer, x);
#else
    return a <= 1 ? central_erf(x) : with_sign_of(1 - outer_erfc(a), x);
#endif
}

BUILTIN real erfc(real x) {
    if (magnitude(x) <= R(0.5))
        return 1 - central_erf(x);
    real tail = outer_erfc(magnitude(x));
    return x < 0 ? 2 - tail : tail;
}

// Below this the recurrence leads to a polynomial, which keeps the factorials exact. From here on
// Stirling's series is used, with the reflection formula for negative arguments.
#define STIRLING_LIMIT 12

// Gamma(x) is `product` / (1 + `excess`), or 1 / (`product` (1 + `excess`)) if `inverted`.
typedef struct {
    real product, excess;
    bool inverted;
} recurrence;

HELPER recurrence gamma_recurrence(real x) {
    integer n = nearest_integer(x, 1);
    real f = x - n.value;
    bool inverted = n.low < 1;
    real product = 1, factor = inverted ? x : f + 1;
    for (int left = inverted ? 1 - n.low : n.low - 1; left > 0; left--) {
        product *= factor;
        factor += 1;
    }
    return (recurrence){product, f * factorial_polynomial(f), inverted};
}

// ln Gamma(a) = (a - 1/2) (ln a - 1) + (ln(2 pi) - 1) / 2 + the series in 1 / a.
HELPER pair stirling(real a) {
    pair log_a = precise_log(a);
    pair leading = pair_product((pair){log_a.hi - 1, log_a.lo}, a - R(0.5));
    real inverse = reciprocal(at_most(a, R(0x1p100)));
    real series = muladd(inverse, stirling_polynomial(inverse * inverse), STIRLING_CONSTANT_LO);
    pair sum = ordered_sum(leading.hi, STIRLING_CONSTANT_HI + series);
    return (pair){is_finite(sum.lo + leading.lo) ? sum.hi : leading.hi, sum.lo + leading.lo};
}

// Gamma(x) Gamma(-x), for x < 0.
HELPER real reflection(real x) { return quotient(PI_HI, -x * sine_of_half_turns(x)); }

BUILTIN real tgamma(real x) {
    if (x < 0 && is_integer(x))
        return NOT_A_NUMBER;
    if (magnitude(x) < STIRLING_LIMIT) {
        recurrence r = gamma_recurrence(x);
        return divide(r.inverted ? 1 : r.product, (r.inverted ? r.product : 1) * (1 + r.excess));
    }
    pair exponent = stirling(at_most(magnitude(x), EXP_LIMIT));
    bool negative = x < 0;
    return scaled_exp(negative ? reflection(x) : 1,
                      (pair){negate_if(negative, exponent.hi), negate_if(negative, exponent.lo)});
}

HELPER real log_of_magnitude(real x) { return precise_log(magnitude(x)).hi; }

BUILTIN real lgamma(real x) {
    if (magnitude(x) == INF || (x <= 0 && is_integer(x)))
        return INF;
    if (magnitude(x) < STIRLING_LIMIT) {
        recurrence r = gamma_recurrence(x);
        return negate_if(r.inverted, log_of_magnitude(r.product)) - shifted_log1p(r.excess, 0);
    }
    pair log_gamma = stirling(magnitude(x));
    real result = is_finite(log_gamma.lo) ? log_gamma.hi + log_gamma.lo : log_gamma.hi;
    return x < 0 ? log_of_magnitude(reflection(x)) - result : result;
}

SMALL_BUILTIN real lgamma_r(real x, private int *sign) {
    x = denormals_count() ? x : flushed(x);
    bool even = is_integer(R(0.5) * __builtin_elementwise_floor(x));
    *sign = x > 0 ? 1 : is_integer(x) || is_nan(x) ? 0 : even ? 1 : -1;
    return lgamma(x);
}
