// OpenCL calls from destructors and exit handlers.

#include <dlfcn.h>
#include <unistd.h>
#include <vulkan/vulkan.h>

#include "support/app.h"

void call_from_static(void (*function)(void));
void call_from_local_static(void (*function)(void));
void call_from_thread_local(void (*function)(void));

static struct app app;
static void (*prepare)(void), (*late)(void), (*in_destructor)(void);

static void run_late(void)
{
    late();
    pass();
}

__attribute__((destructor)) static void destructor(void)
{
    if (in_destructor)
        in_destructor();
}

static void key_destructor(void *value) { run_late(); }

static void *worker(void *unused)
{
    pthread_key_t key;
    if (variant("key")) {
        OK(pthread_key_create(&key, key_destructor));
        OK(pthread_setspecific(key, &app));
    } else {
        // Registered first, so it runs after any of the driver's.
        call_from_thread_local(run_late);
    }
    prepare();
    return NULL;
}

// Runs `first` now, and `then` from the hook that the variant names.
static void arrange(void (*first)(void), void (*then)(void))
{
    prepare = first;
    late = then;
    pass_later();
    if (variant("key") || variant("worker_thread_local")) {
        OK(pthread_join(start_thread(worker, NULL), NULL));
        return;
    }
    if (variant("atexit_before"))
        OK(atexit(run_late));
    else if (variant("static"))
        call_from_static(run_late);
    else if (variant("local_static"))
        call_from_local_static(run_late);
    else if (variant("thread_local"))
        call_from_thread_local(run_late);
    else if (variant("plugin"))
        ((void (*)(void (*)(void)))dlsym(dlopen(program_path("plugin.so"), RTLD_NOW), "plugin_call_last"))(run_late);
    else if (variant("atexit_after_platform"))
        find_device(&app), OK(atexit(run_late));
    else if (!variant("atexit_after"))
        in_destructor = run_late;
    prepare();
    if (variant("atexit_after"))
        OK(atexit(run_late));
}

static void nothing(void) {}

static void start(void) { start_app(&app); }

static void release(void) { close_app(&app); }

static void read_and_release(void)
{
    check(&app);
    release();
}

static void enqueue(void)
{
    add(&app, 5, NO_EVENTS);
    read_and_release();
}

static void build(void)
{
    cl_kernel kernel = new_kernel(&app, "kernel void f(global uint *p, uint n) { p[get_global_id(0)] += 3 * n; }");
    OK(enqueue_add(app.queue, kernel, app.buffer, 2, NO_EVENTS));
    OK(clReleaseKernel(kernel));
    app.added += 6;
    enqueue();
}

static void everything(void)
{
    check(&app);
    build();
}

SCENARIO(everything, "destructor static local_static thread_local worker_thread_local key plugin "
                     "atexit_before atexit_after_platform atexit_after")
{
    arrange(start, everything);
}

SCENARIO(first_call, "destructor static thread_local worker_thread_local key plugin atexit_before")
{
    arrange(nothing, whole_app);
}

SCENARIO(release, "destructor static plugin atexit_before") { arrange(start, release); }

SCENARIO(read, "destructor atexit_before") { arrange(start, read_and_release); }

SCENARIO(enqueue, "destructor atexit_before") { arrange(start, enqueue); }

static void open_only(void) { open_app(&app); }

// The Vulkan driver registers more exit handlers with its first pipeline.
SCENARIO(first_launch, "destructor atexit_before atexit_after") { arrange(open_only, enqueue); }

static void query_only(void) { find_device(&app); }

SCENARIO(first_context, "destructor atexit_before atexit_after") { arrange(query_only, whole_app); }

SCENARIO(context_again) { arrange(whole_app, whole_app); }

static void start_and_leave(void)
{
    static struct app left;
    start_app(&left);
    add_slowly(&left, A_WHILE, NULL);
    OK(clFlush(left.queue));
}

SCENARIO(work_left_behind, "destructor atexit_before") { arrange(start, start_and_leave); }

// A long kernel is compiled in the background from its creation on, here while the process exits.
static void start_and_create(void)
{
    start();
    new_kernel(&app, "#define TIMES8(code) code code code code code code code code\n"
                     "kernel void f(global uint *p) { p += get_global_id(0); uint x = *p;"
                     "TIMES8(TIMES8(TIMES8(x = x * 77 ^ x >> 3; x += x >> 5;))) *p = x; }");
    usleep(variant("destructor") ? 300000 : 0);
}

SCENARIO(kernel_compiling, "destructor atexit_before") { arrange(start_and_create, enqueue); }

// Each handler finds the device suspended again.
static void add_and_check(void)
{
    add(&app, 1, NO_EVENTS);
    check(&app);
}

SCENARIO(several_handlers)
{
    OK(atexit(add_and_check));
    OK(atexit(add_and_check));
    arrange(start, enqueue);
}

static cl_event event, gate;
static cl_uint values[LENGTH];

static void start_work(void)
{
    start();
    add_slowly(&app, A_WHILE, NULL);
    OK(clEnqueueReadBuffer(app.queue, app.buffer, CL_FALSE, 0, BYTES, values, 0, NULL, &event));
    if (variant("flushed"))
        OK(clFlush(app.queue));
}

static void finish_work(void)
{
    OK(clWaitForEvents(1, &event));
    OK(clFinish(app.queue));
    check_values(values, app.added);
    OK(clReleaseEvent(event));
    read_and_release();
}

SCENARIO(finish, "flushed unflushed") { arrange(start_work, finish_work); }

static int calls;

static void CL_CALLBACK count_call(cl_event completed, cl_int status, void *data)
{
    OK(status);
    __sync_fetch_and_add(&calls, 1);
}

static void start_blocked(void)
{
    start();
    gate = CREATE(clCreateUserEvent, app.context);
    add(&app, 3, 1, &gate, &event);
    OK(clSetEventCallback(event, CL_COMPLETE, count_call, NULL));
    OK(clFlush(app.queue));
}

static void unblock(void)
{
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    OK(clWaitForEvents(1, &event));
    AWAIT(calls == 1);
    OK(clReleaseEvent(gate));
    OK(clReleaseEvent(event));
    read_and_release();
}

SCENARIO(user_event) { arrange(start_blocked, unblock); }

static cl_mem whole, part, image, on_host;
static cl_uint *mapped;

static void start_objects(void)
{
    start();
    whole = CREATE(clCreateBuffer, app.context, 0, 8192, NULL);
    part = CREATE(clCreateSubBuffer, whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &(cl_buffer_region){4096, BYTES});
    OK(clEnqueueCopyBuffer(app.queue, app.buffer, part, 0, 0, BYTES, NO_EVENTS));
    OK(clReleaseMemObject(whole));
    image = new_image(&app);
    fill_values(values, 0);
    on_host = CREATE(clCreateBuffer, app.context, CL_MEM_USE_HOST_PTR, BYTES, values);
    OK(enqueue_add(app.queue, app.add, on_host, 9, NO_EVENTS));
    mapped = CREATE(clEnqueueMapBuffer, app.queue, app.buffer, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0, BYTES, NO_EVENTS);
}

static void use_objects(void)
{
    cl_uint earlier = app.added;
    check_values(mapped, earlier);
    fill_values(mapped, app.added = 100);
    OK(clEnqueueUnmapMemObject(app.queue, app.buffer, mapped, NO_EVENTS));
    // The second round follows a kernel, which brings the device back.
    for (int round = 0; round < 2; round++) {
        check_buffer(app.queue, part, earlier);
        if (image)
            check_image(app.queue, image);
        REQUIRE(CREATE(clEnqueueMapBuffer, app.queue, on_host, CL_TRUE, CL_MAP_READ, 0, BYTES, NO_EVENTS) == values);
        check_values(values, 9);
        OK(clEnqueueUnmapMemObject(app.queue, on_host, values, NO_EVENTS));
        add_and_check();
    }
    OK(clReleaseMemObject(part));
    OK(clReleaseMemObject(on_host));
    if (image)
        OK(clReleaseMemObject(image));
    release();
}

SCENARIO(kinds_of_memory) { arrange(start_objects, use_objects); }

static void *scribble(void *word)
{
    for (;; usleep(20))
        ++*(volatile cl_uint *)word;
    return NULL;
}

static void start_scribbler(void)
{
    start();
    whole = CREATE(clCreateBuffer, app.context, variant("plain") ? 0 : CL_MEM_ALLOC_HOST_PTR, 80 * MIB, NULL);
    OK(clEnqueueCopyBuffer(app.queue, app.buffer, whole, 0, 0, BYTES, NO_EVENTS));
    mapped = CREATE(clEnqueueMapBuffer, app.queue, whole, CL_TRUE, CL_MAP_WRITE, 0, BYTES, NO_EVENTS);
    start_thread(scribble, CREATE(clEnqueueMapBuffer, app.queue, whole, CL_TRUE, CL_MAP_WRITE, 79 * MIB, 4, NO_EVENTS));
}

static void use_mapped(void)
{
    check_values(mapped, app.added);
    fill_values(mapped, app.added = 100);
    OK(clEnqueueUnmapMemObject(app.queue, whole, mapped, NO_EVENTS));
    OK(clEnqueueCopyBuffer(app.queue, whole, app.buffer, 0, 0, BYTES, NO_EVENTS));
    add_and_check();
}

// Another thread uses its mapped pointer all through the exit.
SCENARIO(busy_map, "plain allocated") { arrange(start_scribbler, use_mapped); }

static cl_kernel counter;

// Each launch adds one more than the one before, and only while `mark` points to the count.
static void new_counter(void)
{
    const char *source = "global uint count = 10; global uint *global mark = &count;"
                         "kernel void f(global uint *p) {"
                         "    uint n = mark == &count ? ++count : 0;"
                         "    for (int i = 0; i < 256; i++) p[i] += n;"
                         "}"
                         "kernel void clear(void) { mark = 0; }";
    cl_program program = CREATE(clCreateProgramWithSource, app.context, 1, &source, NULL);
    OK(clBuildProgram(program, 0, NULL, "-cl-std=CL3.0", NULL, NULL));
    counter = CREATE(clCreateKernel, program, "f");
    OK(clSetKernelArg(counter, 0, sizeof app.buffer, &app.buffer));
    OK(clReleaseProgram(program));
}

static void count(void)
{
    static cl_uint next = 11;
    OK(clEnqueueTask(app.queue, counter, NO_EVENTS));
    app.added += next++;
    check(&app);
}

static void start_counter(void)
{
    start();
    new_counter();
    if (variant("used_before"))
        count();
}

// The device is suspended before each of the two late launches.
SCENARIO(program_variables, "used_before unused")
{
    OK(atexit(count));
    arrange(start_counter, count);
}

static cl_kernel follower;

static void start_follower(void)
{
    start();
    follower = new_kernel(&app, "kernel void f(global ulong *p) { *(global uint *)*p += 1; }");
}

static void follow(void)
{
    OK(clSetKernelArg(follower, 0, sizeof app.buffer, &app.buffer));
    EXPECT(clEnqueueTask(app.queue, follower, NO_EVENTS), CL_OUT_OF_RESOURCES);
    expect_log("follows stored addresses");
    enqueue();
}

SCENARIO(stored_addresses) { arrange(start_follower, follow); }

// Past the limits a command may fail, but may not give a wrong result.
static void add_or_fail(cl_mem buffer, cl_uint added)
{
    cl_int code = clEnqueueReadBuffer(app.queue, buffer, CL_TRUE, 0, BYTES, values, NO_EVENTS);
    if (code == CL_SUCCESS)
        check_values(values, added);
    code = enqueue_add(app.queue, app.add, buffer, 1, 0, NULL, &event);
    if (code == CL_SUCCESS) {
        code = clEnqueueReadBuffer(app.queue, buffer, CL_TRUE, 0, BYTES, values, 1, &event, NULL);
        OK(clReleaseEvent(event));
    }
    if (code == CL_SUCCESS)
        check_values(values, added + 1);
    else
        REQUIRE(is_shortage(code) || code == CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
    clFinish(app.queue);
}

static cl_mem large[4];
static size_t large_count;

static void start_large(void)
{
    start();
    large_count = variant("one") ? 1 : COUNT(large);
    size_t size = (variant("within") ? 60 : 80) * MIB / large_count;
    for (size_t i = 0; i < large_count; i++) {
        large[i] = CREATE(clCreateBuffer, app.context, 0, size, NULL);
        OK(clEnqueueCopyBuffer(app.queue, app.buffer, large[i], 0, 0, BYTES, NO_EVENTS));
    }
    OK(clFinish(app.queue));
}

static void use_large(void)
{
    for (size_t i = 0; i < large_count; i++) {
        if (variant("within"))
            check_buffer(app.queue, large[i], app.added);
        else
            add_or_fail(large[i], app.added);
        OK(clReleaseMemObject(large[i]));
    }
    release();
}

SCENARIO(much_memory, "within one several") { arrange(start_large, use_large); }

static void start_with_vulkan(void)
{
    if (variant("made_later"))
        start();
    void *loader = dlopen("libvulkan.so.1", RTLD_NOW);
    REQUIRE(loader);
    VkApplicationInfo application = {VK_STRUCTURE_TYPE_APPLICATION_INFO, .apiVersion = VK_API_VERSION_1_2};
    VkInstanceCreateInfo info = {VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO, .pApplicationInfo = &application};
    VkInstance instance;
    uint32_t count;
    OK(((PFN_vkCreateInstance)dlsym(loader, "vkCreateInstance"))(&info, NULL, &instance));
    OK(((PFN_vkEnumeratePhysicalDevices)dlsym(loader, "vkEnumeratePhysicalDevices"))(instance, &count, NULL));
    if (!variant("made_later"))
        start();
    if (variant("destroyed"))
        ((PFN_vkDestroyInstance)dlsym(loader, "vkDestroyInstance"))(instance, NULL);
    else
        probe()->may_remain = 1;
}

static void use_beside_vulkan(void)
{
    add_or_fail(app.buffer, app.added);
    release();
    cl_int code;
    cl_context context = clCreateContext(NULL, 1, &app.device, NULL, NULL, &code);
    if (context)
        OK(clReleaseContext(context));
    else
        REQUIRE(is_shortage(code) || code == CL_DEVICE_NOT_AVAILABLE);
}

SCENARIO(own_instance, "destructor atexit_before", "made_first made_later destroyed")
{
    arrange(start_with_vulkan, use_beside_vulkan);
}
