// SPIR-V's scopes, memory semantics, barriers and atomics.

#pragma once

#include "overloads.h"

enum {
    SCOPE_DEVICE = 1,
    SCOPE_WORK_GROUP = 2,
    SCOPE_SUB_GROUP = 3,
};

enum {
    RELAXED = 0,
    ACQUIRE = 0x2,
    RELEASE = 0x4,
    ACQUIRE_RELEASE = 0x8,
    GLOBAL_MEMORY = 0x40,
    LOCAL_MEMORY = 0x100,
    IMAGE_MEMORY = 0x800,
};

IMPURE void __spirv_ControlBarrier(uint execution_scope, uint memory_scope, uint semantics);
IMPURE void __spirv_MemoryBarrier(uint memory_scope, uint semantics);

HELPER uint work_group_items(void) {
    return __clast_local_size(0) * __clast_local_size(1) * __clast_local_size(2);
}

HELPER bool is_beyond_work_group(memory_scope scope) {
    return scope == memory_scope_device || scope == memory_scope_all_devices;
}

// M(SPACE, SCOPE, ...), where SCOPE holds every work-item that can reach the space.
#define FOR_ATOMIC_SPACES(M, ...)           \
    M(global, SCOPE_DEVICE, __VA_ARGS__)    \
    M(local, SCOPE_WORK_GROUP, __VA_ARGS__) \
    M(generic, SCOPE_DEVICE, __VA_ARGS__)

// `relaxed_OP(p, value)` is the atomic instruction OP, with no ordering.
#define RELAXED_UPDATE(SPACE, SCOPE, U, OP)                                               \
    IMPURE U __spirv_Atomic##OP(volatile SPACE U *, uint scope, uint semantics, U value); \
    HELPER U relaxed_##OP(volatile SPACE U *p, U value) {                                 \
        return __spirv_Atomic##OP(p, SCOPE, RELAXED, value);                              \
    }
#define RELAXED_ATOMICS(SPACE, SCOPE, U)                                                         \
    RELAXED_UPDATE(SPACE, SCOPE, U, Exchange)                                                    \
    RELAXED_UPDATE(SPACE, SCOPE, U, IAdd)                                                        \
    RELAXED_UPDATE(SPACE, SCOPE, U, ISub)                                                        \
    RELAXED_UPDATE(SPACE, SCOPE, U, SMin)                                                        \
    RELAXED_UPDATE(SPACE, SCOPE, U, UMin)                                                        \
    RELAXED_UPDATE(SPACE, SCOPE, U, SMax)                                                        \
    RELAXED_UPDATE(SPACE, SCOPE, U, UMax)                                                        \
    RELAXED_UPDATE(SPACE, SCOPE, U, And)                                                         \
    RELAXED_UPDATE(SPACE, SCOPE, U, Or)                                                          \
    RELAXED_UPDATE(SPACE, SCOPE, U, Xor)                                                         \
    IMPURE U __spirv_AtomicLoad(volatile SPACE U *, uint scope, uint semantics);                 \
    IMPURE void __spirv_AtomicStore(volatile SPACE U *, uint scope, uint semantics, U value);    \
    IMPURE U __spirv_AtomicCompareExchange(volatile SPACE U *, uint scope, uint equal,           \
                                           uint unequal, U desired, U expected);                 \
    HELPER U relaxed_Load(volatile SPACE U *p) { return __spirv_AtomicLoad(p, SCOPE, RELAXED); } \
    HELPER void relaxed_Store(volatile SPACE U *p, U value) {                                    \
        __spirv_AtomicStore(p, SCOPE, RELAXED, value);                                           \
    }                                                                                            \
    HELPER U relaxed_CompareExchange(volatile SPACE U *p, U expected, U desired) {               \
        return __spirv_AtomicCompareExchange(p, SCOPE, RELAXED, RELAXED, desired, expected);     \
    }
FOR_ATOMIC_SPACES(RELAXED_ATOMICS, uint)
FOR_ATOMIC_SPACES(RELAXED_ATOMICS, ulong)
