// A Vulkan layer that makes every device look as $DISGUISE says. No device is ever created through it.

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <vulkan/vk_layer.h>

static PFN_vkGetInstanceProcAddr next_address;
static PFN_vkGetPhysicalDeviceProperties next_properties;
static PFN_vkGetPhysicalDeviceProperties2 next_properties2;
static PFN_vkGetPhysicalDeviceFeatures2 next_features2;

static bool is(const char *disguise) { return !strcmp(getenv("DISGUISE"), disguise); }

static void properties(VkPhysicalDevice device, VkPhysicalDeviceProperties *out)
{
    next_properties(device, out);
    if (is("Vulkan 1.1"))
        out->apiVersion = VK_API_VERSION_1_1;
}

static void properties2(VkPhysicalDevice device, VkPhysicalDeviceProperties2 *out)
{
    next_properties2(device, out);
    for (VkPhysicalDeviceVulkan12Properties *part = out->pNext; part; part = part->pNext) {
        if (part->sType == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_PROPERTIES && is("lavapipe 22")) {
            part->driverID = VK_DRIVER_ID_MESA_LLVMPIPE;
            strcpy(part->driverInfo, "Mesa 22.3.6");
        }
    }
}

static void features2(VkPhysicalDevice device, VkPhysicalDeviceFeatures2 *out)
{
    next_features2(device, out);
    for (VkPhysicalDeviceVulkan12Features *part = out->pNext; part; part = part->pNext) {
        if (part->sType == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES && is("no timelineSemaphore"))
            part->timelineSemaphore = VK_FALSE;
    }
}

static VkResult create_instance(const VkInstanceCreateInfo *info, const VkAllocationCallbacks *allocator, VkInstance *out)
{
    VkLayerInstanceCreateInfo *link = (void *)info->pNext;
    while (link->sType != VK_STRUCTURE_TYPE_LOADER_INSTANCE_CREATE_INFO || link->function != VK_LAYER_LINK_INFO)
        link = (void *)link->pNext;
    next_address = link->u.pLayerInfo->pfnNextGetInstanceProcAddr;
    link->u.pLayerInfo = link->u.pLayerInfo->pNext;
    return ((PFN_vkCreateInstance)next_address(NULL, "vkCreateInstance"))(info, allocator, out);
}

#define WRAP(vulkan_name, function) \
    if (!strcmp(name, #vulkan_name)) { \
        next_##function = (PFN_##vulkan_name)next_address(instance, name); \
        return (PFN_vkVoidFunction)function; \
    }

PFN_vkVoidFunction instance_address(VkInstance instance, const char *name)
{
    if (!strcmp(name, "vkCreateInstance"))
        return (PFN_vkVoidFunction)create_instance;
    if (!instance)
        return NULL;
    WRAP(vkGetPhysicalDeviceProperties, properties)
    WRAP(vkGetPhysicalDeviceProperties2, properties2)
    WRAP(vkGetPhysicalDeviceFeatures2, features2)
    return next_address(instance, name);
}
