// Readings that are tried only after an error.
// RUN: --emit llvm --options -DTABLES
// CHECK: note: the program gets variables in global memory
// CHECK: store float 6.0
// RUN: --emit llvm --options -DHALF
// CHECK: note: cl_khr_fp16 is enabled
// CHECK: fmul half
// FAIL: --device minimal --options -DHALF
// CHECK: error: ...half
// RUN: --emit llvm --options -DLITERALS
// CHECK: note: literals such as 0.5 are floats
// NOT: double
// RUN: --emit llvm --options -DLITERALS -DTABLES -DHALF
// FAIL: --options -DLITERALS -DDOUBLE
// CHECK: error: call to 'fmax' is ambiguous
// NOT: are floats
// RUN: --emit llvm --options -DDOUBLE
// NOT: note:

#ifdef TABLES
const float weights[2] = {1, 2};
float weight(int i) {
    static const float more[2] = {3, 4};
    return weights[i] + more[i];
}
#endif

kernel void test(global float *out, global float4 *vectors, global half *halves) {
#ifdef TABLES
    out[0] = weight(1);
#endif
#ifdef HALF
    halves[0] = halves[1] * halves[2];
#endif
#ifdef LITERALS
    out[1] = fmax(out[2], 0.1);
    *vectors = *vectors * 0.5;
    printf("%f", out[1]);
#endif
#ifdef DOUBLE
    double tenth = 0.1;
    out[3] *= tenth;
#endif
}
