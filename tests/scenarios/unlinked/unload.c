// Loading and unloading. This program is not linked with the ICD loader, so unloading a plug-in
// unloads the loader too.

#include <dlfcn.h>
#include <pthread.h>

#include "../support/scenario.h"

static void *load(const char *path, int flags)
{
    void *library = dlopen(path, RTLD_NOW | flags);
    if (!library)
        fail(__FILE__, __LINE__, "%s", dlerror());
    return library;
}

static void *cycle(void *unused)
{
    // Its functions take precedence over the loader's, as if the plug-in were linked with it.
    void *clast = variant("without_loader") ? load(getenv("CLTEST_LIBRARY"), RTLD_GLOBAL) : NULL;
    void *plugin = load(program_path("plugin.so"), RTLD_LOCAL);
    ((void (*)(void))dlsym(plugin, "plugin_run"))();
    OK(dlclose(plugin));
    REQUIRE(!dlopen(program_path("plugin.so"), RTLD_NOW | RTLD_NOLOAD));
    if (clast)
        OK(dlclose(clast));
    AWAIT(probe()->devices == 0);
    return NULL;
}

static void cycles(int count)
{
    for (int round = 0; round < count; round++) {
        pthread_t thread;
        if (!variant("in_threads"))
            cycle(NULL);
        else
            OK(pthread_create(&thread, NULL, cycle, NULL) || pthread_join(thread, NULL));
    }
}

SCENARIO(repeatedly, "released_before loader_kept without_loader in_threads")
{
    if (variant("loader_kept"))
        load("libOpenCL.so.1", RTLD_LOCAL);
    cycles(3);
    struct usage before = usage();
    // NVIDIA's driver cannot make more than 40 instances in a process.
    cycles(variant("released_before") ? 45 : 8);
    require_no_leak(before);
    EXPECT(probe()->instances, 1);
}

// `dlopen` and `dlclose` hold the dynamic loader's lock while constructors and destructors run.
SCENARIO(under_the_loaders_lock, "constructor work_in_flight first_call_in_destructor "
                                 "first_launch_in_destructor build_in_destructor large_copies")
{
    cycles(2);
}

SCENARIO(queries_only)
{
    struct usage before;
    for (int round = 0; round < 60; round++) {
        void *loader = load("libOpenCL.so.1", RTLD_LOCAL), *platform, *device;
        int (*get_platforms)(unsigned, void **, unsigned *) = dlsym(loader, "clGetPlatformIDs");
        int (*get_devices)(void *, unsigned long, unsigned, void **, unsigned *) = dlsym(loader, "clGetDeviceIDs");
        OK(get_platforms(1, &platform, NULL));
        OK(get_devices(platform, 0xffffffff, 1, &device, NULL));
        OK(dlclose(loader));
        if (round == 0)
            before = usage();
    }
    require_no_leak(before);
    EXPECT(probe()->devices, 0);
}

SCENARIO(never_unloaded)
{
    ((void (*)(void))dlsym(load(program_path("plugin.so"), RTLD_LOCAL), "plugin_run"))();
}
