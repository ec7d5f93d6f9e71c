/*!
[config]
name: guarded_uniform_load
kernel_name: test

[test]
name: no pointer and no index is valid
dimensions: 1
global_size: 4 0 0
arg_in: 0 buffer int[2] NULL
arg_in: 1 int 1000000000
arg_out: 2 buffer int[4] -3 -3 -3 -3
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
