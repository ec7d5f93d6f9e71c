/*!
[config]
name: guarded_uniform_load

[test]
name: no pointer and no index is valid
kernel_name: test
dimensions: 1
global_size: 4 0 0
arg_in: 0 buffer int[2] NULL
arg_in: 1 int 1000000000
arg_out: 2 buffer int[4] -3 -3 -3 -3

[test]
name: a load follows a loop that none has run
kernel_name: after_loop
dimensions: 1
global_size: 16 0 0
local_size: 16 0 0
arg_in: 0 buffer uint[16] 0 0 0 0 0 0 0 0 \
    2654435761 1013904226 3668339987 2027808452 387276917 3041712678 1401181143 4055616904
arg_out: 0 buffer uint[16] 0 0 0 0 0 0 0 0 \
    4013306695 998109341 3449977557 1928831419 2886640227 3041712678 1401181143 1618934718
!*/

// Loads whose addresses all work-items share, in branches and loops that none of them enters.

kernel void test(global const int *absent, int far, global int *out)
{
    local int few[4];
    few[get_local_id(0) % 4] = far;
    barrier(CLK_LOCAL_MEM_FENCE);
    int sum = absent ? *absent : -1;
    sum += far < 4 ? few[far] : -2;
    for (global const int *at = absent; at; at = *at ? at + 1 : 0)
        sum += *at;
    out[get_global_id(0)] = sum;
    // After all have left the loop, and after all have returned.
    for (int i = get_global_id(0);; i++) {
        if (i < far)
            break;
        out[i] = *absent;
    }
    if (get_global_id(0) < far)
        return;
    out[0] = *absent;
}

constant char table[2] = {34, -128};

kernel void after_loop(global uint *p)
{
    uint id = get_global_id(0), start = p[id], hash = start, other = start;
    for (uint i = 0; i++ < ((hash >> 13) + start) % 5;) {
        for (constant char *at = table + i % 2; at < table + 2; at++)
            hash = rotate(hash, 13u) + *at + (at - table);
        other ^= other + (other >> 5 & 1);
        if (other / (i % 2 ? start | 2 : 6) > (uint)table[i % 2])
            break;
    }
    p[id] = hash;
}
