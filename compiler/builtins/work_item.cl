// The work-item functions.

#include "overloads.h"

// The primitives want a constant dimension, so all three are computed and one is picked.
HELPER size_t pick(uint dim, size_t x, size_t y, size_t z, size_t beyond) {
    return dim == 0 ? x : dim == 1 ? y : dim == 2 ? z : beyond;
}

#define PER_DIMENSION(name, value, beyond) \
    BUILTIN size_t name(uint dim) { return pick(dim, value(0), value(1), value(2), beyond); }

#define GLOBAL_ID(dim) (__clast_global_base(dim) + __clast_invocation_id(dim))
#define GROUP_ID(dim) (__clast_group_base(dim) + __clast_work_group_id(dim))

PER_DIMENSION(get_global_id, GLOBAL_ID, 0)
PER_DIMENSION(get_global_size, __clast_global_size, 1)
PER_DIMENSION(get_global_offset, __clast_global_offset, 0)
PER_DIMENSION(get_local_id, __clast_local_id, 0)
PER_DIMENSION(get_local_size, __clast_local_size, 1)
PER_DIMENSION(get_enqueued_local_size, __clast_enqueued_local_size, 1)
PER_DIMENSION(get_group_id, GROUP_ID, 0)
PER_DIMENSION(get_num_groups, __clast_group_count, 1)

BUILTIN uint get_work_dim(void) { return __clast_work_dim(); }

BUILTIN size_t get_local_linear_id(void) { return __clast_local_index(); }

BUILTIN size_t get_global_linear_id(void) {
    size_t x = GLOBAL_ID(0) - __clast_global_offset(0);
    size_t y = GLOBAL_ID(1) - __clast_global_offset(1);
    size_t z = GLOBAL_ID(2) - __clast_global_offset(2);
    return (z * __clast_global_size(1) + y) * __clast_global_size(0) + x;
}
