// RUN: --kernel one_expression
// CHECK: Fma
// RUN: --kernel one_expression --options -ffp-contract=off
// NOT: Fma
// RUN: --kernel one_expression --options -ffp-contract=off -cl-fast-relaxed-math
// NOT: Fma
// RUN: --kernel two_statements
// NOT: Fma
// RUN: --kernel two_statements --options -cl-mad-enable -ffp-contract=on
// NOT: Fma
// RUN: --kernel two_statements --options -cl-mad-enable
// CHECK: Fma
// RUN: --kernel two_statements --options -cl-unsafe-math-optimizations
// CHECK: Fma
// RUN: --kernel two_statements --options -ffp-contract=fast
// CHECK: Fma
// RUN: --kernel by_pragma --options -ffp-contract=off
// CHECK: Fma

kernel void one_expression(global float *p) { p[0] = p[0] * p[1] + p[2]; }

kernel void two_statements(global float *p) {
    float product = p[0] * p[1];
    p[0] = product + p[2];
}

kernel void by_pragma(global float *p) {
#pragma OPENCL FP_CONTRACT ON
    p[0] = p[0] * p[1] + p[2];
}
