// RUN: --emit llvm --kernel halved
// CHECK: fmul contract float...5.0
// NOT: fdiv
// RUN: --emit llvm --kernel divided --options -cl-fast-relaxed-math
// CHECK: fdiv fast
// NOT: select
// RUN: --emit llvm --kernel divided
// CHECK: select
// RUN: --emit llvm --kernel uncontracted
// CHECK: fmul float
// NOT: contract float

kernel void halved(global float *p) { *p = *p / 2.0; }

kernel void divided(global float *p) { p[0] /= p[1]; }

kernel void uncontracted(global float *p) {
#pragma OPENCL FP_CONTRACT OFF
    p[0] = p[0] * p[1] + p[2];
}
