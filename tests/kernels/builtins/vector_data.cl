/*!
[config]
name: vector_data
build_options: -I tests/kernels/builtins
kernel_name: test

[test]
name: checks
global_size: 1 0 0
arg_out: 0 buffer int[1] repeat 0
arg_in: 1 uint 0
arg_in: 2 buffer short[16] 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15
arg_out: 2 buffer short[16] 0 1 2 6 7 8 6 7 0x3c00 0x4000 0x4200 11 12 1 2 15
!*/

#include "check.h"

kernel void test(global int *out, uint zero, global short *data)
{
    int failed = 0;
    CHECK(EQUAL(vload4(1, data + 1), (short4)(5, 6, 7, 8)));
    vstore3(vload3(2, data), 1, data);
    vstore2(vload2(0, data + 1), 6, data + 1);
    vstorea_half3((float3)(1, 2, 3), 2, (global half *)data);
    CHECK(EQUAL(vloada_half3(2, (global half *)data), (float3)(1, 2, 3)));

    int8 x = (int8)(0, 1, 2, 3, 4, 5, 6, 7) + V(10);
    CHECK(EQUAL(shuffle(x, (uint2)(V(7u), 9)), (int2)(17, 11)));
    uint4 mask = (uint4)(V(0u), V(4u), V(15u), 11);
    CHECK(EQUAL(shuffle2(x.lo, -x.hi, mask), (int4)(10, -14, -17, 13)));
    *out = failed;
}
