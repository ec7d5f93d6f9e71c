// Where inlining every call would make a kernel huge, calls are shared, and then inlined once.
// RUN: --emit llvm --kernel huge
// NOT: define internal
// Calls stay apart where work-items must still meet after them.
// RUN: --emit llvm --kernel meeting
// CHECK: call spir_func i32 @inner
// CHECK: call spir_func i32 @inner

#define TIMES4(code) code code code code
#define TIMES64(code) TIMES4(TIMES4(TIMES4(code)))

uint inner(uint x)
{
    TIMES4(TIMES64(x = (x ^ x >> 7) * 0x9e3779b9;))
    return x;
}

kernel void huge(global uint *p) { TIMES64(p[0] = inner(p[1]); p[1] = inner(p[0]);) }

kernel void meeting(global uint *p)
{
    TIMES64(p[0] = inner(p[1]); p[1] = inner(p[0]);)
    barrier(CLK_GLOBAL_MEM_FENCE);
}
