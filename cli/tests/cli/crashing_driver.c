// An OpenCL driver that kills the process that loads it, without a core dump.

#include <signal.h>

__attribute__((constructor)) static void crash(void) { raise(SIGKILL); }
