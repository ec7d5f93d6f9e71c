// C11's atomics, and `cl_ext_float_atomics` for float and double.
//
// Each is a relaxed instruction between the fences that its order asks for. Vulkan has no
// sequential consistency, so at that order loads and stores are read-modify-writes too: each then
// synchronizes with the one before it on its object, which leaves a single total order.

#include "synchronization.h"

#define BOTH_SPACES (CLK_GLOBAL_MEM_FENCE | CLK_LOCAL_MEM_FENCE)

HELPER void fence_before(memory_order order, memory_scope scope) {
    if (order != memory_order_relaxed && order != memory_order_acquire) {
        atomic_work_item_fence(BOTH_SPACES, memory_order_release, scope);
    }
}

HELPER void fence_after(memory_order order, memory_scope scope) {
    if (order != memory_order_relaxed && order != memory_order_release) {
        atomic_work_item_fence(BOTH_SPACES, memory_order_acquire, scope);
    }
}

#define LIST(...) __VA_ARGS__

// The forms that leave out the scope, and the order too.
#define DEFAULTS(R, name, PARAMETERS, ARGUMENTS)                            \
    BUILTIN R name##_explicit(LIST PARAMETERS, memory_order order) {        \
        return name##_explicit(LIST ARGUMENTS, order, memory_scope_device); \
    }                                                                       \
    BUILTIN R name(LIST PARAMETERS) {                                       \
        return name##_explicit(LIST ARGUMENTS, memory_order_seq_cst);       \
    }

// An operation on an atomic T with an operand of type V. `update` works on the bits, of type U.
#define UPDATE(SPACE, T, U, V, name, update)                                             \
    BUILTIN T name##_explicit(volatile SPACE atomic_##T *p, V value, memory_order order, \
                              memory_scope scope) {                                      \
        fence_before(order, scope);                                                      \
        U old = update((volatile SPACE U *)p, AS(U, value));                             \
        fence_after(order, scope);                                                       \
        return AS(T, old);                                                               \
    }                                                                                    \
    DEFAULTS(T, name, (volatile SPACE atomic_##T *p, V value), (p, value))

#define COMPARE_EXCHANGE(EXPECTED_SPACE, SPACE, T, U, name)                                       \
    BUILTIN bool name##_explicit(volatile SPACE atomic_##T *p, EXPECTED_SPACE T *expected,        \
                                 T desired, memory_order success, memory_order failure,           \
                                 memory_scope scope) {                                            \
        U wanted = AS(U, *expected);                                                              \
        fence_before(success, scope);                                                             \
        U old = relaxed_CompareExchange((volatile SPACE U *)p, wanted, AS(U, desired));           \
        fence_after(failure == memory_order_relaxed ? success : failure, scope);                  \
        if (old != wanted) {                                                                      \
            *expected = AS(T, old);                                                               \
        }                                                                                         \
        return old == wanted;                                                                     \
    }                                                                                             \
    BUILTIN bool name##_explicit(volatile SPACE atomic_##T *p, EXPECTED_SPACE T *expected,        \
                                 T desired, memory_order success, memory_order failure) {         \
        return name##_explicit(p, expected, desired, success, failure, memory_scope_device);      \
    }                                                                                             \
    BUILTIN bool name(volatile SPACE atomic_##T *p, EXPECTED_SPACE T *expected, T desired) {      \
        return name##_explicit(p, expected, desired, memory_order_seq_cst, memory_order_seq_cst); \
    }

// The spaces of the expected value that go with each space of the object.
#define EXPECTED_global(M, ...) M(global, __VA_ARGS__) M(local, __VA_ARGS__) M(private, __VA_ARGS__)
#define EXPECTED_local EXPECTED_global
#define EXPECTED_generic(M, ...) M(generic, __VA_ARGS__)

#define ANY_TYPE(SPACE, T, U)                                                                  \
    BUILTIN void atomic_init(volatile SPACE atomic_##T *p, T value) {                          \
        *(volatile SPACE U *)p = AS(U, value);                                                 \
    }                                                                                          \
    BUILTIN T atomic_load_explicit(volatile SPACE atomic_##T *p, memory_order order,           \
                                   memory_scope scope) {                                       \
        volatile SPACE U *bits = (volatile SPACE U *)p;                                        \
        fence_before(order, scope);                                                            \
        U value = order == memory_order_seq_cst ? relaxed_Or(bits, (U)0) : relaxed_Load(bits); \
        fence_after(order, scope);                                                             \
        return AS(T, value);                                                                   \
    }                                                                                          \
    BUILTIN void atomic_store_explicit(volatile SPACE atomic_##T *p, T value,                  \
                                       memory_order order, memory_scope scope) {               \
        fence_before(order, scope);                                                            \
        if (order == memory_order_seq_cst) {                                                   \
            relaxed_Exchange((volatile SPACE U *)p, AS(U, value));                             \
        } else {                                                                               \
            relaxed_Store((volatile SPACE U *)p, AS(U, value));                                \
        }                                                                                      \
        fence_after(order, scope);                                                             \
    }                                                                                          \
    DEFAULTS(T, atomic_load, (volatile SPACE atomic_##T *p), (p))                              \
    DEFAULTS(void, atomic_store, (volatile SPACE atomic_##T *p, T value), (p, value))          \
    UPDATE(SPACE, T, U, T, atomic_exchange, relaxed_Exchange)                                  \
    EXPECTED_##SPACE(COMPARE_EXCHANGE, SPACE, T, U, atomic_compare_exchange_strong)            \
    EXPECTED_##SPACE(COMPARE_EXCHANGE, SPACE, T, U, atomic_compare_exchange_weak)

// SIGN is S or U, as in SPIR-V's names.
#define INTEGER(SPACE, SCOPE, T, U, SIGN)                         \
    ANY_TYPE(SPACE, T, U)                                         \
    UPDATE(SPACE, T, U, T, atomic_fetch_add, relaxed_IAdd)        \
    UPDATE(SPACE, T, U, T, atomic_fetch_sub, relaxed_ISub)        \
    UPDATE(SPACE, T, U, T, atomic_fetch_min, relaxed_##SIGN##Min) \
    UPDATE(SPACE, T, U, T, atomic_fetch_max, relaxed_##SIGN##Max) \
    UPDATE(SPACE, T, U, T, atomic_fetch_and, relaxed_And)         \
    UPDATE(SPACE, T, U, T, atomic_fetch_or, relaxed_Or)           \
    UPDATE(SPACE, T, U, T, atomic_fetch_xor, relaxed_Xor)
FOR_ATOMIC_SPACES(INTEGER, int, uint, S)
FOR_ATOMIC_SPACES(INTEGER, uint, uint, U)
FOR_ATOMIC_SPACES(INTEGER, long, ulong, S)
FOR_ATOMIC_SPACES(INTEGER, ulong, ulong, U)

#define ADDRESS(SPACE, ...)                                                \
    UPDATE(SPACE, ulong, ulong, ptrdiff_t, atomic_fetch_add, relaxed_IAdd) \
    UPDATE(SPACE, ulong, ulong, ptrdiff_t, atomic_fetch_sub, relaxed_ISub)
FOR_ATOMIC_SPACES(ADDRESS)

HELPER float add(float a, float b) { return a + b; }

// A tiny double as a multiple of the smallest denormal.
HELPER double in_denormal_steps(double x) {
    ulong magnitude = as_ulong(x) & LONG_MAX;
    return isnormal(x) ? x * 0x1p537 * 0x1p537 : copysign((double)magnitude, x);
}

// Keeps denormals on a device that flushes them, which costs little beside the atomic itself.
HELPER double add(double a, double b) {
    const double tiny = 0x1p-960;
    if (__clast_has_denormals(64) || !(fabs(a) < tiny && fabs(b) < tiny)) {
        return a + b;
    }
    double steps = in_denormal_steps(a) + in_denormal_steps(b);
    if (fabs(steps) >= 0x1p52) {
        return steps * 0x1p-537 * 0x1p-537;
    }
    return as_double((ulong)fabs(steps) | (as_ulong(steps) & LONG_MIN));
}

// The extremes ignore a NaN, and compare bits so as to tell denormals and zeros apart.
#define EXTREMES(T, S, HIGHEST)                                                                \
    HELPER S rank(T x) { return AS(S, x) < 0 ? AS(S, x) ^ HIGHEST : AS(S, x); }                \
    HELPER T lesser(T a, T b) { return isnan(a) || (!isnan(b) && rank(b) < rank(a)) ? b : a; } \
    HELPER T greater(T a, T b) { return isnan(a) || (!isnan(b) && rank(b) > rank(a)) ? b : a; }
EXTREMES(float, int, INT_MAX)
EXTREMES(double, long, LONG_MAX)

// Defines `name(p, operand)`, which retries until it has replaced `*p` by `combine(*p, operand)`.
#define RETRIED(SPACE, T, U, name, combine)                               \
    HELPER U name(volatile SPACE U *p, U operand) {                       \
        U seen = relaxed_Load(p), expected;                               \
        do {                                                              \
            expected = seen;                                              \
            T combined = combine(AS(T, expected), AS(T, operand));        \
            seen = relaxed_CompareExchange(p, expected, AS(U, combined)); \
        } while (seen != expected);                                       \
        return seen;                                                      \
    }

#define FLOAT_ADD(SPACE, SCOPE, ...)                                                               \
    RETRIED(SPACE, float, uint, retried_add, add)                                                  \
    RETRIED(SPACE, double, ulong, float_add, add)                                                  \
    IMPURE float __spirv_AtomicFAddEXT(volatile SPACE float *, uint scope, uint semantics, float); \
    HELPER uint float_add(volatile SPACE uint *p, uint operand) {                                  \
        if (!__clast_has_float_atomic_add()) {                                                     \
            return retried_add(p, operand);                                                        \
        }                                                                                          \
        volatile SPACE float *sum = (volatile SPACE float *)p;                                     \
        return as_uint(__spirv_AtomicFAddEXT(sum, SCOPE, RELAXED, as_float(operand)));             \
    }
FOR_ATOMIC_SPACES(FLOAT_ADD)

#define FLOATING(SPACE, SCOPE, T, U)                     \
    ANY_TYPE(SPACE, T, U)                                \
    RETRIED(SPACE, T, U, float_min, lesser)              \
    RETRIED(SPACE, T, U, float_max, greater)             \
    HELPER U float_sub(volatile SPACE U *p, U operand) { \
        return float_add(p, operand ^ AS(U, (T)-0.0f));  \
    }                                                    \
    UPDATE(SPACE, T, U, T, atomic_fetch_add, float_add)  \
    UPDATE(SPACE, T, U, T, atomic_fetch_sub, float_sub)  \
    UPDATE(SPACE, T, U, T, atomic_fetch_min, float_min)  \
    UPDATE(SPACE, T, U, T, atomic_fetch_max, float_max)
FOR_ATOMIC_SPACES(FLOATING, float, uint)
FOR_ATOMIC_SPACES(FLOATING, double, ulong)

#define FLAG(SPACE, ...)                                                                       \
    BUILTIN bool atomic_flag_test_and_set_explicit(volatile SPACE atomic_flag *p,              \
                                                   memory_order order, memory_scope scope) {   \
        return atomic_exchange_explicit((volatile SPACE atomic_int *)p, 1, order, scope);      \
    }                                                                                          \
    BUILTIN void atomic_flag_clear_explicit(volatile SPACE atomic_flag *p, memory_order order, \
                                            memory_scope scope) {                              \
        atomic_store_explicit((volatile SPACE atomic_int *)p, 0, order, scope);                \
    }                                                                                          \
    DEFAULTS(bool, atomic_flag_test_and_set, (volatile SPACE atomic_flag *p), (p))             \
    DEFAULTS(void, atomic_flag_clear, (volatile SPACE atomic_flag *p), (p))
FOR_ATOMIC_SPACES(FLAG)
