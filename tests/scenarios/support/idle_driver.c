// A Vulkan driver that finds no hardware, and tells the scenario how far its loading has come.

#include <string.h>
#include <vulkan/vk_icd.h>

void driver_has_reached(const char *step);

__attribute__((constructor)) static void load(void) { driver_has_reached("constructor"); }

static VkResult list_extensions(const char *layer, uint32_t *count, VkExtensionProperties *extensions)
{
    driver_has_reached("extensions");
    *count = 0;
    return VK_SUCCESS;
}

static VkResult create_instance(const VkInstanceCreateInfo *info, void *allocator, VkInstance *out)
{
    driver_has_reached("instance");
    return VK_ERROR_INCOMPATIBLE_DRIVER;
}

VkResult vk_icdNegotiateLoaderICDInterfaceVersion(uint32_t *version)
{
    *version = *version < 5 ? *version : 5;
    return VK_SUCCESS;
}

PFN_vkVoidFunction vk_icdGetInstanceProcAddr(VkInstance instance, const char *name)
{
    if (!strcmp(name, "vkEnumerateInstanceExtensionProperties"))
        return (PFN_vkVoidFunction)list_extensions;
    return strcmp(name, "vkCreateInstance") ? NULL : (PFN_vkVoidFunction)create_instance;
}
