#ifndef HOST
#define ALIASES(T) typedef T T##_a; typedef T##2 T##2_a; typedef T##3 T##3_a; typedef T##4 T##4_a; typedef T##8 T##8_a; typedef T##16 T##16_a;
ALIASES(char) ALIASES(uchar) ALIASES(short) ALIASES(ushort) ALIASES(int) ALIASES(uint) ALIASES(long) ALIASES(ulong) ALIASES(float)
#define STATIC_ON_HOST
#define ROLLED _Pragma("nounroll")
#define VECTOR(T, ...) ((T)(__VA_ARGS__))
#define AS(T, x) as_##T(x)
#define PUN(T, x) as_##T(x)
#define CONVERT(T, x) convert_##T(x)
#define CAST(T, x) ((T)(x))
#define TO(T, n, S, how, x) convert_##T##n##how((S##n)(x))
#define SELECT(T, mask, a, b) ((mask) ? (a) : (b))
#define SWIZZLE(x, lanes, ...) ((x).lanes)
#define SHIFT(a, op, count, bits) ((a) op (count))
#define DIVIDE(T, n, a, op, b) ((a) op (b))
#define MATH1(T, n, name, a) name(a)
#define MATH2(T, n, name, a, b) name(a, b)
#define MATH3(T, n, name, a, b, c) name(a, b, c)
#define COMBINE(T, name, op, x) sub_group_##name##_##op((T)(x))
#define CLUSTER(T, op, x, size) sub_group_clustered_reduce_##op((T)(x), size)
#define ROUND(counter)
#define CALLING
#define CALLED
#define BARRIER barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
#define SUB_GROUP_BARRIER sub_group_barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
#define FENCE mem_fence(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
#endif
#define FOLD(x) (sizeof(x) < 8 ? (uint)(x) : (uint)((ulong)(x) * 0x100000001UL >> 32))
#define MIX(x) (h = (h << 13 | h >> 19) + (0x9e3779b9U ^ FOLD(x)))
#define MIX_REAL(U, x) MIX((x) != (x) ? 1 : PUN(U, x))
