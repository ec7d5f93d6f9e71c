// The sub-group functions that count, vote and move values between work-items. A sub-group is one of
// Vulkan's, or an aligned part of one.

#include "synchronization.h"

#define PARTS __clast_sub_group_parts()
#define SIZE (__clast_sub_group_size() / PARTS)

// Where the caller's sub-group starts in Vulkan's.
HELPER uint base(void) { return PARTS > 1 ? __clast_sub_group_local_id() & -SIZE : 0; }

BUILTIN uint get_max_sub_group_size(void) { return SIZE; }
BUILTIN uint get_sub_group_id(void) { return __clast_sub_group_id() * PARTS + base() / SIZE; }
BUILTIN uint get_sub_group_local_id(void) { return __clast_sub_group_local_id() - base(); }

BUILTIN uint get_num_sub_groups(void) {
    return PARTS > 1 ? (work_group_items() + SIZE - 1) / SIZE : __clast_sub_group_count();
}

BUILTIN uint get_sub_group_size(void) {
    return min(SIZE, work_group_items() - get_sub_group_id() * SIZE);
}

BUILTIN uint get_enqueued_num_sub_groups(void) {
    uint items = __clast_enqueued_local_size(0) * __clast_enqueued_local_size(1) *
                 __clast_enqueued_local_size(2);
    return (items + SIZE - 1) / SIZE;
}

IMPURE bool __spirv_GroupNonUniformElect(uint scope);
IMPURE bool __spirv_GroupNonUniformAll(uint scope, bool);
IMPURE bool __spirv_GroupNonUniformAny(uint scope, bool);
IMPURE uint4 __spirv_GroupNonUniformBallot(uint scope, bool);

// The ballot of a sub-group that is a part of Vulkan's, and so has at most 32 work-items.
HELPER uint own_votes(bool predicate) {
    uint4 all = __spirv_GroupNonUniformBallot(SCOPE_SUB_GROUP, predicate);
    return all[base() / 32 % (SIZE * PARTS > 32 ? 4 : 1)] >> base() & UINT_MAX >> (32 - SIZE);
}

BUILTIN int sub_group_elect(void) {
    return PARTS > 1 ? ctz(own_votes(true)) == get_sub_group_local_id()
                     : __spirv_GroupNonUniformElect(SCOPE_SUB_GROUP);
}

BUILTIN int sub_group_non_uniform_all(int predicate) {
    return PARTS > 1 ? !own_votes(!predicate) : __spirv_GroupNonUniformAll(SCOPE_SUB_GROUP, predicate);
}

BUILTIN int sub_group_non_uniform_any(int predicate) {
    return PARTS > 1 ? !!own_votes(predicate) : __spirv_GroupNonUniformAny(SCOPE_SUB_GROUP, predicate);
}

BUILTIN int sub_group_all(int predicate) { return sub_group_non_uniform_all(predicate); }
BUILTIN int sub_group_any(int predicate) { return sub_group_non_uniform_any(predicate); }

BUILTIN uint4 sub_group_ballot(int predicate) {
    return PARTS > 1 ? (uint4)(own_votes(predicate), 0, 0, 0)
                     : __spirv_GroupNonUniformBallot(SCOPE_SUB_GROUP, predicate);
}

// A ballot's bits for the first `count` work-items.
HELPER uint4 first(uint count) {
    uint4 bits = sub_sat((uint4)count, (uint4)(0, 32, 64, 96));
    return bits >= 32 ? (uint4)UINT_MAX : ((uint4)1 << bits) - 1;
}

HELPER uint4 everyone(void) { return first(get_max_sub_group_size()); }

BUILTIN uint4 get_sub_group_lt_mask(void) { return first(get_sub_group_local_id()); }
BUILTIN uint4 get_sub_group_le_mask(void) { return first(get_sub_group_local_id() + 1); }
BUILTIN uint4 get_sub_group_ge_mask(void) { return everyone() & ~get_sub_group_lt_mask(); }
BUILTIN uint4 get_sub_group_gt_mask(void) { return everyone() & ~get_sub_group_le_mask(); }

BUILTIN uint4 get_sub_group_eq_mask(void) {
    return get_sub_group_le_mask() ^ get_sub_group_lt_mask();
}

BUILTIN int sub_group_ballot_bit_extract(uint4 ballot, uint index) {
    return ballot[index / 32 % 4] >> index & 1;
}

BUILTIN int sub_group_inverse_ballot(uint4 ballot) {
    return sub_group_ballot_bit_extract(ballot, get_sub_group_local_id());
}

HELPER uint count(uint4 ballot) {
    uint4 counts = popcount(ballot & everyone());
    return counts.x + counts.y + counts.z + counts.w;
}

BUILTIN uint sub_group_ballot_bit_count(uint4 ballot) { return count(ballot); }

BUILTIN uint sub_group_ballot_inclusive_scan(uint4 ballot) {
    return count(ballot & get_sub_group_le_mask());
}

BUILTIN uint sub_group_ballot_exclusive_scan(uint4 ballot) {
    return count(ballot & get_sub_group_lt_mask());
}

BUILTIN uint sub_group_ballot_find_lsb(uint4 ballot) {
    ulong2 bits = as_ulong2(ballot & everyone());
    return bits.x ? ctz(bits.x) : 64 + ctz(bits.y);
}

BUILTIN uint sub_group_ballot_find_msb(uint4 ballot) {
    ulong2 bits = as_ulong2(ballot & everyone());
    return bits.y ? 127 - clz(bits.y) : 63 - clz(bits.x);
}

// The work-item `delta` places further round the caller's cluster.
HELPER uint rotated(int delta, uint cluster_size) {
    uint own = get_sub_group_local_id();
    return bitselect(own, own + delta, cluster_size - 1);
}

#define DECLARE_MOVES(T, S, U, ...)                                       \
    IMPURE U __spirv_GroupNonUniformBroadcast(uint scope, U, uint id);    \
    IMPURE U __spirv_GroupNonUniformBroadcastFirst(uint scope, U);        \
    IMPURE U __spirv_GroupNonUniformShuffle(uint scope, U, uint id);      \
    IMPURE U __spirv_GroupNonUniformShuffleXor(uint scope, U, uint mask); \
    IMPURE U __spirv_GroupNonUniformShuffleUp(uint scope, U, uint delta); \
    IMPURE U __spirv_GroupNonUniformShuffleDown(uint scope, U, uint delta);
FOR_UNSIGNED(DECLARE_MOVES)

#define MOVE(T, U, name, OP)                                                           \
    BUILTIN T name(T x, uint operand) {                                                \
        return AS(T, __spirv_GroupNonUniform##OP(SCOPE_SUB_GROUP, AS(U, x), operand)); \
    }

#define VECTOR_BROADCASTS(N, T)                                                              \
    BUILTIN T##N sub_group_broadcast(T##N x, uint id) {                                      \
        return (T##N)(sub_group_broadcast(LO(N, x), id), sub_group_broadcast(HI(N, x), id)); \
    }                                                                                        \
    BUILTIN T##N sub_group_non_uniform_broadcast(T##N x, uint id) {                          \
        return sub_group_broadcast(x, id);                                                   \
    }

#define MOVES(T, S, U, ...)                                                                         \
    BUILTIN T sub_group_shuffle(T x, uint id) {                                                     \
        return AS(T, __spirv_GroupNonUniformShuffle(SCOPE_SUB_GROUP, AS(U, x), base() + id));       \
    }                                                                                               \
    BUILTIN T sub_group_broadcast(T x, uint id) {                                                   \
        return PARTS > 1 ? sub_group_shuffle(x, id)                                                 \
                         : AS(T, __spirv_GroupNonUniformBroadcast(SCOPE_SUB_GROUP, AS(U, x), id));  \
    }                                                                                               \
    BUILTIN T sub_group_non_uniform_broadcast(T x, uint id) { return sub_group_broadcast(x, id); }  \
    MOVE(T, U, sub_group_shuffle_xor, ShuffleXor)                                                   \
    MOVE(T, U, sub_group_shuffle_up, ShuffleUp)                                                     \
    MOVE(T, U, sub_group_shuffle_down, ShuffleDown)                                                 \
    FOR_VECTORS(VECTOR_BROADCASTS, T)                                                               \
    BUILTIN T sub_group_broadcast_first(T x) {                                                      \
        return PARTS > 1 ? sub_group_shuffle(x, ctz(own_votes(true)))                               \
                         : AS(T, __spirv_GroupNonUniformBroadcastFirst(SCOPE_SUB_GROUP, AS(U, x))); \
    }                                                                                               \
    BUILTIN int sub_group_non_uniform_all_equal(T x) {                                              \
        return sub_group_non_uniform_all(x == sub_group_broadcast_first(x));                        \
    }                                                                                               \
    BUILTIN T sub_group_clustered_rotate(T x, int delta, uint cluster_size) {                       \
        return sub_group_shuffle(x, rotated(delta, cluster_size));                                  \
    }                                                                                               \
    BUILTIN T sub_group_rotate(T x, int delta) {                                                    \
        return sub_group_clustered_rotate(x, delta, SIZE);                                          \
    }
FOR_TYPES(MOVES)
