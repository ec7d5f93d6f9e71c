// route: source
// options: -cl-std=CL3.0
#ifndef HOST
#define ALIASES(T) typedef T T##_a; typedef T##2 T##2_a; typedef T##3 T##3_a; typedef T##4 T##4_a; typedef T##8 T##8_a; typedef T##16 T##16_a;
ALIASES(char) ALIASES(uchar) ALIASES(short) ALIASES(ushort) ALIASES(int) ALIASES(uint) ALIASES(long) ALIASES(ulong) ALIASES(float)
#define ROLLED _Pragma("nounroll")
#define VECTOR(T, ...) ((T)(__VA_ARGS__))
#define AS(T, x) as_##T(x)
#define TO(T, n, S, how, x) convert_##T##n##how((S##n)(x))
#define COMBINE(T, name, op, x) sub_group_##name##_##op((T)(x))
#define ROUND(counter)
#define CALLED
#define BARRIER barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
#define SUB_GROUP_BARRIER sub_group_barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
#endif
#define FOLD(x) (sizeof(x) < 8 ? (uint)(x) : (uint)((ulong)(x) * 0x100000001UL >> 32))
#define MIX(x) (h = (h << 13 | h >> 19) + (0x9e3779b9U ^ FOLD(x)))

typedef struct { int f0; uchar f1; long f2; } R0;
typedef union { char8 f0; ushort f1[4]; int f2[2]; } R1;
typedef struct { R1 f0; int3 f1; } R2;
static uchar2 constant table[2][5] = {{{(uchar)0xffUL, (uchar)0xb5UL}, {(uchar)0xa2UL, (uchar)0xfbUL}, {(uchar)0x7fUL, (uchar)0x36UL}, {(uchar)0x42UL, (uchar)0xcUL}, {(uchar)0x80UL, (uchar)0xc9UL}}, {{(uchar)0xfbUL, (uchar)0xa8UL}, {(uchar)0x16UL, (uchar)0xc8UL}, {(uchar)0x5fUL, (uchar)0x35UL}, {(uchar)0x2cUL, (uchar)0x5UL}, {(uchar)0x6UL, (uchar)0x75UL}}};
void f0(ulong global *sum, uint h, int3_a private * a1);
#if PART != 1
void f0(ulong global *sum, uint h, int3_a private * a1) {
    uint fuel = 3;
    CALLED
    uchar2_a constant * v2; v2 = (uchar2_a constant *)&table[(uint)(h % 2)][4];
    uchar v4; v4 = MIX(63);
    uint left10 = 0;
    MIX(177);
    if ((long)((long)((char_a constant *)&(*v2))[0] % (long)((*a1)[0] & ~1 | 2)) <= (long)(-(ulong)(long)(h >> 1))) { MIX(166); *sum ^= h; return; }
    left10 = 9;
    if (h >> 8 & 1) goto S6;
    if (((*v2)[1] & 64) != 0) goto S8;
    S6: if (left10 == 0) goto D11; left10--; MIX(67);
     if (h >> 19 & 1) goto S6;
    S7: if (left10 == 0) goto D11; left10--; MIX(101);
        MIX(133);
     if (h >> 6 & 1) goto S9;
    S8: if (left10 == 0) goto D11; left10--; MIX(240);
     if (h >> 20 & 1) goto S7;
    S9: if (left10 == 0) goto D11; left10--; MIX(99);
        MIX(245);
     if (h >> 14 & 1) goto S8;
    D11:;
    *sum ^= h; return;
}
#endif
#if PART != 2
kernel void test(ulong global *sums, void global *data0_bytes, void global *data1_bytes, void global *scratch_bytes, void local *passed_bytes, uint rounds) {
    uint fuel = 3;
    CALLED
    size_t id = get_global_id(0), lid = get_local_id(0);
    ulong global *sum = sums + 32 * id;
    uint h = *sum;
    uint16 global (*data0)[2] = data0_bytes; 
    R1 v12; { for (int k14 = 0; k14 < 4; k14++) { v12.f1[k14] = MIX(76); } }
    uchar v16; v16 = MIX(67);
    int_a private * v18; v18 = (int_a private *)&(*(int_a private *)((uintptr_t)&v12 + 4 * 1));
    ulong v20 = (ulong)0x2de9da59e8deede2UL;
    uint left26 = 0;
    uint i28 = 0;
    uint key29 = 0;
    int3 v30; for (int k31 = 0; k31 < 3; k31++) { v30[k31] = MIX(214); }
    uint left38 = 0;
    int3 v40; for (int k41 = 0; k41 < 3; k41++) { v40[k41] = MIX(174); }
    {
        switch ((int)((uint)(~(uint)(uint)0x1UL) % 6 * 1)) {
        default:;
            MIX(COMBINE(long, non_uniform_reduce, xor, (long)((int_a private *)&v20)[0]));
            data0[id][0][3] = ((uint_a private *)&v12.f0)[((uint)((uint)(uint)((int_a private *)&v12)[0] + (uint)((uchar_a private *)&(*v18))[3]) % 2)];
        case 5:;
        case 0:;
            MIX(COMBINE(short, non_uniform_reduce, xor, (short)v20));
            { uint4 bits = sub_group_ballot(1); MIX(bits[0] ^ bits[1]); }
            break;
        }
        MIX(COMBINE(uint, non_uniform_reduce, and, (uint)0xc886ae3aUL));
        MIX(sub_group_broadcast((uint)(*(ushort_a constant *)((uintptr_t)&table + 2 * 8)), 3));
        SUB_GROUP_BARRIER; ROLLED for (int k21 = 0; k21 < 2; k21++) { ROLLED for (int k22 = 0; k22 < 16; k22++) { MIX(data0[id ^ 3][k21][k22]); } } SUB_GROUP_BARRIER;
    }
    (*(long_a global *)((char global *)&data0[id][(data0[id][0][0] % 2)] + 8 * ((uint)(*v18) % 8))) ^= (*(long_a private *)((uintptr_t)&v12 + 8 * (uint)(h % 1)));
    switch ((uchar)((uint)(*(int_a private *)((char private *)&v12 + 4 * 0)) % 6 * 1)) {
    case 3:;
    case 5:;
    }
    ((long_a global *)&data0[id][((uint)(*(ushort_a private *)((uintptr_t)&v12 + 2 * (uint)(h % 4))) % 2)])[6] = (long)((long)((long)(*(char_a constant *)((char constant *)&table[0][2] + 1 * 1)) >> ((int)((long_a private *)&v12.f0)[0] & 63)) % (long)((ushort)((uint)(ushort)data0[id][1][8] + (((uint)v12.f0[7] & 2) != 0)) & ~1 | 2));
    left26 = 9;
    if (h >> 1 & 1) goto S24;
    if (((*v18) & 16) != 0) goto S25;
    S24:  MIX(162);
    if (left26 == 0) goto D27; left26--; if (h >> 5 & 1) goto S24;
    goto S25;
    S25: if (left26 == 0) goto D27; left26--; MIX(173);
        ((short_a global *)&data0[id])[2] ^= (short)((uint)(short)0xe54cUL - (uint)(long)((long)(h >> 11) >> ((short)data0[id][(uint)(h % 2)][7] & 63)));
     if (h >> 8 & 1) goto S24;
    goto S25;
    D27:;
    key29 = (((uint_a global *)&data0[id])[(uint)(h % 32)] ^ h >> 9) % 3; for (i28 = 0;; i28++) { ROUND(i28) if (key29 == sub_group_broadcast_first(key29)) {
        MIX(107);
        { uint4 bits = sub_group_ballot(1); MIX(bits[0] ^ bits[1]); }
    break; } }
    { f0(sum, h, (((h >> 21 & 3) == 0) ? (int3_a private *)&v30 : (int3_a private *)&v30)); MIX(*sum); }
    MIX(168);
    left38 = 2;
    if (h >> 23 & 1) goto S33;
    if (h >> 20 & 1) goto S35;
    switch (h >> 22 & 3) { case 0: goto S36; case 1: goto S36; case 2: goto S34; }
    if (h >> 27 & 1) goto S37;
    switch (h >> 24 & 3) { case 0: goto S34; case 1: goto S36; case 2: goto S35; }
    S33: if (left38 == 0) goto D39; left38--; MIX(24);
        v16 = (uchar)((uchar)((uchar)v30[2] / 74) / (uchar)(((int_a private *)&v12)[(data0[id][1][10] % 2)] & ~1 | 2));
     if (h >> 21 & 1) goto S37;
    S34:  MIX(193);
        v16 = (uchar)(((uchar)((uint)table[(uint)(h % 2)][1][0] + (uint)(uint)(h >> 13)) < (uchar)((uint)v16 ^ (uint)(short)(h >> 4))) ? (uchar)(v16 % 48) : (uchar)((uchar)((uint_a private *)&v12.f0)[0] % 51));
    if (left38 == 0) goto D39; left38--; switch (h >> 4 & 3) { case 0: goto S33; case 1: goto S33; case 2: goto S33; }
    S35:  MIX(213);
        { f0(sum, h, (int3_a private *)&v30); MIX(*sum); }
    if (left38 == 0) goto D39; left38--; if ((int)0x1UL == (*v18)) goto S34;
    goto S37;
    S36: if (left38 == 0) goto D39; left38--; MIX(123);
        MIX((uint)((uint)(-(uint)data0[id][0][15]) ^ AS(uint, VECTOR(ushort2, (ushort)(*(uint_a private *)((char private *)&v20 + 4 * 0)), v12.f1[1]))));
     if (h >> 9 & 1) goto S36;
    S37: if (left38 == 0) goto D39; left38--; MIX(212);
        v18 = (((h >> 29 & 3) == 0) ? v18 : (int_a private *)&(*v18));
     if (h >> 5 & 1) goto S36;
    D39:;
    v18 = (int_a private *)&v12.f2[((uint)((uint)data0[id][(uint)(h % 2)][3] ^ (uint)data0[id][0][9]) % 2)];
    data0[id][1][5] ^= (uint)((uint)(uint)((uint)v20 % (uint)(v12.f0[5] & ~1 | 2)) & (uint)(uint)((uint)(uint)(*(short_a private *)((uintptr_t)&(*v18) + 2 * 0)) << (v12.f1[1] & 31)));
    { f0(sum, h, (int3_a private *)&v30); MIX(*sum); }
    { f0(sum, h, (int3_a private *)&v40); MIX(*sum); }
    MIX(sub_group_broadcast_first((long)(*(char_a private *)((char private *)&v16 + 1 * 0))));
    *sum ^= h;
    h = 0; { for (int k44 = 0; k44 < 4; k44++) { MIX(v12.f1[k44]); } } sum[1] = h;
    h = 0; MIX(v16); sum[2] = h;
    h = 0; MIX((*v18)); sum[3] = h;
    h = 0; MIX(v20); sum[4] = h;
    h = 0; for (int k50 = 0; k50 < 3; k50++) { MIX(v30[k50]); } sum[5] = h;
    h = 0; for (int k52 = 0; k52 < 3; k52++) { MIX(v40[k52]); } sum[6] = h;
}
#endif
