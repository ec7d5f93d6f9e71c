// RUN: --emit llvm --kernel array
// NOT: alloca
// RUN: --emit llvm --kernel asked
// NOT: br i1
// RUN: --emit llvm --kernel sized
// NOT: __clast_local_size
// RUN: --emit spirv --kernel polling
// NOT: OpLoopMerge
// RUN: --emit shader --kernel polling
// CHECK: WorkDim

kernel void array(global float *p) {
    float sums[16];
    for (int i = 0; i < 16; i++) {
        sums[i] = p[i];
    }
    for (int i = 0; i < 16; i++) {
        p[15 - i] = sums[i];
    }
}

kernel void asked(volatile global int *p) {
#pragma unroll
    for (int i = 0; i < 200; i++) {
        p[i] += i;
    }
}

__attribute__((reqd_work_group_size(8, 1, 1))) kernel void sized(global int *p) {
    *p = get_local_size(0);
}

kernel void polling(global int *p) {
    for (int i = 0; i < 4; i++) {
        if (atomic_cmpxchg(p + i, 0, 1) == 0) {
            atomic_inc(p + 8 + i);
            break;
        }
    }
}
