// What a scenario, its runner and the probe layer share, through a file.

#pragma once

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

// The Vulkan calls that can fail, and whether each can report a lost device.
#define FALLIBLE_CALLS(X)                                                                          \
    X(vkCreateInstance, 0) X(vkEnumeratePhysicalDevices, 0)                                        \
    X(vkEnumerateDeviceExtensionProperties, 0) X(vkGetPhysicalDeviceImageFormatProperties, 0)      \
    X(vkCreateDevice, 1) X(vkDeviceWaitIdle, 1) X(vkQueueWaitIdle, 1) X(vkQueueSubmit, 1)          \
    X(vkCreateSemaphore, 0) X(vkSignalSemaphore, 0) X(vkWaitSemaphores, 1)                         \
    X(vkGetSemaphoreCounterValue, 1) X(vkCreateFence, 0) X(vkResetFences, 0)                       \
    X(vkWaitForFences, 1) X(vkGetFenceStatus, 1) X(vkCreateQueryPool, 0)                           \
    X(vkGetQueryPoolResults, 1) X(vkGetCalibratedTimestampsEXT, 0)                                 \
    X(vkGetCalibratedTimestampsKHR, 0) X(vkAllocateMemory, 0) X(vkMapMemory, 0)                    \
    X(vkFlushMappedMemoryRanges, 0) X(vkInvalidateMappedMemoryRanges, 0)                           \
    X(vkGetMemoryHostPointerPropertiesEXT, 0) X(vkCreateBuffer, 0) X(vkBindBufferMemory, 0)        \
    X(vkCreateBufferView, 0) X(vkCreateImage, 0) X(vkBindImageMemory, 0) X(vkCreateImageView, 0)   \
    X(vkCreateSampler, 0) X(vkCreateShaderModule, 0) X(vkCreatePipelineCache, 0)                   \
    X(vkGetPipelineCacheData, 0) X(vkCreatePipelineLayout, 0) X(vkCreateComputePipelines, 0)       \
    X(vkCreateDescriptorSetLayout, 0) X(vkCreateDescriptorPool, 0) X(vkAllocateDescriptorSets, 0)  \
    X(vkCreateCommandPool, 0) X(vkResetCommandPool, 0) X(vkAllocateCommandBuffers, 0)              \
    X(vkResetCommandBuffer, 0) X(vkBeginCommandBuffer, 0) X(vkEndCommandBuffer, 0)

#define CALL_NUMBER(name, loses) CALL_##name,
enum call { FALLIBLE_CALLS(CALL_NUMBER) CALL_COUNT, ANY_CALL };

#define CALL_LOSES(name, loses) loses,
static const char CAN_REPORT_LOSS[] = {FALLIBLE_CALLS(CALL_LOSES)};

#define CALL_NAME(name, loses) #name,
static const char *const CALL_NAMES[] = {FALLIBLE_CALLS(CALL_NAME)};

enum fault {
    NO_FAULT,
    // One call runs out of memory.
    HOST_MEMORY_ONCE,
    // A call runs out of memory, and so does each later one until the fault is lifted.
    DEVICE_MEMORY_FROM_THEN_ON,
    // The device is lost for good. Devices made later work.
    DEVICE_LOST,
    // These misuse Vulkan, to show that the validation layer notices.
    REPEAT_COPIES,
    LEAK_BUFFERS,
    SPOIL_SHADERS,
};

struct probe {
    // The runner reads the first three fields after the process has ended.
    volatile int instances, devices;
    // The scenario is one in which Vulkan objects outlive the process.
    volatile int may_remain;
    // The fault strikes at this call, after letting `skip` of them through.
    volatile int fault, call, skip;
    volatile int has_struck;
    volatile char was_made[CALL_COUNT];
};

static inline struct probe *map_probe(void)
{
    char path[4096];
    snprintf(path, sizeof path, "%s/probe", getenv("CLTEST_SCRATCH"));
    int file = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (file < 0 || ftruncate(file, sizeof(struct probe)))
        abort();
    void *mapped = mmap(NULL, sizeof(struct probe), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    close(file);
    return (struct probe *)mapped;
}
