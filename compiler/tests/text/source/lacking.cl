// The log names the features that a program fails for, and no others.
//
// RUN: --options -cl-std=CL3.0 -DCLOCK -DHALVES
// FAIL: --device minimal --options -cl-std=CL3.0 -DCLOCK
// CHECK: note: the program needs __opencl_c_kernel_clock_scope_sub_group, which the device lacks
// NOT: cl_khr_fp
// NOT: scope_device
// FAIL: --device minimal --options -cl-std=CL3.0 -DHALVES
// CHECK: note: the program needs cl_khr_fp16, which the device lacks
// CHECK: note: the program needs __opencl_c_subgroups, which the device lacks
// FAIL: --device minimal --options -cl-std=CL3.0 -DCLOCK -Dout=0
// NOT: which the device lacks

kernel void test(global ulong *out)
{
#ifdef CLOCK
    out[0] = clock_read_sub_group();
#endif
#ifdef HALVES
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
    out[1] = sub_group_reduce_add(convert_half(out[1]));
#endif
}
