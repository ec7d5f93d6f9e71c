/*!
[config]
name: long_runs_of_accesses
kernel_name: test

[test]
name: two work-items
dimensions: 1
global_size: 2 0 0
local_size: 2 0 0
arg_in: 0 buffer int[40] -9 -8 -5 0 7 16 27 3 18 -2 17 1 24 12 2 -6 25 21 19 19 21 25 -6 2 12 24 1 17 -2 18 3 27 16 7 0 -5 -8 -9 -8 -5
arg_out: 1 buffer int[2] -7308 -14037
!*/

// So many neighbouring accesses that lavapipe gets them as loops.

int weigh(int16 v)
{
    int8 halves = v.lo + 3 * v.hi;
    int4 quarters = halves.lo + 5 * halves.hi;
    return quarters.x + 7 * quarters.y + 11 * quarters.z + 13 * quarters.w;
}

kernel void test(global int *data, global int *out)
{
    local int16 shared[4];
    int id = get_local_id(0);
    global int *own = data + 20 * id;
    int16 first = vload16(0, own);
    vstore16(first.sfedcba9876543210, 0, own + 3);
    shared[2 * id] = vload16(0, own + 1);
    // Each load needs the store before it.
    own[1] = own[0] + 1;
    own[2] = own[1] * own[3];
    own[3] = own[2] - own[4];
    own[4] = own[3] ^ own[5];
    shared[2 * id + 1] = vload16(0, own) + first;
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    global int *other = data + 20 * (1 - id);
    out[id] = weigh(shared[2 - 2 * id]) - 2 * weigh(shared[3 - 2 * id]) + weigh(vload16(0, other + 4));
}
