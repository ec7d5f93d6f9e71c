/*!
[config]
name: atomics_private
build_options: -cl-std=CL3.0 -I tests/kernels/builtins
kernel_name: test

[test]
name: checks
global_size: 1 0 0
arg_out: 0 buffer int[2] 0 7
arg_in: 1 uint 0
!*/

// Atomics on private memory, which generic code such as SYCL's reaches.

#include "check.h"

kernel void test(global int *out, uint zero)
{
    int failed = 0;
    atomic_int cells[2], *p = &cells[V(1)];
    atomic_init(p, 5);
    CHECK(atomic_fetch_add(p, 3) == 5 && atomic_fetch_sub(p, 10) == 8 && atomic_load(p) == -2);
    CHECK(atomic_fetch_min(p, 1) == -2 && atomic_fetch_max(p, 6) == -2);
    CHECK(atomic_fetch_min((atomic_uint *)p, -1) == 6 && atomic_fetch_max((atomic_uint *)p, -4) == 6);
    CHECK(atomic_fetch_and(p, 14) == -4 && atomic_fetch_or(p, 5) == 12);
    CHECK(atomic_fetch_xor(p, 6) == 13 && atomic_exchange(p, 1) == 11);
    int expected = 2;
    CHECK(!atomic_compare_exchange_strong(p, &expected, 9) && expected == 1);
    CHECK(atomic_compare_exchange_strong(p, &expected, 9));
    CHECK(atomic_load_explicit(p, memory_order_relaxed) == 9);

    atomic_float sum;
    atomic_init(&sum, 1.5f);
    CHECK(atomic_fetch_add(&sum, 2.0f) == 1.5f && atomic_load(&sum) == 3.5f);

    // The space is known only at run time.
    atomic_int *either[2] = {p, (atomic_int *)(out + 1)};
    atomic_store(either[V(0)], 6);
    atomic_store(either[V(1)], 7);
    CHECK(atomic_load(p) == 6);
    *out = failed;
}
