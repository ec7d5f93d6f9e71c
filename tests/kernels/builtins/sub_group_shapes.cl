/*!
[config]
name: sub_group_shapes
build_options: -I tests/kernels/builtins -cl-std=CL3.0
require_device_extensions: __opencl_c_subgroups
kernel_name: test

[test]
name: rows are narrower than a sub-group, but the group is a whole number of them
dimensions: 3
global_size: 8 8 8
local_size: 4 8 4
arg_in: 0 buffer int[512] repeat -1
arg_out: 0 buffer int[512] repeat 0

[test]
name: the last sub-group is not full
dimensions: 3
global_size: 6 10 6
local_size: 3 5 3
arg_in: 0 buffer int[360] repeat -1
arg_out: 0 buffer int[360] repeat 0
!*/

#include "check.h"

kernel void test(global int *out)
{
    int failed = 0;
    size_t index = 0;
    for (int d = 2; d >= 0; d--) {
        CHECK(get_global_id(d) == get_group_id(d) * get_local_size(d) + get_local_id(d));
        index = index * get_local_size(d) + get_local_id(d);
    }
    CHECK(index == get_local_linear_id());
    CHECK(sub_group_reduce_add(1) == get_sub_group_size());
    out[get_global_linear_id()] = failed;
}
