// route: source
// options: -cl-std=CL3.0
#ifndef HOST
#define ALIASES(T) typedef T T##_a; typedef T##2 T##2_a; typedef T##3 T##3_a; typedef T##4 T##4_a; typedef T##8 T##8_a; typedef T##16 T##16_a;
ALIASES(char) ALIASES(uchar) ALIASES(short) ALIASES(ushort) ALIASES(int) ALIASES(uint) ALIASES(long) ALIASES(ulong) ALIASES(float)
#define VECTOR(T, ...) ((T)(__VA_ARGS__))
#define AS(T, x) as_##T(x)
#define TO(T, n, S, how, x) convert_##T##n##how((S##n)(x))
#define SELECT(T, mask, a, b) ((mask) ? (a) : (b))
#endif
#define FOLD(x) (sizeof(x) < 8 ? (uint)(x) : (uint)((ulong)(x) * 0x100000001UL >> 32))
#define MIX(x) (h = (h << 13 | h >> 19) + (0x9e3779b9U ^ FOLD(x)))

typedef struct { char3 f0; ushort8 f1; } R0;
static R0 constant table[2] = {{{(char)0x80UL, (char)0xfUL, (char)0x1UL}, {(ushort)0x5UL, (ushort)0x4b22UL, (ushort)0x4060UL, (ushort)0x4UL, (ushort)0xb272UL, (ushort)0x11UL, (ushort)0xd453UL, (ushort)0x17UL}}, {{(char)0xc5UL, (char)0x7fUL, (char)0x41UL}, {(ushort)0xa57eUL, (ushort)0x25UL, (ushort)0x684aUL, (ushort)0x0UL, (ushort)0x21UL, (ushort)0x1UL, (ushort)0x710cUL, (ushort)0x1fUL}}};
kernel void test(ulong global *sums, void global *data0_bytes, void global *data1_bytes, void global *scratch_bytes, void local *passed_bytes, uint rounds) {
    size_t id = get_global_id(0), lid = get_local_id(0);
    ulong global *sum = sums + 32 * id;
    uint h = *sum;
    char4 v5[6] = {{(char)0x14UL, (char)0x79UL, (char)0x7cUL, (char)0x1UL}, {(char)0x9cUL, (char)0x3UL, (char)0x1UL, (char)0xb4UL}, {(char)0x18UL, (char)0x1UL, (char)0x93UL, (char)0x17UL}, {(char)0x5cUL, (char)0x0UL, (char)0x1UL, (char)0xffUL}, {(char)0xffUL, (char)0xc5UL, (char)0x1UL, (char)0x37UL}, {(char)0x80UL, (char)0x1cUL, (char)0x48UL, (char)0x19UL}};
    R0 v6[2]; for (int k7 = 0; k7 < 2; k7++) { { for (int k9 = 0; k9 < 3; k9++) { v6[k7].f0[k9] = MIX(189); } for (int k11 = 0; k11 < 8; k11++) { v6[k7].f1[k11] = MIX(111); } } }
    uint i16 = 0;
        { ushort4 value = SELECT(ushort4, VECTOR(ushort4, (ushort)0x7fffUL, table[(i16 % 2)].f1[(i16 % 8)], ((ushort_a constant *)&table[1].f1)[(i16 % 8)], (ushort)0x61b0UL) <= (*(ushort4_a private *)((char private *)&v6[0].f1 + 1 * (i16 % 9))), VECTOR(ushort4, (ushort)0x21UL, (ushort)0x6UL, (ushort)0x7fffUL, (*(ushort_a private *)((uintptr_t)&v5[1] + 1 * (i16 % 3)))), (*(ushort4_a private *)((char private *)&v5 + 1 * (i16 % 17)))); (*(ushort4_a private *)((char private *)&v5 + 1 * (i16 % 17))) = value; }
        { ushort value = (ushort)((uint)(*(ushort_a private *)((char private *)&v5 + 1 * (uint)(h % 23))) << ((uchar)v6[0].f1[(i16 % 8)] & 31)); v6[((uint)((int_a constant *)&table[(i16 % 2)].f1)[2] % 2)].f1[(i16 % 8)] = value; }
    v6[1] = v6[(uint)(h % 2)];
    { ushort8 value = AS(ushort8, VECTOR(ulong2, (ulong)(*(long_a private *)((char private *)&v5 + 1 * 11)), (ulong)0x92bcf2d12c175436UL)); v6[0].f1 ^= value; }
    h = 0; for (int k17 = 0; k17 < 6; k17++) { for (int k18 = 0; k18 < 4; k18++) { MIX(v5[k17][k18]); } } sum[1] = h;
    h = 0; for (int k20 = 0; k20 < 2; k20++) { { for (int k22 = 0; k22 < 3; k22++) { MIX(v6[k20].f0[k22]); } for (int k24 = 0; k24 < 8; k24++) { MIX(v6[k20].f1[k24]); } } } sum[2] = h;
}
