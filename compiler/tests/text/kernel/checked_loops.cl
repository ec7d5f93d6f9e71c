// The tests make these loops too long for LLVM to unroll unasked. The array still becomes registers.
// RUN: --check all --emit shader
// CHECK: Shadow...private_bytes: 0

kernel void products(global float *out, local float *a, local float *b, int n) {
    float sums[4][4] = {{0}};
    for (int k = 0; k < n; k++)
        for (int i = 0; i < 4; i++)
            for (int j = 0; j < 4; j++) sums[i][j] += a[n * i + k] * b[n * k + j];
    for (int i = 0; i < 4; i++)
        for (int j = 0; j < 4; j++) out[4 * i + j] = sums[i][j];
}
