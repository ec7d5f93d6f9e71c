// route: source
// options: -cl-std=CL3.0 -cl-fp32-correctly-rounded-divide-sqrt
#ifndef HOST
#define ALIASES(T) typedef T T##_a; typedef T##2 T##2_a; typedef T##3 T##3_a; typedef T##4 T##4_a; typedef T##8 T##8_a; typedef T##16 T##16_a;
ALIASES(char) ALIASES(uchar) ALIASES(short) ALIASES(ushort) ALIASES(int) ALIASES(uint) ALIASES(long) ALIASES(ulong) ALIASES(float)
#define STATIC_ON_HOST
#define ROLLED _Pragma("nounroll")
#define VECTOR(T, ...) ((T)(__VA_ARGS__))
#define PUN(T, x) as_##T(x)
#define TO(T, n, S, how, x) convert_##T##n##how((S##n)(x))
#define MATH1(T, n, name, a) name(a)
#define MATH2(T, n, name, a, b) name(a, b)
#define MATH3(T, n, name, a, b, c) name(a, b, c)
#define COMBINE(T, name, op, x) sub_group_##name##_##op((T)(x))
#define ROUND(counter)
#define CALLING
#define CALLED
#define BARRIER barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
#endif
#define FOLD(x) (sizeof(x) < 8 ? (uint)(x) : (uint)((ulong)(x) * 0x100000001UL >> 32))
#define MIX(x) (h = (h << 13 | h >> 19) + (0x9e3779b9U ^ FOLD(x)))
#define MIX_REAL(U, x) MIX((x) != (x) ? 1 : PUN(U, x))

typedef struct __attribute__((packed)) { ulong f0; long f1; } R0;
typedef struct { ushort4 f0; ulong f1; R0 f2; } R1;
typedef union { char f0[16]; uint2 f1[2]; char f2[16]; short f3[8]; } R2;
extern R0 constant table[2];
#if PART != 1
R0 constant table[2] = {{(ulong)0x703765835e095056UL, (long)0x1aUL}, {(ulong)0x0UL, (long)0x2ecc415aefc46b3bUL}};
#endif
typedef struct { uint f0; ulong f1; char f2; } R3;
typedef struct __attribute__((packed)) { char f0; long f1; uint f2; } R4;
__attribute__((noinline)) uint f0(ulong global *sum, uint h, ushort16_a global * a1, R0 constant * a2);
#if PART != 1
__attribute__((noinline)) uint f0(ulong global *sum, uint h, ushort16_a global * a1, R0 constant * a2) {
    uint fuel = 3;
    CALLED
    uint v3; v3 = MIX(139);
    float2 r5 = VECTOR(float2, (float)0.0f, (float)4097.0f);
    {
        float2 t6 = r5;
        float2 t7 = TO(float, 2, short, _rtz, VECTOR(short2, (short)(h >> 14), (short)0x5754UL));
        float2 t8 = t7 + t7;
        float2 t9 = t8 / (float)(short)(h >> 10);
        float2 t10 = t6 - t9;
        float2 t11 = t10 - t10;
        float2 t12 = MATH1(float, 2, round, t11);
        float2 t13 = MATH2(float, 2, fmax, t12, t12) + (float)0;
        MIX_REAL(uint, t13[0]); MIX_REAL(uint, t13[1]);
        MIX_REAL(uint, t11[0]); MIX_REAL(uint, t11[1]);
    }
    MIX(168);
    MIX(121);
    {
        float3 t14 = VECTOR(float3, PUN(float, (uint)(v3 ^ h * (uint)0xc27b222074371bf0UL) & 0x83ffffffU | 0x40000000U), PUN(float, (uint)(v3 ^ h * (uint)0xf31217337dee249fUL) & 0x83ffffffU | 0x40000000U), PUN(float, (uint)((uint)0x7fffffffUL ^ h * (uint)0xc04f340395f1c8acUL) & 0x83ffffffU | 0x40000000U));
        float3 t15 = VECTOR(float3, PUN(float, (uint)((uint)(*(ushort_a private *)((char private *)&v3 + 1 * 1)) ^ h * (uint)0xdc9e1faf78b1a8abUL) & 0x83ffffffU | 0x40000000U), PUN(float, (uint)((uint)table[(uint)(h % 2)].f1 ^ h * (uint)0x3465bbf1d64f6199UL) & 0x83ffffffU | 0x40000000U), PUN(float, (uint)((uint)(h >> 13) ^ h * (uint)0xb834e92528dbe359UL) & 0x83ffffffU | 0x40000000U));
        float3 t16 = t15 - t14;
        float3 t17 = t16 * t14;
        MIX_REAL(uint, t17[0]); MIX_REAL(uint, t17[1]); MIX_REAL(uint, t17[2]);
        if (t16[1] > t14[1]) MIX(1);
    }
    MIX(sub_group_non_uniform_any((a2 == (R0 constant *)&(*a2))) != 0);
    MIX(22);
    MIX_REAL(uint, r5[0]); MIX_REAL(uint, r5[1]);
    *sum ^= h; return (uint)(-(uint)(uint)(*a2).f0);
}
#endif
static uint3 f1(ulong global *sum, uint h, ushort16_a global * a18, R0 constant * a19) {
    uint fuel = 3;
    CALLED
    uint3 v22; for (int k23 = 0; k23 < 3; k23++) { v22[k23] = MIX(115); }
    uint3_a private * v20; v20 = (uint3_a private *)&v22;
    uint i25 = 0;
    a19 = (((((ulong_a global *)&(*a18))[3] & 4) != 0) ? (R0 constant *)&(*a19) : (R0 constant *)&table[0]);
    for (i25 = 0; i25 < (uint)(~(uint)(*v20)[2]) % 5; i25++) { ROUND(i25)
        MIX(219);
        MIX(COMBINE(ushort, non_uniform_scan_exclusive, mul, (ushort)(*a19).f0));
        {
            float t26 = TO(float, , double, _rtn, PUN(double, (ulong)((ulong)(h >> 4) ^ h * (ulong)0xfb2b8f5549fa97c9UL) & 0x807fffffffffffffUL | 0x4000000000000000UL));
            float t27 = PUN(float, (uint)((uint)(h >> 6) ^ h * (uint)0xe3a219364c559e1aUL) & 0x83ffffffU | 0x40000000U);
            float t28 = (t27 > t26 ? t27 : t26);
            float t29 = t28 * t28;
            MIX_REAL(uint, t29);
        }
    }
    { CALLING uint result = f0(sum, h, (ushort16_a global *)&(*a18), a19); v22[((*v20)[2] % 3)] = result; }
    { CALLING uint result = f0(sum, h, ((((*(uchar_a constant *)((char constant *)&(*a19) + 1 * (uint)(h % 16))) & 8) != 0) ? a18 : (ushort16_a global *)&(*a18)), ((((uint)(h >> 6) & 64) != 0) ? (R0 constant *)&(*a19) : (R0 constant *)&(*a19))); (*v20)[2] = result; }
    { CALLING uint result = f0(sum, h, (ushort16_a global *)&(*a18), (R0 constant *)&table[((*(uint_a global *)((char global *)&(*a18) + 4 * (uint)(h % 8))) % 2)]); (*v20)[((uint)((uchar_a constant *)&(*a19))[5] % 3)] = result; }
    { CALLING uint result = f0(sum, h, ((((char)(*(int_a global *)((char global *)&(*a18) + 4 * (uint)(h % 8))) & 32) != 0) ? a18 : (ushort16_a global *)&(*a18)), (R0 constant *)&table[(uint)(h % 2)]); (*v20)[1] = result; }
    { CALLING uint result = f0(sum, h, (((h >> 8 & 3) == 0) ? (ushort16_a global *)&(*a18) : (ushort16_a global *)&(*a18)), (R0 constant *)&(*a19)); v22[1] = result; }
    { CALLING uint result = f0(sum, h, (ushort16_a global *)&(*a18), a19); (*v20)[((uint)0xf0f7eaafUL % 3)] = result; }
    { CALLING uint result = f0(sum, h, a18, (((*a18)[1] != (ushort)(*v20)[1]) ? (R0 constant *)&(*a19) : (R0 constant *)&(*a19))); v22[(uint)(h % 3)] = result; }
    { CALLING uint result = f0(sum, h, a18, (R0 constant *)&(*a19)); v22[((uint)((int_a global *)&(*a18))[(uint)(h % 8)] % 3)] = result; }
    *sum ^= h; return (v22 >> ((*v20) & VECTOR(uint3, 31, 31, 31)));
}
__attribute__((noinline)) R1 f2(ulong global *sum, uint h, ushort16_a global * a30, R0 constant * a31);
#if PART != 2
__attribute__((noinline)) R1 f2(ulong global *sum, uint h, ushort16_a global * a30, R0 constant * a31) {
    uint fuel = 3;
    CALLED
    R1 v32 = {};
    a31 = (((h >> 6 & 3) == 0) ? (R0 constant *)&(*a31) : (R0 constant *)&(*a31));
    if (((h >> 15 & 3) == 0) && ((h >> 21 & 3) == 0)) {
        if (((uint)(*(long_a private *)((char private *)&v32.f1 + 1 * (uint)(h % 1))) & 64) != 0) { { uint4 bits = sub_group_ballot((((*a31).f0 & 16) != 0)); MIX(bits[0] ^ bits[1]); } *sum ^= h; return (((*(int_a private *)((char private *)&v32 + 1 * 0)) > (int)(h >> 9)) ? v32 : v32); }
    } else {
        { uint value = (uint)((uint)(uint)(*(ushort_a private *)((char private *)&v32 + 1 * 26)) ^ (uint)((uchar_a global *)&(*a30))[4]); (*(uint_a global *)((uintptr_t)&(*a30) + 4 * 0)) = value; }
    }
    { CALLING f1(sum, h, (((int)(*(short_a private *)((char private *)&v32.f1 + 1 * 1)) > (int)(h >> 3)) ? a30 : (ushort16_a global *)&(*a30)), (R0 constant *)&(*a31)); MIX(*sum); }
    { CALLING f1(sum, h, (((uint)(h >> 1) == ((uint_a global *)&(*a30))[(uint)(h % 8)]) ? (ushort16_a global *)&(*a30) : (ushort16_a global *)&(*a30)), (R0 constant *)&table[((uint)(*(ulong_a private *)((uintptr_t)&v32.f0 + 1 * (uint)(h % 1))) % 2)]); MIX(*sum); }
    { CALLING f1(sum, h, (ushort16_a global *)&(*a30), (R0 constant *)&table[1]); MIX(*sum); }
    { CALLING f1(sum, h, (ushort16_a global *)&(*a30), (R0 constant *)&table[(uint)(h % 2)]); MIX(*sum); }
    { CALLING f1(sum, h, a30, ((((uint)0x80000000UL & 4) != 0) ? (R0 constant *)&table[0] : (R0 constant *)&(*a31))); MIX(*sum); }
    { CALLING f1(sum, h, (ushort16_a global *)&(*a30), ((h % 3 == 0) ? a31 : (R0 constant *)&(*a31))); MIX(*sum); }
    { CALLING f1(sum, h, (ushort16_a global *)&(*a30), (((int)(h >> 13) != ((int_a global *)&(*a30))[(uint)(h % 8)]) ? (R0 constant *)&(*a31) : (R0 constant *)&table[0])); MIX(*sum); }
    { CALLING f1(sum, h, ((((*(ushort_a private *)((char private *)&v32.f0 + 1 * 5)) & 1) != 0) ? a30 : (ushort16_a global *)&(*a30)), (R0 constant *)&table[((*(uint_a global *)((char global *)&(*a30) + 4 * 4)) % 2)]); MIX(*sum); }
    *sum ^= h; return v32;
}
#endif
__attribute__((noinline)) R0 constant * f3(ulong global *sum, uint h, ushort16_a global * a33, R0 constant * a34);
#if PART != 2
__attribute__((noinline)) R0 constant * f3(ulong global *sum, uint h, ushort16_a global * a33, R0 constant * a34) {
    uint fuel = 3;
    CALLED
    R0 v35 = {};
    if ((uchar)((uint)(*(uchar_a private *)((uintptr_t)&v35 + 1 * 10)) + ((h >> 24 & 3) == 0)) <= (uchar)(h >> 1)) {
        MIX((long)(((h >> 15 & 3) == 0) ? (*a34).f1 : v35.f1));
    } else {
        MIX(sub_group_elect() != 0);
    }
    v35 = ((((short)(h >> 3) & 4) != 0) ? table[1] : table[(uint)(h % 2)]);
    if (((*a33)[1] != (*(ushort_a global *)((char global *)&(*a33) + 2 * 12))) && (((uint)(*a33)[(uint)(h % 16)] & 2) != 0)) { MIX(COMBINE(uchar, non_uniform_scan_exclusive, or, (uchar)(h >> 5))); *sum ^= h; return ((((*a33)[(uint)(h % 16)] & 4) != 0) ? a34 : a34); }
    { CALLING f2(sum, h, (((ulong)(h >> 12) < (ulong)(*(short_a private *)((char private *)&v35 + 1 * 6))) ? (ushort16_a global *)&(*a33) : (ushort16_a global *)&(*a33)), (R0 constant *)&(*a34)); MIX(*sum); }
    { CALLING f2(sum, h, (ushort16_a global *)&(*a33), (R0 constant *)&(*a34)); MIX(*sum); }
    { CALLING f2(sum, h, (ushort16_a global *)&(*a33), (R0 constant *)&(*a34)); MIX(*sum); }
    { CALLING f2(sum, h, ((((uint)table[0].f0 & 8) != 0) ? a33 : (ushort16_a global *)&(*a33)), a34); MIX(*sum); }
    { CALLING f2(sum, h, (ushort16_a global *)&(*a33), (((h >> 26 & 3) == 0) ? (R0 constant *)&(*a34) : a34)); MIX(*sum); }
    *sum ^= h; return a34;
}
#endif
__attribute__((noinline)) ushort16_a global * f4(ulong global *sum, uint h, ushort16_a global * a36, R0 constant * a37);
#if PART != 1
__attribute__((noinline)) ushort16_a global * f4(ulong global *sum, uint h, ushort16_a global * a36, R0 constant * a37) {
    uint fuel = 3;
    CALLED
    uchar v40; v40 = MIX(34);
    uchar_a private * v38; v38 = (uchar_a private *)&v40;
    { CALLING R0 constant * result = f3(sum, h, (ushort16_a global *)&(*a36), a37); a37 = result; }
    if (h % 3 == 0) {
        MIX(153);
        { CALLING R0 constant * result = f3(sum, h, ((((*a37).f0 & 64) != 0) ? (ushort16_a global *)&(*a36) : a36), ((v38 == (uchar_a private *)&v40) ? (R0 constant *)&(*a37) : (R0 constant *)&table[0])); a37 = result; }
        MIX(sub_group_non_uniform_any((h % 3 == 0)) != 0);
    }
    a37 = ((((ulong)(h >> 4) & 64) != 0) ? (R0 constant *)&(*a37) : a37);
    { CALLING f1(sum, h, (ushort16_a global *)&(*a36), ((((char)table[(uint)(h % 2)].f0 & 1) != 0) ? (R0 constant *)&(*a37) : (R0 constant *)&(*a37))); MIX(*sum); }
    { CALLING R0 constant * result = f3(sum, h, (ushort16_a global *)&(*a36), (((h >> 10 & 3) == 0) ? (R0 constant *)&table[1] : a37)); a37 = result; }
    { CALLING R0 constant * result = f3(sum, h, (ushort16_a global *)&(*a36), a37); a37 = result; }
    { CALLING R0 constant * result = f3(sum, h, (ushort16_a global *)&(*a36), a37); a37 = result; }
    { CALLING f0(sum, h, (ushort16_a global *)&(*a36), (R0 constant *)&(*a37)); MIX(*sum); }
    { CALLING R0 constant * result = f3(sum, h, (ushort16_a global *)&(*a36), ((((char)(h >> 14) & 16) != 0) ? (R0 constant *)&table[(uint)(h % 2)] : (R0 constant *)&(*a37))); a37 = result; }
    *sum ^= h; return (((h >> 16 & 3) == 0) ? (ushort16_a global *)&(*a36) : a36);
}
#endif
#if PART != 2
kernel void test(ulong global *sums, void global *data0_bytes, void global *data1_bytes, void global *scratch_bytes, void local *passed_bytes, uint rounds) {
    uint fuel = 3;
    CALLED
    size_t id = get_global_id(0), lid = get_local_id(0);
    ulong global *sum = sums + 32 * id;
    uint h = *sum;
    ushort16 global (*data0) = data0_bytes; 
    R2 global (*data1)[2] = data1_bytes; 
    STATIC_ON_HOST char local tile[64]; tile[lid] = MIX(232);
    uint local (*passed) = passed_bytes; passed[lid] = MIX(239);
    int v44; v44 = MIX(129);
    uint2_a global * v46; v46 = (uint2_a global *)&(*(uint2_a global *)((char global *)&data1[id] + 8 * 0));
    uint i48 = 0;
    float4 r70 = VECTOR(float4, (float)0x1.fffffep127f, (float)4097.0f, (float)255.5f, (float)0x1.fffffep30f);
    for (uint n = 0; n < rounds; n++) { ROUND(n)
        { int value = (int)((uint)(int)0x4UL ^ (uint)(ushort)data1[id][0].f3[2]); v44 ^= value; }
        for (i48 = 0; i48 < 4; i48++) { ROUND(i48)
            {
                float4 t49 = VECTOR(float4, PUN(float, (uint)(((uint_a global *)&(*v46))[0] ^ h * (uint)0x64fd51b797ecb62fUL) & 0x83ffffffU | 0x40000000U), PUN(float, (uint)((*v46)[(i48 % 2)] ^ h * (uint)0x202a5eca45f9ef01UL) & 0x83ffffffU | 0x40000000U), PUN(float, (uint)((uint)0x5348cfa9UL ^ h * (uint)0x20895523e63d8c88UL) & 0x83ffffffU | 0x40000000U), (float)INFINITY);
                float4 t50 = VECTOR(float4, (float)0.0f, PUN(float, (uint)((uint)data0[id][9] ^ h * (uint)0x84c25b8d9b6fcadfUL) & 0x83ffffffU | 0x40000000U), PUN(float, (uint)((*v46)[(i48 % 2)] ^ h * (uint)0xaffeaa1c0cff7778UL) & 0x83ffffffU | 0x40000000U), PUN(float, (uint)((uint)0x25UL ^ h * (uint)0x27312c27cb972cafUL) & 0x83ffffffU | 0x40000000U));
                float4 t51 = -t50;
                float4 t52 = t51 * t51;
                float4 t53 = t50 + t52;
                float4 t54 = MATH1(float, 4, fabs, t53);
                MIX_REAL(uint, t54[0]); MIX_REAL(uint, t54[1]); MIX_REAL(uint, t54[2]); MIX_REAL(uint, t54[3]);
                { char4 q = TO(char, 4, float, _sat_rtn, t52); MIX(q[0]); MIX(q[1]); MIX(q[2]); MIX(q[3]); }
            }
            if ((h >> 10 & 3) == 0) { MIX(sub_group_non_uniform_any(((h >> 19 & 3) == 0)) != 0); continue; }
        }
        MIX(COMBINE(uint, reduce, add, (uint)0xec2f9c97UL));
        BARRIER; ROLLED for (int k55 = 0; k55 < 2; k55++) { { ROLLED for (int k57 = 0; k57 < 16; k57++) { MIX(data1[id ^ 26][k55].f2[k57]); } } } BARRIER;
    }
    {
        double t59 = TO(double, , int, _rte, (int)((uchar_a global *)&data0[id])[9]);
        double t60 = (double)-1.0f;
        double t61 = -t60;
        double t62 = t61 * t59;
        double t63 = t62 * t60;
        MIX_REAL(ulong, t63);
        { ulong q = TO(ulong, , double, _sat_rtz, t62); MIX(q); }
        { char q = TO(char, , double, _sat_rtz, t63); MIX(q); }
    }
    if ((((*(int_a global *)((uintptr_t)&(*v46) + 4 * (uint)(h % 2))) & 16) != 0) || ((h >> 1 & 3) == 0)) {
        {
            float t64 = (float)0.0f;
            float t65 = PUN(float, (uint)(data1[id][0].f1[0][0] ^ h * (uint)0x968a340d4825575dUL) & 0x83ffffffU | 0x40000000U);
            float t66 = MATH2(float, , fmax, t65, t65) + (float)0;
            float t67 = t66 - t65;
            float t68 = t67 * t64;
            MIX_REAL(uint, t68);
            { float p = t64 * t64, apart = p + t65, either = t64 * t64 + t65; MIX(either == apart || either == MATH3(float, , fma, t64, t64, t65) || !(MATH1(float, , fabs, apart) < INFINITY)); }
            *(float_a private *)(uint_a private *)&(*(uint_a private *)((char private *)&v44 + 1 * (uint)(h % 1))) = t68 == t68 ? t68 : 0.0f;
        }
        MIX((ushort)(~(uint)data0[id][13]));
    } else {
        { CALLING f4(sum, h, (ushort16_a global *)&data0[id], (R0 constant *)&table[1]); MIX(*sum); }
    }
    { uint4 bits = sub_group_ballot(((data0[id][2] & 16) != 0)); MIX(bits[0] ^ bits[1]); }
    {
        float4 t69 = VECTOR(float4, (float)255.5f, (float)0x1p32f, (float)-1.0f, (float)0x1p63f);
        float4 t71 = r70;
        float4 t72 = MATH1(float, 4, rint, t71);
        float4 t73 = MATH3(float, 4, fma, t72, t72, t71);
        MIX_REAL(uint, t73[0]); MIX_REAL(uint, t73[1]); MIX_REAL(uint, t73[2]); MIX_REAL(uint, t73[3]);
        MIX_REAL(uint, t72[0]); MIX_REAL(uint, t72[1]); MIX_REAL(uint, t72[2]); MIX_REAL(uint, t72[3]);
        MIX_REAL(uint, t69[0]); MIX_REAL(uint, t69[1]); MIX_REAL(uint, t69[2]); MIX_REAL(uint, t69[3]);
    }
    MIX(sub_group_elect() != 0);
    MIX_REAL(uint, r70[0]); MIX_REAL(uint, r70[1]); MIX_REAL(uint, r70[2]); MIX_REAL(uint, r70[3]);
    *sum ^= h;
    h = 0; MIX(tile[lid]); sum[1] = h;
    h = 0; MIX(passed[lid]); sum[2] = h;
    h = 0; MIX(v44); sum[3] = h;
    h = 0; ROLLED for (int k78 = 0; k78 < 2; k78++) { MIX((*v46)[k78]); } sum[4] = h;
}
#endif
