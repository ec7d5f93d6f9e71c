// RUN: --kernel sum
// CHECK: Unroll
// RUN: --kernel sum --quirks +slow_on_unrolled_loops
// NOT: Unroll
// RUN: --kernel fused
// CHECK: RoundingModeRTE
// CHECK: Fma
// RUN: --kernel fused --quirks -fuses_fma,+rounds_to_even_unasked
// NOT: RoundingModeRTE
// NOT: Fma

kernel void sum(global int *p)
{
    int total = 0;
    for (int i = 0; i < 200; i++)
        total = total * p[i] + 1;
    *p = total;
}

kernel void fused(global float *p) { p[0] = mad(p[1], p[2], p[3]); }
