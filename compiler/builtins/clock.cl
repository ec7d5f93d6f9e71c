// `cl_khr_kernel_clock`. Vulkan has no clock per work-group, so the device's serves.

#include "synchronization.h"

IMPURE ulong __spirv_ReadClockKHR(uint scope);

#define CLOCK(name, SCOPE)                                                        \
    BUILTIN ulong clock_read_##name(void) { return __spirv_ReadClockKHR(SCOPE); } \
    BUILTIN uint2 clock_read_hilo_##name(void) { return as_uint2(clock_read_##name()); }
CLOCK(device, SCOPE_DEVICE)
CLOCK(work_group, SCOPE_DEVICE)
CLOCK(sub_group, SCOPE_SUB_GROUP)
