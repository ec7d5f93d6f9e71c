// The integer functions. Arithmetic that may wrap is done on the unsigned type.

#include "overloads.h"

#define ANY_INTEGER(N, T, S, U)                                                                 \
    BUILTIN T##N min(T##N a, T##N b) { return __builtin_elementwise_min(a, b); }                \
    BUILTIN T##N max(T##N a, T##N b) { return __builtin_elementwise_max(a, b); }                \
    BUILTIN T##N clamp(T##N x, T##N low, T##N high) { return min(max(x, low), high); }          \
    BUILTIN U##N abs_diff(T##N a, T##N b) { return AS(U##N, max(a, b)) - AS(U##N, min(a, b)); } \
    BUILTIN T##N add_sat(T##N a, T##N b) { return __builtin_elementwise_add_sat(a, b); }        \
    BUILTIN T##N sub_sat(T##N a, T##N b) { return __builtin_elementwise_sub_sat(a, b); }        \
    BUILTIN T##N hadd(T##N a, T##N b) { return (a & b) + ((a ^ b) >> 1); }                      \
    BUILTIN T##N rhadd(T##N a, T##N b) { return (a | b) - ((a ^ b) >> 1); }                     \
    BUILTIN T##N clz(T##N x) { return __builtin_elementwise_clzg(x, (T##N)BITS(T)); }           \
    BUILTIN T##N ctz(T##N x) { return __builtin_elementwise_ctzg(x, (T##N)BITS(T)); }           \
    BUILTIN T##N popcount(T##N x) { return __builtin_elementwise_popcount(x); }                 \
    BUILTIN T##N rotate(T##N x, T##N n) { return __builtin_elementwise_fshl(x, x, n); }
FOR_INTEGERS(AT_WIDTHS, ANY_INTEGER)

#define SCALAR_BOUNDS(N, T, ...)                              \
    BUILTIN T##N min(T##N a, T b) { return min(a, (T##N)b); } \
    BUILTIN T##N max(T##N a, T b) { return max(a, (T##N)b); } \
    BUILTIN T##N clamp(T##N x, T low, T high) { return clamp(x, (T##N)low, (T##N)high); }
FOR_INTEGERS(AT_VECTORS, SCALAR_BOUNDS)

#define SIGNED_ABS(N, T, S, U) \
    BUILTIN U##N abs(T##N x) { return AS(U##N, __builtin_elementwise_abs(x)); }
#define UNSIGNED_ABS(N, T, S, U) \
    BUILTIN U##N abs(T##N x) { return x; }
FOR_SIGNED(AT_WIDTHS, SIGNED_ABS)
FOR_UNSIGNED(AT_WIDTHS, UNSIGNED_ABS)

// W is the integer twice as wide as T, and UW its unsigned form.
#define WIDENING(N, T, U, W, UW)                                            \
    BUILTIN W##N upsample(T##N high, U##N low) {                            \
        return CAST(W, N, CAST(UW, N, high) << BITS(T) | CAST(UW, N, low)); \
    }                                                                       \
    BUILTIN T##N mad_sat(T##N a, T##N b, T##N c) {                          \
        W##N exact = CAST(W, N, a) * CAST(W, N, b) + CAST(W, N, c);         \
        return convert_##T##N##_sat(exact);                                 \
    }
FOR_WIDTHS(WIDENING, char, uchar, short, ushort)
FOR_WIDTHS(WIDENING, uchar, uchar, ushort, ushort)
FOR_WIDTHS(WIDENING, short, ushort, int, uint)
FOR_WIDTHS(WIDENING, ushort, ushort, uint, uint)
FOR_WIDTHS(WIDENING, int, uint, long, ulong)
FOR_WIDTHS(WIDENING, uint, uint, ulong, ulong)

#define NARROW_MUL_HI(N, T, W)                                       \
    BUILTIN T##N mul_hi(T##N a, T##N b) {                            \
        return CAST(T, N, CAST(W, N, a) * CAST(W, N, b) >> BITS(T)); \
    }
FOR_WIDTHS(NARROW_MUL_HI, char, int)
FOR_WIDTHS(NARROW_MUL_HI, uchar, uint)
FOR_WIDTHS(NARROW_MUL_HI, short, int)
FOR_WIDTHS(NARROW_MUL_HI, ushort, uint)

#define WIDE_MUL_HI(T, primitive)                          \
    PURE T primitive(T, T);                                \
    BUILTIN T mul_hi(T a, T b) { return primitive(a, b); } \
    VECTORIZE_2(T, mul_hi, T, T)
WIDE_MUL_HI(int, __clast_smul_hi)
WIDE_MUL_HI(uint, __clast_umul_hi)
WIDE_MUL_HI(long, __clast_smul_hi)
WIDE_MUL_HI(ulong, __clast_umul_hi)

#define MAD_HI(N, T, S, U)                                       \
    BUILTIN T##N mad_hi(T##N a, T##N b, T##N c) {                \
        return CAST(T, N, AS(U##N, mul_hi(a, b)) + AS(U##N, c)); \
    }
FOR_INTEGERS(AT_WIDTHS, MAD_HI)

BUILTIN ulong mad_sat(ulong a, ulong b, ulong c) {
    return mul_hi(a, b) != 0 ? ULONG_MAX : add_sat(a * b, c);
}

BUILTIN long mad_sat(long a, long b, long c) {
    ulong low = (ulong)a * (ulong)b + (ulong)c;
    long high = mul_hi(a, b) + (c >> 63) + (low < (ulong)c);
    // The 128-bit sum fits if its high half only repeats the low half's sign.
    return high == (long)low >> 63 ? (long)low : high < 0 ? LONG_MIN : LONG_MAX;
}

VECTORIZE_3(ulong, mad_sat, ulong, ulong, ulong)
VECTORIZE_3(long, mad_sat, long, long, long)

// The result is undefined where an operand needs more than 24 bits, so a full product will do.
#define PRODUCTS_24(N, T)                                                                    \
    BUILTIN T##N mul24(T##N a, T##N b) { return AS(T##N, AS(uint##N, a) * AS(uint##N, b)); } \
    BUILTIN T##N mad24(T##N a, T##N b, T##N c) {                                             \
        return AS(T##N, AS(uint##N, a) * AS(uint##N, b) + AS(uint##N, c));                   \
    }
FOR_WIDTHS(PRODUCTS_24, int)
FOR_WIDTHS(PRODUCTS_24, uint)
