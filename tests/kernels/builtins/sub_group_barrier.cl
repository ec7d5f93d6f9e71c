/*!
[config]
name: sub_group_barrier
build_options: -I tests/kernels/builtins -cl-std=CL3.0
require_device_extensions: __opencl_c_subgroups
kernel_name: test

[test]
name: each sub-group meets its own number of barriers
dimensions: 1
global_size: 256 0 0
local_size: 128 0 0
arg_in: 0 buffer int[256] repeat -1
arg_out: 0 buffer int[256] repeat 0
arg_in: 1 uint 0
!*/

#include "check.h"

// Passes each value on to the next work-item of the sub-group.
__attribute__((noinline)) uint pass_on(local uint *row, uint value)
{
    uint id = get_sub_group_local_id();
    row[(id + 1) % get_sub_group_size()] = value;
    sub_group_barrier(CLK_LOCAL_MEM_FENCE);
    value = row[id];
    sub_group_barrier(CLK_LOCAL_MEM_FENCE, memory_scope_work_group);
    return value;
}

kernel void test(global int *out, uint zero)
{
    local uint rows[128];
    uint group = get_sub_group_id(), id = get_sub_group_local_id(), size = get_sub_group_size();
    local uint *row = rows + group * size;
    int failed = 0;

    uint value = id;
    for (uint round = zero; round < group % 3; round++)
        value = pass_on(row, value);
    CHECK(value == (id + size - group % 3) % size);

    // The work-group's barrier still waits for the sub-groups that had more to do.
    row[id] = value + 1000;
    barrier(CLK_LOCAL_MEM_FENCE);
    uint next = (group + 1) % get_num_sub_groups();
    CHECK(rows[next * size + next % 3] == 1000);

    if (group == zero)
        sub_group_barrier(CLK_GLOBAL_MEM_FENCE, memory_scope_device);
    out[get_global_id(0)] = failed;
}
