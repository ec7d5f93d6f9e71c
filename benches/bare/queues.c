// Shows, with Vulkan alone, how long the first device takes to make with each pair of queues.
//
//   cc queues.c -o queues -lvulkan && ./queues

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>
#include <vulkan/vulkan.h>

enum { FAMILIES = 8, ROUNDS = 5 };

static struct shared {
    uint32_t count;
    VkQueueFamilyProperties families[FAMILIES];
    double milliseconds[ROUNDS];
} *shared;

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1e3 + time.tv_nsec / 1e6;
}

// In a process of its own, as a driver keeps much from one device for the next.
static void make_device(uint32_t first, uint32_t second, int round) {
    int status;
    if (fork()) {
        if (wait(&status) < 0 || status)
            fputs("Vulkan failed\n", stderr), exit(2);
        return;
    }
    VkInstance instance;
    VkPhysicalDevice adapter;
    VkDevice device;
    uint32_t one = 1;
    VkInstanceCreateInfo about = {VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO};
    if (vkCreateInstance(&about, NULL, &instance) || vkEnumeratePhysicalDevices(instance, &one, &adapter) < 0)
        _exit(2);
    shared->count = FAMILIES;
    vkGetPhysicalDeviceQueueFamilyProperties(adapter, &shared->count, shared->families);
    float priorities[] = {1, 1};
    VkDeviceQueueCreateInfo queues[] = {
        {VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, NULL, 0, first, first == second ? 2 : 1, priorities},
        {VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, NULL, 0, second, 1, priorities},
    };
    VkDeviceCreateInfo info = {VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO, .pQueueCreateInfos = queues,
                               .queueCreateInfoCount = second == first || second == FAMILIES ? 1 : 2};
    double start = now();
    status = vkCreateDevice(adapter, &info, NULL, &device);
    shared->milliseconds[round] = now() - start;
    _exit(status != VK_SUCCESS);
}

static int compare(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static const char *kind(uint32_t family) {
    VkQueueFlags flags = shared->families[family].queueFlags;
    return flags & VK_QUEUE_GRAPHICS_BIT  ? "graphics"
           : flags & VK_QUEUE_COMPUTE_BIT ? "compute"
           : flags & ~(VK_QUEUE_TRANSFER_BIT | VK_QUEUE_SPARSE_BINDING_BIT) ? NULL : "transfer";
}

int main(void) {
    shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    make_device(0, FAMILIES, 0);
    for (uint32_t first = 0; first < shared->count; first++) {
        for (uint32_t second = first; second < shared->count; second++) {
            if (!kind(first) || !kind(second) || (first == second && shared->families[first].queueCount < 2))
                continue;
            for (int round = 0; round < ROUNDS; round++)
                make_device(first, second, round);
            qsort(shared->milliseconds, ROUNDS, sizeof(double), compare);
            printf("%s and %s: %.1f ms\n", kind(first), kind(second), shared->milliseconds[ROUNDS / 2]);
            fflush(stdout);
        }
    }
}
