/*!
[config]
name: approximate
build_options: -I tests/kernels/builtins -cl-fast-relaxed-math
kernel_name: test

[test]
name: checks
global_size: 1 0 0
arg_out: 0 buffer int[1] repeat 0
arg_in: 1 uint 0
!*/

// The functions that are Vulkan's instructions, and one that stays precise among them.

#include "check.h"

#define NEAR(actual, expected) (fabs((actual) - (expected)) < 0x1p-9f * fabs(expected))
#define ALL_FORMS(name, expected, ...)                  \
    CHECK(NEAR(name(__VA_ARGS__), expected));           \
    CHECK(NEAR(half_##name(__VA_ARGS__), expected));    \
    CHECK(NEAR(native_##name(__VA_ARGS__), expected))

kernel void test(global int *out, uint zero)
{
    int failed = 0;
    float x = V(0.75f), cosine;
    ALL_FORMS(sin, 0.6816388f, x);
    ALL_FORMS(cos, 0.7316889f, x);
    ALL_FORMS(tan, 0.9315965f, x);
    ALL_FORMS(exp, 2.117f, x);
    ALL_FORMS(exp2, 1.681793f, x);
    ALL_FORMS(exp10, 5.623413f, x);
    ALL_FORMS(log, -0.2876821f, x);
    ALL_FORMS(log2, -0.4150375f, x);
    ALL_FORMS(log10, -0.1249387f, x);
    ALL_FORMS(sqrt, 0.8660254f, x);
    ALL_FORMS(rsqrt, 1.154701f, x);
    ALL_FORMS(powr, 0.421875f, x, 3.0f);
    CHECK(NEAR(native_divide(3, x), 4.0f) && NEAR(half_divide(3, x), 4.0f) && NEAR(3 / x, 4.0f));
    CHECK(NEAR(native_recip(x), 1.333333f) && NEAR(half_recip(x), 1.333333f));
    CHECK(NEAR(sincos(x, &cosine), 0.6816388f) && NEAR(cosine, 0.7316889f));
    CHECK(NEAR(pow(-x, 3.0f), -0.421875f) && NEAR(rootn(x, 2), 0.8660254f));
    // The argument reduction fails if the options let a driver reassociate the library's sums.
    CHECK(fabs(sinh(4 * x) - 10.017875f) < 1e-5f);
    *out = failed;
}
