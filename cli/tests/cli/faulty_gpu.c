// A Vulkan layer that leaves out the dispatches of a process's second pipeline, and crashes at those of
// its third. It crashes only once: then it makes the directory $HAS_CRASHED, and does no more harm.

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <vulkan/vk_layer.h>

static PFN_vkGetInstanceProcAddr next_instance_address;
static PFN_vkGetDeviceProcAddr next_device_address;
static PFN_vkCreateDevice next_create_device;
static PFN_vkCmdDispatch next_dispatch;
static PFN_vkCreateComputePipelines next_create_pipelines;
static int count;

static VkResult create_pipelines(VkDevice device, VkPipelineCache cache, uint32_t how_many,
                                 const VkComputePipelineCreateInfo *infos, void *allocator, VkPipeline *out)
{
    count += access(getenv("HAS_CRASHED"), F_OK) != 0;
    return next_create_pipelines(device, cache, how_many, infos, allocator, out);
}

static void dispatch(VkCommandBuffer commands, uint32_t x, uint32_t y, uint32_t z)
{
    if (count == 3 && mkdir(getenv("HAS_CRASHED"), 0700) == 0)
        abort();
    if (count != 2)
        next_dispatch(commands, x, y, z);
}

static void *find_link(const void *info, VkStructureType type)
{
    const VkLayerInstanceCreateInfo *link = info;
    while (link->sType != type || link->function != VK_LAYER_LINK_INFO)
        link = link->pNext;
    return (void *)link;
}

static VkResult create_instance(const VkInstanceCreateInfo *info, void *allocator, VkInstance *out)
{
    VkLayerInstanceCreateInfo *link = find_link(info, VK_STRUCTURE_TYPE_LOADER_INSTANCE_CREATE_INFO);
    next_instance_address = link->u.pLayerInfo->pfnNextGetInstanceProcAddr;
    link->u.pLayerInfo = link->u.pLayerInfo->pNext;
    VkResult result = ((PFN_vkCreateInstance)next_instance_address(NULL, "vkCreateInstance"))(info, allocator, out);
    next_create_device = (PFN_vkCreateDevice)next_instance_address(*out, "vkCreateDevice");
    return result;
}

static VkResult create_device(VkPhysicalDevice physical, const VkDeviceCreateInfo *info, void *allocator, VkDevice *out)
{
    VkLayerDeviceCreateInfo *link = find_link(info, VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO);
    next_device_address = link->u.pLayerInfo->pfnNextGetDeviceProcAddr;
    link->u.pLayerInfo = link->u.pLayerInfo->pNext;
    VkResult result = next_create_device(physical, info, allocator, out);
    next_create_pipelines = (PFN_vkCreateComputePipelines)next_device_address(*out, "vkCreateComputePipelines");
    next_dispatch = (PFN_vkCmdDispatch)next_device_address(*out, "vkCmdDispatch");
    return result;
}

#define OWN(vulkan_name, function) \
    if (!strcmp(name, #vulkan_name)) \
        return (PFN_vkVoidFunction)function

PFN_vkVoidFunction device_address(VkDevice device, const char *name)
{
    OWN(vkGetDeviceProcAddr, device_address);
    OWN(vkCmdDispatch, dispatch);
    OWN(vkCreateComputePipelines, create_pipelines);
    return next_device_address(device, name);
}

PFN_vkVoidFunction instance_address(VkInstance instance, const char *name)
{
    OWN(vkCreateInstance, create_instance);
    OWN(vkCreateDevice, create_device);
    return instance ? next_instance_address(instance, name) : NULL;
}
