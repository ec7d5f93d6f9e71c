// The common functions.

#include "overloads.h"

#pragma OPENCL FP_CONTRACT ON

#define COMMON(N, T, S, U)                                                             \
    BUILTIN T##N min(T##N a, T##N b) { return __builtin_elementwise_minnum(a, b); }    \
    BUILTIN T##N max(T##N a, T##N b) { return __builtin_elementwise_maxnum(a, b); }    \
    BUILTIN T##N clamp(T##N x, T##N low, T##N high) { return min(max(x, low), high); } \
    BUILTIN T##N degrees(T##N x) { return x * (T)(180 / M_PI); }                       \
    BUILTIN T##N radians(T##N x) { return x * (T)(M_PI / 180); }                       \
    BUILTIN T##N mix(T##N x, T##N y, T##N a) { return x + (y - x) * a; }               \
    BUILTIN T##N step(T##N edge, T##N x) { return x < edge ? (T##N)0 : (T##N)1; }      \
    BUILTIN T##N smoothstep(T##N low, T##N high, T##N x) {                             \
        T##N t = clamp((x - low) / (high - low), (T##N)0, (T##N)1);                    \
        return t * t * ((T)3 - (T)2 * t);                                              \
    }                                                                                  \
    BUILTIN T##N sign(T##N x) {                                                        \
        U##N magnitude = AS(U##N, x) & (U)((U)-1 >> 1);                                \
        T##N unit = __builtin_elementwise_copysign((T##N)1, x);                        \
        return isnan(x) ? (T##N)0 : magnitude == (U)0 ? x : unit;                      \
    }
FOR_FLOATS(AT_WIDTHS, COMMON)

#define SCALAR_OPERANDS(N, T, ...)                                                        \
    BUILTIN T##N min(T##N a, T b) { return min(a, (T##N)b); }                             \
    BUILTIN T##N max(T##N a, T b) { return max(a, (T##N)b); }                             \
    BUILTIN T##N clamp(T##N x, T low, T high) { return clamp(x, (T##N)low, (T##N)high); } \
    BUILTIN T##N mix(T##N x, T##N y, T a) { return mix(x, y, (T##N)a); }                  \
    BUILTIN T##N step(T edge, T##N x) { return step((T##N)edge, x); }                     \
    BUILTIN T##N smoothstep(T low, T high, T##N x) { return smoothstep((T##N)low, (T##N)high, x); }
FOR_FLOATS(AT_VECTORS, SCALAR_OPERANDS)
