// The work-group collective functions.
//
// Each ends with a barrier, so that the next may overwrite the scratch memory. Values lie there as
// `ulong`, whatever their type, so that all accesses agree.

#include "synchronization.h"

#define ADD(a, b) ((a) + (b))
#define MUL(a, b) ((a) * (b))
#define AND(a, b) ((a) & (b))
#define OR(a, b) ((a) | (b))
#define XOR(a, b) ((a) ^ (b))

// Scans go over chunks of work-items first, each as large as a sub-group.
HELPER uint chunk_size(void) { return __clast_sub_group_size() ? get_max_sub_group_size() : 16; }

#define COMBINING(T, op, combine, identity)                                              \
    /* Leaves each chunk's inclusive scan in the scratch memory. */                      \
    HELPER void scan_chunks_##op(T x) {                                                  \
        uint slot = __clast_local_index();                                               \
        put(slot, x);                                                                    \
        barrier(CLK_LOCAL_MEM_FENCE);                                                    \
        if (__clast_sub_group_size()) {                                                  \
            /* A sub-group's work-items need not be neighbours in the work-group. */     \
            slot = get_sub_group_id() * chunk_size() + get_sub_group_local_id();         \
            x = sub_group_non_uniform_scan_inclusive_##op(get_##T(slot));                \
        } else {                                                                         \
            for (uint i = slot; i % chunk_size() != 0; i--) {                            \
                x = combine(get_##T(i - 1), x);                                          \
            }                                                                            \
            barrier(CLK_LOCAL_MEM_FENCE);                                                \
        }                                                                                \
        put(slot, x);                                                                    \
        barrier(CLK_LOCAL_MEM_FENCE);                                                    \
    }                                                                                    \
    /* Combines the values of the first `count` work-items. */                           \
    HELPER T prefix_##op(T x, uint count) {                                              \
        scan_chunks_##op(x);                                                             \
        T result = count == 0 ? (T)identity : get_##T(count - 1);                        \
        for (uint end = chunk_size(); end < count; end += chunk_size()) {                \
            result = combine(get_##T(end - 1), result);                                  \
        }                                                                                \
        return finish(result);                                                           \
    }                                                                                    \
    BUILTIN T work_group_reduce_##op(T x) { return prefix_##op(x, work_group_items()); } \
    BUILTIN T work_group_scan_inclusive_##op(T x) {                                      \
        return prefix_##op(x, __clast_local_index() + 1);                                \
    }                                                                                    \
    BUILTIN T work_group_scan_exclusive_##op(T x) { return prefix_##op(x, __clast_local_index()); }

#define COLLECTIVES(T, U, LOWEST, HIGHEST)                                               \
    HELPER void put(uint slot, T x) { __clast_work_group_scratch()[slot] = AS(U, x); }   \
    HELPER T get_##T(uint slot) { return AS(T, (U)__clast_work_group_scratch()[slot]); } \
    HELPER T finish(T result) {                                                          \
        barrier(CLK_LOCAL_MEM_FENCE);                                                    \
        return result;                                                                   \
    }                                                                                    \
    COMBINING(T, add, ADD, 0)                                                            \
    COMBINING(T, mul, MUL, 1)                                                            \
    COMBINING(T, min, min, HIGHEST)                                                      \
    COMBINING(T, max, max, LOWEST)                                                       \
    BUILTIN T work_group_broadcast(T value, size_t x, size_t y, size_t z) {              \
        uint source = (z * __clast_local_size(1) + y) * __clast_local_size(0) + x;       \
        if (__clast_local_index() == source) {                                           \
            put(0, value);                                                               \
        }                                                                                \
        barrier(CLK_LOCAL_MEM_FENCE);                                                    \
        return finish(get_##T(0));                                                       \
    }                                                                                    \
    BUILTIN T work_group_broadcast(T value, size_t x, size_t y) {                        \
        return work_group_broadcast(value, x, y, 0);                                     \
    }                                                                                    \
    BUILTIN T work_group_broadcast(T value, size_t x) { return work_group_broadcast(value, x, 0); }

#define INTEGER(T, ...)         \
    COLLECTIVES(T, __VA_ARGS__) \
    COMBINING(T, and, AND, -1)  \
    COMBINING(T, or, OR, 0)     \
    COMBINING(T, xor, XOR, 0)
// Only SPIR-V has the narrow ones.
INTEGER(char, uchar, CHAR_MIN, CHAR_MAX)
INTEGER(uchar, uchar, 0, UCHAR_MAX)
INTEGER(short, ushort, SHRT_MIN, SHRT_MAX)
INTEGER(ushort, ushort, 0, USHRT_MAX)
INTEGER(int, uint, INT_MIN, INT_MAX)
INTEGER(uint, uint, 0, UINT_MAX)
INTEGER(long, ulong, LONG_MIN, LONG_MAX)
INTEGER(ulong, ulong, 0, ULONG_MAX)
COLLECTIVES(half, ushort, -INFINITY, INFINITY)
COLLECTIVES(float, uint, -INFINITY, INFINITY)
COLLECTIVES(double, ulong, -INFINITY, INFINITY)

BUILTIN int work_group_all(int predicate) { return work_group_reduce_min(predicate != 0); }

BUILTIN int work_group_any(int predicate) { return work_group_reduce_max(predicate != 0); }

#define LOGICAL(kind, op)                                         \
    BUILTIN int work_group_##kind##_logical_##op(int predicate) { \
        return work_group_##kind##_##op(predicate != 0) & 1;      \
    }
#define ALL_LOGICAL(op) LOGICAL(reduce, op) LOGICAL(scan_inclusive, op) LOGICAL(scan_exclusive, op)
ALL_LOGICAL(and)
ALL_LOGICAL(or)
ALL_LOGICAL(xor)
