/*!
[config]
name: misaligned_generic
build_options: -cl-std=CL3.0
require_device_extensions: __opencl_c_generic_address_space

[test]
name: test
kernel_name: test
dimensions: 1
global_size: 4 0 0
local_size: 4 0 0
arg_in: 0 int 0
arg_out: 1 buffer ulong[8] 0x0000000004030201 0 0x0000000403020100 0 0x0000040302010000 0 0x0004030201000000 0
!*/

// One pointer is into private memory for some work-items and into local memory for the others.

__attribute__((noinline)) void put(uint *to, int index) { to[index] = 0x04030201; }

kernel void test(int zero, global ulong *out) {
    int id = get_local_id(0);
    local ulong shared[4][2];
    ulong own[2];
    ulong *words = id % 2 ? (ulong *)own : (ulong *)shared[id];
    words[0] = words[1] = 0;
    put((uint *)((uchar *)words + id), zero);
    out[2 * id] = words[0];
    out[2 * id + 1] = words[1];
}
