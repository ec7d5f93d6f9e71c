/*!
[config]
name: sub_group_in_loops
build_options: -I tests/kernels/builtins -cl-std=CL3.0
require_device_extensions: __opencl_c_subgroups
kernel_name: test

[test]
name: only the work-items of one round work together
dimensions: 1
global_size: 64 0 0
local_size: 64 0 0
arg_out: 0 buffer int[64] repeat 0
arg_in: 1 uint 0
!*/

#include "check.h"

uint present(void) { return sub_group_non_uniform_reduce_add(1u); }

uint before_a_return(uint round)
{
    for (uint i = 0;; i++)
        if (i == round)
            return present();
}

uint before_a_break(uint round, uint zero)
{
    uint count = 0;
    for (uint i = 0; i < 64 + zero; i++) {
        if (i == round) {
            count = present();
            break;
        }
    }
    return count;
}

uint after_a_continue(uint key)
{
    uint count;
    while (true) {
        if (sub_group_broadcast_first(key) != key)
            continue;
        count = present();
        break;
    }
    return count;
}

uint before_a_flag(uint key)
{
    uint count = 0;
    for (bool done = false; !done;) {
        uint first = sub_group_broadcast_first(key);
        if (first == key) {
            count = present();
            done = true;
        }
    }
    return count;
}

uint after_a_flag(uint key)
{
    uint count = 0;
    bool done = false;
    while (!done) {
        if (sub_group_broadcast_first(key) == key) {
            done = true;
            count = present();
        }
    }
    return count;
}

#define FOR_EACH(key, statement) \
    while (true) { if (sub_group_broadcast_first(key) != key) continue; statement; break; }

// Only the second call is after the loop, though all of this has one position in the source.
#define IN_AND_AFTER(key, count) FOR_EACH(key, count = present()) count += present()

uint in_a_macro(uint key)
{
    uint count;
    IN_AND_AFTER(key, count);
    return count;
}

uint out_of_two_loops(uint round)
{
    for (uint i = 0;; i++)
        for (uint j = 0; j < 2; j++)
            if (2 * i + j == round)
                return present();
}

uint in_a_loop_before_a_break(uint round, uint zero)
{
    uint count = 0, i = 0;
    do {
        if (i == round) {
            for (uint j = 0; j <= zero; j++)
                count += present();
            break;
        }
    } while (++i < 64);
    return count;
}

// Those that part at the branch meet again after it.
uint after_a_branch(uint id, uint zero)
{
    uint halves = 0, wholes = 0;
    for (uint i = 0; i < 3 + zero; i++) {
        if (id & 1)
            halves += present();
        wholes += present();
    }
    return id & 1 ? halves + wholes : wholes / 2 * 3;
}

kernel void test(global int *out, uint zero)
{
    uint failed = 0, id = get_sub_group_local_id(), size = get_sub_group_size(), pair = id / 2 + zero;
    CHECK(before_a_return(pair) == 2 && present() == size);
    CHECK(before_a_break(pair, zero) == 2 && present() == size);
    CHECK(after_a_continue(pair) == 2 && present() == size);
    CHECK(before_a_flag(pair) == 2 && present() == size);
    CHECK(after_a_flag(pair) == 2 && present() == size);
    CHECK(in_a_macro(pair) == 2 + size);
    CHECK(out_of_two_loops(pair) == 2 && present() == size);
    CHECK(in_a_loop_before_a_break(pair, zero) == 2 && present() == size);
    CHECK(after_a_branch(id, zero) == size / 2 * 9);
    out[get_global_id(0)] = failed;
}
