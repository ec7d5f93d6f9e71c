// Where inlining every call would make a kernel huge, the calls go through the dispatch loop.
// RUN: --emit legal --kernel huge --quirks -keeps_calls
// CHECK: GroupNonUniformUMin
// NOT: Call(
// RUN: --emit legal --kernel huge --device minimal
// NOT: Call(
// NOT: GroupNonUniform
// A driver that can keep calls is asked to.
// RUN: --kernel huge --quirks +keeps_calls
// CHECK: DontInline
// NOT: GroupNonUniformUMin
// Such a driver must see that values from a variable of several functions differ between work-items.
// RUN: --kernel sharing --quirks +keeps_calls,+takes_private_values_as_uniform
// CHECK: OpConstantNull
// CHECK: DontInline
// CHECK: OpSelect
// RUN: --kernel sharing --quirks +keeps_calls
// NOT: OpConstantNull
// It must also see that work-items may enter a function apart, so the body lies in a branch.
// RUN: --kernel huge --quirks +keeps_calls,+takes_calls_as_converged
// CHECK: DontInline
// CHECK: OpINotEqual
// CHECK: OpBranchConditional
// CHECK: OpIMul
// CHECK: OpReturnValue
// CHECK: OpReturnValue
// That branch must not tell the driver the outcome of the test that hides a variable's values.
// RUN: --kernel sharing --quirks +keeps_calls,+takes_calls_as_converged,+takes_private_values_as_uniform
// CHECK: 4294967294
// CHECK: 4294967295
// A kernel with checks takes the dispatch loop anyway.
// RUN: --kernel huge --quirks +keeps_calls --check bounds
// NOT: DontInline
// A kernel that stays small enough has neither.
// RUN: --kernel large --quirks +keeps_calls
// NOT: DontInline
// RUN: --emit legal --kernel large --quirks -keeps_calls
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

void stir(private uint *words)
{
    TIMES4(TIMES64(words[1] = (words[0] ^ words[words[1] % 99] >> 7) * 0x9e3779b9;))
}

kernel void sharing(global uint *p)
{
    uint words[99] = {p[0]};
    TIMES64(stir(words); stir(words);)
    p[0] = words[1];
}
