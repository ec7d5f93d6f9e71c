// Reductions and scans over a sub-group.

#include "synchronization.h"

enum { REDUCE, INCLUSIVE_SCAN, EXCLUSIVE_SCAN, CLUSTERED_REDUCE };

#define OVER_SUB_GROUP(OP, ...) __spirv_GroupNonUniform##OP(SCOPE_SUB_GROUP, __VA_ARGS__)

// SPIR-V wants a constant cluster size, no larger than the sub-group.
#define CLUSTER(SIZE, OP, x)                                       \
    if (cluster_size == SIZE && SIZE < __clast_sub_group_size()) { \
        return OVER_SUB_GROUP(OP, CLUSTERED_REDUCE, x, SIZE);      \
    }

// Vulkan has no clustered scans, so sub-groups that are parts of one of its own take turns.
#define SCAN(T, V, name, OP, OPERATION)                                            \
    BUILTIN T sub_group_non_uniform_scan_##name(T x) {                             \
        if (__clast_sub_group_parts() == 1) {                                      \
            return OVER_SUB_GROUP(OP, OPERATION, (V)x);                            \
        }                                                                          \
        for (uint part = 0; part < __clast_sub_group_parts(); part++) {            \
            if (__clast_sub_group_local_id() / get_max_sub_group_size() == part) { \
                x = OVER_SUB_GROUP(OP, OPERATION, (V)x);                           \
            }                                                                      \
        }                                                                          \
        return x;                                                                  \
    }

// The built-ins take T, and the instruction OP works on V.
#define NON_UNIFORM(T, V, op, OP)                                                           \
    IMPURE V __spirv_GroupNonUniform##OP(uint scope, uint operation, V);                    \
    IMPURE V __spirv_GroupNonUniform##OP(uint scope, uint operation, V, uint cluster_size); \
    BUILTIN T sub_group_clustered_reduce_##op(T x, uint cluster_size) {                     \
        CLUSTER(1, OP, (V)x) CLUSTER(2, OP, (V)x) CLUSTER(4, OP, (V)x) CLUSTER(8, OP, (V)x) \
        CLUSTER(16, OP, (V)x) CLUSTER(32, OP, (V)x) CLUSTER(64, OP, (V)x)                   \
        return OVER_SUB_GROUP(OP, REDUCE, (V)x);                                            \
    }                                                                                       \
    BUILTIN T sub_group_non_uniform_reduce_##op(T x) {                                      \
        return __clast_sub_group_parts() == 1                                               \
                   ? OVER_SUB_GROUP(OP, REDUCE, (V)x)                                       \
                   : sub_group_clustered_reduce_##op(x, get_max_sub_group_size());          \
    }                                                                                       \
    SCAN(T, V, inclusive_##op, OP, INCLUSIVE_SCAN)                                          \
    SCAN(T, V, exclusive_##op, OP, EXCLUSIVE_SCAN)

#define UNIFORM(T, op, OP)                                                                \
    NON_UNIFORM(T, T, op, OP)                                                             \
    BUILTIN T sub_group_reduce_##op(T x) { return sub_group_non_uniform_reduce_##op(x); } \
    BUILTIN T sub_group_scan_inclusive_##op(T x) {                                        \
        return sub_group_non_uniform_scan_inclusive_##op(x);                              \
    }                                                                                     \
    BUILTIN T sub_group_scan_exclusive_##op(T x) {                                        \
        return sub_group_non_uniform_scan_exclusive_##op(x);                              \
    }

// SIGN is S or U, as in SPIR-V's names.
#define INTEGER(T, S, U, SIGN)         \
    UNIFORM(T, add, IAdd)              \
    UNIFORM(T, min, SIGN##Min)         \
    UNIFORM(T, max, SIGN##Max)         \
    NON_UNIFORM(T, T, mul, IMul)       \
    NON_UNIFORM(T, T, and, BitwiseAnd) \
    NON_UNIFORM(T, T, or, BitwiseOr)   \
    NON_UNIFORM(T, T, xor, BitwiseXor)
FOR_SIGNED(INTEGER, S)
FOR_UNSIGNED(INTEGER, U)

#define FLOATING(T, ...)  \
    UNIFORM(T, add, FAdd) \
    UNIFORM(T, min, FMin) \
    UNIFORM(T, max, FMax) \
    NON_UNIFORM(T, T, mul, FMul)
FOR_FLOATS(FLOATING)

NON_UNIFORM(int, bool, logical_and, LogicalAnd)
NON_UNIFORM(int, bool, logical_or, LogicalOr)
NON_UNIFORM(int, bool, logical_xor, LogicalXor)
