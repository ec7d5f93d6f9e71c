/*!
[config]
name: work_item
build_options: -I tests/kernels/builtins -cl-std=CL3.0
kernel_name: test

[test]
name: checks
dimensions: 2
global_size: 4 6 0
local_size: 2 3 0
global_offset: 10 20 0
arg_out: 0 buffer int[24] repeat 0
arg_in: 1 uint 0
!*/

#include "check.h"

// The dimension is not a constant, and goes beyond the launch's and beyond three.
kernel void test(global int *out, uint zero)
{
    int failed = 0;
    for (uint dim = zero; dim < 5; dim++) {
        CHECK(get_global_size(dim) == (dim < 2 ? 4 + 2 * dim : 1));
        CHECK(get_local_size(dim) == (dim < 2 ? 2 + dim : 1));
        CHECK(get_enqueued_local_size(dim) == get_local_size(dim));
        CHECK(get_num_groups(dim) == (dim < 2 ? 2 : 1));
        CHECK(get_global_offset(dim) == (dim < 2 ? 10 + 10 * dim : 0));
        size_t first = get_global_offset(dim) + get_group_id(dim) * get_local_size(dim);
        CHECK(get_global_id(dim) == first + get_local_id(dim));
    }
    CHECK(get_work_dim() == 2 && get_global_id(V(3u)) == 0);
    CHECK(get_local_linear_id() == 2 * get_local_id(1) + get_local_id(0));
    out[get_global_linear_id()] = failed;
}
