// Powers and roots. x^y is e^(y ln x), with the exponent carried as a pair, since its absolute
// error becomes the result's relative error.

#pragma once

#include "exponential.h"
#include "logarithm.h"

// x^y for x >= 0. It is NaN for 0^0, inf^0 and 1^inf, as `powr` is.
HELPER real unsigned_power(real x, real y) {
    if (relaxed())
        return __glsl_Exp2((float)y * __glsl_Log2((float)x));
    return scaled_exp(1, pair_product(precise_log(x), y));
}

HELPER real unsigned_power(real x, pair y) {
    return relaxed() ? unsigned_power(x, y.hi) : scaled_exp(1, pair_product(precise_log(x), y));
}

// A float cannot hold every int.
HELPER pair int_as_pair(int n) {
    return REAL_BITS == 32 ? ordered_sum((real)(n & ~255), (real)(n & 255)) : (pair){n, 0};
}

BUILTIN real powr(real x, real y) { return unsigned_power(x, y); }

BUILTIN real pow(real x, real y) {
    real a = magnitude(x);
    real result = unsigned_power(a, y);
    if (x >= MIN_NORMAL && x < INF && is_finite(y))
        return result;
    if (a == 1 && !is_nan(y))
        result = 1;
    // Halving a tiny y may flush it, hence both tests.
    bool whole = is_integer(y);
    result = negate_if(has_sign(x) && whole && !is_integer(R(0.5) * y), result);
    if (!relaxed() && x < 0 && x > -INF && !whole)
        result = NOT_A_NUMBER;
    return y == 0 || x == 1 ? 1 : result;
}

BUILTIN real pown(real x, int n) {
    real result = unsigned_power(magnitude(x), int_as_pair(n));
    return n == 0 ? 1 : negate_if(has_sign(x) && n & 1, result);
}

BUILTIN real rootn(real x, int n) {
    pair degree = int_as_pair(n);
    real inverse = reciprocal(degree.hi);
    real error = muladd(-inverse, degree.lo, cancel(-inverse, degree.hi, 1));
    real result = unsigned_power(magnitude(x), (pair){inverse, error * inverse});
    return n == 0 || (x < 0 && !(n & 1)) ? NOT_A_NUMBER : negate_if(has_sign(x) && n & 1, result);
}

// Newton's method on m in [1, 8), from an estimate of 19 bits and with a fixed slope.
BUILTIN real cbrt(real x) {
    parts number = split(magnitude(x));
    int third = (int)((uint)(number.exponent + 3 * BIAS) / 3) - BIAS;
    real m = number.fraction * power_of_two(number.exponent - 3 * third);
    float estimate = __glsl_Exp2(__glsl_Log2((float)m) * (1.0f / 3));
    real slope = __spirv_FDiv(1.0f / 3, estimate * estimate), y = estimate;
#pragma unroll
    for (int step = 0; step < PICK(1, 3); step++)
        y = muladd(muladd(-y, y * y, m), slope, y);
    return number.ordinary ? with_sign_of(y * power_of_two(third), x) : flushed(x);
}

BUILTIN real hypot(real x, real y) {
    real a = magnitude(x), b = magnitude(y);
    int exponent = lesser(greater(exponent_of(a > b ? a : b), 1 - BIAS), BIAS - 1);
    real c = a * power_of_two(-exponent), d = b * power_of_two(-exponent);
    real result = root(muladd(c, c, d * d)) * power_of_two(exponent);
    return a == INF || b == INF ? INF : result;
}
