// Macros that define one built-in for many types and widths.
//
// A `FOR_*` macro calls its first argument once for each case and passes the others along, after
// the case's own. A width is empty for scalars, so that `T##N` names the type at every width.

#pragma once

#include "primitives.h"

#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#pragma OPENCL EXTENSION cl_khr_fp64 : enable

// Starts the definition of a built-in, and of a helper that only its own file calls.
#define BUILTIN __attribute__((overloadable))
#define HELPER static inline __attribute__((overloadable, always_inline, unused))

// M(N, ...)
#define FOR_VECTORS(M, ...) \
    M(2, __VA_ARGS__) M(3, __VA_ARGS__) M(4, __VA_ARGS__) M(8, __VA_ARGS__) M(16, __VA_ARGS__)
#define FOR_WIDTHS(M, ...) M(, __VA_ARGS__) FOR_VECTORS(M, __VA_ARGS__)

// M(T, S, U, ...), where S and U are the signed and unsigned integers of T's size.
#define FOR_SIGNED(M, ...)               \
    M(char, char, uchar, __VA_ARGS__)    \
    M(short, short, ushort, __VA_ARGS__) \
    M(int, int, uint, __VA_ARGS__)       \
    M(long, long, ulong, __VA_ARGS__)
#define FOR_UNSIGNED(M, ...)              \
    M(uchar, char, uchar, __VA_ARGS__)    \
    M(ushort, short, ushort, __VA_ARGS__) \
    M(uint, int, uint, __VA_ARGS__)       \
    M(ulong, long, ulong, __VA_ARGS__)
#define FOR_FLOATS(M, ...)              \
    M(half, short, ushort, __VA_ARGS__) \
    M(float, int, uint, __VA_ARGS__)    \
    M(double, long, ulong, __VA_ARGS__)
#define FOR_INTEGERS(M, ...) FOR_SIGNED(M, __VA_ARGS__) FOR_UNSIGNED(M, __VA_ARGS__)
#define FOR_TYPES(M, ...) FOR_INTEGERS(M, __VA_ARGS__) FOR_FLOATS(M, __VA_ARGS__)

// Join a list of types to a list of widths: `FOR_FLOATS(AT_WIDTHS, M)` calls M(N, T, S, U).
#define AT_WIDTHS(T, S, U, M) FOR_WIDTHS(M, T, S, U)
#define AT_VECTORS(T, S, U, M) FOR_VECTORS(M, T, S, U)

// M(SPACE, ...)
#define FOR_WRITABLE_SPACES(M, ...) \
    M(global, __VA_ARGS__) M(local, __VA_ARGS__) M(private, __VA_ARGS__) M(generic, __VA_ARGS__)
#define FOR_SPACES(M, ...) FOR_WRITABLE_SPACES(M, __VA_ARGS__) M(constant, __VA_ARGS__)

#define BITS(T) (8 * (int)sizeof(T))

// The bits of `x` as type T, and C's conversion of each lane to type T##N.
#define AS(T, x) __builtin_astype((x), T)
#define CAST(T, N, x) CAST_##N(T##N, x)
#define CAST_(T, x) ((T)(x))
#define CAST_2(T, x) __builtin_convertvector((x), T)
#define CAST_3 CAST_2
#define CAST_4 CAST_2
#define CAST_8 CAST_2
#define CAST_16 CAST_2

// The two parts of a vector of width N.
#define LO(N, x) LO_##N(x)
#define LO_2(x) (x).lo
#define LO_3(x) (x).s01
#define LO_4 LO_2
#define LO_8 LO_2
#define LO_16 LO_2
#define HI(N, x) HI_##N(x)
#define HI_2(x) (x).hi
#define HI_3(x) (x).s2
#define HI_4 HI_2
#define HI_8 HI_2
#define HI_16 HI_2

// Define `R name(A, ...)` at every vector width from its scalar form.
#define VECTORIZE_1(R, name, A) FOR_VECTORS(SPLIT_1, R, name, A)
#define VECTORIZE_2(R, name, A, B) FOR_VECTORS(SPLIT_2, R, name, A, B)
#define VECTORIZE_3(R, name, A, B, C) FOR_VECTORS(SPLIT_3, R, name, A, B, C)
#define SPLIT_1(N, R, name, A) \
    BUILTIN R##N name(A##N a) { return (R##N)(name(LO(N, a)), name(HI(N, a))); }
#define SPLIT_2(N, R, name, A, B)                                          \
    BUILTIN R##N name(A##N a, B##N b) {                                    \
        return (R##N)(name(LO(N, a), LO(N, b)), name(HI(N, a), HI(N, b))); \
    }
#define SPLIT_3(N, R, name, A, B, C)                                                           \
    BUILTIN R##N name(A##N a, B##N b, C##N c) {                                                \
        return (R##N)(name(LO(N, a), LO(N, b), LO(N, c)), name(HI(N, a), HI(N, b), HI(N, c))); \
    }

// Define the vector forms of `T name(T, B)` whose second argument stays a scalar.
#define BROADCAST_2(T, name, B) FOR_VECTORS(BROADCAST_2_AT, T, name, B)
#define BROADCAST_2_AT(N, T, name, B) \
    BUILTIN T##N name(T##N a, B b) { return name(a, (B##N)b); }
