// OpenCL C 1.x's atomics, which order nothing. C++ for OpenCL has them on generic pointers too.

#include "synchronization.h"

#define UPDATE(SPACE, T, U, name, OP)                                    \
    BUILTIN T name(volatile SPACE T *p, T value) {                       \
        return AS(T, relaxed_##OP((volatile SPACE U *)p, AS(U, value))); \
    }

// SIGN is S or U, as in SPIR-V's names.
#define ATOMICS(SPACE, SCOPE, prefix, T, U, SIGN)                                       \
    UPDATE(SPACE, T, U, prefix##_add, IAdd)                                             \
    UPDATE(SPACE, T, U, prefix##_sub, ISub)                                             \
    UPDATE(SPACE, T, U, prefix##_xchg, Exchange)                                        \
    UPDATE(SPACE, T, U, prefix##_min, SIGN##Min)                                        \
    UPDATE(SPACE, T, U, prefix##_max, SIGN##Max)                                        \
    UPDATE(SPACE, T, U, prefix##_and, And)                                              \
    UPDATE(SPACE, T, U, prefix##_or, Or)                                                \
    UPDATE(SPACE, T, U, prefix##_xor, Xor)                                              \
    BUILTIN T prefix##_inc(volatile SPACE T *p) { return prefix##_add(p, (T)1); }       \
    BUILTIN T prefix##_dec(volatile SPACE T *p) { return prefix##_add(p, (T)-1); }      \
    BUILTIN T prefix##_cmpxchg(volatile SPACE T *p, T expected, T desired) {            \
        return relaxed_CompareExchange((volatile SPACE U *)p, (U)expected, (U)desired); \
    }
FOR_ATOMIC_SPACES(ATOMICS, atomic, int, uint, S)
FOR_ATOMIC_SPACES(ATOMICS, atomic, uint, uint, U)
FOR_ATOMIC_SPACES(ATOMICS, atom, int, uint, S)
FOR_ATOMIC_SPACES(ATOMICS, atom, uint, uint, U)
FOR_ATOMIC_SPACES(ATOMICS, atom, long, ulong, S)
FOR_ATOMIC_SPACES(ATOMICS, atom, ulong, ulong, U)

#define EXCHANGE_FLOAT(SPACE, ...) UPDATE(SPACE, float, uint, atomic_xchg, Exchange)
FOR_ATOMIC_SPACES(EXCHANGE_FLOAT)
