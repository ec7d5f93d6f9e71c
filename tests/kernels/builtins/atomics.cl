/*!
[config]
name: atomics
build_options: -I tests/kernels/builtins -cl-std=CL3.0
kernel_name: test

[test]
name: checks
global_size: 64 0 0
local_size: 16 0 0
arg_out: 0 buffer int[64] repeat 0
arg_in: 1 uint 0
arg_in: 2 buffer int[6] 0 0 0 0 0 0
arg_out: 2 buffer int[6] 64 -63 -1 0xffff 128 2016
arg_in: 3 buffer float[2] 0 0
arg_out: 3 buffer float[2] -32 63
!*/

#include "check.h"

kernel void test(global int *out, uint zero, global int *words, global atomic_float *floats)
{
    int failed = 0, id = get_global_id(0);
    atomic_inc(words);
    atomic_min(words + 1, -id);
    atom_max((global uint *)words + 2, (uint)-id);
    atomic_or(words + 3, 1 << id % 16);

    global atomic_int *counter = (global atomic_int *)words + 4;
    int seen = atomic_load(counter);
    while (!atomic_compare_exchange_weak(counter, &seen, seen + 2)) {
    }
    // The order and scope need not be constants.
    atomic_fetch_add_explicit(counter + 1, id, memory_order_acq_rel + zero,
                              memory_scope_device + zero);
    atomic_fetch_sub_explicit(floats, 0.5f, memory_order_relaxed);
    atomic_fetch_max(floats + 1, (float)id);

    local atomic_flag taken;
    local atomic_int winners;
    if (get_local_id(0) == 0) {
        atomic_flag_clear(&taken);
        atomic_init(&winners, 0);
    }
    barrier(CLK_LOCAL_MEM_FENCE + zero);
    atomic_fetch_add(&winners, !atomic_flag_test_and_set(&taken));
    barrier(CLK_LOCAL_MEM_FENCE);
    CHECK(atomic_load_explicit(&winners, memory_order_relaxed, memory_scope_work_group) == 1);
    out[id] = failed;
}
