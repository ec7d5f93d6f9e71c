// A library that says when its exit handler and its destructor run. It is built as a stand-in for
// LLVM, which `idle_driver.c` needs, and as a plug-in that needs that too.

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#ifdef AS_LLVM
#define NAME "LLVM"
void LLVMContextCreate(void) {}
#else
#define NAME "plug-in"
#endif

static pid_t parent;

static void say(const char *what)
{
    dprintf(STDERR_FILENO, "the " NAME "'s %s ran in the %s\n", what, getpid() == parent ? "parent" : "child");
}

static void handler(void) { say("handler"); }

__attribute__((constructor)) static void load(void)
{
    parent = getpid();
    atexit(handler);
}

__attribute__((destructor)) static void unload(void) { say("destructor"); }
