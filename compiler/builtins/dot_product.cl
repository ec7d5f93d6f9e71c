// `cl_khr_integer_dot_product`. Four products of bytes cannot overflow, so only the last addition
// of the accumulating forms needs to saturate.

#include "overloads.h"

enum { PACKED_4X8 = 0 };

PURE uint __spirv_UDot(uint, uint, uint format);
PURE uint __spirv_SDot(uint, uint, uint format);
PURE uint __spirv_SUDot(uint, uint, uint format);

#define UNSIGNED_BY_SIGNED(a, b, format) __spirv_SUDot(b, a, format)

#define DOT(R, A, B, signs, instruction)                                                      \
    BUILTIN R dot(A a, B b) {                                                                 \
        if (__clast_has_integer_dot_product()) {                                              \
            return instruction(as_uint(a), as_uint(b), PACKED_4X8);                           \
        }                                                                                     \
        return a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w;                                 \
    }                                                                                         \
    BUILTIN R dot_acc_sat(A a, B b, R sum) { return add_sat(dot(a, b), sum); }                \
    BUILTIN R dot_4x8packed_##signs##_##R(uint a, uint b) { return dot(AS(A, a), AS(B, b)); } \
    BUILTIN R dot_acc_sat_4x8packed_##signs##_##R(uint a, uint b, R sum) {                    \
        return dot_acc_sat(AS(A, a), AS(B, b), sum);                                          \
    }
DOT(uint, uchar4, uchar4, uu, __spirv_UDot)
DOT(int, char4, char4, ss, __spirv_SDot)
DOT(int, uchar4, char4, us, UNSIGNED_BY_SIGNED)
DOT(int, char4, uchar4, su, __spirv_SUDot)
