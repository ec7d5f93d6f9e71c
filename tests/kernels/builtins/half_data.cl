/*!
[config]
name: half_data
build_options: -I tests/kernels/builtins
kernel_name: test

[test]
name: checks
global_size: 256 0 0
arg_out: 0 buffer int[256] repeat 0
arg_in: 1 uint 0
!*/

#include "check.h"

#define STORED(mode, x) (vstore_half_##mode(x, 0, (half *)&stored), stored)

// Every finite half comes back unchanged, and what lies just beside the midpoint to the next half
// rounds as each mode says.
kernel void test(global int *out, uint zero)
{
    int failed = 0;
    ushort stored;
    for (uint h = get_global_id(0); h < 0x7c00; h += get_global_size(0)) {
        ushort pair[2] = {h, h + 1};
        float2 ends = vload_half2(0, (half *)pair);
        int exponent = max(h >> 10, 1u);
        CHECK(ends.x == (h - 1024 * (exponent - 1)) * as_float((exponent - 25 + 127) << 23));
        float middle = h == 0x7bff ? 65520 : (ends.x + ends.y) * 0.5f;
        float below = as_float(as_uint(middle) - 1), above = as_float(as_uint(middle) + 1);
        CHECK(STORED(rtp, ends.x) == h && STORED(rtn, -ends.x) == (h | 0x8000));
        CHECK(STORED(rte, below) == h && STORED(rte, above) == h + 1);
        CHECK(STORED(rte, middle) == h + (h & 1));
        CHECK(STORED(rtz, above) == h && STORED(rtp, below) == h + 1);
        CHECK(STORED(rtp, -above) == (h | 0x8000) && STORED(rtn, -below) == h + 0x8001);
    }
    CHECK(STORED(rtz, V(1e9f)) == 0x7bff && STORED(rtz, V(INFINITY)) == 0x7c00);
    CHECK(STORED(rtp, V(0x1p-149f)) == 1);
    CHECK(STORED(rte, as_float(V(0x7f800001))) > 0x7c00 && isnan(vload_half(0, (half *)&stored)));
    out[get_global_id(0)] = failed;
}
