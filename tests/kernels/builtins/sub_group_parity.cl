/*!
[config]
name: sub_group_parity
build_options: -I tests/kernels/builtins -cl-std=CL3.0
require_device_extensions: cl_khr_subgroup_non_uniform_arithmetic
kernel_name: test

[test]
name: of a value that all work-items share, and of one that they do not
dimensions: 1
global_size: 7 0 0
local_size: 7 0 0
arg_out: 0 buffer int[7] repeat 0
arg_in: 1 uint 0
!*/

#include "check.h"

kernel void test(global int *out, uint zero)
{
    int failed = 0, id = get_sub_group_local_id(), size = get_sub_group_size();
    CHECK(sub_group_non_uniform_reduce_logical_xor(V(2)) == size % 2);
    CHECK(sub_group_non_uniform_scan_exclusive_logical_xor(V(2)) == id % 2);
    CHECK(sub_group_non_uniform_scan_inclusive_logical_xor(id & 1) == (id + 1) / 2 % 2);
    out[get_global_id(0)] = failed;
}
