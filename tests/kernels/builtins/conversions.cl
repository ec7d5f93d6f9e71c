/*!
[config]
name: conversions
build_options: -I tests/kernels/builtins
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
    CHECK(convert_char_sat(V(200u)) == 127 && convert_uint_sat(V((char)-1)) == 0);
    CHECK(convert_long_sat(V(ULONG_MAX)) == LONG_MAX && convert_short_sat(V(LONG_MIN)) == SHRT_MIN);
    CHECK(convert_uchar(V(0x1ff)) == 255 && convert_ulong(V((char)-1)) == ULONG_MAX);

    CHECK(convert_int(V(-1.9f)) == -1 && convert_int_rtn(V(-1.1f)) == -2);
    CHECK(convert_int_rte(V(2.5f)) == 2);
    CHECK(convert_int_rte(V(3.5f)) == 4);
    CHECK(convert_int_rtp(V(0.1f)) == 1);
    CHECK(convert_uchar_sat_rte(V(255.5f)) == 255 && convert_uchar_sat(V(-3.0f)) == 0);
    CHECK(convert_uchar_sat(V(NAN)) == 0 && convert_char_sat(V(NAN)) == 0);
    CHECK(convert_int_sat(V(NAN)) == 0 && convert_ulong_sat(V(NAN)) == 0);
    CHECK(convert_int_sat(V(0x1p31f)) == INT_MAX);
    CHECK(convert_int_sat(V(0x1.fffffep30f)) == 0x7fffff80);
    CHECK(convert_long_sat(V(-INFINITY)) == LONG_MIN && convert_ulong_sat(V(0x1p64f)) == ULONG_MAX);
    uint3 lanes = convert_uint3_sat((float3)(V(0x1p32f), -1, 0x1p31f));
    CHECK(EQUAL(lanes, (uint3)(UINT_MAX, 0, 1u << 31)));

    CHECK(convert_float(V(0x1000001)) == 0x1p24f && convert_float(V(0x1000003)) == 0x1.000004p24f);
    CHECK(convert_float_rtp(V(0x1000001)) == 0x1.000002p24f);
    CHECK(convert_float_rtp(V(-0x1000001)) == -0x1p24f);
    CHECK(convert_float_rtn(V(-0x1000001)) == -0x1.000002p24f);
    CHECK(convert_float_rtn(V(INT_MIN)) == -0x1p31f);
    CHECK(convert_float_rtz(V(UINT_MAX)) == 0x1.fffffep31f);
    CHECK(convert_float_rtp(V(ULONG_MAX)) == 0x1p64f);
    CHECK(convert_float(V(0x8000008000000001UL)) == 0x1.000002p63f);
    CHECK(SAME(convert_float_rtn(V(0)), 0.0f));
    *out = failed;
}
