// The address space of a generic pointer. Clang calls `to_global` and its kin by these names.

#include "overloads.h"

PURE bool __clast_is_local(const generic void *);
PURE bool __clast_is_private(const generic void *);

global void *__to_global(generic void *p) {
    return __clast_is_local(p) || __clast_is_private(p) ? 0 : (global void *)p;
}

local void *__to_local(generic void *p) { return __clast_is_local(p) ? (local void *)p : 0; }

private void *__to_private(generic void *p) {
    return __clast_is_private(p) ? (private void *)p : 0;
}

BUILTIN cl_mem_fence_flags get_fence(const generic void *p) {
    return __clast_is_local(p) ? CLK_LOCAL_MEM_FENCE : CLK_GLOBAL_MEM_FENCE;
}

BUILTIN cl_mem_fence_flags get_fence(generic void *p) { return get_fence((const generic void *)p); }
