/*!
[config]
name: broadcast_beside_local
build_options: -cl-std=CL3.0

[test]
name: test
kernel_name: test
dimensions: 1
global_size: 3 0 0
local_size: 3 0 0
arg_in: 0 buffer uint[3] 100 200 300
arg_out: 1 buffer uint[3] 203 202 201
!*/

// The broadcast's own memory follows a variable that ends on an odd multiple of 8 bytes.

kernel void test(global const uint *in, global uint *out)
{
    local uint2 pairs[3];
    size_t i = get_local_id(0);
    pairs[i] = (uint2)(i + 1, 0);
    barrier(CLK_LOCAL_MEM_FENCE);
    uint shared = work_group_broadcast(in[i], 1);
    out[i] = shared + pairs[2 - i].x;
}
