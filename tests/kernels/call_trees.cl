/*!
[config]
name: call_trees
build_options: -I tests/kernels
dimensions: 1
global_size: 64 0 0
local_size: 32 0 0

[test]
name: values of each type outlive the calls
kernel_name: values
arg_in: 0 buffer uint[64] repeat 7
arg_out: 0 buffer uint[64] repeat 1

[test]
name: a barrier stands at the bottom
kernel_name: barriers
arg_out: 0 buffer uint[64] repeat 1

[test]
name: a lock is released at the bottom
kernel_name: unlocks
arg_in: 0 buffer uint[2] 0 0
arg_out: 0 buffer uint[2] 0 64
!*/

#include "call_tree.h"

uint bump(uint way, uint *count) { return ++*count; }
CALL_TREE(far_bump, bump, uint *)

kernel void values(global uint *p)
{
    uint id = get_global_id(0), seven = p[id], count = 0, other = 0, sum = 0;
    uchar narrow = seven * 40;
    short negative = -seven;
    ulong wide = (ulong)seven << 40 | id;
    float4 vector = (float4)(seven, 0.5f, -2.0f, id) * (seven - 6);
    bool is_odd = id & seven & 1;
    for (uint i = 0; i < id % 5; i++) {
        sum += far_bump(id * 4001 + i, &count) - id * 4001 - i;
        if (i == 1)
            continue;
        narrow += far_bump(0, i ? &count : &other);
    }
    const uint sums[] = {0, 1, 3, 6, 11}, added[] = {0, 1, 1, 5, 11};
    p[id] = sum == sums[id % 5] && narrow == 24 + added[id % 5] && negative == -7
        && wide == (7ul << 40 | id) && is_odd == id % 2
        && all(as_uint4(vector) == as_uint4((float4)(7, 0.5f, -2.0f, id)));
}

uint turn(uint way, local uint *ring)
{
    uint id = get_local_id(0), next = ring[(id + 1) % 32];
    barrier(CLK_LOCAL_MEM_FENCE);
    ring[id] = next;
    barrier(CLK_LOCAL_MEM_FENCE);
    return next;
}
CALL_TREE(far_turn, turn, local uint *)

// Work-items take different numbers of rounds of the dispatch loop to get to each barrier.
kernel void barriers(global uint *p)
{
    local uint ring[32];
    uint id = get_local_id(0), way = get_group_id(0) * 12345, count = 0, right = 1;
    ring[id] = id;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint i = 1; i < 6; i++) {
        for (uint j = 0; j < id / 4; j++)
            far_bump(id, &count);
        right &= far_turn(way + i, ring) == way + i + (id + i) % 32;
    }
    p[get_global_id(0)] = right && count == id / 4 * 5;
}

uint count_and_unlock(uint way, volatile global uint *p)
{
    atomic_xchg(p + 1, atomic_or(p + 1, 0) + 1);
    return atomic_xchg(p, 0);
}
CALL_TREE(far_unlock, count_and_unlock, volatile global uint *)

kernel void unlocks(volatile global uint *p)
{
    for (;;) {
        if (atomic_cmpxchg(p, 0, 1) == 0) {
            far_unlock(get_global_id(0) * 4001, p);
            break;
        }
    }
}
