// A divisor has a guard only where it may need one.
// RUN: --emit llvm --kernel known
// NOT: select
// NOT: umax
// RUN: --emit llvm --kernel unknown
// CHECK: umax
// CHECK: udiv

int divide(int a, int b) { return a / b; }

kernel void known(global int *p, global uint *q) {
    p[0] = p[0] / 7 + divide(p[1], 10) + p[2] % -3;
    q[0] = q[0] % (1u << q[1]) + q[2] / (q[3] | 1);
}

kernel void unknown(global uint *q) { q[0] /= q[1]; }
