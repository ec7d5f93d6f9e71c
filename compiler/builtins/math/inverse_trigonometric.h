// The inverse trigonometric functions. Each finds a nonnegative angle as whole quarter turns and a
// rest, so that the forms in radians and in half turns are both exact on the axes.

#pragma once

#include "real.h"

typedef struct {
    real quarters, rest;
} arc;

// The angle that makes `quarters` quarter turns together with `a`, if `reflect`.
HELPER arc reflect_if(bool reflect, real quarters, arc a) {
    return (arc){reflect ? quarters - a.quarters : a.quarters, negate_if(reflect, a.rest)};
}

HELPER real in_radians(arc a) {
    return muladd(a.quarters, R(0.5) * PI_HI, muladd(a.quarters, R(0.5) * PI_LO, a.rest));
}

HELPER real in_half_turns(arc a) { return muladd(a.rest, INVERSE_PI, R(0.5) * a.quarters); }

// asin |x|. Above 1/2 it is pi / 2 - 2 asin sqrt((1 - |x|) / 2).
HELPER arc arcsine(real x) {
    real a = magnitude(x), folded = muladd(a, R(-0.5), R(0.5));
    bool steep = a > R(0.5);
    real square = steep ? folded : a * a;
    real s = steep ? root(folded) : a;
    real rest = muladd(s * square, asin_polynomial(square), s);
    return (arc){steep, steep ? -2 * rest : rest};
}

HELPER arc arccosine(real x) { return reflect_if(x < 0, 2, reflect_if(true, 1, arcsine(x))); }

// atan t, or atan(1 / t) if `steep`, for t in [0, 1].
HELPER arc arctangent(real t, bool steep) {
    return reflect_if(steep, 1, (arc){0, muladd(t * (t * t), atan_polynomial(t * t), t)});
}

// atan |x|
HELPER arc arctangent(real x) {
    real a = at_most(magnitude(x), R(0x1p100));
    return arctangent(a > 1 ? quotient(1, a) : a, a > 1);
}

// The angle of the point (x, |y|).
HELPER arc direction(real y, real x) {
    real a = magnitude(y), b = magnitude(x);
    bool steep = a > b;
    real large = steep ? a : b, small = steep ? b : a;
    // This puts the divisor in range, and keeps the residual of a tiny quotient normal.
    real factor = large > R(0x1p64) ? R(0x1p-32) : PICK(0x1p32f, 0x1p64);
    real t = quotient(small * factor, large * factor);
    if (large == INF || large == 0)
        t = small == INF ? 1 : is_nan(small) ? small : 0;
    return reflect_if(has_sign(x), 2, arctangent(t, steep));
}

BUILTIN real asin(real x) { return with_sign_of(in_radians(arcsine(x)), x); }
BUILTIN real asinpi(real x) { return with_sign_of(in_half_turns(arcsine(x)), x); }
BUILTIN real acos(real x) { return in_radians(arccosine(x)); }
BUILTIN real acospi(real x) { return in_half_turns(arccosine(x)); }
BUILTIN real atan(real x) { return with_sign_of(in_radians(arctangent(x)), x); }
BUILTIN real atanpi(real x) { return with_sign_of(in_half_turns(arctangent(x)), x); }
BUILTIN real atan2(real y, real x) { return with_sign_of(in_radians(direction(y, x)), y); }

BUILTIN real atan2pi(real y, real x) {
    bool diagonal = magnitude(y) == magnitude(x) && x != 0;
    return with_sign_of(diagonal ? x < 0 ? R(0.75) : R(0.25) : in_half_turns(direction(y, x)), y);
}
