// An assignment to some lanes of a vector in shared memory neither loads nor stores the others.
// RUN: --emit llvm --options -cl-std=CL2.0
// CHECK: store float 1.000000e+00, ptr addrspace(1) %0, align 16
// CHECK: store volatile i32 2, ptr addrspace(3)
// CHECK: store volatile i32 3, ptr addrspace(3)
// CHECK: store <3 x float>...align 4
// CHECK: store float 4.000000e+00, ptr addrspace(1)
// NOT: load
// NOT: store <4

void set_last(float3 *generic_pointer) { generic_pointer->z = 4; }

kernel void test(global float4 *a, volatile local int4 *b, global float3 *c)
{
    a->x = 1;
    b->yw = (int2)(2, 3);
    a[1].yzw = 5;
    set_last(c);
}
