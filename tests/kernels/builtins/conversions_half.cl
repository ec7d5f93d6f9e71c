/*!
[config]
name: conversions_half
build_options: -I tests/kernels/builtins
require_device_extensions: cl_khr_fp16
kernel_name: test

[test]
name: checks
global_size: 1 0 0
arg_out: 0 buffer int[1] repeat 0
arg_in: 1 uint 0
!*/

#include "check.h"

kernel void test(global int *out, uint zero)
{
    int failed = 0;
    CHECK(bits((half)V(0x1.006p0f)) == 0x3c02 && bits((half)V(2051)) == 0x6802);
    CHECK(bits(convert_half(V(65519))) == 0x7bff && bits(convert_half(V(65520))) == 0x7c00);
    CHECK(bits(convert_half_rtz(V(LONG_MAX))) == 0x7bff);
    CHECK(bits(convert_half_rtn(V(-2049))) == 0xe801);
    CHECK(convert_int_rte(V(2.5h)) == 2 && convert_uchar_sat(V(300.0h)) == 255);
    CHECK(convert_int_sat(V((half)INFINITY)) == INT_MAX);
    CHECK(length((half2)(V(3000.0h), 4000.0h)) == 5000.0h);
    CHECK(EQUAL(isnormal((half2)(V(HALF_MIN), 0x1p-15h)), (short2)(-1, 0)));
    *out = failed;
}
