/*!
[config]
kernel_name: test
expect_build_log: the built-ins of OpenCL C 3.0

[test]
global_size: 16
local_size: 16
arg_in: 0 buffer float[1] 0
arg_in: 1 buffer int[3] 0 0 0
arg_out: 0 buffer float[1] 16
arg_out: 1 buffer int[3] 120 16 3
!*/

// A program finds an extension in the device's list, and uses it without asking for a version.

kernel void test(global float *sum, global int *out) {
    atomic_fetch_add_explicit((volatile global atomic_float *)sum, 1.f, memory_order_relaxed,
                              memory_scope_device);
    out[0] = __OPENCL_C_VERSION__;
    out[1] = work_group_reduce_add(1);
    out[2] = ctz(8);
}
