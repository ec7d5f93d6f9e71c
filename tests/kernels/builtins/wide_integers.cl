/*!
[config]
name: wide_integers
build_options: -I tests/kernels/builtins
kernel_name: test

[test]
name: checks
global_size: 1 0 0
arg_out: 0 buffer int[1] repeat 0
arg_in: 1 uint 0
!*/

// `long long` has 128 bits, so a literal such as `10ULL` makes a division that wide.

#include "check.h"

typedef long long wide;
typedef unsigned long long uwide;

#define W(high, low) ((uwide)V(high##UL) << 64 | V(low##UL))
#define DIVIDES(T, a, b, quotient, rest) CHECK((T)a / (T)b == (T)quotient && (T)a % (T)b == (T)rest)

kernel void test(global int *out, uint zero)
{
    int failed = 0;
    CHECK(V(1234UL) / 10ULL == 123 && V(ULONG_MAX) * 3ULL % 1000000007ULL == 747032014);
    DIVIDES(uwide, W(0x0, 0x3e8), W(0x0, 0x7),
            W(0x0, 0x8e), W(0x0, 0x6));
    DIVIDES(uwide, W(0xcd613e30d8f16adf, 0x91b7584a2265b1f5), W(0x0, 0x3b9aca07),
            W(0x37219898e, 0x70e328276cecf616), W(0x0, 0x12819b5b));
    DIVIDES(uwide, W(0xffffffffffffffff, 0xffffffffffffffff), W(0x8000000000000000, 0x5),
            W(0x0, 0x1), W(0x7fffffffffffffff, 0xfffffffffffffffa));
    DIVIDES(uwide, W(0x0, 0x5), W(0x40, 0x0),
            W(0x0, 0x0), W(0x0, 0x5));
    DIVIDES(uwide, W(0x1e2feb414c343c, 0x1027c4d1c386bbc4), W(0x1c, 0xc2ce6f447ed4d57b),
            W(0x0, 0x10cb1d9a8b899), W(0x1a, 0xadb4070ca12abd41));
    DIVIDES(uwide, W(0xffffffffffffffff, 0xffffffffffffffff), W(0x0, 0x1),
            W(0xffffffffffffffff, 0xffffffffffffffff), W(0x0, 0x0));
    DIVIDES(wide, W(0xffffffffffffffff, 0xfffffffffffffc18), W(0x0, 0x7),
            W(0xffffffffffffffff, 0xffffffffffffff72), W(0xffffffffffffffff, 0xfffffffffffffffa));
    DIVIDES(wide, W(0xfffffff39ed18969, 0x593133e4871aef9f), W(0xffffffffffffffff, 0xfffffffffffffffd),
            W(0x42064d232, 0x379a4409284c5acb), W(0x0, 0x0));
    DIVIDES(wide, W(0x1d071ea7ce42c82, 0x18072e8c35bf992d), W(0xfffffffffffffffd, 0xffffffffffffffff),
            W(0xffffffffffffffff, 0xff17c70ac18de9bf), W(0x0, 0x171ef596f74d82ec));
    CHECK((_BitInt(100))V(-1000) * ((_BitInt(100))1 << 70) / V(3) >> 70 == -334);

    // A tie goes to the even float, unless the lowest bit breaks it.
    CHECK((float)W(0x1000001, 0x0) == 0x1p88f && (float)W(0x1000001, 0x1) == 0x1.000002p88f);
    CHECK((float)(wide)-W(0x3, 0x0) == -0x3p64f && (float)W(0x0, 0x7) == 7);
    CHECK((float)W(0x8000000000000000, 0x0) == 0x1p127f);
    CHECK((wide)V(-2.75f) == -2 && (uwide)V(0x1.000002p127f) == W(0x8000010000000000, 0x0));
    CHECK((wide)V(0x1.8p64f) == W(0x1, 0x8000000000000000));
#ifdef cl_khr_fp64
    CHECK((double)W(0x1, 0x801) == 0x1.0000000000001p64 && (double)W(0x1, 0x800) == 0x1p64);
    CHECK((wide)V(-0x1.0000000000001p70) == (wide)-W(0x40, 0x40000));
#endif
#ifdef cl_khr_fp16
    CHECK((half)(wide)-W(0x0, 0x803) == -2052 && (wide)V((half)-7.5f) == -7);
#endif
    *out = failed;
}
