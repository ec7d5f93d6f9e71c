/*!
[config]
build_options: -I tests/kernels/builtins -cl-std=CL3.0
require_device_extensions: __opencl_c_subgroups
kernel_name: test

[test]
global_size: 4
local_size: 4
arg_out: 0 buffer int[4] repeat 0
arg_in: 1 uint 0
!*/

#include "check.h"

// The values carry from the low word to the high one, and the two words order them differently.
kernel void test(global int *out, uint zero)
{
    int failed = 0, id = get_sub_group_local_id();
    long unit = V(0xffffffffL), own = (id - 1) * unit;
    CHECK(sub_group_reduce_add(own) == 2 * unit);
    CHECK(sub_group_scan_inclusive_add(own) == (id + 1) * (id - 2) / 2 * unit);
    CHECK(sub_group_reduce_min(own) == -unit && sub_group_reduce_max(own) == 2 * unit);
    CHECK(sub_group_reduce_max((ulong)own) == -unit && sub_group_reduce_min((ulong)own) == 0);
    CHECK(sub_group_scan_exclusive_max(own) == (id == 0 ? LONG_MIN : own - unit));
    CHECK(sub_group_clustered_reduce_add(own, 2) == (id < 2 ? -unit : 3 * unit));
    CHECK(sub_group_shuffle_xor(own, 1) == ((id ^ 1) - 1) * unit);
    if (id & 1) {
        CHECK(sub_group_non_uniform_reduce_mul(own + 3) == 6 * unit + 9);
        CHECK(sub_group_non_uniform_reduce_xor(own + 1) == 2 * unit);
        CHECK(sub_group_non_uniform_scan_exclusive_and(own) == (id == 1 ? -1 : 0));
    }
    out[id] = failed;
}
