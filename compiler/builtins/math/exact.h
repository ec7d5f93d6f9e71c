// The functions that take numbers apart and put them together, with no error or one rounding.

#pragma once

#include "real.h"

SMALL_BUILTIN real round(real x) {
    real whole = __builtin_elementwise_trunc(x);
    return whole + with_sign_of(magnitude(x - whole) >= R(0.5) ? 1 : 0, x);
}

SMALL_BUILTIN real fract(real x, private real *whole) {
    // A device may take a denormal for zero in the comparison and yet not in `floor`.
    x = x == 0 ? with_sign_of(0, x) : x;
    *whole = __builtin_elementwise_floor(x);
    real fraction = at_most(x - *whole, from_bits(bits_of(1) - 1));
    return x == 0 || magnitude(x) == INF ? with_sign_of(0, x) : fraction;
}

SMALL_BUILTIN real modf(real x, private real *whole) {
    *whole = __builtin_elementwise_trunc(x);
    return with_sign_of(magnitude(x) == INF ? 0 : x - *whole, x);
}

SMALL_BUILTIN real fdim(real x, real y) { return x <= y ? 0 : x - y; }

// Magnitudes are compared as integers, which tells denormals apart on every device.
SMALL_BUILTIN real maxmag(real x, real y) {
    word a = bits_of(x) << 1, b = bits_of(y) << 1;
    if (a == b)
        return from_bits(bits_of(x) & bits_of(y));
    return is_nan(y) || (a > b && !is_nan(x)) ? x : y;
}

SMALL_BUILTIN real minmag(real x, real y) {
    word a = bits_of(x) << 1, b = bits_of(y) << 1;
    return a == b ? from_bits(bits_of(x) | bits_of(y)) : a < b ? x : y;
}

SMALL_BUILTIN real nan(word code) {
    return from_bits(bits_of(NOT_A_NUMBER) | (code & FRACTION_BITS));
}

SMALL_BUILTIN real frexp(real x, private int *exponent) {
    parts number = split(x);
    *exponent = number.ordinary ? number.exponent + 1 : 0;
    return number.ordinary ? R(0.5) * number.fraction : flushed(x);
}

SMALL_BUILTIN int ilogb(real x) {
    parts number = split(x);
    int special = is_nan(x) ? FP_ILOGBNAN : is_finite(x) ? FP_ILOGB0 : INT_MAX;
    return number.ordinary ? number.exponent : special;
}

SMALL_BUILTIN real logb(real x) {
    parts number = split(x);
    return number.ordinary ? number.exponent : is_finite(x) ? -INF : magnitude(x);
}

SMALL_BUILTIN real ldexp(real x, int n) {
    const int reach = 2 * (BIAS - 1);
    parts number = split(x);
    int exponent = number.exponent + lesser(greater(n, -2 * reach), 2 * reach);
    real result = scale(number.fraction, lesser(greater(exponent, -reach), reach));
    return number.ordinary ? result : flushed(x);
}

// x - n y, where n is x / y rounded toward zero or to the nearest even integer.
HELPER real reduce_modulo(real x, real y, bool to_nearest, private int *last_bits) {
    parts top = split(magnitude(x)), bottom = split(magnitude(y));
    bool ordinary = top.ordinary && bottom.ordinary;
    int excess = ordinary ? top.exponent - bottom.exponent : 0;
    real divisor = bottom.fraction, inverse = reciprocal(divisor);

    // Long division on the fractions, which keeps |rest| below the divisor. Each quotient is short
    // enough for the estimate to be off by less than one, so each subtraction is exact.
    real rest = top.fraction;
    uint count = 0;
    int left = greater(excess, -2);
    do {
        int step = lesser(left, DIGITS - 5);
        rest *= power_of_two(step);
        integer times = nearest_integer(rest, inverse);
        rest = cancel(-times.value, divisor, rest);
        count = (step < 32 ? count << step : 0) + times.low;
        left -= step;
    } while (left > 0);

    bool unchanged = excess < -1 || (excess < 0 && !to_nearest);
    if (to_nearest) {
        real twice = 2 * magnitude(rest);
        if (twice > divisor || (twice == divisor && count & 1)) {
            count += rest < 0 ? -1 : 1;
            rest -= with_sign_of(divisor, rest);
        }
    } else if (rest < 0) {
        rest += divisor;
    }
    int seven_bits = ordinary ? count & 127 : 0;
    *last_bits = has_sign(x) != has_sign(y) ? -seven_bits : seven_bits;

    if (!is_finite(x) || is_nan(y) || (is_finite(y) && !bottom.ordinary))
        return NOT_A_NUMBER;
    if (!top.ordinary)
        return flushed(x);
    return unchanged || !bottom.ordinary ? x : times_sign_of(scale(rest, bottom.exponent), x);
}

BUILTIN real fmod(real x, real y) {
    int unused;
    return reduce_modulo(x, y, false, &unused);
}

BUILTIN real remainder(real x, real y) {
    int unused;
    return reduce_modulo(x, y, true, &unused);
}

SMALL_BUILTIN real remquo(real x, real y, private int *last_bits) {
    return reduce_modulo(x, y, true, last_bits);
}
