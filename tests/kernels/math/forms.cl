/*!
[config]
name: forms
build_options: -I tests/kernels/builtins -cl-std=CL3.0
kernel_name: test

[test]
name: checks
global_size: 1 0 0
arg_out: 0 buffer int[1] repeat 0
arg_in: 1 uint 0
!*/

// One function of each shape, in vectors and through pointers.

#include "check.h"

#ifdef __opencl_c_generic_address_space
#define ANY_SPACE
#else
#define ANY_SPACE private
#endif

kernel void test(global int *out, uint zero)
{
    int failed = 0;
    int16 n = (int16)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15) + (int)zero;
    float16 x = convert_float16(n), powers = convert_float16((int16)1 << n);
    CHECK(EQUAL(exp2(x), powers) && EQUAL(ilogb(powers), n));
    CHECK(EQUAL(pow((float3)2, x.s579), powers.s579));
    CHECK(EQUAL(ldexp((float8)1, n.hi), powers.hi) && EQUAL(ldexp(x.lo, V(2)), 4 * x.lo));
    CHECK(EQUAL(fma(x.s12, x.s34, x.s56), (float2)(8, 14)));
    CHECK(EQUAL(mad(x.s12, x.s34, x.s56), (float2)(8, 14)));
    CHECK(EQUAL(fmax(x.s0123, 2.0f), x.s2223) && EQUAL(fmin(x.s0123, 2.0f), x.s0122));
    CHECK(all(isnan(nan(as_uint4(n.s0123)))));

    float3 whole;
    ANY_SPACE float3 *to_whole = &whole;
    CHECK(EQUAL(fract(x.s123 + 0.25f, to_whole), 0.25f) && EQUAL(whole, x.s123));
    local int8 exponents;
    CHECK(EQUAL(frexp(powers.hi, &exponents), 0.5f) && EQUAL(exponents, n.hi + 1));
    int2 quotients;
    CHECK(EQUAL(remquo(x.s7b, x.s35, &quotients), 1) && EQUAL(quotients, 2));
    CHECK(remquo(x.sd, -x.s4, out) == 1 && *out == -3);
    *out = failed;
}
