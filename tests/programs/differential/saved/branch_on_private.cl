// route: source
// options: -cl-std=CL1.2
#ifndef HOST
#define ALIASES(T) typedef T T##_a; typedef T##2 T##2_a; typedef T##3 T##3_a; typedef T##4 T##4_a; typedef T##8 T##8_a; typedef T##16 T##16_a;
ALIASES(char) ALIASES(uchar) ALIASES(short) ALIASES(ushort) ALIASES(int) ALIASES(uint) ALIASES(long) ALIASES(ulong) ALIASES(float)
#define STATIC_ON_HOST
#define ROLLED _Pragma("nounroll")
#define VECTOR(T, ...) ((T)(__VA_ARGS__))
#define AS(T, x) as_##T(x)
#define TO(T, n, S, how, x) convert_##T##n##how((S##n)(x))
#define SELECT(T, mask, a, b) ((mask) ? (a) : (b))
#define SHIFT(a, op, count, bits) ((a) op (count))
#define DIVIDE(T, n, a, op, b) ((a) op (b))
#endif
#define FOLD(x) (sizeof(x) < 8 ? (uint)(x) : (uint)((ulong)(x) * 0x100000001UL >> 32))
#define MIX(x) (h = (h << 13 | h >> 19) + (0x9e3779b9U ^ FOLD(x)))

typedef struct { uint4 f0; short f1; } R0;
typedef struct { R0 f0; uchar f1; } R1;
typedef struct __attribute__((packed)) { int f0; int f1; } R2;
extern R2 constant table[2];
#if PART != 1
R2 constant table[2] = {{(int)0x1020d70dUL, (int)0x1cUL}, {(int)0x19UL, (int)0x1UL}};
#endif
typedef union { ulong2 f0[2]; ushort16 f1; } R3;
typedef union { uint f0[2]; char f1[8]; long f2; } R4;
__attribute__((noinline)) void f0(ulong global *sum, uint h, R1 private * a1);
#if PART != 1
__attribute__((noinline)) void f0(ulong global *sum, uint h, R1 private * a1) {
    uint fuel = 3;
    R0 v2 = {};
    MIX(41);
    MIX(154);
    MIX(37);
    MIX(5);
    { int2 a = VECTOR(int2, (int)0x80000000UL, table[1].f0), b = VECTOR(int2, (int)((int)1 - 0), (int)((int)(((uchar_a constant *)&table[0])[0] & 3) - 0)), q = DIVIDE(int, 2, a, %, b); q = SELECT(int2, (b != (int)0), q, VECTOR(int2, (int)0x1UL, (int)0x80000000UL)); MIX(q[0]); MIX(q[1]); }
    L6:;
    if ((h >> 3 & 3) == 0) { MIX(186); *sum ^= h; return; }
    L5:;
    L4:;
    L3:;
    *sum ^= h; return;
}
#endif
__attribute__((noinline)) void f1(ulong global *sum, uint h, R1 private * a7);
#if PART != 1
__attribute__((noinline)) void f1(ulong global *sum, uint h, R1 private * a7) {
    uint fuel = 3;
    R0 v8 = {{(uint)0x6UL, (uint)0x2627c196UL, (uint)0x1UL, (uint)0xebb9b183UL}, (short)0xaf3UL};
    switch ((uchar)((uint)(*a7).f1 % 6 * 23)) {
    case 69:;
        { ulong3 a = VECTOR(ulong3, (ulong)0x19UL, (ulong)(*a7).f1, (ulong)(((int)v8.f0[1] <= (int)((uint_a private *)&(*a7).f0.f0)[(uint)(h % 4)]) ? (ulong)0x8000000000000000UL : (ulong)h)), b = VECTOR(ulong3, (ulong)((int)((ulong)((ushort_a private *)&v8.f0)[(uint)(h % 8)] & 3) - 0), (ulong)((int)1 - 0), (ulong)((int)(((uchar_a constant *)&table[0])[(uint)(h % 8)] & 3) - 0)), q = DIVIDE(ulong, 3, a, %, b); q = SELECT(ulong3, (b != (ulong)0), q, VECTOR(ulong3, (ulong)0xffffffffffffffffUL, (ulong)0x0UL, (ulong)0x0UL)); MIX(q[0]); MIX(q[1]); MIX(q[2]); }
        break;
    case 46:;
    case 0:;
    case 115:;
        { f0(sum, h, ((((ushort)table[(uint)(h % 2)].f1 & 16) != 0) ? (R1 private *)&(*a7) : (R1 private *)&(*a7))); MIX(*sum); }
        break;
    case 92:;
        default:;
        { f0(sum, h, a7); MIX(*sum); }
    case 23:;
    }
    L12:;
    L11:;
    L10:;
    L9:;
    { f0(sum, h, a7); MIX(*sum); }
    { f0(sum, h, a7); MIX(*sum); }
    { f0(sum, h, a7); MIX(*sum); }
    { f0(sum, h, (((h >> 10 & 3) == 0) ? a7 : (R1 private *)&(*a7))); MIX(*sum); }
    { f0(sum, h, (R1 private *)&(*a7)); MIX(*sum); }
    { f0(sum, h, (R1 private *)&(*a7)); MIX(*sum); }
    *sum ^= h; return;
}
#endif
__attribute__((noinline)) void f2(ulong global *sum, uint h, R1 private * a13);
#if PART != 1
__attribute__((noinline)) void f2(ulong global *sum, uint h, R1 private * a13) {
    uint fuel = 3;
    R1 v14; { { for (int k17 = 0; k17 < 4; k17++) { v14.f0.f0[k17] = MIX(19); } v14.f0.f1 = MIX(76); } v14.f1 = MIX(174); }
    { f1(sum, h, (R1 private *)&(*a13)); MIX(*sum); }
    L23:;
    ((int_a private *)&(*a13).f0.f0)[0] = (int)((uint)(int)((uchar_a private *)&(*a13).f0.f1)[(uint)(h % 2)] * (uint)((ulong_a private *)&v14.f0.f0)[(uint)(h % 2)]);
    switch ((int)((uint)(SHIFT((uint)(*(ulong_a private *)((char private *)&v14.f0.f0 + 8 * (uint)(h % 2))), >>, (uint)0x1fUL, 32)) % 6 * 23)) {
    case 0:;
    case 46:;
    default:;
        L22:;
        MIX(73);
        break;
    }
    L21:;
    (*a13) = v14;
    { f1(sum, h, (((v14.f0.f0[1] & 2) != 0) ? (R1 private *)&v14 : a13)); MIX(*sum); }
    { f1(sum, h, (((ulong)(*a13).f0.f0[2] >= (ulong)(h >> 4)) ? (R1 private *)&(*a13) : a13)); MIX(*sum); }
    { f1(sum, h, a13); MIX(*sum); }
    { f1(sum, h, (R1 private *)&(*a13)); MIX(*sum); }
    { f1(sum, h, (R1 private *)&v14); MIX(*sum); }
    { f1(sum, h, ((v14.f0.f1 == ((short_a private *)&(*a13).f0.f0)[0]) ? (R1 private *)&(*a13) : (R1 private *)&v14)); MIX(*sum); }
    { f1(sum, h, (R1 private *)&v14); MIX(*sum); }
    { f0(sum, h, a13); MIX(*sum); }
    *sum ^= h; return;
}
#endif
__attribute__((noinline)) void f3(ulong global *sum, uint h, R1 private * a24);
#if PART != 1
__attribute__((noinline)) void f3(ulong global *sum, uint h, R1 private * a24) {
    uint fuel = 3;
    R3 v25; { for (int k27 = 0; k27 < 2; k27++) { for (int k28 = 0; k28 < 2; k28++) { v25.f0[k27][k28] = MIX(136) * 0x100000001UL; } } }
    uint i31 = 0;
    { f2(sum, h, (R1 private *)&(*a24)); MIX(*sum); }
    for (i31 = 0;;) { if (i31++ >= (uint)((uint)((long_a private *)&(*a24).f0.f0)[1] / 23) % 5) break;
        { f2(sum, h, a24); MIX(*sum); }
        { f2(sum, h, (((h >> 0 & 3) == 0) ? (R1 private *)&(*a24) : (R1 private *)&(*a24))); MIX(*sum); }
    }
    L30:;
    { f2(sum, h, (((((long_a private *)&v25.f1)[3] & 32) != 0) ? (R1 private *)&(*a24) : (R1 private *)&(*a24))); MIX(*sum); }
    { f0(sum, h, a24); MIX(*sum); }
    { f2(sum, h, (R1 private *)&(*a24)); MIX(*sum); }
    { f2(sum, h, (R1 private *)&(*a24)); MIX(*sum); }
    { f2(sum, h, (R1 private *)&(*a24)); MIX(*sum); }
    { f2(sum, h, a24); MIX(*sum); }
    { f2(sum, h, (R1 private *)&(*a24)); MIX(*sum); }
    { f2(sum, h, (R1 private *)&(*a24)); MIX(*sum); }
    *sum ^= h; return;
}
#endif
#if PART != 2
kernel void test(ulong global *sums, void global *data0_bytes, void global *data1_bytes, void global *scratch_bytes, void local *passed_bytes, uint rounds) {
    uint fuel = 3;
    size_t id = get_global_id(0), lid = get_local_id(0);
    ulong global *sum = sums + 32 * id;
    uint h = *sum;
    ulong global (*data0)[3] = data0_bytes; 
    long4 global (*data1) = data1_bytes; 
    STATIC_ON_HOST char local tile[64]; tile[lid] = MIX(249);
    uint4 local (*passed) = passed_bytes; ROLLED for (int k33 = 0; k33 < 4; k33++) { passed[lid][k33] = MIX(208); }
    short global (*scratch) = scratch_bytes; scratch[id] = MIX(31);
    char v36 = (char)0x80UL;
    R4 v37; { for (int k39 = 0; k39 < 2; k39++) { v37.f0[k39] = MIX(90); } }
    R1 v43; { { for (int k46 = 0; k46 < 4; k46++) { v43.f0.f0[k46] = MIX(237); } v43.f0.f1 = MIX(79); } v43.f1 = MIX(95); }
    if ((long)(SHIFT((ulong)(long)data0[id][2], <<, (ushort)passed[lid][2], 64)) < (long)(data1[id][0] % 79)) {
        { f3(sum, h, (R1 private *)&v43); MIX(*sum); }
        { uint a = (*(uint_a global *)((char global *)&data1[id] + 4 * 7)), b = (uint)((int)((char)0xe1UL & 3) - 0), q = DIVIDE(uint, , a, /, b); if (!(b != (uint)0)) q = (uint)0xc1c54855UL; MIX(q); }
        passed[lid] ^= AS(uint4, passed[lid] & v43.f0.f0);
        MIX((ushort)((uint)(*(ushort_a global *)((char global *)&scratch[id] + 2 * (uint)(h % 1))) | (uint)tile[lid]));
    } else {
        MIX(58);
        tile[lid] ^= (char)((uint)(char)(h >> 2) ^ (uint)(uchar)((ulong_a private *)&v43.f0.f0)[1]);
    }
    for (ulong_a global * p = data0[id] + 0; p < data0[id] + 3; p++) MIX(*p + 0UL + (p - data0[id])), *p ^= h;
    L42:;
    L41:;
    { f3(sum, h, (R1 private *)&v43); MIX(*sum); }
    { f1(sum, h, (R1 private *)&v43); MIX(*sum); }
    *sum ^= h;
    h = 0; MIX(tile[lid]); sum[1] = h;
    h = 0; ROLLED for (int k51 = 0; k51 < 4; k51++) { MIX(passed[lid][k51]); } sum[2] = h;
    h = 0; MIX(scratch[id]); sum[3] = h;
    h = 0; MIX(v36); sum[4] = h;
    h = 0; { for (int k56 = 0; k56 < 8; k56++) { MIX(v37.f1[k56]); } } sum[5] = h;
    h = 0; { { for (int k60 = 0; k60 < 4; k60++) { MIX(v43.f0.f0[k60]); } MIX(v43.f0.f1); } MIX(v43.f1); } sum[6] = h;
}
#endif
