// The work-group collective functions.
//
// Each ends with a barrier, so that the next may overwrite the scratch memory. Values lie there as
// `ulong`, whatever their type, so that all accesses agree.

#include "synchronization.h"

#define ADD(a, b) ((a) + (b))

#define COMBINING(T, op, combine, identity)                                        \
    /* Leaves every work-item's inclusive scan in the scratch memory. */           \
    HELPER T scan_##op(T x) {                                                      \
        uint index = __clast_local_index();                                        \
        put(index, x);                                                             \
        barrier(CLK_LOCAL_MEM_FENCE);                                              \
        for (uint distance = 1; distance < work_group_items(); distance *= 2) {    \
            if (index >= distance) {                                               \
                x = combine(get_##T(index - distance), x);                         \
            }                                                                      \
            barrier(CLK_LOCAL_MEM_FENCE);                                          \
            put(index, x);                                                         \
            barrier(CLK_LOCAL_MEM_FENCE);                                          \
        }                                                                          \
        return x;                                                                  \
    }                                                                              \
    BUILTIN T work_group_scan_inclusive_##op(T x) { return finish(scan_##op(x)); } \
    BUILTIN T work_group_scan_exclusive_##op(T x) {                                \
        scan_##op(x);                                                              \
        uint index = __clast_local_index();                                        \
        return finish(index == 0 ? (T)identity : get_##T(index - 1));              \
    }                                                                              \
    BUILTIN T work_group_reduce_##op(T x) {                                        \
        if (__clast_sub_group_size() == 0) {                                       \
            scan_##op(x);                                                          \
            return finish(get_##T(work_group_items() - 1));                        \
        }                                                                          \
        T part = sub_group_reduce_##op(x);                                         \
        if (__clast_sub_group_local_id() == 0) {                                   \
            put(__clast_sub_group_id(), part);                                     \
        }                                                                          \
        barrier(CLK_LOCAL_MEM_FENCE);                                              \
        T total = get_##T(0);                                                      \
        for (uint i = 1; i < __clast_sub_group_count(); i++) {                     \
            total = combine(total, get_##T(i));                                    \
        }                                                                          \
        return finish(total);                                                      \
    }

#define COLLECTIVES(T, U, LOWEST, HIGHEST)                                               \
    HELPER void put(uint slot, T x) { __clast_work_group_scratch()[slot] = AS(U, x); }   \
    HELPER T get_##T(uint slot) { return AS(T, (U)__clast_work_group_scratch()[slot]); } \
    HELPER T finish(T result) {                                                          \
        barrier(CLK_LOCAL_MEM_FENCE);                                                    \
        return result;                                                                   \
    }                                                                                    \
    COMBINING(T, add, ADD, 0)                                                            \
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
COLLECTIVES(int, uint, INT_MIN, INT_MAX)
COLLECTIVES(uint, uint, 0, UINT_MAX)
COLLECTIVES(long, ulong, LONG_MIN, LONG_MAX)
COLLECTIVES(ulong, ulong, 0, ULONG_MAX)
COLLECTIVES(half, ushort, -INFINITY, INFINITY)
COLLECTIVES(float, uint, -INFINITY, INFINITY)
COLLECTIVES(double, ulong, -INFINITY, INFINITY)

BUILTIN int work_group_all(int predicate) { return work_group_reduce_min(predicate != 0); }

BUILTIN int work_group_any(int predicate) { return work_group_reduce_max(predicate != 0); }
