/*!
[config]
name: work_group
build_options: -I tests/kernels/builtins -cl-std=CL3.0
kernel_name: test

[test]
name: checks
global_size: 74 0 0
local_size: 37 0 0
arg_out: 0 buffer int[74] repeat 0
arg_in: 1 uint 0
!*/

#include "check.h"

// The work-group is no power of two, and its last sub-group is not full.
kernel void test(global int *out, uint zero)
{
    int failed = 0, id = get_local_id(0);
    CHECK(work_group_reduce_add(id) == 666);
    CHECK(work_group_reduce_min(-(long)id << 32) == -36L << 32);
    CHECK(work_group_scan_inclusive_add((float)id) == id * (id + 1) / 2);
    CHECK(work_group_scan_exclusive_max(id) == (id == 0 ? INT_MIN : id - 1));
    CHECK(work_group_broadcast(id * 2, 35) == 70);
    CHECK(work_group_any(id == 36 ? 4 : 0));
    CHECK(!work_group_all(id));
    out[get_global_id(0)] = failed;
}
