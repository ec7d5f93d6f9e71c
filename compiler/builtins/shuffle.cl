// `shuffle` and `shuffle2`, from vectors of width M to vectors of width N.

#include "overloads.h"

#define LANES_2(F, m) F(m.s0), F(m.s1)
#define LANES_4(F, m) LANES_2(F, m), F(m.s2), F(m.s3)
#define LANES_8(F, m) LANES_4(F, m.lo), LANES_4(F, m.hi)
#define LANES_16(F, m) LANES_8(F, m.lo), LANES_8(F, m.hi)

#define FROM_X(lane) x[(uint)lane % vec_step(x)]

#define SHUFFLE(N, M, T, U)                                                             \
    BUILTIN T##N shuffle(T##M x, U##N mask) { return (T##N)(LANES_##N(FROM_X, mask)); } \
    BUILTIN T##N shuffle2(T##M x, T##M y, U##N mask) {                                  \
        return (mask & (U)M) == (U)0 ? shuffle(x, mask) : shuffle(y, mask);             \
    }
#define FROM_WIDTH(...) \
    SHUFFLE(2, __VA_ARGS__) SHUFFLE(4, __VA_ARGS__) SHUFFLE(8, __VA_ARGS__) SHUFFLE(16, __VA_ARGS__)
#define SHUFFLES(T, S, U, ...) \
    FROM_WIDTH(2, T, U) FROM_WIDTH(4, T, U) FROM_WIDTH(8, T, U) FROM_WIDTH(16, T, U)
FOR_TYPES(SHUFFLES)
