/*!
[config]
build_options: -cl-std=CL3.0
require_device_extensions: __opencl_c_subgroups
kernel_name: test

[test]
name: those in one arm work together, whichever label took them there
dimensions: 1
global_size: 64 0 0
local_size: 64 0 0
arg_out: 0 buffer uint[64] repeat 0
!*/

uint present(void) { return sub_group_non_uniform_reduce_add(1u); }

// How many of the sub-group have an `id % 8` whose bit is set in `places`.
uint among(uint places)
{
    uint first = get_global_id(0) - get_sub_group_local_id(), count = 0;
    for (uint i = 0; i < get_sub_group_size(); i++)
        count += places >> (first + i) % 8 & 1;
    return count;
}

kernel void test(global uint *out)
{
    uint id = get_global_id(0);
    switch (id % 8 * 23) {
    case 0: case 46: out[id] = present() - among(0x05); break;
    case 69: out[id] = sub_group_non_uniform_reduce_max(id % 8) - 3; break;
    case 115: case 138: case 161: out[id] = among(0xe0) - present(); break;
    default: out[id] = sub_group_non_uniform_reduce_add(2u) - 2 * among(0x12);
    }
}
