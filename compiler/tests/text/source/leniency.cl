// What vendors' compilers accept, and Clang would not by default.
// RUN: --emit llvm --options -cl-std=CL1.1 -cl-nv-verbose
// CHECK: note: option "-cl-nv-verbose" has no effect
// CHECK: leniency.cl:24:...warning: incompatible pointer types
// CHECK: store i32 7
// NOT: leniency.cl:13
// RUN: --emit program --options -w -cl-std=CL3.0
// NOT: warning
// RUN: --emit program --options -w -Werror
// RUN: --emit program --options -Werror -Wno-error
// FAIL: --options -Werror

#pragma OPENCL EXTENSION cl_khr_byte_addressable_store : enable

constant float missing = NAN;

inline __attribute__((noinline)) int plain(int x) { return x; }

static implicit(int x) { return x; }

extern inline int external(int x) { return x; }

kernel void test(global float *out, global long *address) {
    global int *punned = out;
    punned[0] = implicit(3) + external(4);
    punned[1] = plain(punned[1]);
    *address = out;
    out[2] = missing;
}
