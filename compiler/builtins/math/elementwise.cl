// The math functions that are one instruction, or bit manipulation alone, at every type and width.

#include "functions.h"

#define INSTRUCTIONS(N, T, S, U)                                                                 \
    SMALL_BUILTIN T##N fabs(T##N x) { return __builtin_elementwise_abs(x); }                     \
    SMALL_BUILTIN T##N ceil(T##N x) { return __builtin_elementwise_ceil(x); }                    \
    SMALL_BUILTIN T##N floor(T##N x) { return __builtin_elementwise_floor(x); }                  \
    SMALL_BUILTIN T##N rint(T##N x) { return __builtin_elementwise_roundeven(x); }               \
    SMALL_BUILTIN T##N trunc(T##N x) { return __builtin_elementwise_trunc(x); }                  \
    SMALL_BUILTIN T##N copysign(T##N x, T##N y) { return __builtin_elementwise_copysign(x, y); } \
    SMALL_BUILTIN T##N fmax(T##N x, T##N y) { return __builtin_elementwise_maxnum(x, y); }       \
    SMALL_BUILTIN T##N fmin(T##N x, T##N y) { return __builtin_elementwise_minnum(x, y); }       \
    SMALL_BUILTIN T##N mad(T##N a, T##N b, T##N c) {                                             \
        _Pragma("OPENCL FP_CONTRACT ON") return a * b + c;                                       \
    }
FOR_FLOATS(AT_WIDTHS, INSTRUCTIONS)

#define WITH_SCALAR(N, T, S, U)                                       \
    SMALL_BUILTIN T##N fmax(T##N x, T y) { return fmax(x, (T##N)y); } \
    SMALL_BUILTIN T##N fmin(T##N x, T y) { return fmin(x, (T##N)y); }
FOR_FLOATS(AT_VECTORS, WITH_SCALAR)

// Magnitudes are compared as integers, which tells denormals apart on every device.
#define NEXTAFTER(T, S, U, unused)                                                 \
    SMALL_BUILTIN T nextafter(T x, T y) {                                          \
        const U sign = (U)1 << (BITS(T) - 1), infinity = AS(U, (T)INFINITY);       \
        U from = AS(U, x), to = AS(U, y);                                          \
        U from_size = from & ~sign, to_size = to & ~sign;                          \
        bool outward = (from & sign) == (to & sign) && to_size > from_size;        \
        U next = from_size == 0 ? (to & sign) | 1 : outward ? from + 1 : from - 1; \
        if (from == to || (from_size | to_size) == 0)                              \
            next = to;                                                             \
        return from_size > infinity || to_size > infinity ? (T)NAN : AS(T, next);  \
    }
FOR_FLOATS(NEXTAFTER, )
