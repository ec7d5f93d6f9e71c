// Each function's reference and its limits, which are the specification's.

#define _GNU_SOURCE
#include <limits.h>
#include <math.h>

#include "accuracy.h"

static long double sinpi_of(long double x) {
    long double r = remainderl(x, 2);
    if (fabsl(r) > 0.5L)
        r = copysignl(1, r) - r;
    return r == 0 ? copysignl(0, x) : sinl(r * M_PIl);
}

static long double cospi_of(long double x) {
    return sinl((0.5L - fabsl(remainderl(x, 2))) * M_PIl);
}

static long double powr_of(long double x, long double y) {
    bool undefined = x < 0 || isnan(x) || isnan(y) || (y == 0 && (x == 0 || isinf(x))) ||
                     (x == 1 && isinf(y));
    return undefined ? NAN : powl(fabsl(x), y);
}

// The root of the power of two is taken apart, or the rounding of 1 / n would be magnified.
static long double rootn_of(long double x, int n) {
    if (n == 0 || (x < 0 && n % 2 == 0))
        return NAN;
    long whole = isfinite(x) && x != 0 ? ilogbl(x) / (long)n : 0;
    long double root = ldexpl(powl(ldexpl(fabsl(x), -whole * n), 1.0L / n), whole);
    return n % 2 ? copysignl(root, x) : root;
}

static long double fract_of(const struct type *type, long double x) {
    if (x == 0 || isinf(x))
        return copysignl(0, x);
    long double fraction = type->index == DOUBLE ? (double)x - floor(x) : x - floorl(x);
    return isnan(x) ? x : fminl(fraction, 1 - ldexpl(1, -type->digits));
}

static long double nextafter_of(const struct type *type, long double x, long double y) {
    if (isnan(x) || isnan(y) || x == y)
        return isnan(x) ? x : y;
    if (isinf(x))
        return copysignl(ldexpl(2 - ldexpl(2, -type->digits), type->max_exponent), x);
    int exponent = ilogbl(nextafterl(x, y));
    exponent = exponent < type->min_exponent ? type->min_exponent : exponent;
    long double next = x + copysignl(ldexpl(2, exponent - type->digits), y - x);
    return next == 0 ? copysignl(0, x) : next;
}

static int seven_quotient_bits(long double x, long double y) {
    if (!isfinite(x) || !isfinite(y) || y == 0)
        return 0;
    long double part = fmodl(fabsl(x), 128 * fabsl(y));
    int bits = (int)rintl((part - remainderl(part, fabsl(y))) / fabsl(y)) & 127;
    return !signbit(x) != !signbit(y) ? -bits : bits;
}

static int gamma_sign(long double x) {
    return x > 0 ? 1 : isnan(x) || x == floorl(x) ? 0 : fmodl(floorl(x), 2) == 0 ? 1 : -1;
}

// Rounding a long double to a double would round twice, so doubles use the host's own operation.
#define ROUNDED_ONCE(for_double, otherwise) (type->index == DOUBLE ? (for_double) : (otherwise))
#define QUOTIENT ROUNDED_ONCE((double)x / (double)y, x / y)
#define ROOT ROUNDED_ONCE(sqrt(x), sqrtl(x))
#define ROUND_CORRECTLY "-cl-fp32-correctly-rounded-divide-sqrt"

// F(name, statement, flags, half's limit, float's, double's, options, expected results...)
#define UNARY(F, name, h, f, d, value) F(name, "r = " #name "(x)", 0, h, f, d, "", .r = value)
#define BINARY(F, name, flags, h, f, d, value) \
    F(name, "r = " #name "(x, y)", USES_Y | flags, h, f, d, "", .r = value)
#define WITH_INT(F, name, h, f, d, value) \
    F(name, "r = " #name "(x, n)", USES_N, h, f, d, "", .r = value)
#define COARSE(F, name, value) \
    F(name, "r = " #name "(x)", ALWAYS_MAY_FLUSH, -1, 8192, -1, "", .r = value)

#define ALL(F) \
    UNARY(F, acos, 2, 4, 4, acosl(x)) \
    UNARY(F, acosh, 2, 4, 4, acoshl(x)) \
    UNARY(F, acospi, 2, 5, 5, acosl(x) / M_PIl) \
    UNARY(F, asin, 2, 4, 4, asinl(x)) \
    UNARY(F, asinh, 2, 4, 4, asinhl(x)) \
    UNARY(F, asinpi, 2, 5, 5, asinl(x) / M_PIl) \
    UNARY(F, atan, 2, 5, 5, atanl(x)) \
    BINARY(F, atan2, 0, 2, 6, 6, atan2l(x, y)) \
    BINARY(F, atan2pi, 0, 2, 6, 6, atan2l(x, y) / M_PIl) \
    UNARY(F, atanh, 2, 5, 5, atanhl(x)) \
    UNARY(F, atanpi, 2, 5, 5, atanl(x) / M_PIl) \
    UNARY(F, cbrt, 2, 2, 2, cbrtl(x)) \
    UNARY(F, ceil, 0, 0, 0, ceill(x)) \
    BINARY(F, copysign, 0, 0, 0, 0, copysignl(x, y)) \
    UNARY(F, cos, 2, 4, 4, cosl(x)) \
    UNARY(F, cosh, 2, 4, 4, coshl(x)) \
    UNARY(F, cospi, 2, 4, 4, cospi_of(x)) \
    F(divide, "r = x / y", USES_Y, 1, 2.5, 0, "", .r = QUOTIENT) \
    F(divide_correctly, "r = x / y", USES_Y, -1, 0, -1, ROUND_CORRECTLY, .r = QUOTIENT) \
    UNARY(F, erf, 4, 16, 16, erfl(x)) \
    UNARY(F, erfc, 4, 16, 16, erfcl(x)) \
    UNARY(F, exp, 2, 3, 3, expl(x)) \
    UNARY(F, exp10, 2, 3, 3, exp10l(x)) \
    UNARY(F, exp2, 2, 3, 3, exp2l(x)) \
    UNARY(F, expm1, 2, 3, 3, expm1l(x)) \
    UNARY(F, fabs, 0, 0, 0, fabsl(x)) \
    BINARY(F, fdim, 0, 0, 0, 0, ROUNDED_ONCE(fdim(x, y), fdiml(x, y))) \
    UNARY(F, floor, 0, 0, 0, floorl(x)) \
    F(fma, "r = fma(x, y, z)", USES_Y | USES_Z, 0, 0, 0, "", \
      .r = ROUNDED_ONCE(fma(x, y, z), type->index == FLOAT ? fmaf(x, y, z) : x * y + z)) \
    BINARY(F, fmax, ANY_ZERO, 0, 0, 0, fmaxl(x, y)) \
    BINARY(F, fmin, ANY_ZERO, 0, 0, 0, fminl(x, y)) \
    BINARY(F, fmod, 0, 0, 0, 0, fmodl(x, y)) \
    F(fract, "r = fract(x, &s)", 0, 0, 0, 0, "", .r = fract_of(type, x), .s = floorl(x)) \
    F(frexp, "r = frexp(x, &i)", 0, 0, 0, 0, "", \
      .r = frexpl(x, &(int){0}), .i = isnormal(x) ? ilogbl(x) + 1 : 0) \
    BINARY(F, hypot, 0, 2, 4, 4, hypotl(x, y)) \
    F(ilogb, "i = ilogb(x)", 0, 0, 0, 0, "", \
      .i = isnormal(x) ? ilogbl(x) : x == 0 ? INT_MIN : INT_MAX) \
    WITH_INT(F, ldexp, 0, 0, 0, ldexpl(x, n)) \
    F(lgamma_r, "r = lgamma_r(x, &i)", ABSOLUTE_BELOW_1, 4, 32, 32, "", \
      .r = lgammal(x), .i = gamma_sign(x)) \
    UNARY(F, log, 2, 3, 3, logl(x)) \
    UNARY(F, log10, 2, 3, 3, log10l(x)) \
    UNARY(F, log1p, 2, 2, 2, log1pl(x)) \
    UNARY(F, log2, 2, 3, 3, log2l(x)) \
    UNARY(F, logb, 0, 0, 0, logbl(x)) \
    BINARY(F, maxmag, ANY_ZERO, 0, 0, 0, fmaxmagl(x, y)) \
    BINARY(F, minmag, ANY_ZERO, 0, 0, 0, fminmagl(x, y)) \
    F(modf, "r = modf(x, &s)", 0, 0, 0, 0, "", .r = modfl(x, &(long double){0}), .s = truncl(x)) \
    BINARY(F, nextafter, 0, 0, 0, 0, nextafter_of(type, x, y)) \
    BINARY(F, pow, 0, 4, 16, 16, powl(x, y)) \
    WITH_INT(F, pown, 4, 16, 16, powl(x, n)) \
    BINARY(F, powr, 0, 4, 16, 16, powr_of(x, y)) \
    BINARY(F, remainder, 0, 0, 0, 0, remainderl(x, y)) \
    F(remquo, "r = remquo(x, y, &i)", USES_Y, 0, 0, 0, "", \
      .r = remainderl(x, y), .i = seven_quotient_bits(x, y)) \
    UNARY(F, rint, 0, 0, 0, rintl(x)) \
    WITH_INT(F, rootn, 4, 16, 16, rootn_of(x, n)) \
    UNARY(F, round, 0, 0, 0, roundl(x)) \
    UNARY(F, rsqrt, 1, 2, 2, 1 / sqrtl(x)) \
    UNARY(F, sin, 2, 4, 4, sinl(x)) \
    F(sincos, "r = sincos(x, &s)", 0, 2, 4, 4, "", .r = sinl(x), .s = cosl(x)) \
    UNARY(F, sinh, 2, 4, 4, sinhl(x)) \
    UNARY(F, sinpi, 2, 4, 4, sinpi_of(x)) \
    UNARY(F, sqrt, 1.5, 3, 0, ROOT) \
    F(sqrt_correctly, "r = sqrt(x)", 0, -1, 0, -1, ROUND_CORRECTLY, .r = ROOT) \
    UNARY(F, tan, 2, 5, 5, tanl(x)) \
    UNARY(F, tanh, 2, 5, 5, tanhl(x)) \
    UNARY(F, tanpi, 2, 6, 6, sinpi_of(x) / cospi_of(x)) \
    UNARY(F, tgamma, 4, 16, 16, tgammal(x)) \
    UNARY(F, trunc, 0, 0, 0, truncl(x)) \
    COARSE(F, half_exp, expl(x)) \
    COARSE(F, half_exp10, exp10l(x)) \
    COARSE(F, half_exp2, exp2l(x)) \
    COARSE(F, half_recip, 1 / x) \
    COARSE(F, half_rsqrt, 1 / sqrtl(x)) \
    COARSE(F, half_sqrt, sqrtl(x))

#define REFERENCE(name, statement, flags, h, f, d, options, ...)                          \
    static struct results name##_reference(const struct type *type, struct arguments a) { \
        long double x = a.x, y = a.y, z = a.z;                                            \
        int n = a.n;                                                                      \
        (void)type, (void)y, (void)z, (void)n;                                            \
        return (struct results){__VA_ARGS__};                                             \
    }
ALL(REFERENCE)

#define ENTRY(name, statement, flags, h, f, d, options, ...) \
    {#name, statement, name##_reference, flags, {h, f, d}, options},
const struct function FUNCTIONS[] = {ALL(ENTRY)};
const size_t FUNCTION_COUNT = sizeof FUNCTIONS / sizeof *FUNCTIONS;
