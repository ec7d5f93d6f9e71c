// route: source
// options: -cl-std=CL3.0
#ifndef HOST
#define ALIASES(T) typedef T T##_a; typedef T##2 T##2_a; typedef T##3 T##3_a; typedef T##4 T##4_a; typedef T##8 T##8_a; typedef T##16 T##16_a;
ALIASES(char) ALIASES(uchar) ALIASES(short) ALIASES(ushort) ALIASES(int) ALIASES(uint) ALIASES(long) ALIASES(ulong) ALIASES(float)
#define AS(T, x) as_##T(x)
#define CONVERT(T, x) convert_##T(x)
#define SWIZZLE(x, lanes, ...) ((x).lanes)
#endif
#define FOLD(x) (sizeof(x) < 8 ? (uint)(x) : (uint)((ulong)(x) * 0x100000001UL >> 32))
#define MIX(x) (h = (h << 13 | h >> 19) + (0x9e3779b9U ^ FOLD(x)))

typedef union { char8 f0[4]; int2 f1[4]; uint2 f2[4]; } R0;
typedef union { long2 f0[2]; int f1[8]; } R1;
typedef struct { int3 f0; R0 f1; } R2;
static R1 constant table[2] = {{{{(long)0x7fffffffffffffffUL, (long)0x1aUL}, {(long)0xa019b09fd6be290UL, (long)0x11UL}}}, {{{(long)0x4dfc582bff2fdc82UL, (long)0x0UL}, {(long)0x10UL, (long)0xbUL}}}};
static inline R1 f0(ulong global *sum, uint h, R1 a1, char a2) {
    R0 v3 = {{{(char)0x80UL, (char)0x31UL, (char)0x51UL, (char)0xffUL, (char)0xe6UL, (char)0x71UL, (char)0x80UL, (char)0xddUL}, {(char)0x15UL, (char)0x7dUL, (char)0x16UL, (char)0x3aUL, (char)0x1UL, (char)0x50UL, (char)0x80UL, (char)0x13UL}, {(char)0x1dUL, (char)0x91UL, (char)0xffUL, (char)0x54UL, (char)0x34UL, (char)0x80UL, (char)0x0UL, (char)0xffUL}, {(char)0xe8UL, (char)0xd4UL, (char)0xd9UL, (char)0x35UL, (char)0x4UL, (char)0x3bUL, (char)0xaaUL, (char)0x7UL}}};
    uint4 v4; for (int k5 = 0; k5 < 4; k5++) { v4[k5] = MIX(22); }
    if (((a1.f1[2] & 64) != 0) && (h % 3 == 0)) {
    } else {
        v3.f0[((uint)a2 % 4)] ^= AS(char8, CONVERT(uchar8, ((ushort8_a constant *)&table[1].f0[0])[0]) + SWIZZLE((*(uchar2_a private *)((char private *)&v4 + 2 * 0)), s11101000, (uchar8){v[1],v[1],v[1],v[0],v[1],v[0],v[0],v[0],}));
    }
    MIX((short)((uint_a private *)&v3.f0)[(v4[(v3.f2[2][(uint)(h % 2)] % 4)] % 8)]);
    *sum ^= h; return a1;
}
kernel void test(ulong global *sums, void global *data0_bytes, void global *data1_bytes, void global *scratch_bytes, void local *passed_bytes, uint rounds) {
    size_t id = get_global_id(0), lid = get_local_id(0);
    ulong global *sum = sums + 32 * id;
    uint h = *sum;
    R2 v13; { for (int k15 = 0; k15 < 3; k15++) { v13.f0[k15] = MIX(171); } { for (int k18 = 0; k18 < 4; k18++) { for (int k19 = 0; k19 < 2; k19++) { v13.f1.f2[k18][k19] = MIX(189); } } } }
    long v21[2]; for (int k22 = 0; k22 < 2; k22++) { v21[k22] = MIX(64) * 0x100000001UL; }
    ushort v24[3][2]; for (int k25 = 0; k25 < 3; k25++) { for (int k26 = 0; k26 < 2; k26++) { v24[k25][k26] = MIX(136); } }
    R1 v28[4] = {{{{(long)0x6UL, (long)0xbUL}, {(long)0x1aa4f170ab2d207UL, (long)0x63982096281999f2UL}}}, {{{(long)0xaUL, (long)0xffffffffffffffffUL}, {(long)0xffffffffffffffffUL, (long)0xdd402a789fc60263UL}}}, {{{(long)0x70513e38d7715182UL, (long)0x4UL}, {(long)0xeUL, (long)0x1d080806848db913UL}}}, {{{(long)0x895463fe449eb2e3UL, (long)0xdUL}, {(long)0x1UL, (long)0xca157d03ec46bb35UL}}}};
        v21[((*(uint_a private *)((char private *)&v13.f1 + 4 * 0)) % 2)] = (long)((((h >> 29 & 3) == 0) || (((uint)((short_a private *)&v24)[(uint)(h % 6)] & 2) != 0)) ? (long)((ulong)(long)((char_a private *)&v28[0].f0)[1] + (((uchar)0xa4UL & 2) != 0)) : (long)((*(long_a private *)((uintptr_t)&v13.f1.f2[0] + 8 * (uint)(h % 1))) % (long)((ulong)v21[(uint)(h % 2)] & ~1 | 2)));
    { R1 result = f0(sum, h, v28[3], (char)((uint)(char)0xcUL << ((int)(h >> 8) & 31))); v28[((uint)v13.f1.f0[(uint)(h % 4)][5] % 4)] = result; }
}
