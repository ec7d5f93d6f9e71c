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
// RUN: --kernel large_and_crowded
// NOT: Private
// RUN: --kernel large_and_crowded --quirks +slow_to_spill
// CHECK: OpVariable...Private
// RUN: --kernel only_large --quirks +slow_to_spill
// NOT: Private
// RUN: --kernel only_crowded --quirks +slow_to_spill
// NOT: Private
// RUN: --emit llvm --kernel fits_the_limit --quirks +slow_on_long_code
// NOT: @stir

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

// Carries so many vectors through a loop.
#define CARRY(count, code)                                                           \
    uint16 kept[count];                                                              \
    _Pragma("unroll") for (int i = 0; i < count; i++) kept[i] = q[i];                \
    for (uint x = *p; x != 0; x = stir(x)) {                                         \
        _Pragma("unroll") for (int i = 0; i < count; i++) kept[i] = kept[i] * x + 1; \
        code                                                                         \
    }                                                                                \
    _Pragma("unroll") for (int i = 0; i < count; i++) q[i] = kept[i];

#define MUCH TIMES4(TIMES4(TIMES4(x = stir(x);)))

kernel void large_and_crowded(global uint *p, global uint16 *q) { CARRY(5, MUCH) }
kernel void only_large(global uint *p, global uint16 *q) { CARRY(1, MUCH) }
kernel void only_crowded(global uint *p, global uint16 *q) { CARRY(5, ) }

kernel void fits_the_limit(global uint *p)
{
    uint x = *p;
    MUCH
    TIMES4(TIMES4(x = stir(x);)) TIMES4(x = stir(x);)
    *p = x;
}
