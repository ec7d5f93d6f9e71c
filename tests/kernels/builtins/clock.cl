/*!
[config]
name: clock
build_options: -I tests/kernels/builtins -cl-std=CL3.0
require_device_extensions: __opencl_c_kernel_clock_scope_sub_group
kernel_name: test

[test]
name: checks
global_size: 1 0 0
arg_out: 0 buffer int[1] repeat 0
arg_in: 1 uint 0
!*/

#include "check.h"

kernel void test(global int *out, uint zero)
{
    int failed = 0;
    ulong start = clock_read_sub_group();
    for (int i = 0; i < 10000; i++)
        atomic_xchg(out, i);
    CHECK(clock_read_sub_group() > start);
    *out = failed;
}
