/*!
[config]
name: work_group
build_options: -I tests/kernels/builtins -cl-std=CL3.0
kernel_name: test

[test]
name: checks
dimensions: 3
global_size: 6 5 3
local_size: 3 5 3
arg_out: 0 buffer int[90] repeat 0
arg_in: 1 uint 0
!*/

#include "check.h"

// The work-group is no power of two, and its last sub-group is not full.
kernel void test(global int *out, uint zero)
{
    int failed = 0, id = get_local_linear_id();
    CHECK(work_group_reduce_add(id) == 990);
    CHECK(work_group_reduce_min(-((long)id << 32)) == -(44L << 32));
    CHECK(work_group_scan_inclusive_add((float)id) == id * (id + 1) / 2);
    CHECK(work_group_scan_exclusive_max(id) == (id == 0 ? INT_MIN : id - 1));
    CHECK(work_group_broadcast(id, 2, 3, 1) == 26);
    CHECK(work_group_any(id == 44 ? 4 : 0));
    CHECK(!work_group_all(id));
    CHECK(work_group_reduce_mul(id % 11 ? 1 : -3) == -243);
    CHECK(work_group_scan_exclusive_mul(2.0f) == 1L << id);
    CHECK(work_group_scan_inclusive_or(1UL << id) == (2UL << id) - 1);
    CHECK(work_group_scan_exclusive_and(~(1L << id)) == -(1L << id));
    CHECK(work_group_reduce_xor(id) == 44);
    CHECK(work_group_scan_exclusive_logical_and(id < 20 ? id + 1 : 0) == (id <= 20));
    CHECK(work_group_reduce_logical_xor(id + 2) && !work_group_reduce_logical_or(0));
    out[get_global_linear_id()] = failed;
}
