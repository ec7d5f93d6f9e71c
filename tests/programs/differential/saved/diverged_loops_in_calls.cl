// route: source
// options: -cl-std=CL1.2
#ifndef HOST
#define ALIASES(T) typedef T T##_a; typedef T##2 T##2_a; typedef T##3 T##3_a; typedef T##4 T##4_a; typedef T##8 T##8_a; typedef T##16 T##16_a;
ALIASES(char) ALIASES(uchar) ALIASES(short) ALIASES(ushort) ALIASES(int) ALIASES(uint) ALIASES(long) ALIASES(ulong) ALIASES(float)
#define ROLLED _Pragma("nounroll")
#define VECTOR(T, ...) ((T)(__VA_ARGS__))
#define AS(T, x) as_##T(x)
#define CONVERT(T, x) convert_##T(x)
#define TO(T, n, S, how, x) convert_##T##n##how((S##n)(x))
#define BARRIER barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
#endif
#define FOLD(x) (sizeof(x) < 8 ? (uint)(x) : (uint)((ulong)(x) * 0x100000001UL >> 32))
#define MIX(x) (h = (h << 13 | h >> 19) + (0x9e3779b9U ^ FOLD(x)))

typedef struct { uint4 f0; short f1; uint8 f2; int f3; } R0;
typedef struct { ushort f0[5]; ushort2 f1; long2 f2; int f3; } R1;
typedef struct { long2 f0; char f1; } R2;
extern ushort constant table[2];
#if PART != 1
ushort constant table[2] = {(ushort)0x9856UL, (ushort)0x57a7UL};
#endif
ulong f0(ulong global *sum, uint h, uint_a global * a1, ulong a2, R1 private * a3);
#if PART != 1
ulong f0(ulong global *sum, uint h, uint_a global * a1, ulong a2, R1 private * a3) {
    uint fuel = 3;
    uint v4 = (uint)0xd85caf78UL;
    uint i5 = 0;
    i5 = 0; while (((((*a3).f3 & 4) != 0) && ((h >> 6 & 3) == 0)) && i5++ < (uint)(v4 % (uint)((ushort)((uchar_a constant *)&table[1])[0] & ~1 | 2)) % 5) {
        MIX(91);
        a2 = (ulong)((ulong)((ushort_a private *)&(*a3).f2)[3] % 35);
    }
    MIX(13);
    *sum ^= h; return (ulong)((ulong)0xed9cfa9bac54c975UL ^ AS(ulong, VECTOR(uint2, (uint)(h >> 14), (uint)(*a3).f3)));
}
#endif
uint_a global * f1(ulong global *sum, uint h, uint_a global * a6, ulong a7, R1 private * a8);
#if PART != 1
uint_a global * f1(ulong global *sum, uint h, uint_a global * a6, ulong a7, R1 private * a8) {
    uint fuel = 3;
    int v9; v9 = MIX(186);
    { ulong result = f0(sum, h, (uint_a global *)&(*a6), (ulong)(a7 >> ((*(int_a private *)((char private *)&(*a8).f2 + 4 * (uint)(h % 4))) & 63)), ((((int_a global *)&(*a6))[0] >= (*(int_a private *)((char private *)&a7 + 4 * 0))) ? (R1 private *)&(*a8) : (R1 private *)&(*a8))); a7 = result; }
    if (((uchar)a7 != (uchar)(h >> 10)) || (h % 3 == 0)) {
        { ulong result = f0(sum, h, (uint_a global *)&(*a6), (ulong)((ulong)(ulong)(*a8).f0[(uint)(h % 5)] + ((((char_a private *)&(*a8).f0[4])[0] & 1) != 0)), a8); ((ulong_a private *)&(*a8).f2)[((uint)((int_a global *)&(*a6))[0] % 2)] = result; }
    } else {
        MIX(145);
    }
    { ulong result = f0(sum, h, (uint_a global *)&(*a6), (ulong)((ulong)(ulong)((char_a private *)&a7)[4] - (ulong)(*a6)), (R1 private *)&(*a8)); ((ulong_a private *)&(*a8).f2)[((uint)((ulong_a private *)&(*a8).f2)[0] % 2)] = result; }
    v9 = (int)(v9 ^ AS(int, (*a8).f1));
    { ulong result = f0(sum, h, (uint_a global *)&(*a6), (ulong)(a7 % (ulong)((int)(*a8).f0[(uint)(h % 5)] & ~1 | 2)), ((((uint)(h >> 6) & 8) != 0) ? a8 : (R1 private *)&(*a8))); a7 = result; }
    { ulong result = f0(sum, h, (((((uint_a private *)&a7)[1] & 1) != 0) ? (uint_a global *)&(*a6) : (uint_a global *)&(*a6)), (ulong)((ulong)(*(ulong_a private *)((uintptr_t)&(*a8).f2 + 8 * 0)) * (ulong)(char)v9), a8); a7 = result; }
    { ulong result = f0(sum, h, a6, (ulong)((ulong)(*(ulong_a private *)((uintptr_t)&(*a8).f2 + 8 * (uint)(h % 2))) ^ (ulong)(ushort)((short_a private *)&v9)[1]), a8); ((ulong_a private *)&(*a8).f2)[((uint)((char_a private *)&v9)[2] % 2)] = result; }
    { ulong result = f0(sum, h, (uint_a global *)&(*a6), (ulong)(a7 >> ((*a6) & 63)), a8); a7 = result; }
    { ulong result = f0(sum, h, (uint_a global *)&(*a6), ((ulong_a private *)&(*a8).f2)[(((uint_a private *)&(*a8).f3)[0] % 2)], ((((int)0x49b2c6d5UL & 1) != 0) ? (R1 private *)&(*a8) : (R1 private *)&(*a8))); a7 = result; }
    { ulong result = f0(sum, h, (((((uint_a private *)&v9)[0] & 2) != 0) ? (uint_a global *)&(*a6) : a6), (ulong)((ulong)(ulong)0x14UL ^ (ulong)(ulong)0x7fffffffffffffffUL), a8); a7 = result; }
    *sum ^= h; return (uint_a global *)&(*a6);
}
#endif
__attribute__((noinline)) uint_a global * f2(ulong global *sum, uint h, uint_a global * a11, ulong a12, R1 private * a13);
#if PART != 1
__attribute__((noinline)) uint_a global * f2(ulong global *sum, uint h, uint_a global * a11, ulong a12, R1 private * a13) {
    uint fuel = 3;
    int2 v14 = {(int)0xc682e1d7UL, (int)0x3b2ce9bdUL};
    switch ((short)((uint)(*(uchar_a global *)((uintptr_t)&(*a11) + 1 * (uint)(h % 4))) % 6 * 1)) {
    default:;
    case 4:;
    case 2:;
    case 3:;
    case 5:;
        (*(uchar_a private *)((char private *)&a12 + 1 * ((*a11) % 8))) ^= (uchar)((uint)(uchar)(h >> 15) - (uint)(ushort)((uchar_a private *)&a12)[5]);
        MIX(a12);
        break;
    case 1:;
        MIX(63);
        break;
    }
    { uint_a global * result = f1(sum, h, (uint_a global *)&(*a11), (ulong)(*(uint_a private *)((uintptr_t)&(*a13).f1 + 4 * ((uint)((long_a private *)&a12)[0] % 1))), (R1 private *)&(*a13)); a11 = result; }
    { uint_a global * result = f1(sum, h, (uint_a global *)&(*a11), (ulong)((ulong)(ulong)(*a11) << ((ushort)(*a13).f3 & 63)), (R1 private *)&(*a13)); a11 = result; }
    { uint_a global * result = f1(sum, h, (uint_a global *)&(*a11), (ulong)((ulong)0x8000000000000000UL / (ulong)((uchar)((short_a private *)&(*a13).f1)[1] & ~1 | 2)), (R1 private *)&(*a13)); a11 = result; }
    { ulong result = f0(sum, h, a11, (ulong)((ulong)(ulong)(*a13).f2[(uint)(h % 2)] - (ulong)(*a11)), a13); a12 = result; }
    { uint_a global * result = f1(sum, h, (((h >> 25 & 3) == 0) ? (uint_a global *)&(*a11) : (uint_a global *)&(*a11)), (ulong)((ulong)a12 + (ulong)(*a11)), (((*(uchar_a private *)((uintptr_t)&(*a13).f2 + 1 * (uint)(h % 16))) != (uchar)(*(uint_a private *)((uintptr_t)&(*a13).f2 + 4 * 0))) ? (R1 private *)&(*a13) : a13)); a11 = result; }
    { uint_a global * result = f1(sum, h, (uint_a global *)&(*a11), (ulong)((ulong)(ulong)v14[0] * (ulong)(long)(*(uchar_a global *)((uintptr_t)&(*a11) + 1 * 2))), a13); a11 = result; }
    { uint_a global * result = f1(sum, h, (uint_a global *)&(*a11), (ulong)((ulong)((int_a private *)&(*a13).f1)[0] ^ AS(ulong, ((uint2_a private *)&(*a13).f2)[1])), ((a11 == (uint_a global *)&(*a11)) ? (R1 private *)&(*a13) : a13)); a11 = result; }
    *sum ^= h; return (((h >> 25 & 3) == 0) ? (uint_a global *)&(*a11) : a11);
}
#endif
ulong f3(ulong global *sum, uint h, uint_a global * a15, ulong a16, R1 private * a17);
#if PART != 2
ulong f3(ulong global *sum, uint h, uint_a global * a15, ulong a16, R1 private * a17) {
    uint fuel = 3;
    char v18; v18 = MIX(209);
    uint i20 = 0;
    uint i21 = 0;
    for (i20 = 0; i20 < 4; i20++) {
        for (i21 = 0;;) { if (i21++ >= (uint)((uint)(*(char_a private *)((uintptr_t)&a16 + 1 * 2)) >> ((*a17).f2[(uint)(h % 2)] & 31)) % 5) break;
            if ((h >> 14 & 3) == 0) {
                a15 = (uint_a global *)&(*a15);
                MIX(226);
            }
        }
    }
    { uint_a global * result = f2(sum, h, (uint_a global *)&(*a15), (ulong)((ulong)(ulong)((uint_a private *)&a16)[(uint)(h % 2)] << ((short)(h >> 9) & 63)), a17); a15 = result; }
    { uint_a global * result = f2(sum, h, ((((int_a private *)&(*a17).f2)[1] == (*a17).f3) ? a15 : (uint_a global *)&(*a15)), (ulong)((ulong)a16 + (ulong)(int)(*a15)), (R1 private *)&(*a17)); a15 = result; }
    { uint_a global * result = f2(sum, h, (uint_a global *)&(*a15), (ulong)((ulong)(ulong)(*(uchar_a private *)((char private *)&v18 + 1 * 0)) - (ulong)(uint)((short_a private *)&(*a17).f1)[1]), (R1 private *)&(*a17)); a15 = result; }
    { uint_a global * result = f2(sum, h, (uint_a global *)&(*a15), (ulong)((ulong)((ulong_a private *)&(*a17).f2)[1] + ((short)(h >> 10) <= (short)(h >> 13))), (R1 private *)&(*a17)); a15 = result; }
    { uint_a global * result = f2(sum, h, (uint_a global *)&(*a15), (ulong)(((h >> 7 & 3) == 0) ? a16 : a16), ((((uint)(*a17).f3 & 32) != 0) ? (R1 private *)&(*a17) : (R1 private *)&(*a17))); a15 = result; }
    { uint_a global * result = f2(sum, h, (((uchar)(*a17).f3 <= (uchar)(*a17).f0[0]) ? (uint_a global *)&(*a15) : (uint_a global *)&(*a15)), (ulong)((ulong)0x15UL / 34), (R1 private *)&(*a17)); a15 = result; }
    *sum ^= h; return (ulong)(*a15);
}
#endif
static long f4(ulong global *sum, uint h, uint_a global * a22, ulong a23, R1 private * a24) {
    uint fuel = 3;
    long v25; v25 = MIX(210) * 0x100000001UL;
    if ((uint)((uint)((uint_a private *)&(*a24).f2)[2] << ((int)(*(ushort_a private *)((char private *)&a23 + 2 * 1)) & 31)) < (uint)((uint)(*a22) << (a23 & 31))) {
        { uint_a global * result = f2(sum, h, (((h >> 4 & 3) == 0) ? a22 : a22), (ulong)((ulong)a23 | (ulong)(uchar)(h >> 8)), (R1 private *)&(*a24)); a22 = result; }
    } else {
        for (ushort_a constant * p = table + 1; p < table + 2; p++) MIX(*p + 0UL + (p - table));
    }
    MIX(141);
    { ulong result = f3(sum, h, (uint_a global *)&(*a22), (ulong)((ulong)(*a22) / 42), (R1 private *)&(*a24)); a23 = result; }
    { ulong result = f3(sum, h, (uint_a global *)&(*a22), (ulong)(-(ulong)((ulong_a private *)&(*a24).f2)[0]), (R1 private *)&(*a24)); a23 = result; }
    { uint_a global * result = f2(sum, h, ((((*(int_a private *)((char private *)&a23 + 4 * (uint)(h % 2))) & 32) != 0) ? a22 : a22), a23, (((uint)((char_a private *)&v25)[6] != (uint)a23) ? (R1 private *)&(*a24) : a24)); a22 = result; }
    { ulong result = f0(sum, h, a22, (ulong)((ulong)(ulong)(h >> 11) + (ulong)(int)0xc6d6a577UL), (R1 private *)&(*a24)); a23 = result; }
    { ulong result = f0(sum, h, ((((uchar)(h >> 10) & 8) != 0) ? (uint_a global *)&(*a22) : (uint_a global *)&(*a22)), (ulong)((ulong)a23 << ((int)((uint_a private *)&a23)[0] & 63)), (R1 private *)&(*a24)); a23 = result; }
    *sum ^= h; return (long)((ulong)(*a24).f2[0] + (ulong)(char)(*a24).f3);
}
#if PART != 2
kernel void test(ulong global *sums, void global *data0_bytes, void global *data1_bytes, void global *scratch_bytes, void local *passed_bytes, uint rounds) {
    uint fuel = 3;
    size_t id = get_global_id(0), lid = get_local_id(0);
    ulong global *sum = sums + 32 * id;
    uint h = *sum;
    uint global (*data0)[3][4] = data0_bytes; 
    int global (*data1)[3] = data1_bytes; 
    R1 v27; { for (int k29 = 0; k29 < 5; k29++) { v27.f0[k29] = MIX(44); } for (int k31 = 0; k31 < 2; k31++) { v27.f1[k31] = MIX(231); } for (int k33 = 0; k33 < 2; k33++) { v27.f2[k33] = MIX(66) * 0x100000001UL; } v27.f3 = MIX(241); }
    int4 v36 = {(int)0xaUL, (int)0xdUL, (int)0xffffffffUL, (int)0xffffffffUL};
    uint i39 = 0;
    R1 v40; { for (int k42 = 0; k42 < 5; k42++) { v40.f0[k42] = MIX(99); } for (int k44 = 0; k44 < 2; k44++) { v40.f1[k44] = MIX(71); } for (int k46 = 0; k46 < 2; k46++) { v40.f2[k46] = MIX(239) * 0x100000001UL; } v40.f3 = MIX(230); }
    {
        data1[id][0] ^= (int)((((short)data1[id][2] & 2) != 0) ? (int)((short_a private *)&v27.f0[4])[0] : v27.f3);
        { long result = f4(sum, h, (uint_a global *)&((uint_a global *)&data0[id])[(data0[id][1][3] % 12)], (ulong)((ulong)0xc5603c2b63fcd910UL / (ulong)(table[1] & ~1 | 2)), (R1 private *)&v27); (*(long_a private *)((char private *)&v36 + 8 * (uint)(h % 2))) = result; }
        v36 ^= CONVERT(int4, VECTOR(ulong4, (ulong)(h >> 0), (ulong)0x8000000000000000UL, ((ulong_a private *)&v36)[0], (ulong)0xa20a37a38155c24fUL));
        MIX(194);
        BARRIER; ROLLED for (int k37 = 0; k37 < 3; k37++) { MIX(data1[id ^ 47][k37]); } BARRIER;
    }
    if ((h >> 23 & 3) == 0) {
        for (i39 = 0; i39 < (uint)(((uint_a private *)&v27.f1)[(uint)(h % 1)] / 91) % 5; i39++) {
            MIX(224);
            if ((((int_a private *)&v36)[((uint)0x422c01b2UL % 4)] & 32) != 0) { MIX(63); continue; }
        }
        MIX(167);
    }
    v27 = v27;
    MIX(204);
    { long result = f4(sum, h, (uint_a global *)&data0[id][((uint)((short_a private *)&v36)[5] % 3)][(data0[id][2][3] % 4)], (ulong)((ulong)(ulong)v36[(uint)(h % 4)] + ((h >> 9 & 3) == 0)), (R1 private *)&v40); v40.f2[((uint)table[0] % 2)] = result; }
    { long result = f4(sum, h, (uint_a global *)&data0[id][((uint)0x27UL % 3)][2], (ulong)((ulong)0x1fUL ^ AS(ulong, ((uint2_a private *)&v27.f2)[1])), (R1 private *)&v27); ((long_a private *)&v40.f2)[((*(uint_a private *)((uintptr_t)&v36 + 4 * 1)) % 2)] = result; }
    { f1(sum, h, (uint_a global *)&((uint_a global *)&data0[id])[(data0[id][2][(uint)(h % 4)] % 12)], (ulong)v27.f1[1], (((h >> 20 & 3) == 0) ? (R1 private *)&v27 : (R1 private *)&v40)); MIX(*sum); }
    *sum ^= h;
    h = 0; { for (int k50 = 0; k50 < 5; k50++) { MIX(v27.f0[k50]); } for (int k52 = 0; k52 < 2; k52++) { MIX(v27.f1[k52]); } for (int k54 = 0; k54 < 2; k54++) { MIX(v27.f2[k54]); } MIX(v27.f3); } sum[1] = h;
    h = 0; for (int k57 = 0; k57 < 4; k57++) { MIX(v36[k57]); } sum[2] = h;
    h = 0; { for (int k60 = 0; k60 < 5; k60++) { MIX(v40.f0[k60]); } for (int k62 = 0; k62 < 2; k62++) { MIX(v40.f1[k62]); } for (int k64 = 0; k64 < 2; k64++) { MIX(v40.f2[k64]); } MIX(v40.f3); } sum[3] = h;
}
#endif
