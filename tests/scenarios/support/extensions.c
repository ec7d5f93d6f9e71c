#include "extensions.h"

bool has_extension(struct app *app, const char *name)
{
    char all[8192];
    OK(clGetDeviceInfo(app->device, CL_DEVICE_EXTENSIONS, sizeof all, all, NULL));
    return strstr(all, name);
}

void require_extension(struct app *app, const char *name)
{
    char reason[128];
    snprintf(reason, sizeof reason, "the device lacks %s", name);
    if (!has_extension(app, name))
        skip(reason);
}

void *extension(const char *name)
{
    cl_platform_id platform;
    OK(clGetPlatformIDs(1, &platform, NULL));
    void *function = clGetExtensionFunctionAddressForPlatform(platform, name);
    REQUIRE(function);
    return function;
}

void *new_launches(struct app *app, cl_kernel kernel, size_t items, void **last)
{
    void *commands = CREATE(EXTENSION(create_buffer, clCreateCommandBufferKHR), 1, &app->queue, NULL);
    record_launch record = EXTENSION(record_launch, clCommandNDRangeKernelKHR);
    for (int i = 0; i < LAUNCHES; i++)
        OK(record(commands, NULL, NULL, kernel, 1, NULL, &items, NULL, 0, NULL, NULL, last));
    OK(EXTENSION(unary, clFinalizeCommandBufferKHR)(commands));
    return commands;
}

void *new_commands(struct app *app, cl_mem buffer, void **last)
{
    OK(clSetKernelArg(app->add, 0, sizeof buffer, &buffer));
    OK(clSetKernelArg(app->add, 1, sizeof(cl_uint), &(cl_uint){1}));
    return new_launches(app, app->add, LENGTH, last);
}

cl_int enqueue_commands(cl_command_queue queue, void *commands, cl_uint count, const cl_event *after, cl_event *event)
{
    return EXTENSION(enqueue_buffer, clEnqueueCommandBufferKHR)(1, &queue, commands, count, after, event);
}

void release_commands(void *commands) { OK(EXTENSION(unary, clReleaseCommandBufferKHR)(commands)); }

void *new_semaphore(struct app *app)
{
    const cl_ulong binary[] = {SEMAPHORE_TYPE, 1, 0};
    return CREATE(EXTENSION(create_semaphore, clCreateSemaphoreWithPropertiesKHR), app->context, binary);
}

cl_int enqueue_wait(cl_command_queue queue, void *semaphore, cl_uint count, const cl_event *after, cl_event *event)
{
    return EXTENSION(enqueue_semaphore, clEnqueueWaitSemaphoresKHR)(queue, 1, &semaphore, NULL, count, after, event);
}

cl_int enqueue_signal(cl_command_queue queue, void *semaphore, cl_uint count, const cl_event *after, cl_event *event)
{
    return EXTENSION(enqueue_semaphore, clEnqueueSignalSemaphoresKHR)(queue, 1, &semaphore, NULL, count, after, event);
}

void release_semaphore(void *semaphore) { OK(EXTENSION(unary, clReleaseSemaphoreKHR)(semaphore)); }

cl_bitfield shared_kinds(struct app *app)
{
    return INFO(cl_bitfield, clGetDeviceInfo, app->device, CL_DEVICE_SVM_CAPABILITIES);
}

cl_uint *new_shared(struct app *app)
{
    cl_uint values[LENGTH], *shared = clSVMAlloc(app->context, CL_MEM_READ_WRITE, BYTES, 0);
    REQUIRE(shared);
    fill_values(values, 0);
    OK(clEnqueueSVMMemcpy(app->queue, CL_TRUE, shared, values, BYTES, NO_EVENTS));
    return shared;
}

cl_int enqueue_add_shared(struct app *app, cl_uint *shared, cl_uint n, cl_uint count, const cl_event *after, cl_event *event)
{
    OK(clSetKernelArgSVMPointer(app->add, 0, shared));
    OK(clSetKernelArg(app->add, 1, sizeof n, &n));
    return clEnqueueNDRangeKernel(app->queue, app->add, 1, NULL, &(size_t){LENGTH}, NULL, count, after, event);
}

void check_shared(cl_command_queue queue, cl_uint *shared, cl_uint added)
{
    OK(clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_READ, shared, BYTES, NO_EVENTS));
    check_values(shared, added);
    OK(clEnqueueSVMUnmap(queue, shared, NO_EVENTS));
}
