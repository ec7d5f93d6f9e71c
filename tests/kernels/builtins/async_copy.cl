/*!
[config]
name: async_copy
build_options: -I tests/kernels/builtins
kernel_name: test

[test]
name: checks
global_size: 12 0 0
local_size: 6 0 0
arg_out: 0 buffer int[12] repeat 0
arg_in: 1 uint 0
arg_in: 2 buffer int[28] 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27
arg_out: 3 buffer int[14] 0 2 4 6 8 10 12 14 16 18 20 22 24 26
!*/

#include "check.h"

// Seven elements over six work-items.
kernel void test(global int *out, uint zero, global const int *from, global int *to)
{
    int failed = 0;
    local int tile[7];
    size_t group = get_group_id(0);
    event_t events[2];
    events[zero] = async_work_group_strided_copy(tile, from + 14 * group, 7, 2, 0);
    wait_group_events(1, events);
    CHECK(tile[6 - get_local_id(0)] == 14 * group + 12 - 2 * get_local_id(0));
    events[1] = async_work_group_copy(to + 7 * group, tile, 7, 0);
    wait_group_events(1, events + 1);
    out[get_global_id(0)] = failed;
}
