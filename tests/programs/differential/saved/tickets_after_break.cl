// route: source
// options: -cl-std=CL1.2
#ifndef HOST
#define ALIASES(T) typedef T T##_a; typedef T##2 T##2_a; typedef T##3 T##3_a; typedef T##4 T##4_a; typedef T##8 T##8_a; typedef T##16 T##16_a;
ALIASES(char) ALIASES(uchar) ALIASES(short) ALIASES(ushort) ALIASES(int) ALIASES(uint) ALIASES(long) ALIASES(ulong) ALIASES(float)
#define STATIC_ON_HOST
#define ROLLED _Pragma("nounroll")
#define VECTOR(T, ...) ((T)(__VA_ARGS__))
#define TO(T, n, S, how, x) convert_##T##n##how((S##n)(x))
#define SELECT(T, mask, a, b) ((mask) ? (a) : (b))
#define SHIFT(a, op, count, bits) ((a) op (count))
#define DIVIDE(T, n, a, op, b) ((a) op (b))
#define BARRIER barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
#define FENCE mem_fence(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
#endif
#define FOLD(x) (sizeof(x) < 8 ? (uint)(x) : (uint)((ulong)(x) * 0x100000001UL >> 32))
#define MIX(x) (h = (h << 13 | h >> 19) + (0x9e3779b9U ^ FOLD(x)))

typedef struct __attribute__((packed)) { int f0; char f1; uint f2; int f3; } R0;
typedef struct { uint2 f0[4]; R0 f1; } R1;
typedef struct { uchar8 f0[2][2]; short f1; ulong f2; short f3; } R2;
extern char constant table[2];
#if PART != 1
char constant table[2] = {(char)0x63UL, (char)0xbUL};
#endif
typedef struct { uint turn, spare; } Turn;
int try_lock(volatile uint global *lock);
void unlock(volatile uint global *lock);
#if PART != 1
int try_lock(volatile uint global *lock) { return atomic_cmpxchg(lock, 0, 1) == 0; }
void unlock(volatile uint global *lock) { FENCE; atomic_xchg(lock, 0); }
#endif
static char_a constant * f0(ulong global *sum, uint h, volatile uint global *lock, char_a constant * a1) {
    uint fuel = 3;
    uint ticket4 = 0;
    a1 = a1;
    for (ticket4 = atomic_inc(lock + 1);;) { if (atomic_or(lock + 2, 0) == ticket4) { FENCE; ((volatile ulong global *)sum - 32 * get_local_id(0))[31] += h;
        MIX(218);
    FENCE; vstore2(VECTOR(uint2, ticket4 + 1, 0), 1, (uint global *)lock); *sum ^= h; return (char_a constant *)&table[(uint)(h % 2)]; } }
    a1 = (char_a constant *)&(*a1);
    a1 = ((((ushort)(h >> 7) & 16) != 0) ? a1 : (char_a constant *)&(*a1));
    *sum ^= h; return (char_a constant *)&(*a1);
}
static void f1(ulong global *sum, uint h, volatile uint global *lock, char_a private * a5) {
    uint fuel = 3;
    int v6[3][2] = {};
    uint ticket7 = 0;
    uint done8 = 0;
    (*(uchar_a private *)((char private *)&(*a5) + 1 * ((uint)(h >> 7) % 1))) ^= (uchar)((uint)(uchar)(h >> 14) + ((h >> 10 & 3) == 0));
    for (ticket7 = atomic_inc(lock + 1), done8 = 0; !done8;) { if (!(lock[2] == ticket7)) continue; { FENCE; ((volatile ulong global *)sum - 32 * get_local_id(0))[31] += h;
        { uint a = (uint)(h >> 1), b = (uint)((int)((uchar)(h >> 11) & 3) - 0), q = DIVIDE(uint, , a, /, b); sum[27] = q; if ((b != (uint)0)) MIX(q); }
    FENCE; ((volatile Turn global *)lock)[1] = (Turn){ticket7 + 1, 0}; done8 = 1; } }
    *sum ^= h; return;
}
#if PART != 2
kernel void test(ulong global *sums, void global *data0_bytes, void global *data1_bytes, void global *scratch_bytes, void local *passed_bytes, uint rounds) {
    uint fuel = 3;
    size_t id = get_global_id(0), lid = get_local_id(0);
    ulong global *sum = sums + 32 * id;
    uint h = *sum;
    volatile uint global *lock = (uint global *)(sum - 32 * lid + 28); if (lid < 4) lock[lid] = 0; BARRIER;
    R0 global (*data0) = data0_bytes; 
    int4 global (*data1) = data1_bytes; 
    STATIC_ON_HOST short local tile[64]; tile[lid] = MIX(193);
    char_a constant * v10; v10 = (char_a constant *)&table[(uint)(h % 2)];
    int v12; v12 = MIX(167);
    char v14; v14 = MIX(103);
    uint i18 = 0;
    {
        { f1(sum, h, lock, (char_a private *)&v14); MIX(*sum); }
        { uchar a = (uchar)(h >> 0), b = (uchar)((int)((short)(h >> 14) & 3) - 0), q = DIVIDE(uchar, , a, %, b); sum[27] = q; MIX((b != (uchar)0)); }
        data0[id] = data0[id];
        MIX((uint)((uint)data0[id].f2 * (uint)(ushort)0x10UL));
        BARRIER; ROLLED for (int k16 = 0; k16 < 4; k16++) { MIX(data1[id ^ 48][k16]); } BARRIER;
    }
    for (i18 = 0;;) { if (i18++ >= 2) break;
        { f1(sum, h, lock, (((tile[lid] & 8) != 0) ? (char_a private *)&v14 : (char_a private *)&v14)); MIX(*sum); }
        if ((h >> 10 & 3) == 0) {
            if (((ulong)data1[id][(i18 % 4)] & 1) != 0) { MIX(158); continue; }
            v14 ^= (char)(SHIFT((char)data0[id].f0, >>, (uint)data0[id].f3, 32));
            if (((ulong)((ulong)(h >> 15) ^ TO(ulong, , ushort, _sat, (ushort)(h >> 6))) & 2) != 0) { MIX(201); break; }
        } else {
            { uint3 a = VECTOR(uint3, (uint)0x80000000UL, data0[id].f2, data0[id].f2), b = VECTOR(uint3, (uint)((int)i18 - 0), (uint)((int)1 - 0), (uint)((int)((uint)0x1fUL & 3) - 0)), q = DIVIDE(uint, 3, a, %, b); q = SELECT(uint3, (b != (uint)0), q, VECTOR(uint3, (uint)0x279d5ad7UL, (uint)0x17UL, (uint)0x16UL)); MIX(q[0]); MIX(q[1]); MIX(q[2]); }
        }
        (*(char16_a global *)((uintptr_t)&data1[id] + 16 * 0)) = SELECT(char16, ((char16_a global *)&data1[id])[(i18 % 1)] >= (*(char16_a global *)((char global *)&data1[id] + 16 * 0)), (*(char16_a global *)((uintptr_t)&data1[id] + 16 * 0)), (*(char16_a global *)((uintptr_t)&data1[id] + 16 * 0)));
        { ushort a = (ushort)0x8000UL, b = (ushort)((int)i18 - 0), q = DIVIDE(ushort, , a, %, b); sum[27] = q; MIX((b != (ushort)0)); }
        { char_a constant * result = f0(sum, h, lock, (char_a constant *)&(*v10)); v10 = result; }
    }
    MIX(29);
    { char_a constant * result = f0(sum, h, lock, (((((uint_a global *)&data1[id])[2] & 1) != 0) ? (char_a constant *)&(*v10) : (char_a constant *)&table[(uint)(h % 2)])); v10 = result; }
    *sum ^= h;
    h = 0; MIX(tile[lid]); sum[1] = h;
    h = 0; MIX((*v10)); sum[2] = h;
    h = 0; MIX(v12); sum[3] = h;
    h = 0; MIX(v14); sum[4] = h;
}
#endif
