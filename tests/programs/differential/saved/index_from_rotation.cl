// route: source
// options: -cl-std=CL1.2
#ifndef HOST
#define ALIASES(T) typedef T T##_a; typedef T##2 T##2_a; typedef T##3 T##3_a; typedef T##4 T##4_a; typedef T##8 T##8_a; typedef T##16 T##16_a;
ALIASES(char) ALIASES(uchar) ALIASES(short) ALIASES(ushort) ALIASES(int) ALIASES(uint) ALIASES(long) ALIASES(ulong) ALIASES(float)
#define STATIC_ON_HOST
#define ROLLED _Pragma("nounroll")
#define SHIFT(a, op, count, bits) ((a) op (count))
#define DIVIDE(T, n, a, op, b) ((a) op (b))
#endif
#define FOLD(x) (sizeof(x) < 8 ? (uint)(x) : (uint)((ulong)(x) * 0x100000001UL >> 32))
#define MIX(x) (h = (h << 13 | h >> 19) + (0x9e3779b9U ^ FOLD(x)))

typedef union { int f0[4]; char f1[16]; uchar f2[16]; } R0;
typedef struct { uint f0; short f1; } R1;
typedef struct { uint f0; R1 f1; uchar f2[4]; uint f3; } R2;
extern int constant table[2];
#if PART != 1
int constant table[2] = {(int)0x80000000UL, (int)0xde5d102aUL};
#endif
__attribute__((noinline)) void f0(ulong global *sum, uint h, int_a constant * a1);
#if PART != 1
__attribute__((noinline)) void f0(ulong global *sum, uint h, int_a constant * a1) {
    uint fuel = 3;
    int v2; v2 = MIX(71);
    v2 = (int)((int)0xffffffffUL % (int)((long)(h >> 1) & ~1 | 2));
    if (h % 3 == 0) { MIX(131); goto L4; }
    if (((h >> 17 & 3) == 0) || (((*(short_a constant *)((uintptr_t)&table + 2 * 3)) & 32) != 0)) {
        { uchar a = (uchar)(h >> 6), b = (uchar)((int)((uchar)(h >> 9) & 3) - 0), q = DIVIDE(uchar, , a, /, b); sum[27] = q; MIX((b != (uchar)0)); }
    } else {
        if ((short)((short)(h >> 10) / (short)((uint)table[0] & ~1 | 2)) != (short)((uint)(short)(h >> 2) - (uint)(ushort)(h >> 14))) { MIX(192); goto L4; }
        MIX((ulong)(h >> 3));
    }
    L5:;
    L4:;
    *sum ^= h; return;
}
#endif
#if PART != 2
kernel void test(ulong global *sums, void global *data0_bytes, void global *data1_bytes, void global *scratch_bytes, void local *passed_bytes, uint rounds) {
    uint fuel = 3;
    size_t id = get_global_id(0), lid = get_local_id(0);
    ulong global *sum = sums + 32 * id;
    uint h = *sum;
    uint global (*data0)[5] = data0_bytes; 
    STATIC_ON_HOST R2 local tile[64]; { tile[lid].f0 = MIX(108); { tile[lid].f1.f0 = MIX(7); tile[lid].f1.f1 = MIX(15); } ROLLED for (int k11 = 0; k11 < 4; k11++) { tile[lid].f2[k11] = MIX(40); } tile[lid].f3 = MIX(36); }
    R2 v14[2]; for (int k15 = 0; k15 < 2; k15++) { { v14[k15].f0 = MIX(15); { v14[k15].f1.f0 = MIX(127); v14[k15].f1.f1 = MIX(126); } for (int k21 = 0; k21 < 4; k21++) { v14[k15].f2[k21] = MIX(186); } v14[k15].f3 = MIX(153); } }
    R0 v24; { for (int k26 = 0; k26 < 4; k26++) { v24.f0[k26] = MIX(41); } }
    uint i29 = 0;
    L28:;
    { long a = (long)0x1aUL, b = (long)((int)(v24.f0[1] & 3) - 1), q = DIVIDE(long, , a, %, b); sum[27] = q; MIX(((b != (long)0) & ((a != (long)0x8000000000000000UL) | (b != (long)-1)))); }
    for (int_a constant * p = table + (uint)(h % 2); p < table + 2; p++) MIX(*p + 0UL + (p - table));
    if ((h % 3 == 0) && fuel > 0) { MIX(166); fuel--; goto L28; }
    { uchar a = (uchar)(((tile[lid].f1.f1 & 4) != 0) ? (uchar)0x80UL : (uchar)h), b = (uchar)((int)(data0[id][4] & 3) - 0), q = DIVIDE(uchar, , a, %, b); if (!(b != (uchar)0)) q = (uchar)0x9UL; MIX(q); }
    i29 = 0; do {
        if ((h >> 4 & 3) == 0) { MIX(143); break; }
        { int a = (*(int_a private *)((uintptr_t)&v14[(i29 % 2)].f0 + 4 * 0)), b = (int)((int)i29 - 0), q = DIVIDE(int, , a, /, b); if (!(b != (int)0)) q = (int)0x71cb4435UL; MIX(q); }
    } while (++i29 < (uint)(SHIFT((uint)0xa099867bUL, >>, table[1], 32)) % 5);
    v14[((uint)v24.f0[0] % 2)] = tile[lid];
    { uchar a = (uchar)((char_a global *)&data0[id])[7], b = (uchar)((int)((uchar)0x26UL & 3) - 0), q = DIVIDE(uchar, , a, /, b); sum[27] = q; MIX((b != (uchar)0)); }
    { f0(sum, h, (int_a constant *)&((int_a constant *)&table)[(tile[lid].f1.f0 % 2)]); MIX(*sum); }
    *sum ^= h;
    h = 0; { MIX(tile[lid].f0); { MIX(tile[lid].f1.f0); MIX(tile[lid].f1.f1); } ROLLED for (int k35 = 0; k35 < 4; k35++) { MIX(tile[lid].f2[k35]); } MIX(tile[lid].f3); } sum[1] = h;
    h = 0; for (int k38 = 0; k38 < 2; k38++) { { MIX(v14[k38].f0); { MIX(v14[k38].f1.f0); MIX(v14[k38].f1.f1); } for (int k44 = 0; k44 < 4; k44++) { MIX(v14[k38].f2[k44]); } MIX(v14[k38].f3); } } sum[2] = h;
    h = 0; { for (int k48 = 0; k48 < 16; k48++) { MIX(v24.f2[k48]); } } sum[3] = h;
}
#endif
