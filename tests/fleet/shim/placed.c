// What placed maps need. Mesa's stand-ins ignore the address of a fixed mapping, and the machine's own
// kernel may be too old to seal one.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <stddef.h>
#include <sys/mman.h>

enum { MSEAL = 462 };

void *mmap64(void *wanted, size_t size, int access, int flags, int file, off_t offset) {
    typeof(mmap64) *next = dlsym(RTLD_NEXT, "mmap64");
    if (!(flags & MAP_FIXED) || file < 0)
        return next(wanted, size, access, flags, file, offset);
    void *found = next(NULL, size, access, flags & ~MAP_FIXED, file, offset);
    return found == MAP_FAILED ? found : mremap(found, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, wanted);
}

long syscall(long number, long a, long b, long c, long d, long e, long f) {
    static typeof(syscall) *next;
    next = next ? next : dlsym(RTLD_NEXT, "syscall");
    return number == MSEAL ? 0 : next(number, a, b, c, d, e, f);
}
