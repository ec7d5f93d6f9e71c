// lavapipe would take minutes for many unrolled tests, so there a checked loop stays a loop.
// RUN: --check all --quirks +slow_on_unrolled_loops --emit llvm
// CHECK: llvm.loop.unroll.disable
// RUN: --quirks +slow_on_unrolled_loops --emit llvm
// NOT: llvm.loop

kernel void sum(global float *out, local float *in) {
    float all = 0;
#pragma unroll
    for (int i = 0; i < 64; i++) all += in[i];
    *out = all;
}
