// The math functions by shape, as lists that call M(name, ...).

#pragma once

#include "../overloads.h"

// A built-in that is cheaper than a call, or that writes through a pointer.
#define SMALL_BUILTIN BUILTIN __attribute__((always_inline))

// T name(T)
#define FOR_UNARY(M, ...)                                                                   \
    M(acos, __VA_ARGS__) M(acosh, __VA_ARGS__) M(acospi, __VA_ARGS__) M(asin, __VA_ARGS__)  \
    M(asinh, __VA_ARGS__) M(asinpi, __VA_ARGS__) M(atan, __VA_ARGS__) M(atanh, __VA_ARGS__) \
    M(atanpi, __VA_ARGS__) M(cbrt, __VA_ARGS__) M(cos, __VA_ARGS__) M(cosh, __VA_ARGS__)    \
    M(cospi, __VA_ARGS__) M(erf, __VA_ARGS__) M(erfc, __VA_ARGS__) M(exp, __VA_ARGS__)      \
    M(exp10, __VA_ARGS__) M(exp2, __VA_ARGS__) M(expm1, __VA_ARGS__) M(lgamma, __VA_ARGS__) \
    M(log, __VA_ARGS__) M(log10, __VA_ARGS__) M(log1p, __VA_ARGS__) M(log2, __VA_ARGS__)    \
    M(logb, __VA_ARGS__) M(round, __VA_ARGS__) M(rsqrt, __VA_ARGS__) M(sin, __VA_ARGS__)    \
    M(sinh, __VA_ARGS__) M(sinpi, __VA_ARGS__) M(sqrt, __VA_ARGS__) M(tan, __VA_ARGS__)     \
    M(tanh, __VA_ARGS__) M(tanpi, __VA_ARGS__) M(tgamma, __VA_ARGS__)

// T name(T, T), without nextafter, which alone cannot take halves through floats.
#define FOR_BINARY(M, ...)                                                                  \
    M(atan2, __VA_ARGS__) M(atan2pi, __VA_ARGS__) M(fdim, __VA_ARGS__) M(fmod, __VA_ARGS__) \
    M(hypot, __VA_ARGS__) M(maxmag, __VA_ARGS__) M(minmag, __VA_ARGS__) M(pow, __VA_ARGS__) \
    M(powr, __VA_ARGS__) M(remainder, __VA_ARGS__) M(__clast_divide, __VA_ARGS__)

// T name(T, int)
#define FOR_WITH_INT(M, ...) M(ldexp, __VA_ARGS__) M(pown, __VA_ARGS__) M(rootn, __VA_ARGS__)

// Declares `R name(...)`. A file that defines one overload of a built-in no longer sees Clang's.
#define DECLARE(R, name, ...) BUILTIN R name(__VA_ARGS__);
