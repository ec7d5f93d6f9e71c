// Copies between global and local memory. The work-items share a copy and do it at once, so an
// event carries nothing and waiting for one is a barrier.

#include "synchronization.h"

// Elements of type T are copied as E.
#define COPY(TO, FROM, T, E, to_stride, from_stride)                                          \
    BUILTIN event_t async_work_group_strided_copy(TO T *to, const FROM T *from, size_t count, \
                                                  size_t stride, event_t event) {             \
        /* One side is local memory, so the count is small. */                                \
        for (uint i = __clast_local_index(); i < (uint)count; i += work_group_items()) {      \
            ((TO E *)to)[i * to_stride] = ((const FROM E *)from)[i * from_stride];            \
        }                                                                                     \
        return event;                                                                         \
    }                                                                                         \
    BUILTIN event_t async_work_group_copy(TO T *to, const FROM T *from, size_t count,         \
                                          event_t event) {                                    \
        return async_work_group_strided_copy(to, from, count, 1, event);                      \
    }

// Vulkan has no prefetch, which is only a hint.
#define COPIES(T, E)                     \
    COPY(local, global, T, E, 1, stride) \
    COPY(global, local, T, E, stride, 1) \
    BUILTIN void prefetch(const global T *p, size_t count) {}

#define ALL_COPIES(T, ...)                             \
    COPIES(T, T) COPIES(T##2, T##2) COPIES(T##3, T##4) \
    COPIES(T##4, T##4) COPIES(T##8, T##8) COPIES(T##16, T##16)
FOR_TYPES(ALL_COPIES)

#define WAIT(SPACE)                                                    \
    BUILTIN void wait_group_events(int count, SPACE event_t *events) { \
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);           \
    }
WAIT(private)
WAIT(generic)
