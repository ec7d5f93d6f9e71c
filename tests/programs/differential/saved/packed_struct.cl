// route: source
// options: -cl-std=CL3.0
#ifndef HOST
#define ALIASES(T) typedef T T##_a; typedef T##2 T##2_a; typedef T##3 T##3_a; typedef T##4 T##4_a; typedef T##8 T##8_a; typedef T##16 T##16_a;
ALIASES(char) ALIASES(uchar) ALIASES(short) ALIASES(ushort) ALIASES(int) ALIASES(uint) ALIASES(long) ALIASES(ulong) ALIASES(float)
#define STATIC_ON_HOST
#define BARRIER barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
#endif
#define FOLD(x) (sizeof(x) < 8 ? (uint)(x) : (uint)((ulong)(x) * 0x100000001UL >> 32))
#define MIX(x) (h = (h << 13 | h >> 19) + (0x9e3779b9U ^ FOLD(x)))

typedef struct { int f0; long f1; } R0;
typedef struct __attribute__((packed)) { long f0; long f1; uint f2; uchar f3; } R1;
static R1 constant table[2] = {{(long)0xde50642b12dc57c4UL, (long)0x51ee74250d2b38UL, (uint)0x0UL, (uchar)0xfUL}, {(long)0x161d92202cefa0d8UL, (long)0x26UL, (uint)0xffffffffUL, (uchar)0xdUL}};
typedef struct { short f0[3]; long f1; R0 private * f2[4]; } R3;
R1 f0(ulong global *sum, uint h, volatile uint local *lock, R3 a1) {
    R1 v2 = {};
        ((int_a private *)&(*a1.f2[(table[1].f2 % 4)]).f1)[((uint)(h >> 8) % 2)] ^= (int)(~(uint)(int)((char_a private *)&v2)[(uint)(h % 21)]);
        v2 = ((h % 3 == 0) ? table[1] : table[0]);
    *sum ^= h; return table[((uint)0xa8a396c3UL % 2)];
}
kernel void test(ulong global *sums, void global *data0_bytes, void global *data1_bytes, void global *scratch_bytes, void local *passed_bytes, uint rounds) {
    size_t id = get_global_id(0), lid = get_local_id(0);
    ulong global *sum = sums + 32 * id;
    uint h = *sum;
    STATIC_ON_HOST uint local words[4]; volatile uint local *lock = words; if (lid < 4) lock[lid] = 0; BARRIER;
    R1 v28 = {};
    R0 v42; { v42.f0 = MIX(159); v42.f1 = MIX(143) * 0x100000001UL; }
    R3 v35; { for (int k37 = 0; k37 < 3; k37++) { v35.f0[k37] = MIX(46); } v35.f1 = MIX(239) * 0x100000001UL; for (int k40 = 0; k40 < 4; k40++) { v35.f2[k40] = (R0 private *)&v42; } }
    { R1 result = f0(sum, h, lock, ((((char)((short_a private *)&(*v35.f2[1]).f0)[1] & 32) != 0) ? v35 : v35)); v28 = result; }
}
