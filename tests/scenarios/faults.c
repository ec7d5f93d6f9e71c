// Running out of memory, and losing the device.

#include <sys/resource.h>

#include "support/extensions.h"

// The workload is a list of steps. Each returns its first error, and may be tried again.
static struct app app;
static cl_mem result, on_host, image;
static cl_sampler sampler;
static cl_kernel look_up;
static void *commands, *semaphore, *shared;
static cl_event events[8];
static size_t event_count;
static cl_uint values[LENGTH];
static _Alignas(4096) cl_uint host_values[1024];

#define TRY(call)                   \
    do {                            \
        cl_int code = (call);       \
        if (code != CL_SUCCESS)     \
            return code;            \
    } while (0)

// Makes an object, unless an earlier try did.
#define MAKE(object, function, ...)                 \
    do {                                            \
        cl_int code = CL_SUCCESS;                   \
        if (!(object))                              \
            object = function(__VA_ARGS__, &code);  \
        if (!(object))                              \
            return REQUIRE(code < 0), code;         \
    } while (0)

static cl_int track(cl_int code)
{
    event_count += code == CL_SUCCESS;
    return code;
}

// Enqueues a command after the one before, and keeps its event.
#define ENQUEUE(function, ...)                                                               \
    TRY(track(function(app.queue, __VA_ARGS__, event_count > 0,                              \
                       event_count > 0 ? &events[event_count - 1] : NULL, &events[event_count])))

// Waits for the commands, and returns the first one's error.
static cl_int settle(void)
{
    cl_int first = CL_SUCCESS;
    for (size_t i = 0; i < event_count; i++) {
        cl_int waited = clWaitForEvents(1, &events[i]), status = status_of(events[i]);
        REQUIRE(status <= CL_COMPLETE);
        REQUIRE((waited == CL_SUCCESS) == (status == CL_COMPLETE));
        first = first == CL_SUCCESS ? status : first;
        OK(clReleaseEvent(events[i]));
    }
    event_count = 0;
    return first;
}

static cl_int read_result(cl_mem buffer, cl_uint added)
{
    memset(values, 0, sizeof values);
    ENQUEUE(clEnqueueReadBuffer, buffer, CL_FALSE, 0, BYTES, values);
    TRY(settle());
    check_values(values, added);
    return CL_SUCCESS;
}

static cl_int set_up(void)
{
    fill_values(values, 0);
    MAKE(app.context, clCreateContext, NULL, 1, &app.device, count_notice, &app);
    MAKE(app.queue, clCreateCommandQueue, app.context, app.device, CL_QUEUE_PROFILING_ENABLE);
    MAKE(app.buffer, clCreateBuffer, app.context, CL_MEM_COPY_HOST_PTR, BYTES, values);
    return read_result(app.buffer, 0);
}

static cl_int build(void)
{
    const char *sources[] = {
        "constant uint ONES[] = {1, 1, 0, 0};\n"
        "kernel void add(global uint *p, uint n) { p[get_global_id(0)] += n * ONES[n & 1]; }\n"
        "#ifdef __IMAGE_SUPPORT__\n"
        "kernel void look_up(global uint *p, read_only image2d_t image, sampler_t sampler) {\n"
        "    int i = get_global_id(0);\n"
        "    p[i] = as_uint(convert_uchar4(read_imageui(image, sampler, (float2)(i % 16, i / 16) + 0.5f)));\n"
        "}\n"
        "#endif\n"};
    MAKE(app.program, clCreateProgramWithSource, app.context, 1, sources, NULL);
    if (!app.add)
        TRY(clBuildProgram(app.program, 0, NULL, "", NULL, NULL));
    MAKE(app.add, clCreateKernel, app.program, "add");
    return CL_SUCCESS;
}

static cl_int copy_and_add(cl_mem buffer, cl_uint n)
{
    ENQUEUE(clEnqueueCopyBuffer, app.buffer, buffer, 0, 0, BYTES);
    TRY(clSetKernelArg(app.add, 0, sizeof buffer, &buffer));
    TRY(clSetKernelArg(app.add, 1, sizeof n, &n));
    ENQUEUE(clEnqueueNDRangeKernel, app.add, 1, NULL, &(size_t){LENGTH}, NULL);
    return CL_SUCCESS;
}

static cl_int compute(void)
{
    MAKE(result, clCreateBuffer, app.context, 0, BYTES, NULL);
    ENQUEUE(clEnqueueFillBuffer, result, "abcd", 4, 0, BYTES);
    TRY(copy_and_add(result, 3));
    return read_result(result, 3);
}

static cl_int write_and_map(void)
{
    static cl_uint written[LENGTH];
    fill_values(written, 20);
    ENQUEUE(clEnqueueWriteBuffer, result, CL_FALSE, 0, BYTES, written);
    TRY(read_result(result, 20));

    MAKE(on_host, clCreateBuffer, app.context, CL_MEM_USE_HOST_PTR, sizeof host_values, host_values);
    TRY(copy_and_add(on_host, 5));
    TRY(settle());
    cl_uint *mapped = NULL;
    MAKE(mapped, clEnqueueMapBuffer, app.queue, on_host, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0, BYTES, NO_EVENTS);
    check_values(mapped, 5);
    fill_values(mapped, 30);
    ENQUEUE(clEnqueueUnmapMemObject, on_host, mapped);
    return read_result(on_host, 30);
}

static cl_int use_image(void)
{
    if (!INFO(cl_bool, clGetDeviceInfo, app.device, CL_DEVICE_IMAGE_SUPPORT))
        return CL_SUCCESS;
    fill_values(values, 40);
    cl_image_format format = {CL_RGBA, CL_UNSIGNED_INT8};
    MAKE(image, clCreateImage2D, app.context, CL_MEM_COPY_HOST_PTR, &format, 16, 16, 0, values);
    MAKE(sampler, clCreateSampler, app.context, CL_FALSE, CL_ADDRESS_CLAMP, CL_FILTER_NEAREST);
    MAKE(look_up, clCreateKernel, app.program, "look_up");
    TRY(clSetKernelArg(look_up, 0, sizeof result, &result));
    TRY(clSetKernelArg(look_up, 1, sizeof image, &image));
    TRY(clSetKernelArg(look_up, 2, sizeof sampler, &sampler));
    ENQUEUE(clEnqueueNDRangeKernel, look_up, 1, NULL, &(size_t){LENGTH}, NULL);
    return read_result(result, 40);
}

static cl_int replay(void)
{
    commands = commands ?: new_commands(&app, result, NULL);
    semaphore = semaphore ?: new_semaphore(&app);
    ENQUEUE(clEnqueueCopyBuffer, app.buffer, result, 0, 0, BYTES);
    ENQUEUE(enqueue_signal, semaphore);
    ENQUEUE(enqueue_wait, semaphore);
    ENQUEUE(enqueue_commands, commands);
    return read_result(result, LAUNCHES);
}

static cl_int share(void)
{
    static cl_uint written[LENGTH];
    if (!shared_kinds(&app))
        return CL_SUCCESS;
    fill_values(written, 50);
    if (!shared && !(shared = clSVMAlloc(app.context, CL_MEM_READ_WRITE, BYTES, 0)))
        return CL_OUT_OF_RESOURCES;
    ENQUEUE(clEnqueueSVMMemcpy, CL_FALSE, shared, written, BYTES);
    TRY(clSetKernelArgSVMPointer(app.add, 0, shared));
    TRY(clSetKernelArg(app.add, 1, sizeof(cl_uint), &(cl_uint){1}));
    ENQUEUE(clEnqueueNDRangeKernel, app.add, 1, NULL, &(size_t){LENGTH}, NULL);
    ENQUEUE(clEnqueueSVMMemcpy, CL_FALSE, values, shared, BYTES);
    TRY(settle());
    check_values(values, 51);
    return CL_SUCCESS;
}

static cl_int (*const steps[])(void) = {set_up, build, compute, write_and_map, use_image, replay, share};

#define RELEASE(function, object) (object ? OK(function(object)) : (void)0, object = NULL)

static void tear_down(void)
{
    if (shared)
        clSVMFree(app.context, shared);
    shared = NULL;
    RELEASE(EXTENSION(unary, clReleaseSemaphoreKHR), semaphore);
    RELEASE(EXTENSION(unary, clReleaseCommandBufferKHR), commands);
    RELEASE(clReleaseKernel, look_up);
    RELEASE(clReleaseSampler, sampler);
    RELEASE(clReleaseMemObject, image);
    RELEASE(clReleaseMemObject, on_host);
    RELEASE(clReleaseMemObject, result);
    RELEASE(clReleaseMemObject, app.buffer);
    RELEASE(clReleaseKernel, app.add);
    RELEASE(clReleaseProgram, app.program);
    RELEASE(clReleaseCommandQueue, app.queue);
    RELEASE(clReleaseContext, app.context);
    app.notices = 0;
    AWAIT(probe()->devices == 0);
}

static bool try_step(size_t step)
{
    cl_int code = steps[step]();
    if (code == CL_SUCCESS)
        return true;
    REQUIRE(probe()->has_struck);
    bool is_proper = is_shortage(code) || code == CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST
        || code == CL_MAP_FAILURE || code == CL_DEVICE_NOT_AVAILABLE;
    if (!is_proper)
        fail(__FILE__, __LINE__, "step %zu gave %d", step, code);
    return false;
}

// Once memory is back, what was there can be read, and the step that failed succeeds.
static void run_short_of_memory(void)
{
    for (size_t step = 0; step < COUNT(steps); step++) {
        if (try_step(step))
            continue;
        probe()->fault = NO_FAULT;
        settle();
        if (step > 0)
            check(&app);
        OK(steps[step]());
    }
}

static void run_until_lost(void)
{
    size_t step = 0;
    while (step < COUNT(steps) && try_step(step))
        step++;
    if (step == COUNT(steps))
        return;
    settle();
    if (app.context && probe()->call != CALL_vkCreateDevice) {
        AWAIT(app.notices > 0);
        clFinish(app.queue);
    }
    struct app fresh;
    open_context(&fresh);
    check(&fresh);
    close_app(&fresh);
}

// How often a call is made depends on timing if it waits or polls.
static int most_faults(enum call call)
{
    return call == CALL_vkGetSemaphoreCounterValue || call == CALL_vkWaitSemaphores ? 6 : 1000;
}

SCENARIO(each_vulkan_call, "host_memory device_memory device_lost")
{
    enum fault fault = variant("host_memory") ? HOST_MEMORY_ONCE : variant("device_memory") ? DEVICE_MEMORY_FROM_THEN_ON : DEVICE_LOST;
    find_device(&app);
    for (size_t step = 0; step < COUNT(steps); step++)
        OK(steps[step]());
    tear_down();

    int faults = 0;
    for (enum call call = CALL_vkCreateDevice; call < CALL_COUNT; call++) {
        if (!probe()->was_made[call] || (fault == DEVICE_LOST && !CAN_REPORT_LOSS[call]))
            continue;
        for (int skip = 0; skip < most_faults(call); skip++, faults++) {
            fprintf(stderr, "-- failing %s number %d\n", CALL_NAMES[call], skip + 1);
            arm(fault, call, skip);
            (fault == DEVICE_LOST ? run_until_lost : run_short_of_memory)();
            tear_down();
            if (!probe()->has_struck)
                break;
        }
    }
    probe()->fault = NO_FAULT;
    REQUIRE(faults > 10);
    whole_app();
}

// Listing the devices may fail, but not for good.
SCENARIO(while_listing_devices, "instance enumeration extensions")
{
    enum call call = variant("instance")      ? CALL_vkCreateInstance
                     : variant("enumeration") ? CALL_vkEnumeratePhysicalDevices
                                              : CALL_vkEnumerateDeviceExtensionProperties;
    arm(DEVICE_MEMORY_FROM_THEN_ON, call, 0);
    cl_int code = clGetPlatformIDs(1, &app.platform, NULL);
    if (code == CL_SUCCESS)
        code = clGetDeviceIDs(app.platform, CL_DEVICE_TYPE_ALL, 1, &app.device, NULL);
    REQUIRE(probe()->has_struck);
    REQUIRE(is_shortage(code) || code == CL_DEVICE_NOT_FOUND);
    probe()->fault = NO_FAULT;
    whole_app();
}

static void read_late(void)
{
    probe()->fault = NO_FAULT;
    if (clEnqueueReadBuffer(app.queue, app.buffer, CL_TRUE, 0, BYTES, values, NO_EVENTS) == CL_SUCCESS)
        check_values(values, app.added);
    close_app(&app);
    pass();
}

SCENARIO(during_exit, "device_memory device_lost")
{
    OK(atexit(read_late));
    pass_later();
    start_app(&app);
    // The launch must not be submitted before the fault, which would leave no way to wait for it.
    cl_event gate = CREATE(clCreateUserEvent, app.context);
    add(&app, 1, 1, &gate, NULL);
    arm(variant("device_lost") ? DEVICE_LOST : DEVICE_MEMORY_FROM_THEN_ON, ANY_CALL, 0);
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
}

static int failures;

static void CL_CALLBACK count_failure(cl_event event, cl_int status, void *data)
{
    __sync_fetch_and_add(&failures, status < 0);
}

static void *wait_in_vain(void *event)
{
    EXPECT(clWaitForEvents(1, (cl_event *)&event), CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
    return NULL;
}

SCENARIO(lost_with_commands_pending)
{
    struct app neighbour;
    start_app(&app);
    start_app(&neighbour);
    cl_event gate = CREATE(clCreateUserEvent, app.context), pending[3];
    cl_command_queue other = new_queue(&app);
    add(&app, 1, 1, &gate, &pending[0]);
    OK(enqueue_add(other, app.add, app.buffer, 1, 1, &pending[0], &pending[1]));
    OK(clEnqueueReadBuffer(other, app.buffer, CL_FALSE, 0, BYTES, values, 0, NULL, &pending[2]));
    for (size_t i = 0; i < COUNT(pending); i++)
        OK(clSetEventCallback(pending[i], CL_COMPLETE, count_failure, NULL));
    pthread_t waiter = start_thread(wait_in_vain, pending[2]);

    arm(DEVICE_LOST, CALL_vkQueueSubmit, 0);
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    OK(pthread_join(waiter, NULL));
    AWAIT(failures == COUNT(pending) && app.notices > 0 && neighbour.notices > 0);
    expect_log("is lost; if a kernel made a bad access, `clast check -- PROGRAM` names it");
    REQUIRE(clEnqueueReadBuffer(app.queue, app.buffer, CL_TRUE, 0, BYTES, values, NO_EVENTS) < 0);
    whole_app();
    close_app(&neighbour);
}

static void *read_in_vain(void *gate)
{
    EXPECT(clEnqueueReadBuffer(new_queue(&app), app.buffer, CL_TRUE, 0, BYTES, values, 1, (cl_event *)&gate, NULL), CL_OUT_OF_RESOURCES);
    return NULL;
}

// Nothing sets the user event or signals the semaphore.
SCENARIO(lost_with_commands_held_back, "in_order out_of_order")
{
    start_app(&app);
    cl_command_queue_properties order = variant("in_order") ? 0 : CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
    cl_command_queue held = CREATE(clCreateCommandQueue, app.context, app.device, order);
    cl_event gate = CREATE(clCreateUserEvent, app.context), pending[4];
    OK(enqueue_add(held, app.add, app.buffer, 1, 1, &gate, &pending[0]));
    OK(enqueue_wait(held, new_semaphore(&app), 0, NULL, &pending[1]));
    OK(enqueue_commands(held, new_commands(&app, app.buffer, NULL), 1, &gate, &pending[2]));
    OK(clEnqueueMarkerWithWaitList(held, 0, NULL, &pending[3]));
    for (size_t i = 0; i < COUNT(pending); i++)
        OK(clSetEventCallback(pending[i], CL_COMPLETE, count_failure, NULL));
    pthread_t waiter = start_thread(wait_in_vain, pending[3]), reader = start_thread(read_in_vain, gate);
    sleep_ms(50);

    arm(DEVICE_LOST, CALL_vkQueueSubmit, 0);
    add(&app, 1, NO_EVENTS);
    clFlush(app.queue);
    OK(pthread_join(waiter, NULL) || pthread_join(reader, NULL));
    AWAIT(failures == COUNT(pending) && app.notices > 0);
    EXPECT(enqueue_add(held, app.add, app.buffer, 1, 1, &gate, NULL), CL_OUT_OF_RESOURCES);
    EXPECT(clFinish(held), CL_OUT_OF_RESOURCES);
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    whole_app();
}

// Takes buffers of one size until that fails.
static size_t exhaust(cl_mem *buffers, size_t room, size_t size)
{
    for (size_t count = 0; count < room; count++) {
        cl_int code;
        cl_event event;
        cl_mem_flags flags = variant("host_buffers") ? CL_MEM_ALLOC_HOST_PTR : 0;
        buffers[count] = clCreateBuffer(app.context, flags, size, NULL, &code);
        if (code == CL_SUCCESS)
            code = enqueue_add(app.queue, app.add, buffers[count], 1, 0, NULL, &event);
        if (code == CL_SUCCESS) {
            clWaitForEvents(1, &event);
            code = status_of(event);
            OK(clReleaseEvent(event));
        }
        if (code != CL_SUCCESS) {
            REQUIRE(is_shortage(code));
            RELEASE(clReleaseMemObject, buffers[count]);
            return count;
        }
    }
    fail(__FILE__, __LINE__, "memory did not run out");
}

SCENARIO(address_space_limit, "device_buffers host_buffers")
{
    static cl_mem buffers[8192];
    struct rlimit limit;
    start_app(&app);
    OK(getrlimit(RLIMIT_AS, &limit));
    limit.rlim_cur = usage().address_space + 512 * MIB;
    OK(setrlimit(RLIMIT_AS, &limit));
    for (int round = 0; round < 2; round++) {
        size_t count = exhaust(buffers, COUNT(buffers), 64 * MIB);
        REQUIRE(count >= 4);
        count += exhaust(buffers + count, COUNT(buffers) - count, 4 * MIB);
        check(&app);
        while (count-- > 0)
            OK(clReleaseMemObject(buffers[count]));
        add(&app, 1, NO_EVENTS);
        check(&app);
    }
    whole_app();
}

// Copies of the application's own data are where a failed allocation is likeliest.
SCENARIO(large_input_under_a_limit)
{
    struct rlimit limit;
    start_app(&app);
    size_t size = 60 * MIB;
    char *text = memset(malloc(size), ' ', size);
    OK(getrlimit(RLIMIT_AS, &limit));
    OK(setrlimit(RLIMIT_AS, &(struct rlimit){usage().address_space + 24 * MIB, limit.rlim_max}));
    cl_int code;
    cl_mem buffer = clCreateBuffer(app.context, CL_MEM_COPY_HOST_PTR, size, text, &code);
    REQUIRE(buffer || is_shortage(code));
    cl_program program = clCreateProgramWithSource(app.context, 1, (const char **)&text, &size, &code);
    if (program)
        code = clBuildProgram(program, 0, NULL, "", NULL, NULL);
    REQUIRE(code == CL_SUCCESS || code == CL_BUILD_PROGRAM_FAILURE || is_shortage(code));
    check(&app);
    OK(setrlimit(RLIMIT_AS, &limit));
    whole_app();
}
