// `vloadn` and `vstoren`, whose addresses are aligned to one element only.

#include "overloads.h"

#define LOAD(SPACE, N, T)                                      \
    BUILTIN T##N vload##N(size_t offset, const SPACE T *p) {   \
        return *(const SPACE packed_##T##N *)(p + offset * N); \
    }
#define STORE(SPACE, N, T)                                         \
    BUILTIN void vstore##N(T##N data, size_t offset, SPACE T *p) { \
        *(SPACE packed_##T##N *)(p + offset * N) = data;           \
    }
#define WHOLE(N, T)                                                            \
    typedef T##N __attribute__((aligned(sizeof(T)), may_alias)) packed_##T##N; \
    FOR_SPACES(LOAD, N, T)                                                     \
    FOR_WRITABLE_SPACES(STORE, N, T)

// An access to a vector of three may touch a fourth element, so these go one by one.
#define LOAD_3(SPACE, T)                                   \
    BUILTIN T##3 vload3(size_t offset, const SPACE T *p) { \
        p += offset * 3;                                   \
        return (T##3)(p[0], p[1], p[2]);                   \
    }
#define STORE_3(SPACE, T)                                        \
    BUILTIN void vstore3(T##3 data, size_t offset, SPACE T *p) { \
        p += offset * 3;                                         \
        p[0] = data.x;                                           \
        p[1] = data.y;                                           \
        p[2] = data.z;                                           \
    }

#define VECTOR_DATA(T, ...)                          \
    WHOLE(2, T) WHOLE(4, T) WHOLE(8, T) WHOLE(16, T) \
    FOR_SPACES(LOAD_3, T) FOR_WRITABLE_SPACES(STORE_3, T)
FOR_TYPES(VECTOR_DATA)
