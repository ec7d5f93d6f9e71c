// What placed maps need. Mesa's stand-ins ignore the address of a fixed mapping, and neither qemu nor
// an older Linux can seal one.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>
#include <sys/mman.h>

enum { MSEAL = 462, MOST_SEALS = 1024 };

// The ranges that the kernel could not seal.
static struct {
    char *start, *end;
} seals[MOST_SEALS];
static atomic_int seal_count;

static bool is_refused(char *start, size_t size) {
    for (int i = 0; i < seal_count; i++)
        if (start < seals[i].end && seals[i].start < start + size) {
            errno = EPERM;
            return true;
        }
    return false;
}

int munmap(void *start, size_t size) {
    static typeof(munmap) *next;
    next = next ? next : dlsym(RTLD_NEXT, "munmap");
    return is_refused(start, size) ? -1 : next(start, size);
}

void *mmap64(void *wanted, size_t size, int access, int flags, int file, off_t offset) {
    typeof(mmap64) *next = dlsym(RTLD_NEXT, "mmap64");
    if (flags & MAP_FIXED && is_refused(wanted, size))
        return MAP_FAILED;
    if (!(flags & MAP_FIXED) || file < 0)
        return next(wanted, size, access, flags, file, offset);
    void *found = next(NULL, size, access, flags & ~MAP_FIXED, file, offset);
    return found == MAP_FAILED ? found : mremap(found, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, wanted);
}

long syscall(long number, long a, long b, long c, long d, long e, long f) {
    static typeof(syscall) *next;
    next = next ? next : dlsym(RTLD_NEXT, "syscall");
    long result = next(number, a, b, c, d, e, f);
    if (number != MSEAL || result == 0 || errno != ENOSYS)
        return result;
    int index = seal_count++;
    if (index >= MOST_SEALS)
        abort();
    seals[index].start = (char *)a;
    seals[index].end = (char *)a + b;
    return 0;
}
