/*!
[config]
name: integer
build_options: -I tests/kernels/builtins -cl-std=CL3.0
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
    CHECK(abs(V(INT_MIN)) == 0x80000000u);
    CHECK(abs_diff(V((char)-128), (char)127) == 255);
    CHECK(add_sat(V((char)100), (char)100) == 127);
    CHECK(add_sat(V(LONG_MIN), -1L) == LONG_MIN);
    CHECK(sub_sat(V(1u), 2u) == 0);
    CHECK(hadd(V(INT_MAX), INT_MAX - 1) == INT_MAX - 1);
    CHECK(rhadd(V(ULONG_MAX), ULONG_MAX - 1) == ULONG_MAX);
    CHECK(hadd(V(-1), 0) == -1 && rhadd(V(-1), 0) == 0);
    CHECK(clz(V((uchar)0)) == 8 && clz(V((short)1)) == 15 && clz(V(1UL << 33)) == 30);
    CHECK(ctz(V(0UL)) == 64 && ctz(V((char)-128)) == 7);
    CHECK(popcount(V((char)-1)) == 8 && popcount(V(-2L)) == 63);
    CHECK(rotate(V((uchar)0x81), V((uchar)9)) == 3);
    CHECK(rotate(V(0x80000001u), V(0u)) == 0x80000001u);
    CHECK(rotate(V(1L), V(-1L)) == LONG_MIN);
    CHECK(mul_hi(V(-2), 3) == -1 && mul_hi(V(UINT_MAX), UINT_MAX) == UINT_MAX - 1);
    CHECK(mul_hi(V((ushort)65535), (ushort)65535) == 65534);
    CHECK(mul_hi(V(LONG_MIN), LONG_MIN) == 1L << 62 && mul_hi(V(ULONG_MAX), 2UL) == 1);
    CHECK(mad_hi(V(1u << 31), 4u, 5u) == 7);
    CHECK(mad_sat(V((uchar)255), (uchar)255, (uchar)255) == 255);
    CHECK(mad_sat(V(INT_MIN), 2, INT_MAX) == INT_MIN);
    CHECK(mad_sat(V(1L << 62), 2L, -1L) == LONG_MAX);
    CHECK(mad_sat(V(1L << 62), 2L, -2L) == LONG_MAX - 1);
    CHECK(mad_sat(V(LONG_MIN), 1L, -1L) == LONG_MIN && mad_sat(V(-3L), 5L, 20L) == 5);
    CHECK(mad_sat(V(1UL << 32), 1UL << 32, 0UL) == ULONG_MAX);
    CHECK(upsample(V((char)-1), (uchar)2) == -254 && upsample(V(1u), 2u) == 0x100000002UL);
    CHECK(mad24(V(-3), 5, 1) == -14);
    CHECK(EQUAL(clamp((int3)(V(-5), 1, 9), 0, 3), (int3)(0, 1, 3)));
    CHECK(EQUAL(mul_hi((uint16)V(1u << 31), (uint16)6), (uint16)3));

    CHECK(bitfield_extract_signed(V(0xf0u), 4, 4) == -1);
    CHECK(bitfield_extract_unsigned(V(-1), 4, 4) == 15);
    CHECK(bitfield_extract_signed(V((char)-2), V(0u), V(8u)) == -2);
    CHECK(bitfield_extract_unsigned(V(-1L), V(64u), V(0u)) == 0);
    CHECK(bitfield_insert(V(0xffffu), 0x12u, 4, 4) == 0xff2f);
    CHECK(bitfield_insert(V(1), 2, V(0u), V(32u)) == 2);
    CHECK(bitfield_insert(V(1), 2, V(32u), V(0u)) == 1);
    CHECK(bit_reverse(V((ushort)3)) == 0xc000);

    uint a = V(0xff80017fu), b = V(0x02ff80ffu);
    CHECK(dot_4x8packed_uu_uint(a, b) == 510 + 32640 + 128 + 32385);
    CHECK(dot_4x8packed_ss_int(a, b) == -2 + 128 - 128 - 127);
    CHECK(dot_4x8packed_us_int(a, b) == 510 - 128 - 128 - 127);
    CHECK(dot_4x8packed_su_int(a, b) == -2 - 32640 + 128 + 32385);
    CHECK(dot_acc_sat(as_char4(a), as_char4(b), INT_MIN + 1) == INT_MIN);
    *out = failed;
}
