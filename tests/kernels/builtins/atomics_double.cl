/*!
[config]
name: atomics_double
build_options: -cl-std=CL3.0
require_device_extensions: cl_khr_fp64 __opencl_c_ext_fp64_global_atomic_add
kernel_name: test

[test]
name: results
global_size: 4 0 0
arg_in: 0 buffer double[4] 0 0x1p-1021 nan 0x1p-1074
arg_out: 0 buffer double[4] 0x1p-1072 -0x1p-1021 0x1p-1074 0x1p-1023
arg_in: 1 buffer double[4] 0x1p-1074 0x1p-1022 0x1p-1074 0x1p-1023
!*/

// Denormals are kept, even by a device whose arithmetic flushes them.

kernel void test(global atomic_double *values, global const double *operands)
{
    atomic_fetch_add(values, operands[0]);
    atomic_fetch_sub(values + 1, operands[1]);
    atomic_fetch_min(values + 2, operands[2]);
    atomic_fetch_max(values + 3, operands[3]);
}
