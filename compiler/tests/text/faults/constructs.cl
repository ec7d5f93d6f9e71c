// FAIL: --emit program --options -DASSEMBLY
// CHECK: constructs.cl:16: error: inline assembly is not supported
// FAIL: --emit program --options -DDEPTH
// CHECK: error: ...image2d_depth_t
// FAIL: --emit program --options -DPRIMITIVE
// CHECK: constructs.cl:19: error: '__spirv_Kill' is used but never defined
// FAIL: --emit program --device minimal --options -DDOUBLE
// CHECK: constructs.cl:21:...error: ...double
// FAIL: --emit program --options -DLARGE -cl-std=CL3.0
// CHECK: error: the program's variables take more than
// FAIL: --emit program --options -DINTRINSIC
// CHECK: constructs.cl:26: error: ...llvm.readcyclecounter

kernel void test(global int *out) {
#if defined(ASSEMBLY)
    __asm__ volatile("nop");
#elif defined(PRIMITIVE)
    void __spirv_Kill(void);
    __spirv_Kill();
#elif defined(DOUBLE)
    double x = *out;
#elif defined(LARGE)
    static global int large[1 << 30];
    *out = large[*out];
#elif defined(INTRINSIC)
    *out = __builtin_readcyclecounter();
#endif
}

#ifdef DEPTH
kernel void depth(read_only image2d_depth_t image) {}
#endif

// FAIL: --emit program --options -DWIDTHS
// CHECK: constructs.cl:40: error: division of integers of more than 64 bits
// CHECK: constructs.cl:41: error: conversion between a float and an integer of more than 64 bits
// CHECK: constructs.cl:42: error: an atomic operation on other than 32 or 64 bits
#ifdef WIDTHS
kernel void widths(global _BitInt(128) *wide, global float *real, global char *byte) {
    wide[0] /= wide[1];
    *real = wide[2];
    __sync_fetch_and_add(byte, 1);
}
#endif

// FAIL: --emit program --options -DPRIVATE
// CHECK: constructs.cl:50: error: a private variable of more than 524288 bytes
#ifdef PRIVATE
kernel void large(global int *out) {
    int table[200000];
    table[out[0]] = 1;
    out[1] = table[out[2]];
}
#endif
