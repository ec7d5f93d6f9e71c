// Barriers and fences. Each orders local memory whatever its flags say, which costs nothing extra.

#include "synchronization.h"

enum { BUFFER_MEMORY = LOCAL_MEMORY | GLOBAL_MEMORY };

// Calls EMIT(memory scope, semantics), which takes constants only, for `flags` and `scope`.
#define ORDER_MEMORY(EMIT, NEAR_SCOPE, ORDER, flags, scope)                           \
    if (!(flags & (CLK_GLOBAL_MEM_FENCE | CLK_IMAGE_MEM_FENCE))) {                    \
        EMIT(NEAR_SCOPE, ORDER | LOCAL_MEMORY);                                       \
    } else if (flags & CLK_IMAGE_MEM_FENCE) {                                         \
        ORDER_AT_SCOPE(EMIT, NEAR_SCOPE, ORDER | BUFFER_MEMORY | IMAGE_MEMORY, scope) \
    } else {                                                                          \
        ORDER_AT_SCOPE(EMIT, NEAR_SCOPE, ORDER | BUFFER_MEMORY, scope)                \
    }
#define ORDER_AT_SCOPE(EMIT, NEAR_SCOPE, SEMANTICS, scope) \
    if (is_beyond_work_group(scope)) {                     \
        EMIT(SCOPE_DEVICE, SEMANTICS);                     \
    } else {                                               \
        EMIT(NEAR_SCOPE, SEMANTICS);                       \
    }

#define WAIT_FOR_WORK_GROUP(...) __spirv_ControlBarrier(SCOPE_WORK_GROUP, __VA_ARGS__)
#define WAIT_FOR_SUB_GROUP(...) __spirv_ControlBarrier(SCOPE_SUB_GROUP, __VA_ARGS__)

BUILTIN void work_group_barrier(cl_mem_fence_flags flags, memory_scope scope) {
    ORDER_MEMORY(WAIT_FOR_WORK_GROUP, SCOPE_WORK_GROUP, ACQUIRE_RELEASE, flags, scope)
}

BUILTIN void work_group_barrier(cl_mem_fence_flags flags) {
    work_group_barrier(flags, memory_scope_work_group);
}

BUILTIN void barrier(cl_mem_fence_flags flags) { work_group_barrier(flags); }

BUILTIN void sub_group_barrier(cl_mem_fence_flags flags, memory_scope scope) {
    if (scope == memory_scope_sub_group) {
        ORDER_MEMORY(WAIT_FOR_SUB_GROUP, SCOPE_SUB_GROUP, ACQUIRE_RELEASE, flags, scope)
    } else {
        ORDER_MEMORY(WAIT_FOR_SUB_GROUP, SCOPE_WORK_GROUP, ACQUIRE_RELEASE, flags, scope)
    }
}

BUILTIN void sub_group_barrier(cl_mem_fence_flags flags) {
    sub_group_barrier(flags, memory_scope_sub_group);
}

BUILTIN void atomic_work_item_fence(cl_mem_fence_flags flags, memory_order order,
                                    memory_scope scope) {
    if (order == memory_order_acquire) {
        ORDER_MEMORY(__spirv_MemoryBarrier, SCOPE_WORK_GROUP, ACQUIRE, flags, scope)
    } else if (order == memory_order_release) {
        ORDER_MEMORY(__spirv_MemoryBarrier, SCOPE_WORK_GROUP, RELEASE, flags, scope)
    } else if (order != memory_order_relaxed) {
        ORDER_MEMORY(__spirv_MemoryBarrier, SCOPE_WORK_GROUP, ACQUIRE_RELEASE, flags, scope)
    }
}

// OpenCL C 1.x has no scopes, and its programs use these to pass data between work-groups.
BUILTIN void mem_fence(cl_mem_fence_flags flags) {
    atomic_work_item_fence(flags, memory_order_acq_rel, memory_scope_device);
}

BUILTIN void read_mem_fence(cl_mem_fence_flags flags) {
    atomic_work_item_fence(flags, memory_order_acquire, memory_scope_device);
}

BUILTIN void write_mem_fence(cl_mem_fence_flags flags) {
    atomic_work_item_fence(flags, memory_order_release, memory_scope_device);
}
