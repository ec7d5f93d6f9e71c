// For kernels that check themselves. Such a kernel has an argument `zero`, keeps the line of the
// last check that failed in `failed`, and stores that.

#define CHECK(condition) failed = (condition) ? failed : __LINE__

// The value `x`, which the compiler cannot see.
#define V(x) hide(x, zero)

// Whether two scalars have the same bits, and whether two vectors are equal.
#define SAME(a, b) (bits(a) == bits(b))
#define EQUAL(a, b) all((a) == (b))

#define HELPERS(T, U)                                                           \
    static __attribute__((overloadable)) U bits(T x) { return as_##U(x); }      \
    static __attribute__((overloadable)) T hide(T x, uint zero) {               \
        return as_##T((U)(bits(x) ^ zero));                                     \
    }
HELPERS(char, uchar)
HELPERS(uchar, uchar)
HELPERS(short, ushort)
HELPERS(ushort, ushort)
HELPERS(int, uint)
HELPERS(uint, uint)
HELPERS(long, ulong)
HELPERS(ulong, ulong)
HELPERS(float, uint)
#ifdef cl_khr_fp64
HELPERS(double, ulong)
#endif
#ifdef cl_khr_fp16
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
HELPERS(half, ushort)
#endif
