#include "app.h"

const char ADD_SOURCE[] = "kernel void add(global uint *p, uint n) { p[get_global_id(0)] += n; }";

// The generator never gives 0, but a compiler cannot know that.
static const char SLOW_SOURCE[] =
    "kernel void add_slowly(global uint *p, ulong rounds) {"
    "    uint x = 1;"
    "    for (ulong i = 0; get_global_id(0) == 0 && i < rounds; i++) {"
    "        x ^= x << 13; x ^= x >> 17; x ^= x << 5;"
    "    }"
    "    p[get_global_id(0)] += x != 0;"
    "}";

void find_device(struct app *app)
{
    char name[256];
    OK(clGetPlatformIDs(1, &app->platform, NULL));
    OK(clGetPlatformInfo(app->platform, CL_PLATFORM_NAME, sizeof name, name, NULL));
    REQUIRE(strstr(name, getenv("CLTEST_PLATFORM")));
    OK(clGetDeviceIDs(app->platform, CL_DEVICE_TYPE_ALL, 1, &app->device, NULL));
}

void count_notice(const char *message, const void *details, size_t size, void *app)
{
    REQUIRE(message && *message);
    __sync_fetch_and_add(&((struct app *)app)->notices, 1);
}

void open_context(struct app *app)
{
    *app = (struct app){0};
    find_device(app);
    app->context = CREATE(clCreateContext, NULL, 1, &app->device, count_notice, app);
    app->queue = new_queue(app);
    app->buffer = new_buffer(app);
}

void open_app(struct app *app)
{
    open_context(app);
    app->program = new_program(app, ADD_SOURCE);
    app->add = CREATE(clCreateKernel, app->program, "add");
}

void start_app(struct app *app)
{
    open_app(app);
    add(app, 7, NO_EVENTS);
    check(app);
}

void close_app(struct app *app)
{
    if (app->program) {
        OK(clReleaseKernel(app->add));
        OK(clReleaseProgram(app->program));
    }
    OK(clReleaseMemObject(app->buffer));
    OK(clReleaseCommandQueue(app->queue));
    OK(clReleaseContext(app->context));
}

void whole_app(void)
{
    struct app app;
    start_app(&app);
    close_app(&app);
}

cl_command_queue new_queue(struct app *app)
{
    return CREATE(clCreateCommandQueue, app->context, app->device, 0);
}

cl_mem new_buffer(struct app *app)
{
    cl_uint values[LENGTH];
    fill_values(values, 0);
    return CREATE(clCreateBuffer, app->context, CL_MEM_COPY_HOST_PTR, BYTES, values);
}

cl_mem new_image(struct app *app)
{
    if (!INFO(cl_bool, clGetDeviceInfo, app->device, CL_DEVICE_IMAGE_SUPPORT))
        return NULL;
    cl_uint values[LENGTH];
    fill_values(values, 0);
    cl_image_format format = {CL_RGBA, CL_UNSIGNED_INT8};
    return CREATE(clCreateImage2D, app->context, CL_MEM_COPY_HOST_PTR, &format, 16, 16, 0, values);
}

cl_program new_program(struct app *app, const char *source)
{
    cl_program program = CREATE(clCreateProgramWithSource, app->context, 1, &source, NULL);
    cl_int code = clBuildProgram(program, 0, NULL, "", NULL, NULL);
    if (code != CL_SUCCESS) {
        char log[4096] = "";
        clGetProgramBuildInfo(program, app->device, CL_PROGRAM_BUILD_LOG, sizeof log, log, NULL);
        fail(__FILE__, __LINE__, "clBuildProgram is %d: %s", code, log);
    }
    return program;
}

cl_kernel new_kernel(struct app *app, const char *source)
{
    cl_program program = new_program(app, source);
    cl_kernel kernel;
    OK(clCreateKernelsInProgram(program, 1, &kernel, NULL));
    OK(clReleaseProgram(program));
    return kernel;
}

cl_int enqueue_add(cl_command_queue queue, cl_kernel add, cl_mem buffer, cl_uint n, cl_uint count,
                   const cl_event *after, cl_event *event)
{
    OK(clSetKernelArg(add, 0, sizeof buffer, &buffer));
    OK(clSetKernelArg(add, 1, sizeof n, &n));
    return clEnqueueNDRangeKernel(queue, add, 1, NULL, &(size_t){LENGTH}, NULL, count, after, event);
}

void add(struct app *app, cl_uint n, cl_uint count, const cl_event *after, cl_event *event)
{
    OK(enqueue_add(app->queue, app->add, app->buffer, n, count, after, event));
    app->added += n;
}

void add_slowly(struct app *app, cl_ulong rounds, cl_event *event)
{
    cl_kernel kernel = new_kernel(app, SLOW_SOURCE);
    OK(clSetKernelArg(kernel, 0, sizeof app->buffer, &app->buffer));
    OK(clSetKernelArg(kernel, 1, sizeof rounds, &rounds));
    OK(clEnqueueNDRangeKernel(app->queue, kernel, 1, NULL, &(size_t){LENGTH}, NULL, 0, NULL, event));
    OK(clReleaseKernel(kernel));
    app->added++;
}

void fill_values(cl_uint *values, cl_uint added)
{
    for (cl_uint i = 0; i < LENGTH; i++)
        values[i] = i + added;
}

void check_values(const cl_uint *values, cl_uint added)
{
    for (cl_uint i = 0; i < LENGTH; i++)
        EXPECT(values[i], i + added);
}

void check_buffer(cl_command_queue queue, cl_mem buffer, cl_uint added)
{
    cl_uint values[LENGTH] = {0};
    OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, BYTES, values, NO_EVENTS));
    check_values(values, added);
}

void check_image(cl_command_queue queue, cl_mem image)
{
    cl_uint values[LENGTH] = {0};
    size_t origin[3] = {0}, region[3] = {16, 16, 1};
    OK(clEnqueueReadImage(queue, image, CL_TRUE, origin, region, 0, 0, values, NO_EVENTS));
    check_values(values, 0);
}

void check(struct app *app) { check_buffer(app->queue, app->buffer, app->added); }

cl_int status_of(cl_event event)
{
    return INFO(cl_int, clGetEventInfo, event, CL_EVENT_COMMAND_EXECUTION_STATUS);
}

bool is_shortage(cl_int code)
{
    return code == CL_OUT_OF_RESOURCES || code == CL_OUT_OF_HOST_MEMORY
        || code == CL_MEM_OBJECT_ALLOCATION_FAILURE;
}

pthread_t start_thread(void *(*run)(void *), void *argument)
{
    pthread_t thread;
    OK(pthread_create(&thread, NULL, run, argument));
    return thread;
}
