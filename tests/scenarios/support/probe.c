// A Vulkan layer between clast and the validation layer. It counts instances and devices, and makes
// calls fail as the scenario asks.

#include "probe.h"

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <vulkan/vk_layer.h>

// No fallible call has more than eight parameters, or one that is not an integer or a pointer, so
// on the 64-bit ABIs one type serves for passing them all on.
#define PARAMETERS void *a, void *b, void *c, void *d, void *e, void *f, void *g, void *h
#define ARGUMENTS a, b, c, d, e, f, g, h
typedef VkResult (*any_call)(PARAMETERS);

static struct probe *probe;
// What the instance's calls are passed on to.
static any_call instance_next[CALL_COUNT];
static PFN_vkGetInstanceProcAddr next_instance_address;
static PFN_vkGetDeviceProcAddr next_device_address;

// The lock covers the devices, the fault's countdown, and the use of queues.
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct device {
    VkDevice handle;
    bool is_lost;
    // What its calls are passed on to, which differs between Vulkan drivers.
    any_call next[CALL_COUNT];
} devices[16];

// A device, its queues and its command buffers start with the same dispatch pointer.
static struct device *device_of(void *object)
{
    for (struct device *device = devices; device < devices + 16; device++)
        if (device->handle && *(void **)device->handle == *(void **)object)
            return device;
    return NULL;
}

#define NEXT(name, device) ((PFN_##name)next_device_address(device, #name))

static VkResult fault_for(enum call call, struct device *device)
{
    probe->was_made[call] = 1;
    if (device && device->is_lost && CAN_REPORT_LOSS[call])
        return VK_ERROR_DEVICE_LOST;
    if (probe->fault == DEVICE_MEMORY_FROM_THEN_ON && probe->has_struck)
        return VK_ERROR_OUT_OF_DEVICE_MEMORY;
    bool applies = probe->fault == DEVICE_LOST ? CAN_REPORT_LOSS[call]
                                               : probe->fault != NO_FAULT && probe->fault < DEVICE_LOST;
    bool is_chosen = probe->call == ANY_CALL || probe->call == (int)call;
    if (!applies || !is_chosen || probe->has_struck || probe->skip-- > 0)
        return VK_SUCCESS;
    probe->has_struck = 1;
    if (probe->fault != DEVICE_LOST)
        return probe->fault == HOST_MEMORY_ONCE ? VK_ERROR_OUT_OF_HOST_MEMORY : VK_ERROR_OUT_OF_DEVICE_MEMORY;
    if (device) {
        // A lost device runs nothing, so its objects may be destroyed.
        NEXT(vkDeviceWaitIdle, device->handle)(device->handle);
        device->is_lost = true;
    }
    return VK_ERROR_DEVICE_LOST;
}

static VkResult intercept(enum call call, PARAMETERS)
{
    bool uses_queue = call == CALL_vkQueueSubmit || call == CALL_vkQueueWaitIdle || call == CALL_vkDeviceWaitIdle;
    pthread_mutex_lock(&lock);
    struct device *device = call > CALL_vkCreateDevice ? device_of(a) : NULL;
    any_call next = device ? device->next[call] : instance_next[call];
    VkResult result = fault_for(call, device);
    if (result == VK_SUCCESS && uses_queue)
        result = next(ARGUMENTS);
    pthread_mutex_unlock(&lock);
    if (result != VK_SUCCESS && call == CALL_vkCreateComputePipelines)
        memset(f, 0, (uint32_t)(uintptr_t)c * sizeof(VkPipeline));
    return result != VK_SUCCESS || uses_queue ? result : next(ARGUMENTS);
}

#define CALL_WRAPPER(name, loses) \
    static VkResult wrap_##name(PARAMETERS) { return intercept(CALL_##name, ARGUMENTS); }
#define WRAPPER_NAME(name, loses) wrap_##name,
FALLIBLE_CALLS(CALL_WRAPPER)
static const any_call wrappers[] = {FALLIBLE_CALLS(WRAPPER_NAME)};

// The loader's link to the next layer, in a create info's chain.
static void *find_link(const void *info, VkStructureType type)
{
    const VkLayerInstanceCreateInfo *link = info;
    while (link->sType != type || link->function != VK_LAYER_LINK_INFO)
        link = link->pNext;
    return (void *)link;
}

static VkResult create_instance(const VkInstanceCreateInfo *info, void *allocator, VkInstance *out)
{
    if (!probe)
        probe = map_probe();
    VkLayerInstanceCreateInfo *link = find_link(info, VK_STRUCTURE_TYPE_LOADER_INSTANCE_CREATE_INFO);
    next_instance_address = link->u.pLayerInfo->pfnNextGetInstanceProcAddr;
    link->u.pLayerInfo = link->u.pLayerInfo->pNext;
    instance_next[CALL_vkCreateInstance] = (any_call)next_instance_address(NULL, "vkCreateInstance");
    VkResult result = wrap_vkCreateInstance((void *)info, allocator, out, 0, 0, 0, 0, 0);
    if (result == VK_SUCCESS) {
        __sync_fetch_and_add(&probe->instances, 1);
    }
    return result;
}

static PFN_vkDestroyInstance next_destroy_instance;

static void destroy_instance(VkInstance handle, const VkAllocationCallbacks *allocator)
{
    next_destroy_instance(handle, allocator);
    __sync_fetch_and_sub(&probe->instances, 1);
}

static VkResult create_device(VkPhysicalDevice physical, const VkDeviceCreateInfo *info, void *allocator, VkDevice *out)
{
    VkLayerDeviceCreateInfo *link = find_link(info, VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO);
    next_device_address = link->u.pLayerInfo->pfnNextGetDeviceProcAddr;
    link->u.pLayerInfo = link->u.pLayerInfo->pNext;
    VkResult result = wrap_vkCreateDevice(physical, (void *)info, allocator, out, 0, 0, 0, 0);
    if (result == VK_SUCCESS) {
        pthread_mutex_lock(&lock);
        struct device *device = devices;
        while (device->handle)
            if (++device == devices + 16)
                abort();
        *device = (struct device){.handle = *out};
        for (int call = CALL_vkCreateDevice + 1; call < CALL_COUNT; call++)
            device->next[call] = (any_call)next_device_address(*out, CALL_NAMES[call]);
        probe->devices++;
        pthread_mutex_unlock(&lock);
    }
    return result;
}

static void destroy_device(VkDevice handle, const VkAllocationCallbacks *allocator)
{
    pthread_mutex_lock(&lock);
    device_of(handle)->handle = NULL;
    pthread_mutex_unlock(&lock);
    NEXT(vkDestroyDevice, handle)(handle, allocator);
    __sync_fetch_and_sub(&probe->devices, 1);
}

static void do_nothing(void) {}

static PFN_vkCmdCopyBuffer next_copy;

// Two writes with no barrier between them. Dropping clast's own barriers would not always cause a
// hazard, since one command may end before the next is submitted.
static void copy_twice(VkCommandBuffer commands, VkBuffer from, VkBuffer to, uint32_t count, const VkBufferCopy *regions)
{
    next_copy(commands, from, to, count, regions);
    next_copy(commands, from, to, count, regions);
}

static VkResult create_spoiled_shader(VkDevice device, const VkShaderModuleCreateInfo *info, void *allocator, VkShaderModule *out)
{
    // Without its last instruction, the module's last function has no end.
    VkShaderModuleCreateInfo spoiled = *info;
    spoiled.codeSize -= 4;
    if (NEXT(vkCreateShaderModule, device)(device, &spoiled, allocator, out) == VK_SUCCESS)
        NEXT(vkDestroyShaderModule, device)(device, *out, allocator);
    return NEXT(vkCreateShaderModule, device)(device, info, allocator, out);
}

static PFN_vkVoidFunction wrapped(const char *name, PFN_vkVoidFunction function)
{
    for (int call = 0; function && call < CALL_COUNT; call++) {
        if (!strcmp(name, CALL_NAMES[call])) {
            if (call <= CALL_vkCreateDevice)
                instance_next[call] = (any_call)function;
            return (PFN_vkVoidFunction)wrappers[call];
        }
    }
    return function;
}

#define OWN(vulkan_name, function) \
    if (!strcmp(name, vulkan_name)) \
        return (PFN_vkVoidFunction)function

PFN_vkVoidFunction probe_device_address(VkDevice device, const char *name)
{
    OWN("vkGetDeviceProcAddr", probe_device_address);
    OWN("vkDestroyDevice", destroy_device);
    if (probe->fault == REPEAT_COPIES) {
        next_copy = (PFN_vkCmdCopyBuffer)next_device_address(device, "vkCmdCopyBuffer");
        OWN("vkCmdCopyBuffer", copy_twice);
    }
    if (probe->fault == LEAK_BUFFERS)
        OWN("vkDestroyBuffer", do_nothing);
    if (probe->fault == SPOIL_SHADERS)
        OWN("vkCreateShaderModule", create_spoiled_shader);
    return wrapped(name, next_device_address(device, name));
}

PFN_vkVoidFunction probe_instance_address(VkInstance handle, const char *name)
{
    OWN("vkGetInstanceProcAddr", probe_instance_address);
    OWN("vkGetDeviceProcAddr", probe_device_address);
    OWN("vkCreateInstance", create_instance);
    if (!handle)
        return NULL;
    PFN_vkVoidFunction function = next_instance_address(handle, name);
    if (!strcmp(name, "vkDestroyInstance")) {
        next_destroy_instance = (PFN_vkDestroyInstance)function;
        return (PFN_vkVoidFunction)destroy_instance;
    }
    function = wrapped(name, function);
    OWN("vkCreateDevice", create_device);
    return function;
}
