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
// RUN: --kernel long_code
// NOT: OpLoopMerge
// RUN: --kernel long_code --quirks +slow_on_long_code
// CHECK: OpLoopMerge

kernel void sum(global int *p)
{
    int total = 0;
    for (int i = 0; i < 200; i++)
        total = total * p[i] + 1;
    *p = total;
}

kernel void fused(global float *p) { p[0] = mad(p[1], p[2], p[3]); }

#define TIMES4(code) code code code code

uint stir(uint x)
{
    TIMES4(TIMES4(TIMES4(x = (x ^ x >> 7) * 0x9e3779b9 + 1;)))
    return x;
}

kernel void long_code(global uint *p) { TIMES4(TIMES4(TIMES4(*p = stir(stir(*p));))) }
