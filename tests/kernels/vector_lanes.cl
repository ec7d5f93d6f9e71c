/*!
[config]
name: vector_lanes
dimensions: 1
global_size: 4 0 0
local_size: 4 0 0

[test]
name: work-items write different lanes of one vector
kernel_name: named
arg_in: 0 buffer int[8] repeat 7
arg_out: 0 buffer int[8] 10 11 12 11 20 7 22 23
arg_in: 1 buffer uchar[4] repeat 1
arg_out: 1 buffer uchar[4] 2 3 4 1

[test]
name: each chooses its lane at run time, and a lane out of range is not written
kernel_name: chosen
arg_in: 0 buffer int[12] repeat 7
arg_out: 0 buffer int[12] 0 1 2 3 7 7 20 21 30 31 32 33
!*/

kernel void named(global int4 *v, volatile global uchar4 *bytes)
{
    local int4 shared;
    int id = get_local_id(0);
    if (id == 0) {
        v[0].x = 10;
        shared.x = 20;
        bytes->x += 1;
    }
    if (id == 1) {
        v[0].wy = 11;
        shared.hi = (int2)(22, 23);
        bytes->y += 2;
    }
    if (id == 2) {
        v[0].hi.x = 12;
        bytes->z += 3;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (id == 3)
        v[1].xzw = shared.xzw;
}

kernel void chosen(global int4 *v)
{
    local int4 shared;
    int id = get_local_id(0);
    v[0][id] = id;
    shared[id] = 30 + id;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (id == 0)
        v[2] = shared;
    barrier(CLK_GLOBAL_MEM_FENCE);
    v[1][id + 2] = 20 + id;
}
