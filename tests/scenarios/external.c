// Memory and semaphores that an application shares between Vulkan and OpenCL.

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/eventfd.h>
#include <vulkan/vulkan.h>

#include "support/extensions.h"

enum {
    DEVICE_UUID = 0x106A,
    MEMORY_OPAQUE = 0x2060,
    MEMORY_DEVICES = 0x2051,
    SEMAPHORE_OPAQUE = 0x2055,
    SEMAPHORE_SYNC_FILE = 0x2058,
    SEMAPHORE_EXPORTS = 0x203F,
    SEMAPHORE_PAYLOAD = 0x203C,
    DEVICE_SEMAPHORE_EXPORTS = 0x204E,
    SIDE = 16,
};

typedef cl_int (*hand_over)(cl_command_queue, cl_uint, const cl_mem *, cl_uint, const cl_event *, cl_event *);
typedef cl_int (*export_semaphore)(void *, cl_device_id, cl_uint, size_t, void *, size_t *);
typedef cl_int (*reimport)(void *, cl_ulong *, int);

static struct app app;
static PFN_vkGetInstanceProcAddr find;
static VkInstance instance;
static VkPhysicalDevice physical;
static VkDevice device;
static VkQueue queue;
static VkCommandPool pool;

#define VK(name) ((PFN_vk##name)find(instance, "vk" #name))
#define NEW(type, name, ...)                                                    \
    ({                                                                          \
        Vk##type made_;                                                         \
        OK(VK(Create##type)(device, &(Vk##type##CreateInfo){VK_STRUCTURE_TYPE_##name##_CREATE_INFO, __VA_ARGS__}, NULL, &made_)); \
        made_;                                                                  \
    })

static void open_vulkan(void)
{
    find = dlsym(dlopen("libvulkan.so.1", RTLD_NOW), "vkGetInstanceProcAddr");
    VkApplicationInfo about = {VK_STRUCTURE_TYPE_APPLICATION_INFO, .apiVersion = VK_API_VERSION_1_2};
    OK(VK(CreateInstance)(&(VkInstanceCreateInfo){VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO, .pApplicationInfo = &about},
                          NULL, &instance));
    VkPhysicalDevice all[16];
    uint32_t count = COUNT(all);
    char uuid[VK_UUID_SIZE];
    OK(clGetDeviceInfo(app.device, DEVICE_UUID, sizeof uuid, uuid, NULL));
    OK(VK(EnumeratePhysicalDevices)(instance, &count, all));
    while (count--) {
        VkPhysicalDeviceIDProperties ids = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ID_PROPERTIES};
        VK(GetPhysicalDeviceProperties2)(all[count], &(VkPhysicalDeviceProperties2){VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, &ids});
        physical = memcmp(ids.deviceUUID, uuid, sizeof uuid) ? physical : all[count];
    }
    const char *extensions[] = {"VK_KHR_external_memory_fd", "VK_KHR_external_semaphore_fd"};
    VkDeviceQueueCreateInfo queues = {VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, .queueCount = 1, .pQueuePriorities = &(float){1}};
    VkDeviceCreateInfo info = {VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO, .queueCreateInfoCount = 1, .pQueueCreateInfos = &queues,
                               .enabledExtensionCount = COUNT(extensions), .ppEnabledExtensionNames = extensions};
    OK(VK(CreateDevice)(physical, &info, NULL, &device));
    VK(GetDeviceQueue)(device, 0, 0, &queue);
    pool = NEW(CommandPool, COMMAND_POOL);
    // The application leaves its own objects to the end of the process.
    probe()->may_remain = 1;
}

static VkDeviceMemory allocate(VkMemoryRequirements needs, VkMemoryPropertyFlags flags, const void *more)
{
    VkPhysicalDeviceMemoryProperties types;
    VK(GetPhysicalDeviceMemoryProperties)(physical, &types);
    VkMemoryAllocateInfo info = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, more, needs.size};
    while (!(needs.memoryTypeBits >> info.memoryTypeIndex & 1) || ~types.memoryTypes[info.memoryTypeIndex].propertyFlags & flags)
        REQUIRE(++info.memoryTypeIndex < types.memoryTypeCount);
    VkDeviceMemory memory;
    OK(VK(AllocateMemory)(device, &info, NULL, &memory));
    return memory;
}

// A buffer or an image of BYTES that OpenCL can import, and a mapped buffer that it is copied to and from.
static struct {
    VkBuffer buffer, staging;
    VkImage image;
    VkDeviceMemory memory;
    cl_uint *values;
} shared;

static void make_shared(bool is_image)
{
    const VkExternalMemoryHandleTypeFlags opaque = VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD_BIT;
    const VkBufferUsageFlags copies = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT;
    VkExportMemoryAllocateInfo export = {VK_STRUCTURE_TYPE_EXPORT_MEMORY_ALLOCATE_INFO, NULL, opaque};
    VkMemoryRequirements needs;
    if (is_image) {
        shared.image = NEW(Image, IMAGE, &(VkExternalMemoryImageCreateInfo){VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_IMAGE_CREATE_INFO, NULL, opaque},
                           .imageType = VK_IMAGE_TYPE_2D, .format = VK_FORMAT_R32_UINT, .extent = {SIDE, SIDE, 1}, .mipLevels = 1,
                           .arrayLayers = 1, .samples = 1,
                           .usage = VK_IMAGE_USAGE_SAMPLED_BIT | VK_IMAGE_USAGE_STORAGE_BIT | VK_IMAGE_USAGE_TRANSFER_SRC_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT);
        VK(GetImageMemoryRequirements)(device, shared.image, &needs);
        shared.memory = allocate(needs, VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT, &export);
        OK(VK(BindImageMemory)(device, shared.image, shared.memory, 0));
    } else {
        shared.buffer = NEW(Buffer, BUFFER, &(VkExternalMemoryBufferCreateInfo){VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_BUFFER_CREATE_INFO, NULL, opaque},
                            .size = BYTES, .usage = copies);
        VK(GetBufferMemoryRequirements)(device, shared.buffer, &needs);
        shared.memory = allocate(needs, VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT, &export);
        OK(VK(BindBufferMemory)(device, shared.buffer, shared.memory, 0));
    }
    shared.staging = NEW(Buffer, BUFFER, .size = BYTES, .usage = copies);
    VK(GetBufferMemoryRequirements)(device, shared.staging, &needs);
    VkDeviceMemory mapped = allocate(needs, VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT, NULL);
    OK(VK(BindBufferMemory)(device, shared.staging, mapped, 0));
    OK(VK(MapMemory)(device, mapped, 0, BYTES, 0, (void **)&shared.values));
}

static int memory_descriptor(void)
{
    int descriptor;
    VkMemoryGetFdInfoKHR info = {VK_STRUCTURE_TYPE_MEMORY_GET_FD_INFO_KHR, NULL, shared.memory, VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD_BIT};
    OK(VK(GetMemoryFdKHR)(device, &info, &descriptor));
    return descriptor;
}

// Submits a copy to the shared memory, which signals the semaphore, or one from it, which waits for it.
static void copy(bool is_to_shared, VkSemaphore semaphore)
{
    VkCommandBuffer commands;
    VkCommandBufferAllocateInfo info = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, .commandPool = pool, .commandBufferCount = 1};
    OK(VK(AllocateCommandBuffers)(device, &info, &commands));
    OK(VK(BeginCommandBuffer)(commands, &(VkCommandBufferBeginInfo){VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO}));
    const VkPipelineStageFlags all = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
    const VkAccessFlags any = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT;
    const VkImageLayout general = VK_IMAGE_LAYOUT_GENERAL;
    VkImageMemoryBarrier layout = {VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER, NULL, any, any, VK_IMAGE_LAYOUT_UNDEFINED, general,
                                   .image = shared.image, .subresourceRange = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1}};
    VK(CmdPipelineBarrier)(commands, all, all, 0, 1, &(VkMemoryBarrier){VK_STRUCTURE_TYPE_MEMORY_BARRIER, NULL, any, any}, 0, NULL,
                           shared.image && is_to_shared, &layout);
    VkBufferImageCopy texels = {.imageSubresource = {VK_IMAGE_ASPECT_COLOR_BIT, .layerCount = 1}, .imageExtent = {SIDE, SIDE, 1}};
    VkBuffer ends[] = {shared.buffer, shared.staging};
    if (!shared.image)
        VK(CmdCopyBuffer)(commands, ends[is_to_shared], ends[!is_to_shared], 1, &(VkBufferCopy){.size = BYTES});
    else if (is_to_shared)
        VK(CmdCopyBufferToImage)(commands, shared.staging, shared.image, general, 1, &texels);
    else
        VK(CmdCopyImageToBuffer)(commands, shared.image, general, shared.staging, 1, &texels);
    OK(VK(EndCommandBuffer)(commands));
    VkSubmitInfo submit = {VK_STRUCTURE_TYPE_SUBMIT_INFO, NULL, semaphore && !is_to_shared, &semaphore, &all, 1, &commands,
                           semaphore && is_to_shared, &semaphore};
    OK(VK(QueueSubmit)(queue, 1, &submit, VK_NULL_HANDLE));
    if (!semaphore || !is_to_shared)
        OK(VK(QueueWaitIdle)(queue));
}

static cl_mem import_buffer(int descriptor, cl_mem_flags flags, size_t size, cl_int expected)
{
    cl_int code;
    const cl_mem_properties list[] = {MEMORY_OPAQUE, descriptor, MEMORY_DEVICES, (uintptr_t)app.device, 0, 0};
    cl_mem buffer = clCreateBufferWithProperties(app.context, list, flags, size, NULL, &code);
    EXPECT(code, expected);
    return buffer;
}

static cl_int acquire(cl_mem memory) { return EXTENSION(hand_over, clEnqueueAcquireExternalMemObjectsKHR)(app.queue, 1, &memory, NO_EVENTS); }

static cl_int release(cl_mem memory) { return EXTENSION(hand_over, clEnqueueReleaseExternalMemObjectsKHR)(app.queue, 1, &memory, NO_EVENTS); }

static void *semaphore_with(cl_ulong name, cl_ulong value, cl_int expected)
{
    cl_int code;
    const cl_ulong list[] = {SEMAPHORE_TYPE, 1, name, value, 0, 0};
    void *semaphore = EXTENSION(create_semaphore, clCreateSemaphoreWithPropertiesKHR)(app.context, list, &code);
    EXPECT(code, expected);
    return semaphore;
}

static bool is_open(int descriptor) { return fcntl(descriptor, F_GETFD) != -1; }

SCENARIO(both_see_each_others_writes, "buffer tiled rows")
{
    open_app(&app);
    require_extension(&app, "cl_khr_external_memory_opaque_fd");
    open_vulkan();
    make_shared(variant("tiled"));
    int descriptor = memory_descriptor();
    const cl_image_desc shape = {CL_MEM_OBJECT_IMAGE2D, SIDE, SIDE, .image_row_pitch = variant("rows") * 4 * SIDE};
    cl_mem memory = variant("buffer") ? import_buffer(descriptor, 0, BYTES, CL_SUCCESS)
                                      : CREATE(clCreateImageWithProperties, app.context, (cl_mem_properties[]){MEMORY_OPAQUE, descriptor, 0},
                                               0, &(cl_image_format){CL_R, CL_UNSIGNED_INT32}, &shape, NULL);
    REQUIRE(!is_open(descriptor));
    cl_kernel increase = variant("buffer") ? NULL : new_kernel(&app,
        "kernel void increase(read_only image2d_t from, write_only image2d_t to) {"
        "    int2 at = (int2)(get_global_id(0), get_global_id(1));"
        "    write_imageui(to, at, read_imageui(from, at) + 5);"
        "}");
    for (cl_uint start = 0; start < 300; start += 100) {
        fill_values(shared.values, start);
        copy(true, VK_NULL_HANDLE);
        OK(acquire(memory));
        if (increase) {
            OK(clSetKernelArg(increase, 0, sizeof memory, &memory));
            OK(clSetKernelArg(increase, 1, sizeof memory, &memory));
            OK(clEnqueueNDRangeKernel(app.queue, increase, 2, NULL, (size_t[]){SIDE, SIDE}, NULL, NO_EVENTS));
        } else {
            check_buffer(app.queue, memory, start);
            OK(enqueue_add(app.queue, app.add, memory, 5, NO_EVENTS));
        }
        OK(release(memory));
        OK(clFinish(app.queue));
        copy(false, VK_NULL_HANDLE);
        check_values(shared.values, start + 5);
    }
}

// Only semaphores order the two, with each kind of descriptor that the device has.
SCENARIO(semaphores_order_the_work)
{
    open_app(&app);
    require_extension(&app, "cl_khr_external_semaphore");
    open_vulkan();
    make_shared(false);
    cl_mem buffer = import_buffer(memory_descriptor(), 0, BYTES, CL_SUCCESS);
    cl_uint kinds[3] = {0};
    OK(clGetDeviceInfo(app.device, DEVICE_SEMAPHORE_EXPORTS, sizeof kinds, kinds, NULL));
    REQUIRE(*kinds);
    for (cl_uint *kind = kinds; *kind; kind++) {
        bool is_file = *kind == SEMAPHORE_SYNC_FILE;
        VkExternalSemaphoreHandleTypeFlagBits type =
            is_file ? VK_EXTERNAL_SEMAPHORE_HANDLE_TYPE_SYNC_FD_BIT : VK_EXTERNAL_SEMAPHORE_HANDLE_TYPE_OPAQUE_FD_BIT;
        VkSemaphore written = NEW(Semaphore, SEMAPHORE, &(VkExportSemaphoreCreateInfo){VK_STRUCTURE_TYPE_EXPORT_SEMAPHORE_CREATE_INFO, NULL, type});
        VkSemaphore computed = NEW(Semaphore, SEMAPHORE);
        int descriptor;
        fill_values(shared.values, *kind);
        copy(true, written);
        OK(VK(GetSemaphoreFdKHR)(device, &(VkSemaphoreGetFdInfoKHR){VK_STRUCTURE_TYPE_SEMAPHORE_GET_FD_INFO_KHR, NULL, written, type}, &descriptor));
        void *before = semaphore_with(*kind, descriptor, CL_SUCCESS), *after = semaphore_with(SEMAPHORE_EXPORTS, *kind, CL_SUCCESS);

        OK(enqueue_wait(app.queue, before, NO_EVENTS));
        OK(acquire(buffer));
        add_slowly(&app, A_WHILE, NULL);
        OK(enqueue_add(app.queue, app.add, buffer, 5, NO_EVENTS));
        OK(release(buffer));
        OK(enqueue_signal(app.queue, after, NO_EVENTS));
        OK(EXTENSION(export_semaphore, clGetSemaphoreHandleForTypeKHR)(after, app.device, *kind, sizeof descriptor, &descriptor, NULL));
        release_semaphore(before);
        release_semaphore(after);

        OK(VK(ImportSemaphoreFdKHR)(device, &(VkImportSemaphoreFdInfoKHR){VK_STRUCTURE_TYPE_IMPORT_SEMAPHORE_FD_INFO_KHR, NULL, computed,
                                                                        is_file ? VK_SEMAPHORE_IMPORT_TEMPORARY_BIT : 0, type, descriptor}));
        copy(false, computed);
        check_values(shared.values, *kind + 5);
        OK(clFinish(app.queue));
    }
}

// An event counter stands in for a sync file: each becomes readable when it signals.
SCENARIO(an_imported_fence_holds_only_its_queue)
{
    start_app(&app);
    require_extension(&app, "cl_khr_external_semaphore_sync_fd");
    cl_command_queue other = new_queue(&app);
    struct usage before = usage();
    int fence = eventfd(0, 0);
    void *semaphore = semaphore_with(SEMAPHORE_SYNC_FILE, -1, CL_SUCCESS);
    EXPECT(INFO(cl_ulong, EXTENSION(query, clGetSemaphoreInfoKHR), semaphore, SEMAPHORE_PAYLOAD), 1);
    OK(EXTENSION(reimport, clReImportSemaphoreSyncFdKHR)(semaphore, NULL, dup(fence)));
    cl_event waited;
    OK(enqueue_wait(other, semaphore, 0, NULL, &waited));
    // This one never signals, and nothing waits for it.
    OK(EXTENSION(reimport, clReImportSemaphoreSyncFdKHR)(semaphore, NULL, eventfd(0, 0)));
    add(&app, 1, NO_EVENTS);
    check(&app);
    REQUIRE(status_of(waited) > CL_COMPLETE);
    OK(eventfd_write(fence, 1));
    OK(clWaitForEvents(1, &waited));
    release_semaphore(semaphore);
    close(fence);
    AWAIT(usage().descriptors == before.descriptors);
}

SCENARIO(a_refused_descriptor_stays_the_applications)
{
    start_app(&app);
    require_extension(&app, "cl_khr_external_memory_opaque_fd");
    open_vulkan();
    make_shared(false);
    OK(clReleaseMemObject(import_buffer(memory_descriptor(), 0, BYTES, CL_SUCCESS)));
    int good = memory_descriptor(), file = open("/proc/self/exe", O_RDONLY), count = usage().descriptors;

    import_buffer(-64, 0, BYTES, CL_INVALID_VALUE);
    import_buffer(file, 0, BYTES, CL_INVALID_VALUE);
    import_buffer(good, CL_MEM_ALLOC_HOST_PTR, BYTES, CL_INVALID_VALUE);
    import_buffer(good, 0, 0, CL_INVALID_BUFFER_SIZE);
    cl_int code;
    REQUIRE(!clCreateBufferWithProperties(app.context, (cl_mem_properties[]){MEMORY_OPAQUE, good, 0}, 0, 64 * MIB, NULL, &code));
    REQUIRE(code == CL_INVALID_BUFFER_SIZE || code == CL_INVALID_VALUE);
    REQUIRE(!clCreateBufferWithProperties(app.context, (cl_mem_properties[]){MEMORY_DEVICES, (uintptr_t)app.device, 0, 0}, 0, BYTES, NULL, &code));
    EXPECT(code, CL_INVALID_PROPERTY);
    EXPECT(acquire(app.buffer), CL_INVALID_MEM_OBJECT);
    semaphore_with(SEMAPHORE_SYNC_FILE, file, has_extension(&app, "cl_khr_external_semaphore_sync_fd") ? CL_INVALID_VALUE : CL_INVALID_DEVICE);
    for (int i = 0; i < 2; i++)
        semaphore_with(SEMAPHORE_OPAQUE, i ? file : -64, has_extension(&app, "cl_khr_external_semaphore_opaque_fd") ? CL_INVALID_VALUE : CL_INVALID_DEVICE);
    REQUIRE(is_open(good) && is_open(file));
    EXPECT(usage().descriptors, count);

    OK(clReleaseMemObject(import_buffer(good, 0, BYTES, CL_SUCCESS)));
    EXPECT(usage().descriptors, count - 1);
    check(&app);
}
