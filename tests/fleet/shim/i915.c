// Stands in for Linux's i915 driver, since Debian does not ship Mesa's stand-in for Intel. It describes
// a GPU and hands out memory, and every submission is over as soon as it is made.
//
// I915_MODEL is "DEVICE_ID,SUBSLICES,UNITS_PER_SUBSLICE,GIB_OF_VIDEO_MEMORY,COMPUTE_ENGINES".

#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>
#include <xf86drm.h>

#include "drm/i915_drm.h"

#define NEXT(function) ((typeof(&function))dlsym(RTLD_NEXT, #function))
#define POINTER(address) ((void *)(uintptr_t)(address))

static char node_path[] = "/dev/dri/renderD128";
static const uint64_t GIB = 1ull << 30;

static struct {
    int id, subslices, units, video_gib, compute_engines;
} model;

// Every open node is this one file. A buffer object is a stretch of it, so Mesa can map it.
static int memory;
static struct stat memory_status;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct object {
    uint64_t offset;
    bool is_read_only;
} *objects;
static uint32_t object_count, sync_count;
static uint64_t memory_used = 1 << 16;

__attribute__((constructor)) static void start(void) {
    const char *text = getenv("I915_MODEL");
    if (!text || sscanf(text, "%i,%d,%d,%d,%d", &model.id, &model.subslices, &model.units, &model.video_gib,
                        &model.compute_engines) != 5) {
        fputs("I915_MODEL does not describe a GPU\n", stderr);
        exit(2);
    }
    memory = memfd_create("i915", MFD_CLOEXEC);
    if (ftruncate(memory, 4096 * GIB) != 0 || fstat(memory, &memory_status) != 0)
        abort();
}

// Finding and opening the device.

int drmGetDevice2(int node, uint32_t flags, drmDevicePtr *found) {
    static char *paths[DRM_NODE_MAX] = {[DRM_NODE_PRIMARY] = "/dev/dri/card0", [DRM_NODE_RENDER] = node_path};
    static drmPciBusInfo slot = {.dev = 2};
    static drmPciDeviceInfo chip = {.vendor_id = 0x8086, .revision_id = 8};
    static drmDevice device = {.nodes = paths,
                               .available_nodes = 1 << DRM_NODE_RENDER,
                               .bustype = DRM_BUS_PCI,
                               .businfo.pci = &slot,
                               .deviceinfo.pci = &chip};
    chip.device_id = model.id;
    *found = &device;
    return 0;
}

int drmGetDevices2(uint32_t flags, drmDevicePtr list[], int room) {
    if (list && room > 0)
        drmGetDevice2(-1, flags, list);
    return 1;
}

void drmFreeDevice(drmDevicePtr *device) {}

void drmFreeDevices(drmDevicePtr list[], int count) {}

int open64(const char *path, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    mode_t mode = flags & (O_CREAT | O_TMPFILE) ? va_arg(rest, mode_t) : 0;
    va_end(rest);
    return strcmp(path, node_path) ? NEXT(open64)(path, flags, mode) : fcntl(memory, F_DUPFD_CLOEXEC, 3);
}

int __open64_2(const char *path, int flags) { return open64(path, flags, 0); }

int stat64(const char *restrict path, struct stat64 *restrict status) {
    if (strcmp(path, node_path))
        return NEXT(stat64)(path, status);
    *status = (struct stat64){.st_mode = S_IFCHR | 0666, .st_rdev = makedev(226, 128)};
    return 0;
}

// What the GPU is like.

static int parameter(int name) {
    switch (name) {
    case I915_PARAM_CHIPSET_ID:
        return model.id;
    case I915_PARAM_REVISION:
        return 8;
    case I915_PARAM_CS_TIMESTAMP_FREQUENCY:
        return 12000000;
    case I915_PARAM_MMAP_GTT_VERSION:
        return 4;
    case I915_PARAM_HAS_CONTEXT_ISOLATION:
        return 0xff;
    case I915_PARAM_PERF_REVISION:
    case I915_PARAM_PXP_STATUS:
        return 0;
    default:
        // The others ask whether the kernel has some feature.
        return 1;
    }
}

static size_t topology(struct drm_i915_query_topology_info *info) {
    int subslice_bytes = (model.subslices + 7) / 8, unit_bytes = model.units / 8;
    *info = (struct drm_i915_query_topology_info){.max_slices = 1,
                                                  .max_subslices = model.subslices,
                                                  .max_eus_per_subslice = model.units,
                                                  .subslice_offset = 1,
                                                  .subslice_stride = subslice_bytes,
                                                  .eu_offset = 1 + subslice_bytes,
                                                  .eu_stride = unit_bytes};
    uint64_t present = (1ull << model.subslices) - 1;
    info->data[0] = 1;
    memcpy(info->data + info->subslice_offset, &present, subslice_bytes);
    memset(info->data + info->eu_offset, 0xff, model.subslices * unit_bytes);
    return sizeof *info + info->eu_offset + model.subslices * unit_bytes;
}

static size_t engines(struct drm_i915_query_engine_info *info) {
    info->num_engines = 2 + model.compute_engines;
    for (unsigned i = 0; i < info->num_engines; i++) {
        int class = i == 0 ? I915_ENGINE_CLASS_RENDER : i == 1 ? I915_ENGINE_CLASS_COPY : I915_ENGINE_CLASS_COMPUTE;
        info->engines[i].engine = (struct i915_engine_class_instance){class, i < 2 ? 0 : i - 2};
    }
    return sizeof *info + info->num_engines * sizeof *info->engines;
}

static size_t regions(struct drm_i915_query_memory_regions *info) {
    info->num_regions = model.video_gib ? 2 : 1;
    for (unsigned i = 0; i < info->num_regions; i++) {
        uint64_t size = (i ? model.video_gib : 16) * GIB;
        info->regions[i] = (struct drm_i915_memory_region_info){
            .region.memory_class = i ? I915_MEMORY_CLASS_DEVICE : I915_MEMORY_CLASS_SYSTEM,
            .probed_size = size,
            .unallocated_size = size,
            .probed_cpu_visible_size = size,
            .unallocated_cpu_visible_size = size};
    }
    return sizeof *info + info->num_regions * sizeof *info->regions;
}

static void answer(struct drm_i915_query_item *item) {
    void *text = calloc(1, 4096);
    int size = -EINVAL;
    if (item->query_id == DRM_I915_QUERY_TOPOLOGY_INFO || item->query_id == DRM_I915_QUERY_GEOMETRY_SUBSLICES)
        size = topology(text);
    else if (item->query_id == DRM_I915_QUERY_ENGINE_INFO)
        size = engines(text);
    else if (item->query_id == DRM_I915_QUERY_MEMORY_REGIONS)
        size = regions(text);
    if (size > 0 && item->length >= size)
        memcpy(POINTER(item->data_ptr), text, size);
    item->length = size;
    free(text);
}

// Memory and submissions.

static uint32_t new_object(uint64_t size, bool is_read_only) {
    objects = reallocarray(objects, ++object_count + 1, sizeof *objects);
    objects[object_count] = (struct object){memory_used, is_read_only};
    memory_used += (size | 0xffff) + 1;
    return object_count;
}

// As the real driver does, this finds out only now that an application's pages cannot be written.
static int submit(const struct drm_i915_gem_execbuffer2 *work) {
    const struct drm_i915_gem_exec_object2 *used = POINTER(work->buffers_ptr);
    for (unsigned i = 0; i < work->buffer_count; i++)
        if (objects[used[i].handle].is_read_only)
            return EFAULT;
    return 0;
}

// Gives 0 or the number of an error.
static int serve(unsigned long request, void *argument) {
#define CASE(name) case _IOC_NR(DRM_IOCTL_##name)
#define AS(type) ((struct drm_##type *)argument)
    switch (_IOC_NR(request)) {
    CASE(VERSION):
        if (AS(version)->name_len >= 4)
            memcpy(AS(version)->name, "i915", 4);
        AS(version)->version_major = 1;
        AS(version)->name_len = 4;
        // libdrm wants the other two strings to have a length.
        AS(version)->date_len = AS(version)->desc_len = 1;
        return 0;
    CASE(GET_CAP):
        AS(get_cap)->value = 1;
        return 0;
    CASE(I915_GETPARAM):
        *AS(i915_getparam)->value = parameter(AS(i915_getparam)->param);
        return 0;
    CASE(I915_QUERY):
        for (unsigned i = 0; i < AS(i915_query)->num_items; i++)
            answer((struct drm_i915_query_item *)POINTER(AS(i915_query)->items_ptr) + i);
        return 0;
    CASE(I915_GEM_GET_APERTURE):
        *AS(i915_gem_get_aperture) = (struct drm_i915_gem_get_aperture){4 * GIB, 4 * GIB};
        return 0;
    CASE(I915_GEM_CONTEXT_GETPARAM):
        AS(i915_gem_context_param)->value =
            (uint64_t)(AS(i915_gem_context_param)->param == I915_CONTEXT_PARAM_GTT_SIZE) << 48;
        return 0;
    CASE(I915_GEM_CONTEXT_CREATE):
        AS(i915_gem_context_create)->ctx_id = 1;
        return 0;
    CASE(I915_GEM_VM_CREATE):
        AS(i915_gem_vm_control)->vm_id = 1;
        return 0;
    CASE(I915_GEM_CREATE):
    CASE(I915_GEM_CREATE_EXT):
        AS(i915_gem_create)->handle = new_object(AS(i915_gem_create)->size, false);
        return 0;
    CASE(I915_GEM_USERPTR): {
        struct drm_i915_gem_userptr *pages = argument;
        if (pages->user_size == 0)
            return EINVAL;
        bool is_read_only = madvise(POINTER(pages->user_ptr), pages->user_size, MADV_POPULATE_WRITE) != 0;
        pages->handle = new_object(pages->user_size, is_read_only);
        return 0;
    }
    CASE(I915_GEM_MMAP_OFFSET):
        AS(i915_gem_mmap_offset)->offset = objects[AS(i915_gem_mmap_offset)->handle].offset;
        return 0;
    CASE(I915_GEM_EXECBUFFER2):
        return submit(argument);
    CASE(SYNCOBJ_CREATE):
        AS(syncobj_create)->handle = ++sync_count;
        return 0;
    CASE(SYNCOBJ_HANDLE_TO_FD):
        AS(syncobj_handle)->fd = memfd_create("sync", MFD_CLOEXEC);
        return 0;
    CASE(PRIME_HANDLE_TO_FD):
    CASE(I915_PERF_OPEN):
    // Mesa probes for requests that only ChromeOS has with the last number.
    case DRM_COMMAND_END - 1:
        return EINVAL;
    default:
        return 0;
    }
}

int ioctl(int file, unsigned long request, ...) {
    va_list rest;
    va_start(rest, request);
    void *argument = va_arg(rest, void *);
    va_end(rest);
    struct stat status;
    if (fstat(file, &status) != 0 || status.st_ino != memory_status.st_ino || status.st_dev != memory_status.st_dev)
        return NEXT(ioctl)(file, request, argument);
    pthread_mutex_lock(&lock);
    int error = serve(request, argument);
    pthread_mutex_unlock(&lock);
    return error ? (errno = error, -1) : 0;
}
