// The group functions that Clang does not declare. Only a program that names one gets them, so
// no other takes longer to parse, or finds a name of its own taken.

#define __CLAST_GROUP __attribute__((overloadable, convergent))

#ifdef cl_khr_fp16
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#define __CLAST_HALF(M) M(half)
#else
#define __CLAST_HALF(M)
#endif
#ifdef cl_khr_fp64
#define __CLAST_DOUBLE(M) M(double)
#else
#define __CLAST_DOUBLE(M)
#endif
#define __CLAST_NARROW(M) M(char) M(uchar) M(short) M(ushort)
#define __CLAST_WIDE(M) M(int) M(uint) M(long) M(ulong)
#define __CLAST_FLOATS(M) __CLAST_HALF(M) M(float) __CLAST_DOUBLE(M)

#define __CLAST_COMBINING(T, group, op)             \
    T __CLAST_GROUP group##_reduce_##op(T);         \
    T __CLAST_GROUP group##_scan_inclusive_##op(T); \
    T __CLAST_GROUP group##_scan_exclusive_##op(T);

#ifdef __CLAST_UNIFORM_ARITHMETIC__
#define __CLAST_PRODUCTS(T) __CLAST_COMBINING(T, work_group, mul)
#define __CLAST_BITWISE(T)                \
    __CLAST_COMBINING(T, work_group, and) \
    __CLAST_COMBINING(T, work_group, or)  \
    __CLAST_COMBINING(T, work_group, xor)
__CLAST_WIDE(__CLAST_PRODUCTS)
__CLAST_FLOATS(__CLAST_PRODUCTS)
__CLAST_WIDE(__CLAST_BITWISE)
__CLAST_COMBINING(int, work_group, logical_and)
__CLAST_COMBINING(int, work_group, logical_or)
__CLAST_COMBINING(int, work_group, logical_xor)
#endif

#if defined(__CLAST_INTEL_SUB_GROUPS__) && defined(cl_intel_subgroups)
#define __CLAST_SHUFFLE(T)                                    \
    T __CLAST_GROUP intel_sub_group_shuffle(T, uint);         \
    T __CLAST_GROUP intel_sub_group_shuffle_down(T, T, uint); \
    T __CLAST_GROUP intel_sub_group_shuffle_up(T, T, uint);   \
    T __CLAST_GROUP intel_sub_group_shuffle_xor(T, uint);
#define __CLAST_SHUFFLES(T)                                        \
    __CLAST_SHUFFLE(T) __CLAST_SHUFFLE(T##2) __CLAST_SHUFFLE(T##3) \
    __CLAST_SHUFFLE(T##4) __CLAST_SHUFFLE(T##8) __CLAST_SHUFFLE(T##16)
__CLAST_NARROW(__CLAST_SHUFFLES)
__CLAST_WIDE(__CLAST_SHUFFLES)
__CLAST_FLOATS(__CLAST_SHUFFLES)

#define __CLAST_ALIASES(T)                              \
    T __CLAST_GROUP intel_sub_group_broadcast(T, uint); \
    __CLAST_COMBINING(T, intel_sub_group, add)          \
    __CLAST_COMBINING(T, intel_sub_group, min)          \
    __CLAST_COMBINING(T, intel_sub_group, max)
__CLAST_NARROW(__CLAST_ALIASES)

#ifdef __IMAGE_SUPPORT__
#define __CLAST_IMAGE_BLOCK(V, end, READ, WRITE)                           \
    V __CLAST_GROUP intel_sub_group_block_read##end(READ image2d_t, int2); \
    void __CLAST_GROUP intel_sub_group_block_write##end(WRITE image2d_t, int2, V);
#else
#define __CLAST_IMAGE_BLOCK(V, end, READ, WRITE)
#endif
#ifdef __opencl_c_read_write_images
#define __CLAST_READ_WRITE_BLOCK(V, end) __CLAST_IMAGE_BLOCK(V, end, __read_write, __read_write)
#else
#define __CLAST_READ_WRITE_BLOCK(V, end)
#endif
#define __CLAST_BLOCK(T, V, end)                                          \
    V __CLAST_GROUP intel_sub_group_block_read##end(const __global T *);  \
    V __CLAST_GROUP intel_sub_group_block_read##end(const __local T *);   \
    void __CLAST_GROUP intel_sub_group_block_write##end(__global T *, V); \
    void __CLAST_GROUP intel_sub_group_block_write##end(__local T *, V);  \
    __CLAST_IMAGE_BLOCK(V, end, __read_only, __write_only) __CLAST_READ_WRITE_BLOCK(V, end)
#define __CLAST_BLOCKS(T, suffix)                                       \
    __CLAST_BLOCK(T, T, suffix) __CLAST_BLOCK(T, T##2, suffix##2)       \
    __CLAST_BLOCK(T, T##4, suffix##4) __CLAST_BLOCK(T, T##8, suffix##8) \
    __CLAST_BLOCK(T, T##16, suffix##16)
__CLAST_BLOCKS(uint, )
__CLAST_BLOCKS(uchar, _uc)
__CLAST_BLOCKS(ushort, _us)
__CLAST_BLOCKS(uint, _ui)
__CLAST_BLOCKS(ulong, _ul)
#endif

#ifdef cl_khr_fp16
#pragma OPENCL EXTENSION cl_khr_fp16 : disable
#endif
