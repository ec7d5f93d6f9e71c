// Only enabling an extension that the device lacks draws a warning.
// RUN: --emit program --options -Werror
// NOT: pragmas.cl
// RUN: --emit program --options -DUNKNOWN
// CHECK: pragmas.cl:17:...warning: unsupported OpenCL extension 'made_up'
// RUN: --emit program --options -DUNKNOWN -Werror -Wno-ignored-pragmas
// FAIL: --options -DUNKNOWN -Werror

#pragma OPENCL EXTENSION cl_khr_byte_addressable_store : enable
#pragma OPENCL EXTENSION cl_khr_global_int32_base_atomics : enable
#pragma OPENCL EXTENSION cl_khr_extended_bit_ops : enable
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#pragma OPENCL EXTENSION made_up : disable
#pragma OPENCL EXTENSION all : disable

#ifdef UNKNOWN
#pragma OPENCL EXTENSION made_up : enable
#endif

kernel void test(global int *out) { *out = 1; }
