// Other work-items write through the same `restrict` pointer, so a barrier ends what is known of it.
// RUN: --emit llvm
// CHECK: load i32
// CHECK: call...ControlBarrier
// CHECK: load i32

kernel void test(global int *restrict shared, global int *restrict out) {
    int before = shared[0];
    barrier(CLK_GLOBAL_MEM_FENCE);
    *out = shared[0] - before;
}
