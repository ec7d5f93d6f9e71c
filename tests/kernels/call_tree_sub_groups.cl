/*!
[config]
name: call_tree_sub_groups
build_options: -I tests/kernels -cl-std=CL3.0
require_device_extensions: __opencl_c_subgroups
kernel_name: test

[test]
name: those work together that came by the same calls, in the same round
dimensions: 1
global_size: 64 0 0
local_size: 64 0 0
arg_out: 0 buffer uint[64] repeat 0
!*/

#include "call_tree.h"

uint present(uint way, uint one) { return sub_group_non_uniform_reduce_add(one); }
CALL_TREE(far_present, present, uint)

uint same(uint way, uint x) { return x; }
CALL_TREE(far_same, same, uint)

kernel void test(global uint *out)
{
    uint id = get_global_id(0), size = get_sub_group_size(), wrong = 0;
    wrong |= (far_present(id / 2 * 4099, 1) != id / 2 * 4099 + 2) << 0;
    if (id & 1)
        wrong |= far_same(id, 3) != id + 3;
    wrong |= (present(0, 1) != size) << 1;
    for (uint i = 0;; i++) {
        if ((i + id) & 1 && far_same(i, 0) < id / 2)
            continue;
        if (i == id / 2) {
            wrong |= (far_present(5, 1) != 5 + 2) << 2;
            break;
        }
    }
    wrong |= (present(0, 1) != size) << 3;
    uint left = id % 7;
    if (id & 1)
        goto middle;
start:
    left -= far_same(0, left != 0);
middle:
    if (left)
        goto start;
    out[id] = wrong | (present(0, 1) != size) << 4;
}
