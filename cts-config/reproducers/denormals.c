// Shows, with Vulkan alone, that a driver flushes denormal doubles and offers no way to keep them.
//
//   glslangValidator -V --vn shader -o shader.h denormals.comp
//   cc denormals.c -o denormals -lvulkan && ./denormals
//
// The exit status is 1 if a product differs from the host's, and 2 if Vulkan fails.

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <vulkan/vulkan.h>

#include "shader.h"

#define OK(call) ((call) < VK_SUCCESS ? (fputs(#call " failed\n", stderr), exit(2)) : (void)0)
#define INFO(Type, TYPE, ...) &(Vk##Type){.sType = VK_STRUCTURE_TYPE_##TYPE, __VA_ARGS__}

static const struct product {
    double left, right, result;
} products[] = {
    {3, 5, 0},
    {0x1p-1060, 0x1p100, 0},              // a denormal operand
    {0x1p-530, 0x1p-530, 0},              // a denormal result
    {0x1.fffffffffffffp-1, 0x1p-1022, 0}, // a result that rounds up to the smallest normal number
};
enum { COUNT = sizeof products / sizeof *products };

static VkPhysicalDevice adapter;
static VkDevice device;

static void open_device(void)
{
    VkInstance instance;
    VkApplicationInfo *version = INFO(ApplicationInfo, APPLICATION_INFO, .apiVersion = VK_API_VERSION_1_2);
    OK(vkCreateInstance(INFO(InstanceCreateInfo, INSTANCE_CREATE_INFO, .pApplicationInfo = version), NULL, &instance));
    OK(vkEnumeratePhysicalDevices(instance, &(uint32_t){1}, &adapter));
    VkPhysicalDeviceVulkan12Properties offered = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_PROPERTIES};
    vkGetPhysicalDeviceProperties2(adapter, INFO(PhysicalDeviceProperties2, PHYSICAL_DEVICE_PROPERTIES_2, .pNext = &offered));
    printf("%s %s, shaderDenormPreserveFloat64 = %u\n", offered.driverName, offered.driverInfo,
           offered.shaderDenormPreserveFloat64);
    VkDeviceQueueCreateInfo *queue =
        INFO(DeviceQueueCreateInfo, DEVICE_QUEUE_CREATE_INFO, .queueCount = 1, .pQueuePriorities = &(float){1});
    OK(vkCreateDevice(adapter,
                      INFO(DeviceCreateInfo, DEVICE_CREATE_INFO, .queueCreateInfoCount = 1, .pQueueCreateInfos = queue,
                           .pEnabledFeatures = &(VkPhysicalDeviceFeatures){.shaderFloat64 = VK_TRUE}),
                      NULL, &device));
}

static void *mapped_buffer(VkBuffer *buffer)
{
    OK(vkCreateBuffer(device, INFO(BufferCreateInfo, BUFFER_CREATE_INFO, .size = sizeof products,
                                   .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT), NULL, buffer));
    VkMemoryRequirements needs;
    VkPhysicalDeviceMemoryProperties kinds;
    vkGetBufferMemoryRequirements(device, *buffer, &needs);
    vkGetPhysicalDeviceMemoryProperties(adapter, &kinds);
    uint32_t kind = 0;
    while (!(needs.memoryTypeBits >> kind & 1 && kinds.memoryTypes[kind].propertyFlags & VK_MEMORY_PROPERTY_HOST_COHERENT_BIT))
        kind++;
    VkDeviceMemory memory;
    void *mapped;
    OK(vkAllocateMemory(device, INFO(MemoryAllocateInfo, MEMORY_ALLOCATE_INFO, .allocationSize = needs.size,
                                     .memoryTypeIndex = kind), NULL, &memory));
    OK(vkBindBufferMemory(device, *buffer, memory, 0));
    OK(vkMapMemory(device, memory, 0, VK_WHOLE_SIZE, 0, &mapped));
    return mapped;
}

static void bind_shader(VkCommandBuffer commands, VkBuffer buffer)
{
    const VkDescriptorType type = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
    VkDescriptorSetLayoutBinding binding = {0, type, 1, VK_SHADER_STAGE_COMPUTE_BIT, NULL};
    VkDescriptorSetLayout set_layout;
    VkDescriptorPool pool;
    VkDescriptorSet set;
    OK(vkCreateDescriptorSetLayout(device, INFO(DescriptorSetLayoutCreateInfo, DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
                                                .bindingCount = 1, .pBindings = &binding), NULL, &set_layout));
    OK(vkCreateDescriptorPool(device, INFO(DescriptorPoolCreateInfo, DESCRIPTOR_POOL_CREATE_INFO, .maxSets = 1,
                                           .poolSizeCount = 1, .pPoolSizes = &(VkDescriptorPoolSize){type, 1}), NULL, &pool));
    OK(vkAllocateDescriptorSets(device, INFO(DescriptorSetAllocateInfo, DESCRIPTOR_SET_ALLOCATE_INFO, .descriptorPool = pool,
                                             .descriptorSetCount = 1, .pSetLayouts = &set_layout), &set));
    vkUpdateDescriptorSets(device, 1, INFO(WriteDescriptorSet, WRITE_DESCRIPTOR_SET, .dstSet = set, .descriptorCount = 1,
                                           .descriptorType = type,
                                           .pBufferInfo = &(VkDescriptorBufferInfo){buffer, 0, VK_WHOLE_SIZE}), 0, NULL);

    VkPipelineLayout layout;
    VkPipeline pipeline;
    VkPipelineShaderStageCreateInfo *stage = INFO(PipelineShaderStageCreateInfo, PIPELINE_SHADER_STAGE_CREATE_INFO,
                                                  .stage = VK_SHADER_STAGE_COMPUTE_BIT, .pName = "main");
    OK(vkCreateShaderModule(device, INFO(ShaderModuleCreateInfo, SHADER_MODULE_CREATE_INFO, .codeSize = sizeof shader,
                                         .pCode = shader), NULL, &stage->module));
    OK(vkCreatePipelineLayout(device, INFO(PipelineLayoutCreateInfo, PIPELINE_LAYOUT_CREATE_INFO, .setLayoutCount = 1,
                                           .pSetLayouts = &set_layout), NULL, &layout));
    OK(vkCreateComputePipelines(device, VK_NULL_HANDLE, 1, INFO(ComputePipelineCreateInfo, COMPUTE_PIPELINE_CREATE_INFO,
                                                                .stage = *stage, .layout = layout), NULL, &pipeline));
    vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline);
    vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, layout, 0, 1, &set, 0, NULL);
}

static void run_shader(VkBuffer buffer)
{
    VkCommandPool pool;
    VkCommandBuffer commands;
    VkQueue queue;
    OK(vkCreateCommandPool(device, INFO(CommandPoolCreateInfo, COMMAND_POOL_CREATE_INFO), NULL, &pool));
    OK(vkAllocateCommandBuffers(device, INFO(CommandBufferAllocateInfo, COMMAND_BUFFER_ALLOCATE_INFO, .commandPool = pool,
                                             .commandBufferCount = 1), &commands));
    OK(vkBeginCommandBuffer(commands, INFO(CommandBufferBeginInfo, COMMAND_BUFFER_BEGIN_INFO)));
    bind_shader(commands, buffer);
    vkCmdDispatch(commands, COUNT, 1, 1);
    vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, VK_PIPELINE_STAGE_HOST_BIT, 0, 1,
                         INFO(MemoryBarrier, MEMORY_BARRIER, .srcAccessMask = VK_ACCESS_SHADER_WRITE_BIT,
                              .dstAccessMask = VK_ACCESS_HOST_READ_BIT), 0, NULL, 0, NULL);
    OK(vkEndCommandBuffer(commands));
    vkGetDeviceQueue(device, 0, 0, &queue);
    OK(vkQueueSubmit(queue, 1, INFO(SubmitInfo, SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &commands),
                     VK_NULL_HANDLE));
    OK(vkQueueWaitIdle(queue));
}

int main(void)
{
    VkBuffer buffer;
    open_device();
    struct product *found = memcpy(mapped_buffer(&buffer), products, sizeof products);
    run_shader(buffer);
    int wrong = 0;
    for (int i = 0; i < COUNT; i++) {
        double right = found[i].left * found[i].right;
        printf("%a * %a = %a, and the device gives %a\n", found[i].left, found[i].right, right, found[i].result);
        wrong |= found[i].result != right;
    }
    return wrong;
}
