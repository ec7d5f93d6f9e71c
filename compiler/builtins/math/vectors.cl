// The vector forms of the math functions, and their forms for pointers that are not private. Only
// declarations of the scalar forms are in this file, so that none is copied into each lane.

#include "functions.h"

#pragma clang attribute push(__attribute__((always_inline)), apply_to = function)

#define UNARY(name, T) DECLARE(T, name, T) VECTORIZE_1(T, name, T)
#define BINARY(name, T, SECOND) DECLARE(T, name, T, SECOND) VECTORIZE_2(T, name, T, SECOND)

#define BY_VALUE(T, S, U, unused)                         \
    FOR_UNARY(UNARY, T)                                   \
    FOR_BINARY(BINARY, T, T)                              \
    BINARY(nextafter, T, T)                               \
    FOR_WITH_INT(BINARY, T, int)                          \
    BROADCAST_2(T, ldexp, int)                            \
    DECLARE(T, fma, T, T, T) VECTORIZE_3(T, fma, T, T, T) \
    DECLARE(int, ilogb, T) VECTORIZE_1(int, ilogb, T)     \
    DECLARE(T, nan, U) VECTORIZE_1(T, nan, U)
FOR_FLOATS(BY_VALUE, )

#define APPROXIMATE(prefix)                                                             \
    UNARY(prefix##cos, float) UNARY(prefix##exp, float) UNARY(prefix##exp2, float)      \
    UNARY(prefix##exp10, float) UNARY(prefix##log, float) UNARY(prefix##log2, float)    \
    UNARY(prefix##log10, float) UNARY(prefix##recip, float) UNARY(prefix##rsqrt, float) \
    UNARY(prefix##sin, float) UNARY(prefix##sqrt, float) UNARY(prefix##tan, float)      \
    BINARY(prefix##divide, float, float) BINARY(prefix##powr, float, float)
APPROXIMATE(half_)
APPROXIMATE(native_)

// The functions with a second result, of type P, have one or two arguments before its pointer.
#define PARAMETERS_1(T) T x
#define PARAMETERS_2(T) T x, T y
#define ARGUMENTS_1(PART, N) PART(N, x)
#define ARGUMENTS_2(PART, N) PART(N, x), PART(N, y)
#define WHOLE(N, x) x

#define IN_PARTS(N, name, COUNT, T, P)                               \
    BUILTIN T##N name(PARAMETERS_##COUNT(T##N), private P##N *out) { \
        __typeof__(LO(N, *out)) low;                                 \
        __typeof__(HI(N, *out)) high;                                \
        T##N first = (T##N)(name(ARGUMENTS_##COUNT(LO, N), &low),    \
                            name(ARGUMENTS_##COUNT(HI, N), &high));  \
        *out = (P##N)(low, high);                                    \
        return first;                                                \
    }

#define IN_SPACE(N, SPACE, name, COUNT, T, P)                      \
    BUILTIN T##N name(PARAMETERS_##COUNT(T##N), SPACE P##N *out) { \
        P##N second;                                               \
        T##N first = name(ARGUMENTS_##COUNT(WHOLE, N), &second);   \
        *out = second;                                             \
        return first;                                              \
    }

#define TWO_RESULTS(name, COUNT, T, P)                   \
    DECLARE(T, name, PARAMETERS_##COUNT(T), private P *) \
    FOR_VECTORS(IN_PARTS, name, COUNT, T, P)             \
    FOR_WIDTHS(IN_SPACE, global, name, COUNT, T, P)      \
    FOR_WIDTHS(IN_SPACE, local, name, COUNT, T, P)       \
    FOR_WIDTHS(IN_SPACE, generic, name, COUNT, T, P)

#define BY_POINTER(T, S, U, unused)  \
    TWO_RESULTS(fract, 1, T, T)      \
    TWO_RESULTS(modf, 1, T, T)       \
    TWO_RESULTS(sincos, 1, T, T)     \
    TWO_RESULTS(frexp, 1, T, int)    \
    TWO_RESULTS(lgamma_r, 1, T, int) \
    TWO_RESULTS(remquo, 2, T, int)
FOR_FLOATS(BY_POINTER, )

#pragma clang attribute pop
