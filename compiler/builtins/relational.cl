// The relational functions. C's operators already give 1 for scalars and -1 for vector lanes.

#include "overloads.h"

// The classes are told by their bits, which no relaxed option or flushed denormal changes.
#define TESTS(R, N, T, S, U, SMALLEST_NORMAL)                                                     \
    HELPER U##N magnitude(T##N x) { return AS(U##N, x) & (U)((U)-1 >> 1); }                       \
    BUILTIN R isfinite(T##N x) { return magnitude(x) < AS(U, (T)INFINITY); }                      \
    BUILTIN R isinf(T##N x) { return magnitude(x) == AS(U, (T)INFINITY); }                        \
    BUILTIN R isnan(T##N x) { return magnitude(x) > AS(U, (T)INFINITY); }                         \
    BUILTIN R isnormal(T##N x) { return isfinite(x) & (magnitude(x) >= AS(U, SMALLEST_NORMAL)); } \
    BUILTIN R signbit(T##N x) { return AS(S##N, x) < (S)0; }                                      \
    BUILTIN R isequal(T##N a, T##N b) { return a == b; }                                          \
    BUILTIN R isnotequal(T##N a, T##N b) { return a != b; }                                       \
    BUILTIN R isgreater(T##N a, T##N b) { return a > b; }                                         \
    BUILTIN R isgreaterequal(T##N a, T##N b) { return a >= b; }                                   \
    BUILTIN R isless(T##N a, T##N b) { return a < b; }                                            \
    BUILTIN R islessequal(T##N a, T##N b) { return a <= b; }                                      \
    BUILTIN R islessgreater(T##N a, T##N b) { return (a < b) | (a > b); }                         \
    BUILTIN R isunordered(T##N a, T##N b) { return isnan(a) | isnan(b); }                         \
    BUILTIN R isordered(T##N a, T##N b) { return !isunordered(a, b); }
#define VECTOR_TESTS(N, T, S, ...) TESTS(S##N, N, T, S, __VA_ARGS__)
#define ALL_TESTS(...) TESTS(int, , __VA_ARGS__) FOR_VECTORS(VECTOR_TESTS, __VA_ARGS__)
ALL_TESTS(half, short, ushort, HALF_MIN)
ALL_TESTS(float, int, uint, FLT_MIN)
ALL_TESTS(double, long, ulong, DBL_MIN)

#define VECTOR_SIGNS(N, T)                                            \
    BUILTIN int any(T##N x) { return any(LO(N, x)) | any(HI(N, x)); } \
    BUILTIN int all(T##N x) { return all(LO(N, x)) & all(HI(N, x)); }
#define SIGNS(T, ...)                      \
    BUILTIN int any(T x) { return x < 0; } \
    BUILTIN int all(T x) { return x < 0; } \
    FOR_VECTORS(VECTOR_SIGNS, T)
FOR_SIGNED(SIGNS)

#define SELECTIONS(N, T, S, U)                                                  \
    BUILTIN T##N select(T##N a, T##N b, S##N c) { return c ? b : a; }           \
    BUILTIN T##N select(T##N a, T##N b, U##N c) { return AS(S##N, c) ? b : a; } \
    BUILTIN T##N bitselect(T##N a, T##N b, T##N c) {                            \
        U##N bits = (AS(U##N, a) & ~AS(U##N, c)) | (AS(U##N, b) & AS(U##N, c)); \
        return AS(T##N, bits);                                                  \
    }
FOR_TYPES(AT_WIDTHS, SELECTIONS)
