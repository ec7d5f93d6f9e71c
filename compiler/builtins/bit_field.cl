// `cl_khr_extended_bit_ops`. A field may be empty or fill its type, and shifts wrap their count.

#include "overloads.h"

// Moves the field to the top of a W, and from there to the bottom, so that W decides the sign.
#define EXTRACT(N, T, U, W, name)                                   \
    BUILTIN W##N name(T##N base, uint offset, uint count) {         \
        U##N top = AS(U##N, base) << (U)(BITS(T) - offset - count); \
        W##N field = AS(W##N, top) >> (U)(BITS(T) - count);         \
        return count == 0 ? (W##N)0 : field;                        \
    }

#define BIT_FIELDS(N, T, S, U)                                                            \
    EXTRACT(N, T, U, S, bitfield_extract_signed)                                          \
    EXTRACT(N, T, U, U, bitfield_extract_unsigned)                                        \
    BUILTIN T##N bitfield_insert(T##N base, T##N insert, uint offset, uint count) {       \
        U mask = count == 0 ? 0 : (U)-1 >> (BITS(T) - count) << offset;                   \
        return bitselect(base, CAST(T, N, AS(U##N, insert) << (U)offset), (T##N)(T)mask); \
    }                                                                                     \
    BUILTIN T##N bit_reverse(T##N x) { return __builtin_elementwise_bitreverse(x); }
FOR_INTEGERS(AT_WIDTHS, BIT_FIELDS)
