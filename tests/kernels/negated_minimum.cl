/*!
[config]
name: The negation of a type's least value wraps to itself, whatever reads it next

[test]
kernel_name: bytes
global_size: 2 0 0
arg_in: 0 buffer int[2] -128 5
arg_in: 1 buffer char[4] -128 5 0 0
arg_out: 2 buffer int[32] -128 -128 128 1 0 -128 -64 -42 -128 -128 -128 -128 128 -128 -128 -128 -5 -5 251 1 0 -5 -3 -1 -5 -5 -5 -5 5 -5 -5 -5

[test]
kernel_name: shorts
global_size: 2 0 0
arg_in: 0 buffer int[2] -32768 5
arg_in: 1 buffer short[4] -32768 5 0 0
arg_out: 2 buffer int[32] -32768 -32768 32768 1 0 -32768 -16384 -10922 -32768 -32768 -32768 -32768 32768 -32768 -32768 -32768 -5 -5 65531 1 0 -5 -3 -1 -5 -5 -5 -5 5 -5 -5 -5
!*/

// Each read of a volatile gives a new value, so that no two lines share a negation.
#define NEGATIONS(name, T)                                                                     \
    __attribute__((noinline)) int name##_is_above(int wide, T limit) { return (T)wide > limit; } \
    __attribute__((noinline)) int name##_difference(T a, T b) { return (T)(a - b); }           \
    __attribute__((noinline)) int name##_product(T a, T b) { return (T)(a * b); }              \
    __attribute__((noinline)) int name##_cut(int wide) { return (T)wide; }                     \
    kernel void name(volatile global int *wide, volatile global T *narrow, global int *out)    \
    {                                                                                          \
        size_t id = get_global_id(0);                                                          \
        out += 16 * id;                                                                        \
        T zero = narrow[id + 2];                                                               \
        *out++ = (T)-narrow[id];                                                               \
        *out++ = (T)-wide[id];                                                                 \
        *out++ = (u##T)-narrow[id];                                                            \
        *out++ = (T)-narrow[id] < zero;                                                        \
        *out++ = name##_is_above(-(wide[id] & 0xffff), zero);                                  \
        *out++ = min((T)-narrow[id], zero);                                                    \
        *out++ = (T)-narrow[id] >> (zero + 1);                                                 \
        *out++ = (T)-narrow[id] / (T)(zero + 3);                                               \
        *out++ = (float)(T)-narrow[id] + zero * 0.5f;                                          \
        *out++ = name##_difference(0, narrow[id]);                                             \
        *out++ = name##_product(-1, narrow[id]);                                               \
        *out++ = name##_cut(-wide[id]);                                                        \
        *out++ = abs(narrow[id]);                                                              \
        *out++ = id ? -5 : (T)abs(narrow[id]);                                                 \
        *out++ = (long)(T)-narrow[id] * (zero + 4L) >> 2;                                      \
        *out++ = (T)-wide[id] * (zero + 1);                                                    \
    }

NEGATIONS(bytes, char)
NEGATIONS(shorts, short)
