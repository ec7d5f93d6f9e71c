/*!
[config]
name: exact_values
build_options: -I tests/kernels/builtins
kernel_name: test

[test]
name: checks
global_size: 1 0 0
arg_out: 0 buffer int[1] repeat 0
arg_in: 1 uint 0
!*/

// The limits allow errors in all of these, but programs count on them.

#include "check.h"

kernel void test(global int *out, uint zero)
{
    int failed = 0;
    float power = 1, factorial = 1;
    for (int n = zero; n <= 10; n++) {
        float x = n;
        CHECK(sqrt(x * x) == x && cbrt(x * x * x) == x && hypot(3 * x, 4 * x) == 5 * x);
        CHECK(pow(10, x) == power && pown(-x, 3) == -x * x * x && rootn(x * x, 2) == x);
        CHECK(exp2(x) == 1 << n && log2((float)(1 << n)) == x && log10(power) == x);
        CHECK(fabs(tgamma(x + 1) - factorial) <= 3 * FLT_EPSILON * factorial);
        power *= 10;
        factorial *= x + 1;
    }
    CHECK(cos(V(0.0f)) == 1 && exp(V(0.0f)) == 1 && erfc(V(0.0f)) == 1 && tanh(V(20.0f)) == 1);
    CHECK(acos(V(-1.0f)) == M_PI_F && atan2(V(1.0f), 0) == M_PI_2_F && acospi(V(-1.0f)) == 1);
    CHECK(fabs(V(1e38f) / V(2e38f) - 0.5f) < 1e-6f);
    // The last arguments before overflow and underflow.
    CHECK(isnormal(exp(V(0x1.62e42ep6f))) && isnormal(exp(V(-0x1.5d589ep6f))));
    *out = failed;
}
