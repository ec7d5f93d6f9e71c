// RUN: --emit llvm --kernel halved
// CHECK: fmul float...5.0
// NOT: fdiv
// RUN: --emit llvm --kernel divided --options -cl-fast-relaxed-math
// CHECK: fdiv reassoc...arcp
// NOT: select
// RUN: --emit llvm --kernel divided
// CHECK: select

kernel void halved(global float *p) { *p = *p / 2.0; }

kernel void divided(global float *p) { p[0] /= p[1]; }
