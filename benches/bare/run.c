// Times a shader with Vulkan alone, to show what a Vulkan driver can reach without clast.
//
//   glslangValidator --target-env vulkan1.2 SHADER.comp -o shader.spv
//   cc run.c -o run -lvulkan && ./run shader.spv X Y [SECONDS]
//
// It dispatches X by Y work-groups, and passes the address of 1 GiB of zeros as a push constant.
// With SECONDS, it then leaves the device idle for that long, and times the shader again.
// Without X and Y, it times the way from recording one work-group of increment.comp to seeing its end.

#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>
#include <vulkan/vulkan.h>

enum { BYTES = 1 << 30, DISPATCHES = 10, ROUNDS = 5, TRIPS = 1000 };

#define TYPE(name) .sType = VK_STRUCTURE_TYPE_##name
#define OK(call) ((call) >= 0 ? (void)0 : (fputs(#call " failed\n", stderr), exit(2)))

static VkPhysicalDevice adapter;
static VkDevice device;
static uint32_t family;
static VkQueue queue;
static VkPipelineLayout layout;
static VkPipeline pipeline;
static VkBuffer buffer;
static VkDeviceAddress address;
static VkSemaphore semaphore;

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1e6 + time.tv_nsec / 1e3;
}

static int compare(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

// It takes the last family that computes, which is the one without graphics if there is one.
static void make_device(void) {
    VkInstance instance;
    VkApplicationInfo application = {TYPE(APPLICATION_INFO), .apiVersion = VK_API_VERSION_1_2};
    OK(vkCreateInstance(&(VkInstanceCreateInfo){TYPE(INSTANCE_CREATE_INFO), .pApplicationInfo = &application}, NULL, &instance));
    OK(vkEnumeratePhysicalDevices(instance, &(uint32_t){1}, &adapter));
    VkQueueFamilyProperties families[8];
    uint32_t count = 8;
    vkGetPhysicalDeviceQueueFamilyProperties(adapter, &count, families);
    for (uint32_t each = 0; each < count; each++)
        if (families[each].queueFlags & VK_QUEUE_COMPUTE_BIT)
            family = each;
    VkDeviceQueueCreateInfo queues = {TYPE(DEVICE_QUEUE_CREATE_INFO), .queueFamilyIndex = family, .queueCount = 1,
                                      .pQueuePriorities = &(float){1}};
    VkPhysicalDeviceVulkan12Features features = {TYPE(PHYSICAL_DEVICE_VULKAN_1_2_FEATURES), .bufferDeviceAddress = VK_TRUE,
                                                 .timelineSemaphore = VK_TRUE};
    VkDeviceCreateInfo info = {TYPE(DEVICE_CREATE_INFO), &features, .queueCreateInfoCount = 1, .pQueueCreateInfos = &queues,
                               .pEnabledFeatures = &(VkPhysicalDeviceFeatures){.shaderFloat64 = VK_TRUE}};
    OK(vkCreateDevice(adapter, &info, NULL, &device));
    vkGetDeviceQueue(device, family, 0, &queue);
}

// NVIDIA's driver gives large pages only to dedicated allocations.
static VkBuffer make_buffer(VkMemoryPropertyFlags wanted) {
    VkBuffer buffer;
    VkBufferUsageFlags usage = VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT | VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT;
    OK(vkCreateBuffer(device, &(VkBufferCreateInfo){TYPE(BUFFER_CREATE_INFO), .size = BYTES, .usage = usage}, NULL, &buffer));
    VkMemoryRequirements needs;
    VkPhysicalDeviceMemoryProperties offer;
    vkGetBufferMemoryRequirements(device, buffer, &needs);
    vkGetPhysicalDeviceMemoryProperties(adapter, &offer);
    uint32_t type = 0;
    while (!(needs.memoryTypeBits >> type & 1 && offer.memoryTypes[type].propertyFlags & wanted))
        type++;
    VkMemoryDedicatedAllocateInfo dedicated = {TYPE(MEMORY_DEDICATED_ALLOCATE_INFO), .buffer = buffer};
    VkMemoryAllocateFlagsInfo flags = {TYPE(MEMORY_ALLOCATE_FLAGS_INFO), &dedicated, VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
    VkDeviceMemory memory;
    OK(vkAllocateMemory(device, &(VkMemoryAllocateInfo){TYPE(MEMORY_ALLOCATE_INFO), &flags, needs.size, type}, NULL, &memory));
    OK(vkBindBufferMemory(device, buffer, memory, 0));
    return buffer;
}

static VkPipeline make_pipeline(const char *path) {
    static uint32_t code[1 << 18];
    FILE *file = fopen(path, "rb");
    if (!file)
        perror(path), exit(2);
    VkShaderModuleCreateInfo module = {TYPE(SHADER_MODULE_CREATE_INFO), .codeSize = fread(code, 1, sizeof code, file), .pCode = code};
    VkComputePipelineCreateInfo info = {TYPE(COMPUTE_PIPELINE_CREATE_INFO), .layout = layout,
        .stage = {TYPE(PIPELINE_SHADER_STAGE_CREATE_INFO), .stage = VK_SHADER_STAGE_COMPUTE_BIT, .pName = "main"}};
    VkPipeline pipeline;
    OK(vkCreateShaderModule(device, &module, NULL, &info.stage.module));
    OK(vkCreateComputePipelines(device, VK_NULL_HANDLE, 1, &info, NULL, &pipeline));
    return pipeline;
}

static void barrier(VkCommandBuffer commands, VkPipelineStageFlags host_stage) {
    VkPipelineStageFlags stages = VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_TRANSFER_BIT;
    VkAccessFlags writes = VK_ACCESS_SHADER_WRITE_BIT | VK_ACCESS_TRANSFER_WRITE_BIT;
    VkAccessFlags reads = host_stage ? VK_ACCESS_HOST_READ_BIT : VK_ACCESS_SHADER_READ_BIT;
    VkMemoryBarrier all = {TYPE(MEMORY_BARRIER), NULL, writes, reads | writes};
    vkCmdPipelineBarrier(commands, stages, stages | host_stage, 0, 1, &all, 0, NULL, 0, NULL);
}

// There is one command buffer, and the last submission of it has ended.
static VkCommandBuffer begin(void) {
    static VkCommandBufferAllocateInfo from = {TYPE(COMMAND_BUFFER_ALLOCATE_INFO), .commandBufferCount = 1};
    static VkCommandBuffer commands;
    if (!commands) {
        OK(vkCreateCommandPool(device, &(VkCommandPoolCreateInfo){TYPE(COMMAND_POOL_CREATE_INFO), .queueFamilyIndex = family}, NULL, &from.commandPool));
        OK(vkAllocateCommandBuffers(device, &from, &commands));
    }
    OK(vkResetCommandPool(device, from.commandPool, 0));
    OK(vkBeginCommandBuffer(commands, &(VkCommandBufferBeginInfo){TYPE(COMMAND_BUFFER_BEGIN_INFO)}));
    return commands;
}

static VkDeviceAddress address_of(VkBuffer buffer) {
    return vkGetBufferDeviceAddress(device, &(VkBufferDeviceAddressInfo){TYPE(BUFFER_DEVICE_ADDRESS_INFO), .buffer = buffer});
}

// Only increment.comp takes the second address, as its output.
static void pass_arguments(VkCommandBuffer commands, VkDeviceAddress output) {
    VkDeviceAddress both[2] = {address, output};
    vkCmdPushConstants(commands, layout, VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof both, both);
}

static void bind_shader(VkCommandBuffer commands) {
    vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline);
    pass_arguments(commands, address);
}

// Polling a timeline semaphore is quicker than polling a fence, or sleeping.
static void submit_and_wait(VkCommandBuffer commands) {
    static uint64_t serial;
    serial++;
    VkTimelineSemaphoreSubmitInfo values = {TYPE(TIMELINE_SEMAPHORE_SUBMIT_INFO), .signalSemaphoreValueCount = 1, .pSignalSemaphoreValues = &serial};
    VkSubmitInfo info = {TYPE(SUBMIT_INFO), &values, .commandBufferCount = 1, .pCommandBuffers = &commands,
                         .signalSemaphoreCount = 1, .pSignalSemaphores = &semaphore};
    OK(vkQueueSubmit(queue, 1, &info, VK_NULL_HANDLE));
    for (uint64_t seen = 0; seen < serial;)
        OK(vkGetSemaphoreCounterValue(device, semaphore, &seen));
}

static double median(double *times, size_t count) {
    qsort(times, count, sizeof *times, compare);
    return times[count / 2];
}

// The first round clears the buffer and warms the device up.
static double time_dispatch(uint32_t x, uint32_t y) {
    double times[1 + ROUNDS];
    for (int round = 0; round <= ROUNDS; round++) {
        VkCommandBuffer commands = begin();
        if (round == 0)
            vkCmdFillBuffer(commands, buffer, 0, BYTES, 0);
        bind_shader(commands);
        for (int each = 0; each < DISPATCHES; each++) {
            barrier(commands, 0);
            vkCmdDispatch(commands, x, y, 1);
        }
        OK(vkEndCommandBuffer(commands));
        double start = now();
        submit_and_wait(commands);
        times[round] = (now() - start) / DISPATCHES;
    }
    return median(times + 1, ROUNDS);
}

// Given a `host` address, a second dispatch brings the result there, which is quicker than vkCmdCopyBuffer.
static void record_trip(VkCommandBuffer commands, VkDeviceAddress host) {
    bind_shader(commands);
    vkCmdDispatch(commands, 1, 1, 1);
    if (host) {
        barrier(commands, 0);
        pass_arguments(commands, host);
        vkCmdDispatch(commands, 1, 1, 1);
        barrier(commands, VK_PIPELINE_STAGE_HOST_BIT);
    }
    OK(vkEndCommandBuffer(commands));
}

// As in the benchmark, a round gives the mean of its trips, and the first only warms up.
// Unless it `records_each`, all trips submit the first one's command buffer.
static double time_trip(VkDeviceAddress host, int records_each) {
    double times[1 + ROUNDS] = {0};
    VkCommandBuffer commands = NULL;
    for (int trip = 0; trip < (1 + ROUNDS) * TRIPS; trip++) {
        int records = records_each || trip == 0;
        if (records)
            commands = begin();
        double start = now();
        if (records)
            record_trip(commands, host);
        submit_and_wait(commands);
        times[trip / TRIPS] += (now() - start) / TRIPS;
    }
    return median(times + 1, ROUNDS);
}

int main(int count, char **words) {
    if (count != 2 && count != 4 && count != 5)
        return fputs("usage: run SHADER.spv [X Y [SECONDS]]\n", stderr), 2;
    make_device();
    buffer = make_buffer(VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT);
    address = address_of(buffer);
    VkSemaphoreTypeCreateInfo timeline = {TYPE(SEMAPHORE_TYPE_CREATE_INFO), .semaphoreType = VK_SEMAPHORE_TYPE_TIMELINE};
    OK(vkCreateSemaphore(device, &(VkSemaphoreCreateInfo){TYPE(SEMAPHORE_CREATE_INFO), &timeline}, NULL, &semaphore));
    VkPushConstantRange range = {VK_SHADER_STAGE_COMPUTE_BIT, 0, 2 * sizeof address};
    OK(vkCreatePipelineLayout(device, &(VkPipelineLayoutCreateInfo){TYPE(PIPELINE_LAYOUT_CREATE_INFO), .pushConstantRangeCount = 1,
                                                                    .pPushConstantRanges = &range}, NULL, &layout));
    pipeline = make_pipeline(words[1]);
    if (count >= 4) {
        uint32_t x = atoi(words[2]), y = atoi(words[3]);
        printf("%s: %.1f µs\n", words[1], time_dispatch(x, y));
        if (count == 5) {
            sleep(atoi(words[4]));
            printf("after a pause: %.1f µs\n", time_dispatch(x, y));
        }
    } else {
        VkDeviceAddress hosts[2] = {0, address_of(make_buffer(VK_MEMORY_PROPERTY_HOST_CACHED_BIT))};
        for (int reads = 0; reads < 2; reads++) {
            printf("launch, then %s: %.1f µs, ", reads ? "read" : "finish", time_trip(hosts[reads], 1));
            printf("and %.1f µs if recorded only once\n", time_trip(hosts[reads], 0));
        }
    }
}
