// The geometric functions.

#include "overloads.h"

#pragma OPENCL FP_CONTRACT ON

#define FOR_SHORT_VECTORS(M, ...) M(2, __VA_ARGS__) M(3, __VA_ARGS__) M(4, __VA_ARGS__)
#define FOR_SHORT_WIDTHS(M, ...) M(, __VA_ARGS__) FOR_SHORT_VECTORS(M, __VA_ARGS__)

#define PRODUCTS(T, ...)                                                             \
    BUILTIN T dot(T a, T b) { return a * b; }                                        \
    BUILTIN T dot(T##2 a, T##2 b) { return a.x * b.x + a.y * b.y; }                  \
    BUILTIN T dot(T##3 a, T##3 b) { return a.z * b.z + dot(a.xy, b.xy); }            \
    BUILTIN T dot(T##4 a, T##4 b) { return a.w * b.w + dot(a.xyz, b.xyz); }          \
    BUILTIN T##3 cross(T##3 a, T##3 b) { return a.yzx * b.zxy - a.zxy * b.yzx; }     \
    BUILTIN T##4 cross(T##4 a, T##4 b) { return (T##4)(cross(a.xyz, b.xyz), (T)0); } \
    BUILTIN T length(T x) { return __builtin_elementwise_abs(x); }                   \
    BUILTIN T normalize(T x) { return isnan(x) ? x : sign(x); }
FOR_FLOATS(PRODUCTS)

// A sum of squares below TINY may have lost bits, and an infinite one may have overflowed. Then the
// vector is scaled by UP or DOWN, powers of two that bring all such sums into range.
#define NORMS(N, T, TINY, UP, DOWN)                                                  \
    BUILTIN T length(T##N p) {                                                       \
        T squares = dot(p, p), undo = 1;                                             \
        if (squares < TINY || squares == INFINITY) {                                 \
            p *= squares < TINY ? UP : DOWN;                                         \
            undo = squares < TINY ? 1 / UP : 1 / DOWN;                               \
            squares = dot(p, p);                                                     \
        }                                                                            \
        return sqrt(squares) * undo;                                                 \
    }                                                                                \
    BUILTIN T##N normalize(T##N p) {                                                 \
        T squares = dot(p, p);                                                       \
        if (squares < TINY || squares == INFINITY) {                                 \
            p *= squares < TINY ? UP : DOWN;                                         \
            if (any(isinf(p))) {                                                     \
                p = __builtin_elementwise_copysign(isinf(p) ? (T##N)1 : (T##N)0, p); \
            }                                                                        \
            squares = dot(p, p);                                                     \
            squares = squares == 0 ? 1 : squares;                                    \
        }                                                                            \
        return p * rsqrt(squares);                                                   \
    }
FOR_SHORT_VECTORS(NORMS, float, 0x1p-100f, 0x1p100f, 0x1p-66f)
FOR_SHORT_VECTORS(NORMS, double, 0x1p-900, 0x1p600, 0x1p-514)

#define HALF_NORMS(N, ...)                                                                  \
    BUILTIN half length(half##N p) { return convert_half(fast_length(CAST(float, N, p))); } \
    BUILTIN half##N normalize(half##N p) { return convert_half##N(normalize(CAST(float, N, p))); }
FOR_SHORT_VECTORS(HALF_NORMS)

#define DISTANCE(N, T) \
    BUILTIN T distance(T##N a, T##N b) { return length(a - b); }
FOR_SHORT_WIDTHS(DISTANCE, half)
FOR_SHORT_WIDTHS(DISTANCE, float)
FOR_SHORT_WIDTHS(DISTANCE, double)

PURE float __glsl_InverseSqrt(float);

#define FAST(N, ...)                                                                        \
    BUILTIN float fast_length(float##N p) { return __builtin_elementwise_sqrt(dot(p, p)); } \
    BUILTIN float fast_distance(float##N a, float##N b) { return fast_length(a - b); }      \
    BUILTIN float##N fast_normalize(float##N p) {                                           \
        float squares = dot(p, p);                                                          \
        return p * (squares < FLT_MIN ? 1.0f : __glsl_InverseSqrt(squares));                \
    }
FOR_SHORT_WIDTHS(FAST)
