/*!
[config]
name: conversions_double
build_options: -I tests/kernels/builtins
require_device_extensions: cl_khr_fp64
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
    CHECK(convert_float(V(0x1.000001p0)) == 1);
    CHECK(convert_float(V(0x1.0000010000001p0)) == 0x1.000002p0f);
    CHECK(convert_float_rtp(V(0x1.0000000000001p0)) == 0x1.000002p0f);
    CHECK(convert_float_rtz(V(1e300)) == FLT_MAX && convert_float_rtn(V(-1e300)) == -INFINITY);
    CHECK(convert_float_rtz(V((double)INFINITY)) == INFINITY);
    CHECK(isnan(convert_float_rtz(V((double)NAN))));
    CHECK(bits(convert_float_rtp(V(0x1p-1074))) == 1);
    CHECK(SAME(convert_float_rtp(V(-0x1p-1074)), -0.0f));
    CHECK(convert_int_rtp(V(0x1p-1074)) == 1 && convert_int_rtn(V(-0x1p-1074)) == -1);
    CHECK(convert_int_rtp(V(0.0)) == 0 && convert_int_sat(V(0x1p31)) == INT_MAX);
    CHECK(convert_long_sat(V(0x1p63)) == LONG_MAX);
    CHECK(convert_ulong_sat_rte(V(0x1.8p63)) == 3UL << 62);
    CHECK(convert_double_rtz(V(LONG_MAX)) == 0x1.fffffffffffffp62);
    CHECK(convert_double(V(LONG_MAX)) == 0x1p63);

    // Through float, this would be a tie and round down.
    ushort stored;
    vstore_half(V(0x1.0020000001p0), 0, (half *)&stored);
    CHECK(stored == 0x3c01);
    CHECK(fabs(length((double2)(V(3e300), 4e300)) / 5e300 - 1) < 1e-15);
    CHECK(fabs(normalize((double2)(V(3e-300), 4e-300)).y - 0.8) < 1e-15);
    *out = failed;
}
