// Where inlining every call would make a kernel huge, the calls go through the dispatch loop.
// RUN: --emit legal --kernel huge
// CHECK: GroupNonUniformUMin
// NOT: Call(
// RUN: --emit legal --kernel huge --device minimal
// NOT: Call(
// NOT: GroupNonUniform
// No driver is asked to keep a call, since NVIDIA's then hangs.
// RUN: --kernel huge
// NOT: DontInline
// A kernel that stays small enough has no dispatch loop.
// RUN: --emit legal --kernel large
// CHECK: Call(1)
// NOT: GroupNonUniformUMin

#define TIMES4(code) code code code code
#define TIMES64(code) TIMES4(TIMES4(TIMES4(code)))

uint inner(uint x)
{
    TIMES4(TIMES64(x = (x ^ x >> 7) * 0x9e3779b9;))
    return x;
}

kernel void huge(global uint *p)
{
    TIMES64(p[0] = inner(p[1]); p[1] = inner(p[0]); p[2] = inner(p[3]);)
    barrier(CLK_GLOBAL_MEM_FENCE);
}

kernel void large(global uint *p) { TIMES64(p[0] = inner(p[1]);) }
