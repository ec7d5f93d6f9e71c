/*!
[config]
name: sub_group
build_options: -I tests/kernels/builtins -cl-std=CL3.0
require_device_extensions: __opencl_c_subgroups
kernel_name: test

[test]
name: checks
dimensions: 2
global_size: 11 4 0
local_size: 11 4 0
arg_out: 0 buffer int[44] repeat 0
arg_in: 1 uint 0
!*/

#include "check.h"

// The last sub-group is not full, but has a whole number of clusters of four.
kernel void test(global int *out, uint zero)
{
    int failed = 0, id = get_sub_group_local_id(), size = get_sub_group_size();
    CHECK(sub_group_reduce_add(1) == size);
    CHECK(work_group_reduce_add(id == 0 ? size : 0) == 44);
    CHECK(work_group_reduce_add(sub_group_elect()) == get_num_sub_groups());
    CHECK(get_enqueued_num_sub_groups() == get_num_sub_groups());
    CHECK(sub_group_scan_exclusive_min((char)-id) == (id == 0 ? CHAR_MAX : 1 - id));
    CHECK(sub_group_scan_inclusive_add((float)id) == id * (id + 1) / 2);
    CHECK(EQUAL(sub_group_broadcast((long3)(id, 2 * id, 5), V(3u)), (long3)(3, 6, 5)));
    CHECK(sub_group_shuffle(id, size - 1 - id) == size - 1 - id);
    CHECK(sub_group_shuffle_xor((float)id, 1) == (id ^ 1));
    CHECK(sub_group_clustered_reduce_add(id, 4) == id / 4 * 16 + 6);
    CHECK(sub_group_clustered_rotate(id, -1, 4) == id / 4 * 4 + (id + 3) % 4);

    uint4 odd = sub_group_ballot(id & 1);
    CHECK(sub_group_ballot_bit_count(odd) == size / 2);
    CHECK(sub_group_ballot_exclusive_scan(odd) == id / 2);
    CHECK(sub_group_ballot_find_lsb(odd) == 1 && sub_group_ballot_find_msb(odd) == size - 1);
    CHECK(sub_group_inverse_ballot(odd) == (id & 1));
    CHECK(sub_group_ballot_bit_count(get_sub_group_ge_mask()) == get_max_sub_group_size() - id);
    if (id & 1) {
        CHECK(sub_group_broadcast_first(id) == 1);
        CHECK(sub_group_non_uniform_all_equal(id & 1));
        CHECK(sub_group_non_uniform_reduce_logical_xor(2) == (size / 2 & 1));
    }
    out[get_global_linear_id()] = failed;
}
