// Clang's own names for math functions mean the built-ins.
// RUN: --emit llvm
// NOT: llvm.sin
// NOT: llvm.pow

kernel void test(global float *p, global float2 *q) {
    *p = __builtin_sinf(*p);
    *q = __builtin_elementwise_pow(q[0], q[1]);
}
