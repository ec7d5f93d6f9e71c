// The stand-ins for the kernel do not answer what a timeline semaphore's value is. With 0 for an answer,
// the Vulkan driver goes on to wait for the semaphore, which they end at once.

#include <stdint.h>
#include <string.h>

int drmSyncobjQuery(int node, uint32_t *semaphores, uint64_t *values, uint32_t count) {
    memset(values, 0, count * sizeof *values);
    return 0;
}

int drmSyncobjQuery2(int node, uint32_t *semaphores, uint64_t *values, uint32_t count, uint32_t flags) {
    return drmSyncobjQuery(node, semaphores, values, count);
}
