/*!
[config]
name: floating
build_options: -I tests/kernels/builtins
kernel_name: test

[test]
name: checks
global_size: 1 0 0
arg_out: 0 buffer int[1] repeat 0
arg_in: 1 uint 0
!*/

#include "check.h"

#define NEAR(a, b) (fabs((a) - (b)) <= 1e-6f * fabs(b))

// The common, geometric and relational functions.
kernel void test(global int *out, uint zero)
{
    int failed = 0;
    CHECK(SAME(sign(V(-0.0f)), -0.0f) && sign(V(NAN)) == 0 && sign(V(-3.0f)) == -1);
    CHECK(step(1.0f, V(1.0f)) == 1);
    CHECK(step(1.0f, V(0.5f)) == 0);
    CHECK(mix(V(2.0f), 4.0f, 0.25f) == 2.5f);
    CHECK(NEAR(smoothstep(0.0f, 4.0f, V(1.0f)), 0.15625f) && NEAR(degrees(V(M_PI_F)), 180.0f));
    CHECK(EQUAL(clamp((float2)(V(-2.0f), 2), -1.0f, 1.0f), (float2)(-1, 1)));

    CHECK(dot((float3)(V(1.0f), 2, 3), (float3)(4, 5, 6)) == 32);
    CHECK(EQUAL(cross((float4)(V(1.0f), 2, 3, 9), (float4)(4, 5, 6, 9)), (float4)(-3, 6, -3, 0)));
    CHECK(NEAR(length((float2)(V(3e37f), 4e37f)), 5e37f));
    CHECK(NEAR(length((float2)(V(3e-37f), 4e-37f)), 5e-37f));
    CHECK(NEAR(normalize((float4)V(FLT_MAX)).x, 0.5f));
    CHECK(NEAR(normalize((float4)V(FLT_MIN)).x, 0.5f));
    CHECK(EQUAL(normalize((float3)V(0.0f)), 0) && EQUAL(fast_normalize((float3)V(0.0f)), 0));
    CHECK(EQUAL(normalize((float2)(V(-INFINITY), 5)), (float2)(-1, 0)));
    CHECK(all(isnan(normalize((float2)(V(NAN), INFINITY)))));

    float4 kinds = (float4)(V(NAN), V(-INFINITY), V(0x1p-140f), V(1.0f));
    CHECK(EQUAL(isnan(kinds), (int4)(-1, 0, 0, 0)) && EQUAL(isinf(kinds), (int4)(0, -1, 0, 0)));
    CHECK(EQUAL(isnormal(kinds), (int4)(0, 0, 0, -1)) && isfinite(kinds.z) == 1);
    CHECK(EQUAL(islessgreater(kinds, (float4)1), (int4)(0, -1, -1, 0)));
    CHECK(isordered(kinds.y, kinds.w) == 1);
    CHECK(isnotequal(kinds.x, kinds.x) == 1);
    CHECK(signbit(V(-0.0f)) == 1);
    CHECK(any((char3)(1, 2, V((char)-1))) == 1 && all((long2)(V(-1L), 1)) == 0 && any(V(1)) == 0);
    CHECK(select(1, 2, V(1)) == 2);
    CHECK(EQUAL(select((int2)1, (int2)2, (uint2)(V(1u), 1u << 31)), (int2)(1, 2)));
    CHECK(bitselect(V(2.0f), -1.0f, -0.0f) == -2);
    *out = failed;
}
