// route: source
// options: -cl-std=CL1.2
#ifndef HOST
#define ALIASES(T) typedef T T##_a; typedef T##2 T##2_a; typedef T##3 T##3_a; typedef T##4 T##4_a; typedef T##8 T##8_a; typedef T##16 T##16_a;
ALIASES(char) ALIASES(uchar) ALIASES(short) ALIASES(ushort) ALIASES(int) ALIASES(uint) ALIASES(long) ALIASES(ulong) ALIASES(float)
#define STATIC_ON_HOST
#define ROLLED _Pragma("nounroll")
#define VECTOR(T, ...) ((T)(__VA_ARGS__))
#define AS(T, x) as_##T(x)
#define CONVERT(T, x) convert_##T(x)
#define TO(T, n, S, how, x) convert_##T##n##how((S##n)(x))
#define BARRIER barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
#endif
#define FOLD(x) (sizeof(x) < 8 ? (uint)(x) : (uint)((ulong)(x) * 0x100000001UL >> 32))
#define MIX(x) (h = (h << 13 | h >> 19) + (0x9e3779b9U ^ FOLD(x)))

typedef struct __attribute__((packed)) { int f0; ushort f1; long f2; } R0;
typedef struct { short f0[5]; R0 f1; } R1;
typedef struct { uint f0; ushort f1; R0 f2; short f3; } R2;
static ushort constant table[2] = {(ushort)0x532cUL, (ushort)0x23UL};
__attribute__((noinline)) void f0(ulong global *sum, uint h, R2 a1);
#if PART != 1
__attribute__((noinline)) void f0(ulong global *sum, uint h, R2 a1) {
    uint fuel = 3;
    R1 v2[2]; for (int k3 = 0; k3 < 2; k3++) { { for (int k5 = 0; k5 < 5; k5++) { v2[k3].f0[k5] = MIX(216); } { v2[k3].f1.f0 = MIX(187); v2[k3].f1.f1 = MIX(26); v2[k3].f1.f2 = MIX(76) * 0x100000001UL; } } }
    if ((h >> 23 & 3) == 0) {
        MIX(21);
    } else {
        MIX(26);
    }
    v2[((uint)(h >> 13) % 2)].f1 = v2[1].f1;
    *sum ^= h; return;
}
#endif
R2 f1(ulong global *sum, uint h, R2 a11);
#if PART != 1
R2 f1(ulong global *sum, uint h, R2 a11) {
    uint fuel = 3;
    char16 v12 = {(char)0xcdUL, (char)0x84UL, (char)0x80UL, (char)0x17UL, (char)0x4cUL, (char)0x19UL, (char)0x24UL, (char)0x24UL, (char)0x59UL, (char)0x4UL, (char)0xffUL, (char)0xfUL, (char)0x13UL, (char)0x86UL, (char)0x9bUL, (char)0xe5UL};
    { f0(sum, h, a11); MIX(*sum); }
    v12 ^= CONVERT(char16, VECTOR(uint16, (uint)0xa1e46199UL, (uint)0xdd75bb4bUL, (uint)0x0UL, (uint)0xffffffffUL, (uint)0xae0287b3UL, (uint)0x7390c17bUL, (uint)0x7fffffffUL, a11.f0, (uint)0x9aeea40cUL, (uint)0x10271cddUL, (uint)0x0UL, (uint)0x80000000UL, (uint)0x1c890dd3UL, (uint)0xe0c33c9dUL, (uint)0x23e1e508UL, (uint)0x63221d94UL));
    switch ((ushort)((uint)(a11.f0 / (uint)((ushort)0x8000UL & ~1 | 2)) % 6 * 1)) {
    case 4:;
        if ((h >> 0 & 3) == 0) { MIX(224); goto L13; }
        v12 ^= v12;
    case 2:;
        { f0(sum, h, (((a11.f0 & 2) != 0) ? a11 : a11)); MIX(*sum); }
        { f0(sum, h, a11); MIX(*sum); }
        break;
    case 1:;
        L14:;
        { f0(sum, h, a11); MIX(*sum); }
    case 5:;
        L13:;
        v12[8] ^= v12[((uint)a11.f2.f0 % 16)];
        MIX(60);
        break;
    default:;
        a11 = a11;
        if (((a11.f0 & 64) != 0) || ((h >> 0 & 3) == 0)) { MIX(31); *sum ^= h; return a11; }
    }
    { f0(sum, h, a11); MIX(*sum); }
    { f0(sum, h, (((ulong)(h >> 2) != (ulong)(h >> 10)) ? a11 : a11)); MIX(*sum); }
    { f0(sum, h, a11); MIX(*sum); }
    { f0(sum, h, a11); MIX(*sum); }
    { f0(sum, h, a11); MIX(*sum); }
    { f0(sum, h, ((((int)v12[(uint)(h % 16)] & 32) != 0) ? a11 : a11)); MIX(*sum); }
    *sum ^= h; return ((h % 3 == 0) ? a11 : a11);
}
#endif
__attribute__((noinline)) void f2(ulong global *sum, uint h, R2 a15);
#if PART != 1
__attribute__((noinline)) void f2(ulong global *sum, uint h, R2 a15) {
    uint fuel = 3;
    R0 v16; { v16.f0 = MIX(167); v16.f1 = MIX(82); v16.f2 = MIX(141) * 0x100000001UL; }
    uint i24 = 0;
    uint i25 = 0;
    for (i24 = 0; i24 < 2; i24++) {
        i25 = 0; do {
            { R2 result = f1(sum, h, ((((ulong)(h >> 11) & 8) != 0) ? a15 : a15)); a15 = result; }
            v16.f2 ^= (long)((ulong)v16.f2 + (ulong)(uint)0xfaa785d9UL);
        } while (++i25 < 1);
    }
    { R2 result = f1(sum, h, a15); a15 = result; }
    { R2 result = f1(sum, h, ((((uchar)v16.f0 & 16) != 0) ? a15 : a15)); a15 = result; }
    L23:;
    L22:;
    L21:;
    { R2 result = f1(sum, h, a15); a15 = result; }
    { R2 result = f1(sum, h, a15); a15 = result; }
    { f0(sum, h, a15); MIX(*sum); }
    { R2 result = f1(sum, h, a15); a15 = result; }
    { R2 result = f1(sum, h, a15); a15 = result; }
    { R2 result = f1(sum, h, (((h >> 0 & 3) == 0) ? a15 : a15)); a15 = result; }
    { f0(sum, h, a15); MIX(*sum); }
    *sum ^= h; return;
}
#endif
__attribute__((noinline)) void f3(ulong global *sum, uint h, R2 a26);
#if PART != 1
__attribute__((noinline)) void f3(ulong global *sum, uint h, R2 a26) {
    uint fuel = 3;
    L31:;
    a26.f2.f0 = (int)((uint)(int)a26.f0 + (uint)a26.f2.f0);
    L30:;
    if ((int)((uint)(int)a26.f0 << ((long)a26.f3 & 31)) == (int)((uint)(int)(h >> 8) * (uint)(char)(h >> 14))) {
        { f2(sum, h, (((a26.f0 & 4) != 0) ? a26 : a26)); MIX(*sum); }
    } else {
        L29:;
        { f2(sum, h, a26); MIX(*sum); }
        { f2(sum, h, a26); MIX(*sum); }
        { R2 result = f1(sum, h, a26); a26 = result; }
    }
    { R2 result = f1(sum, h, ((h % 3 == 0) ? a26 : a26)); a26 = result; }
    { f2(sum, h, a26); MIX(*sum); }
    { f2(sum, h, a26); MIX(*sum); }
    { f0(sum, h, (((h >> 2 & 3) == 0) ? a26 : a26)); MIX(*sum); }
    { f2(sum, h, a26); MIX(*sum); }
    *sum ^= h; return;
}
#endif
#if PART != 2
kernel void test(ulong global *sums, void global *data0_bytes, void global *data1_bytes, void global *scratch_bytes, void local *passed_bytes, uint rounds) {
    uint fuel = 3;
    size_t id = get_global_id(0), lid = get_local_id(0);
    ulong global *sum = sums + 32 * id;
    uint h = *sum;
    R0 global (*data0) = data0_bytes; 
    R1 global (*data1) = data1_bytes; 
    STATIC_ON_HOST short local tile[64]; tile[lid] = MIX(254);
    uint2 local (*passed)[5] = passed_bytes; ROLLED for (int k33 = 0; k33 < 5; k33++) { ROLLED for (int k34 = 0; k34 < 2; k34++) { passed[lid][k33][k34] = MIX(25); } }
    uchar global (*scratch)[4][2][4] = scratch_bytes; ROLLED for (int k36 = 0; k36 < 4; k36++) { ROLLED for (int k37 = 0; k37 < 2; k37++) { ROLLED for (int k38 = 0; k38 < 4; k38++) { scratch[id][k36][k37][k38] = MIX(169); } } }
    STATIC_ON_HOST R0 local spare[64]; { spare[lid].f0 = MIX(67); spare[lid].f1 = MIX(88); spare[lid].f2 = MIX(34) * 0x100000001UL; }
    int v46; v46 = MIX(225);
    int_a private * v44; v44 = (int_a private *)&v46;
    short_a local * v48; v48 = (short_a local *)&tile[lid];
    R2 v60; { v60.f0 = MIX(224); v60.f1 = MIX(130); { v60.f2.f0 = MIX(55); v60.f2.f1 = MIX(59); v60.f2.f2 = MIX(148) * 0x100000001UL; } v60.f3 = MIX(56); }
    {
        MIX((int)((*v44) / 6));
        L51:;
        spare[lid].f0 = (int)((v48 != (short_a local *)&(*v48)) ? v46 : data1[id].f1.f0);
        L50:;
        for (ushort_a constant * p = table + 0; p < table + 2; p++) MIX(*p + 0UL + (p - table));
        MIX((ulong)passed[lid][(uint)(h % 5)][(uint)(h % 2)]);
        BARRIER; { MIX(spare[lid ^ 35].f0); MIX(spare[lid ^ 35].f1); MIX(spare[lid ^ 35].f2); } BARRIER;
    }
    { f0(sum, h, v60); MIX(*sum); }
    if (((v60.f2.f1 & 16) != 0) && ((h >> 16 & 3) == 0)) { MIX(98); goto L59; }
    L59:;
    switch ((char)((uint)((uint)(uint)(*v44) + ((h >> 23 & 3) == 0)) % 6 * 1)) {
    case 1:;
        tile[lid] = (short)((short)v60.f2.f0 ^ AS(short, VECTOR(uchar2, scratch[id][(uint)(h % 4)][0][0], (uchar)0xfeUL)));
    case 0:;
        case 5:;
        if ((uint)((spare[lid].f0 < (int)data0[id].f1) ? passed[lid][4][0] : v60.f0) > v60.f0) { MIX(1); break; }
    }
    L58:;
    MIX((long)((ulong)spare[lid].f2 + ((data0[id].f0 & 32) != 0)));
    L57:;
    L56:;
    { R2 result = f1(sum, h, v60); v60 = result; }
    { f0(sum, h, v60); MIX(*sum); }
    { f2(sum, h, ((v46 > (int)(h >> 4)) ? v60 : v60)); MIX(*sum); }
    { f3(sum, h, v60); MIX(*sum); }
    { f3(sum, h, (((data0[id].f0 & 4) != 0) ? v60 : v60)); MIX(*sum); }
    *sum ^= h;
    h = 0; MIX(tile[lid]); sum[1] = h;
    h = 0; ROLLED for (int k70 = 0; k70 < 5; k70++) { ROLLED for (int k71 = 0; k71 < 2; k71++) { MIX(passed[lid][k70][k71]); } } sum[2] = h;
    h = 0; ROLLED for (int k73 = 0; k73 < 4; k73++) { ROLLED for (int k74 = 0; k74 < 2; k74++) { ROLLED for (int k75 = 0; k75 < 4; k75++) { MIX(scratch[id][k73][k74][k75]); } } } sum[3] = h;
    h = 0; { MIX(spare[lid].f0); MIX(spare[lid].f1); MIX(spare[lid].f2); } sum[4] = h;
    h = 0; MIX(v46); sum[5] = h;
    h = 0; MIX((*v44)); sum[6] = h;
    h = 0; MIX((*v48)); sum[7] = h;
    h = 0; { MIX(v60.f0); MIX(v60.f1); { MIX(v60.f2.f0); MIX(v60.f2.f1); MIX(v60.f2.f2); } MIX(v60.f3); } sum[8] = h;
}
#endif
