// What the front end calls in place of division and conversion of integers of 128 bits. In Clang
// `long long` is one, so a literal such as `10ULL` is enough to need them.

#include "overloads.h"

typedef long long wide;
typedef unsigned long long uwide;

HELPER uwide negate_if(bool negate, uwide x) { return negate ? -x : x; }
HELPER uwide magnitude(wide x) { return negate_if(x < 0, x); }
HELPER int leading_zeros(uwide x) { return x >> 64 ? clz((ulong)(x >> 64)) : 64 + clz((ulong)x); }

BUILTIN uwide __clast_divide(uwide a, uwide b) {
    if ((a | b) >> 64 == 0) {
        return (ulong)a / (ulong)b;
    }
    // Long division, a bit at a time.
    int steps = leading_zeros(b) - leading_zeros(a);
    uwide quotient = 0;
    for (b <<= max(steps, 0); steps >= 0; steps--, b >>= 1) {
        quotient = quotient << 1 | (a >= b);
        a -= a >= b ? b : 0;
    }
    return quotient;
}

BUILTIN wide __clast_divide(wide a, wide b) {
    return negate_if((a ^ b) < 0, __clast_divide(magnitude(a), magnitude(b)));
}

BUILTIN uwide __clast_remainder(uwide a, uwide b) { return a - __clast_divide(a, b) * b; }
BUILTIN wide __clast_remainder(wide a, wide b) { return a - __clast_divide(a, b) * b; }

// The leading 64 bits round as the whole does once their last is set for any that are dropped. From
// F, both words are exact, and one function serves the signed type and the unsigned.
#define CASTS(F)                                                    \
    BUILTIN F __clast_cast_##F(uwide x) {                           \
        int dropped = max(64 - leading_zeros(x), 0);                \
        ulong kept = x >> dropped;                                  \
        kept |= (uwide)kept << dropped != x;                        \
        return (F)kept * (F)as_float((127 + dropped) << 23);        \
    }                                                               \
    BUILTIN F __clast_cast_##F(wide x) {                            \
        F size = __clast_cast_##F(magnitude(x));                    \
        return x < 0 ? -size : size;                                \
    }                                                               \
    BUILTIN uwide __clast_cast_wide(F x) {                          \
        ulong high = fabs(x) * (F)0x1p-64f;                         \
        ulong low = fabs(x) - (F)high * (F)0x1p64f;                 \
        return negate_if(x < 0, (uwide)high << 64 | low);           \
    }
CASTS(float)
CASTS(double)

// An integer that float has to round is far beyond half's range either way.
BUILTIN half __clast_cast_half(uwide x) { return convert_half(__clast_cast_float(x)); }
BUILTIN half __clast_cast_half(wide x) { return convert_half(__clast_cast_float(x)); }
BUILTIN uwide __clast_cast_wide(half x) { return __clast_cast_wide((float)x); }
