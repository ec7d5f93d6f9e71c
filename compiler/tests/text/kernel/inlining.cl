// Small kernels are inlined whole. Calls stay where inlining would grow the code without bound.
// RUN: --emit llvm --kernel small
// NOT: define internal
// RUN: --emit llvm --kernel large --options -DBARRIER
// CHECK: define internal
// RUN: --emit llvm --kernel asked
// CHECK: define internal...@apart
// NOT: @texel
// A loop with several entries is copied only a few times.
// RUN: --emit llvm --kernel few_jumps
// NOT: define internal
// RUN: --emit llvm --kernel many_jumps
// CHECK: define internal...@machines

uint level0(uint x) {
#ifdef BARRIER
    // It keeps the calls from being shared.
    barrier(CLK_LOCAL_MEM_FENCE);
#endif
    return (x ^ x >> 7) * 0x9e3779b9;
}

#define LEVEL(name, below) \
    uint name(uint x) { return below(below(below(below(below(below(below(below(x)))))))); }
LEVEL(level1, level0)
LEVEL(level2, level1)
LEVEL(level3, level2)
LEVEL(level4, level3)
LEVEL(level5, level4)
LEVEL(level6, level5)
LEVEL(level7, level6)

kernel void small(global uint *p) { *p = level2(*p); }

kernel void large(global uint *p) { *p = level7(*p); }

__attribute__((noinline)) float apart(float x) { return x * x; }

__attribute__((noinline)) float texel(read_only image1d_t image) { return read_imagef(image, 0).x; }

kernel void asked(global float *p, read_only image1d_t image) { *p = apart(texel(image)); }

uint machine(uint x) {
    if (x & 1) goto second;
first:
    x = x * 3 + 1;
second:
    if ((x >>= 1) > 9) goto first;
    return x;
}

LEVEL(some_machines, machine)
LEVEL(machines, some_machines)

kernel void few_jumps(global uint *p) { p[0] = some_machines(p[1]) + some_machines(p[2]); }

kernel void many_jumps(global uint *p) { p[0] = machines(p[1]) + machines(p[2]); }
