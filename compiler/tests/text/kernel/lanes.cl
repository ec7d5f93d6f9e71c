// An assignment to some lanes of a vector in shared memory neither loads nor stores the others.
// RUN: --emit llvm --options -cl-std=CL2.0
// CHECK: store float 1.000000e+00, ptr addrspace(1) %0, align 16
// CHECK: store volatile i32 2, ptr addrspace(3)
// CHECK: store volatile i32 3, ptr addrspace(3)
// CHECK: store float 4.000000e+00, ptr addrspace(1)
// NOT: load
// NOT: store <

void set_last(float3 *generic_pointer) { generic_pointer->z = 4; }

kernel void test(global float4 *a, volatile local int4 *b, global float3 *c)
{
    a->x = 1;
    b->yw = (int2)(2, 3);
    set_last(c);
}
