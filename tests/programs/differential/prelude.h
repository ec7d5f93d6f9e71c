// What lets one text be both OpenCL C and the host's C.

#ifdef __OPENCL_VERSION__

#define STATIC_ON_HOST
#define ROLLED _Pragma("nounroll")
#define VECTOR(T, ...) ((T)(__VA_ARGS__))
#define AS(T, x) as_##T(x)
#define CONVERT(T, x) convert_##T(x)
#define SELECT(T, mask, a, b) ((mask) ? (a) : (b))
#define SWIZZLE(x, lanes, ...) ((x).lanes)
#define LANES(T, n, bytes)

#else

#include <stddef.h>
#include <stdint.h>

typedef unsigned char uchar;
typedef unsigned short ushort;
typedef unsigned int uint;
typedef unsigned long ulong;

#define kernel
#define private
#define global
#define local
#define generic
#define constant const
#define STATIC_ON_HOST static
#define ROLLED
#define VECTOR(T, ...) ((T){__VA_ARGS__})
#define AS(T, x) ((T)(x))
#define CONVERT(T, x) __builtin_convertvector(x, T)
#define SELECT(T, mask, a, b) (((T)(mask) & (a)) | (~(T)(mask) & (b)))
#define SWIZZLE(x, lanes, ...) ({ __auto_type u = (x); __auto_type v = u; __VA_ARGS__; })
#define LANES(T, n, bytes) typedef T T##n __attribute__((vector_size(bytes), aligned(bytes)));
#define atomic_add __sync_fetch_and_add
#define atomic_xor __sync_fetch_and_xor
#define barrier(fences) next_work_item()

size_t get_global_id(uint), get_local_id(uint);
void next_work_item(void);

#endif

// Pointers point to the `_a` types, through which any memory may be accessed.
#define ALIAS(T) typedef T __attribute__((may_alias)) T##_a;
#define WIDTH(T, n, bytes) LANES(T, n, bytes) ALIAS(T##n)
#define TYPES(T, size) \
    ALIAS(T) WIDTH(T, 2, 2 * size) WIDTH(T, 3, 4 * size) WIDTH(T, 4, 4 * size) \
    WIDTH(T, 8, 8 * size) WIDTH(T, 16, 16 * size)
TYPES(char, 1) TYPES(uchar, 1) TYPES(short, 2) TYPES(ushort, 2)
TYPES(int, 4) TYPES(uint, 4) TYPES(long, 8) TYPES(ulong, 8)

#define MIX(x) (h = (h << 13 | h >> 51) + (0x9e3779b97f4a7c15UL ^ (ulong)(x)))
#define BARRIER barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)

