// route: source
// options: -cl-std=CL1.2
#ifndef HOST
#define ALIASES(T) typedef T T##_a; typedef T##2 T##2_a; typedef T##3 T##3_a; typedef T##4 T##4_a; typedef T##8 T##8_a; typedef T##16 T##16_a;
ALIASES(char) ALIASES(uchar) ALIASES(short) ALIASES(ushort) ALIASES(int) ALIASES(uint) ALIASES(long) ALIASES(ulong) ALIASES(float)
#define STATIC_ON_HOST
#define ROLLED _Pragma("nounroll")
#endif
#define FOLD(x) (sizeof(x) < 8 ? (uint)(x) : (uint)((ulong)(x) * 0x100000001UL >> 32))
#define MIX(x) (h = (h << 13 | h >> 19) + (0x9e3779b9U ^ FOLD(x)))

typedef struct { int f0[3]; long f1; } R0;
typedef struct { R0 f0; uint f1; } R1;
typedef struct { ulong f0; ulong f1; short f2; } R2;
static R2 constant table[2] = {{(ulong)0xd79b40133a6e996bUL, (ulong)0x3049d9bd255bbabUL, (short)0x23UL}, {(ulong)0x7fffffffffffffffUL, (ulong)0x169306725bc56467UL, (short)0x1UL}};
static inline ulong f0(ulong global *sum, uint h, R1 a1, ulong a2, short_a private * a3) {
    a1.f0.f0[((uint)((int_a private *)&a1.f0.f0)[2] % 3)] = (int)(((int_a private *)&a2)[0] >> (table[1].f2 & 31));
    *sum ^= h; return (ulong)((ulong)(*(ulong_a private *)((uintptr_t)&a1.f0.f1 + 8 * 0)) + ((a1.f0.f1 & 64) != 0));
}
kernel void test(ulong global *sums, void global *data0_bytes, void global *data1_bytes, void global *scratch_bytes, void local *passed_bytes, uint rounds) {
    size_t id = get_global_id(0), lid = get_local_id(0);
    ulong global *sum = sums + 32 * id;
    uint h = *sum;
    uint global (*data0)[6] = data0_bytes; 
    int global (*data1)[5] = data1_bytes; 
    uint local (*passed) = passed_bytes; passed[lid] = MIX(223);
    R1 global (*scratch) = scratch_bytes; { { ROLLED for (int k14 = 0; k14 < 3; k14++) { scratch[id].f0.f0[k14] = MIX(182); } scratch[id].f0.f1 = MIX(249) * 0x100000001UL; } scratch[id].f1 = MIX(157); }
    STATIC_ON_HOST short local spare[64]; spare[lid] = MIX(13);
    ushort v19; v19 = MIX(94);
    long v21; v21 = MIX(24) * 0x100000001UL;
    short v23; v23 = MIX(251);
    switch ((uint)((uint)((uint)(uint)v19 << ((short)((ushort_a global *)&data0[id])[10] & 31)) % 6 * 1)) {
    case 0:;
            { ulong result = f0(sum, h, ((h % 3 == 0) ? scratch[id] : scratch[id]), (ulong)(((((ushort_a local *)&spare[lid])[(uint)(h % 1)] & 2) != 0) ? table[0].f1 : (*(ulong_a global *)((uintptr_t)&scratch[id].f0.f1 + 8 * 0))), ((data1[id][4] < ((int_a global *)&data0[id][3])[0]) ? (short_a private *)&((short_a private *)&v19)[0] : (short_a private *)&v23)); ((ulong_a private *)&v21)[(passed[lid] % 1)] = result; }
    }
    { f0(sum, h, ((((char)(h >> 4) & 1) != 0) ? scratch[id] : scratch[id]), (ulong)((ulong)table[(uint)(h % 2)].f1 + (ulong)(int)0xd3e15272UL), (((ushort)passed[lid] != (ushort)scratch[id].f0.f0[0]) ? (short_a private *)&v23 : (short_a private *)&v23)); MIX(*sum); }
}
