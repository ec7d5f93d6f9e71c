// The number format that the algorithms in this directory are written on. A file defines REAL_BITS
// as 32 or 64 before it includes them.
//
// Every algorithm holds on three kinds of device, without asking which it runs on unless that is
// faster: `Fma` may round once or twice, denormals may be flushed by any instruction or by none, and
// division and roots are only as good as Vulkan promises for floats, even for doubles.

#pragma once

#include "functions.h"

#if REAL_BITS == 32
typedef float real;
typedef float2 real2;
typedef uint word;
typedef int signed_word;
#define R(literal) literal##f
#define PICK(for_float, for_double) (for_float)
#else
typedef double real;
typedef double2 real2;
typedef ulong word;
typedef long signed_word;
#define R(literal) literal
#define PICK(for_float, for_double) (for_double)
#endif

#define DIGITS PICK(24, 53)
#define BIAS PICK(127, 1023)
#define MIN_NORMAL PICK(0x1p-126f, 0x1p-1022)
#define SIGN_BIT ((word)1 << (REAL_BITS - 1))
#define UNIT_BIT ((word)1 << (DIGITS - 1))
#define FRACTION_BITS (UNIT_BIT - 1)
#define EXPONENT_BITS (SIGN_BIT - UNIT_BIT)
#define INF ((real)INFINITY)
#define NOT_A_NUMBER ((real)__builtin_nanf(""))

// A rare path, which must not swell its callers.
#define OUT_OF_LINE static __attribute__((overloadable, noinline, const))

PURE real __spirv_FDiv(real, real);
PURE real __glsl_Sqrt(real);
PURE word __clast_umul_hi(word, word);
#if REAL_BITS == 64
PURE float __spirv_FDiv(float, float);
#endif
PURE float __glsl_InverseSqrt(float);
PURE float __glsl_Exp(float);
PURE float __glsl_Exp2(float);
PURE float __glsl_Log(float);
PURE float __glsl_Log2(float);
PURE float __glsl_Sin(float);
PURE float __glsl_Cos(float);

// The relaxed limits cover floats alone.
HELPER bool relaxed(void) { return REAL_BITS == 32 && __clast_relaxed_math(); }

// False where a denormal argument may count as zero. Doubles never allow that.
HELPER bool denormals_count(void) { return REAL_BITS == 64 || __clast_has_denormals(32); }

// Whether the device's `Sqrt`, `Exp2` and `Log2` are known to be better than Vulkan promises.
HELPER bool fine_approximations(void) {
    return REAL_BITS == 32 && __clast_has_fine_approximations(32) &&
           __clast_has_fused_fma(32) && !denormals_count();
}

HELPER word bits_of(real x) { return AS(word, x); }
HELPER real from_bits(word bits) { return AS(real, bits); }

HELPER real magnitude(real x) { return __builtin_elementwise_abs(x); }
HELPER real with_sign_of(real x, real sign) { return __builtin_elementwise_copysign(x, sign); }
HELPER real times_sign_of(real x, real sign) {
    return from_bits(bits_of(x) ^ (bits_of(sign) & SIGN_BIT));
}
HELPER real negate_if(bool negate, real x) { return negate ? -x : x; }
HELPER bool has_sign(real x) { return (signed_word)bits_of(x) < 0; }
HELPER bool is_nan(real x) { return x != x; }
HELPER bool is_finite(real x) { return magnitude(x) < INF; }
HELPER bool is_integer(real x) { return __builtin_elementwise_trunc(x) == x; }

// These pass a NaN on.
HELPER real at_most(real x, real limit) { return x > limit ? limit : x; }
HELPER real within(real x, real limit) { return magnitude(x) > limit ? with_sign_of(limit, x) : x; }

HELPER int lesser(int a, int b) { return a < b ? a : b; }
HELPER int greater(int a, int b) { return a > b ? a : b; }
HELPER int leading_zeros(word x) { return PICK(__builtin_clz(x), __builtin_clzl(x)); }

// The exponent field without its bias, and 2^n for the exponents of normal numbers.
HELPER int exponent_of(real x) {
    return (int)((bits_of(x) & EXPONENT_BITS) >> (DIGITS - 1)) - BIAS;
}
HELPER real power_of_two(int n) { return from_bits((word)(uint)(n + BIAS) << (DIGITS - 1)); }

// x 2^n for x near 1 and n up to twice the exponent range, rounded once.
HELPER real scale(real x, int n) { return x * power_of_two(n >> 1) * power_of_two(n - (n >> 1)); }

// a b + c, rounded once or twice.
HELPER real muladd(real a, real b, real c) { return __builtin_elementwise_fma(a, b, c); }

// An integer in both forms. `low` holds its last 32 bits.
typedef struct {
    real value;
    int low;
} integer;

// The integer nearest to a b, which is below 2^(DIGITS - 2). The addition does the rounding, since
// GPUs round and convert at a fraction of the speed at which they add.
HELPER integer nearest_integer(real a, real b) {
    const real shifter = PICK(0x1.8p23f, 0x1.8p52);
    real shifted = muladd(a, b, shifter);
    return (integer){shifted - shifter, (int)(uint)(bits_of(shifted) - bits_of(shifter))};
}

// The unevaluated sum hi + lo, for about twice the precision.
typedef struct {
    real hi, lo;
} pair;

HELPER pair exact_sum(real a, real b) {
    real sum = a + b;
    real b_part = sum - a;
    return (pair){sum, (a - (sum - b_part)) + (b - b_part)};
}

// `large` is zero or has at least the exponent of `small`.
HELPER pair ordered_sum(real large, real small) {
    real sum = large + small;
    return (pair){sum, small - (sum - large)};
}

HELPER real upper_digits(real x) {
    const word last = (word)1 << PICK(12, 27);
    return from_bits((bits_of(x) + last / 2) & -last);
}

// Exact unless the product is near overflow or underflow.
HELPER pair exact_product(real a, real b) {
    real product = a * b;
    if (__clast_has_fused_fma(REAL_BITS))
        return (pair){product, muladd(a, b, -product)};
    real a1 = upper_digits(a), a2 = a - a1;
    real b1 = upper_digits(b), b2 = b - b1;
    return (pair){product, (a1 * b1 - product) + a1 * b2 + a2 * b1 + a2 * b2};
}

HELPER pair pair_product(pair a, pair b) {
    pair product = exact_product(a.hi, b.hi);
    return (pair){product.hi, muladd(a.hi, b.lo, muladd(a.lo, b.hi, product.lo))};
}

HELPER pair pair_product(pair a, real b) {
    pair product = exact_product(a.hi, b);
    return (pair){product.hi, muladd(a.lo, b, product.lo)};
}

// a b + c where the terms cancel: exact if the result is representable, else all but rounded once.
HELPER real cancel(real a, real b, real c) {
    if (__clast_has_fused_fma(REAL_BITS))
        return muladd(a, b, c);
    pair product = exact_product(a, b);
    pair sum = exact_sum(product.hi, c);
    return sum.hi + (sum.lo + product.lo);
}

HELPER uint top_word(real x) { return bits_of(x) >> (REAL_BITS - 32); }

#if REAL_BITS == 32
// 1 / x within 2.5 ULP and 1 / sqrt(x) within 2, where argument and result are normal.
HELPER float reciprocal(float x) { return __spirv_FDiv(1.0f, x); }
HELPER float inverse_root(float x) { return __glsl_InverseSqrt(x); }
#else
// Doubles refine a float's estimate of the fraction, which is good to 19 bits. Moving bits is
// faster than converting, and reaches every exponent. `top` is added to the upper word.
HELPER double widen_estimate(float estimate, uint top) {
    return from_bits((word)((AS(uint, estimate) >> 3) + ((BIAS - 127) << 20) + top) << 32 | 1);
}

// The estimate's last bit is set, which makes this round correctly where x's digits are all ones.
HELPER double reciprocal(double x) {
    float fraction = AS(float, (top_word(x) << 3 & 0x007fffff) | 0x3f800000);
    uint exponent = (BIAS << 20) - (top_word(x) & 0xfff00000);
    double seed = widen_estimate(__spirv_FDiv(1.0f, fraction), exponent);
    double error = muladd(-x, seed, 1);
    return muladd(muladd(error, error, error), seed, seed);
}

HELPER double inverse_root(double x) {
    float fraction = AS(float, (top_word(x) << 3 & 0x00ffffff) | 0x3f000000);
    uint exponent = (BIAS / 2 << 20) - (top_word(x) >> 1 & 0x3ff00000);
    double seed = widen_estimate(__glsl_InverseSqrt(fraction), exponent);
    double error = muladd(-x * seed, seed, 1);
    return muladd(seed * error, muladd(error, 0.375, 0.5), seed);
}
#endif

// a / b within 0.51 ULP, or 1.5 without a fused `Fma`, for the divisors that `reciprocal` takes.
// A zero result may have either sign.
HELPER real quotient(real a, real b) {
    real inverse = reciprocal(b);
    real first = a * inverse;
    return muladd(muladd(-first, b, a), inverse, first);
}

// sqrt(x) within 1 ULP, for x from MIN_NORMAL 2^DIGITS to a quarter of the largest number.
HELPER real positive_root(real x) {
    real inverse = inverse_root(x);
    real first = x * inverse;
    return muladd(muladd(-first, first, x), R(0.5) * inverse, first);
}

// The same, or zero, or NaN for a negative x.
HELPER real root(real x) {
    return x == 0 ? 0 : REAL_BITS == 64 && x < 0 ? NOT_A_NUMBER : positive_root(x);
}

// x as `fraction` 2^`exponent`, with 1 <= |fraction| < 2. Both mean something only if `ordinary`:
// x is finite and, as the device sees it, not zero.
typedef struct {
    real fraction;
    int exponent;
    bool ordinary;
} parts;

HELPER parts split(real x) {
    bool tiny = denormals_count() && magnitude(x) < MIN_NORMAL;
    real normal = tiny ? x * power_of_two(DIGITS) : x;
    real fraction = from_bits((bits_of(normal) & ~EXPONENT_BITS) | bits_of(1));
    bool ordinary = magnitude(normal) >= MIN_NORMAL && is_finite(normal);
    return (parts){fraction, exponent_of(normal) - (tiny ? DIGITS : 0), ordinary};
}

// What a number that is not ordinary stands for: a denormal becomes zero.
HELPER real flushed(real x) { return magnitude(x) < MIN_NORMAL ? with_sign_of(0, x) : x; }

#if REAL_BITS == 32
#include "coefficients_float.h"
#else
#include "coefficients_double.h"
#endif
