// Ending the process in the middle of things.

#include "support/app.h"

static struct app app;

SCENARIO(all_released)
{
    whole_app();
    forbid_log("clast:");
}

SCENARIO(nothing_released)
{
    start_app(&app);
    new_buffer(&app);
    new_buffer(&app);
    CREATE(clCreateUserEvent, app.context);
    expect_log("not released at exit");
    const char *counts[] = {"1 cl_context", "1 cl_command_queue", "3 cl_mem", "1 cl_program", "1 cl_kernel", "1 cl_event"};
    for (size_t i = 0; i < COUNT(counts); i++)
        expect_log("%s", counts[i]);
}

SCENARIO(nothing_logged_unasked)
{
    OK(unsetenv("CLAST_LOG"));
    start_app(&app);
    forbid_log("clast:");
}

static void leave(void)
{
    if (!variant("unflushed"))
        OK(clFlush(app.queue));
    if (variant("released"))
        close_app(&app);
}

SCENARIO(work_in_flight, "held released unflushed")
{
    static cl_uint values[LENGTH];
    start_app(&app);
    for (int i = 0; i < 3; i++)
        add_slowly(&app, A_WHILE, NULL);
    OK(clEnqueueReadBuffer(app.queue, app.buffer, CL_FALSE, 0, BYTES, values, NO_EVENTS));
    leave();
}

SCENARIO(endless_kernel, "held released")
{
    start_app(&app);
    add_slowly(&app, (cl_ulong)1 << 60, NULL);
    probe()->may_remain = 1;
    leave();
}

SCENARIO(user_event_never_fires, "held released")
{
    static cl_uint values[LENGTH];
    start_app(&app);
    cl_event gate = CREATE(clCreateUserEvent, app.context);
    add(&app, 1, 1, &gate, NULL);
    OK(clEnqueueReadBuffer(app.queue, app.buffer, CL_FALSE, 0, BYTES, values, NO_EVENTS));
    if (variant("released"))
        OK(clReleaseEvent(gate));
    leave();
}

static void *exit_soon(void *unused)
{
    sleep_ms(100);
    pass_and_exit();
}

// What the calls return is open once another thread is in `exit`.
static void *keep_busy(void *unused)
{
    cl_int code;
    cl_uint values[LENGTH], one = 1;
    const char *source = ADD_SOURCE;
    for (int round = 0;; round++) {
        if (variant("finish") || variant("blocked_finish")) {
            clFinish(app.queue);
            pause();
        } else if (variant("contexts")) {
            clReleaseContext(clCreateContext(NULL, 1, &app.device, NULL, NULL, &code));
        } else {
            char options[64];
            snprintf(options, sizeof options, "-Dadd=add%d_%d", gettid(), round);
            cl_program program = app.program;
            if (variant("builds")) {
                program = clCreateProgramWithSource(app.context, 1, &source, NULL, &code);
                clBuildProgram(program, 0, NULL, options, NULL, NULL);
            }
            cl_kernel kernel = NULL;
            clCreateKernelsInProgram(program, 1, &kernel, NULL);
            cl_mem buffer = clCreateBuffer(app.context, 0, BYTES, NULL, &code);
            clSetKernelArg(kernel, 0, sizeof buffer, &buffer);
            clSetKernelArg(kernel, 1, sizeof one, &one);
            clEnqueueNDRangeKernel(app.queue, kernel, 1, NULL, &(size_t){LENGTH}, NULL, NO_EVENTS);
            clEnqueueReadBuffer(app.queue, buffer, CL_TRUE, 0, BYTES, values, NO_EVENTS);
            clReleaseMemObject(buffer);
            clReleaseKernel(kernel);
        }
    }
    return NULL;
}

SCENARIO(from_another_thread, "finish blocked_finish builds launches contexts", "main_exits worker_exits")
{
    start_app(&app);
    if (variant("finish"))
        add_slowly(&app, 30 * A_WHILE, NULL);
    if (variant("blocked_finish"))
        add(&app, 1, 1, (cl_event[]){CREATE(clCreateUserEvent, app.context)}, NULL);
    if (variant("contexts"))
        close_app(&app);
    // The kernel may outlast the wait at exit.
    probe()->may_remain = variant("finish");
    start_thread(keep_busy, NULL);
    start_thread(variant("main_exits") ? keep_busy : exit_soon, NULL);
    (variant("main_exits") ? exit_soon : keep_busy)(NULL);
}

static volatile bool has_listed;

static void *first_use(void *unused)
{
    cl_int code;
    cl_platform_id platform;
    cl_device_id device = NULL;
    clGetPlatformIDs(1, &platform, NULL);
    clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
    has_listed = true;
    clCreateContext(NULL, 1, &device, NULL, NULL, &code);
    return NULL;
}

SCENARIO(during_first_context)
{
    start_thread(first_use, NULL);
    AWAIT(has_listed);
}

static void CL_CALLBACK exit_on_event(cl_event event, cl_int status, void *data) { pass_and_exit(); }

static void CL_CALLBACK exit_on_build(cl_program program, void *data) { pass_and_exit(); }

static void CL_CALLBACK exit_on_deletion(cl_mem memory, void *data) { pass_and_exit(); }

static void use_late(void)
{
    add(&app, 1, NO_EVENTS);
    OK(clFinish(app.queue));
    check(&app);
    close_app(&app);
}

SCENARIO(from_event_callback, "sleeping finishing user_event more_queued then_late_calls")
{
    if (variant("then_late_calls"))
        OK(atexit(use_late));
    start_app(&app);
    cl_event gate = CREATE(clCreateUserEvent, app.context), event = gate;
    if (!variant("user_event"))
        add(&app, 1, 1, &gate, &event);
    OK(clSetEventCallback(event, CL_COMPLETE, exit_on_event, NULL));
    if (variant("more_queued"))
        add_slowly(&app, A_WHILE, NULL);
    OK(clFlush(app.queue));
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    if (variant("finishing") || variant("more_queued"))
        clFinish(app.queue);
    for (;;)
        pause();
}

// What the C++ runtime calls for a library's static objects, and at its unloading.
int __cxa_atexit(void (*destructor)(void *), void *object, void *library);
void __cxa_finalize(void *library);

static void destroy_nothing(void *object) {}

// An unloaded library leaves a gap in the C library's list of handlers, where new ones then go.
SCENARIO(late_calls_after_a_gap_in_the_handlers)
{
    static char library;
    OK(atexit(use_late));
    start_app(&app);
    for (int i = 0; i < 100; i++)
        OK(__cxa_atexit(destroy_nothing, NULL, &library));
    add(&app, 1, NO_EVENTS);
    OK(clFinish(app.queue));
    __cxa_finalize(&library);
    start_thread(exit_soon, NULL);
    for (;;)
        pause();
}

SCENARIO(from_other_callback, "build deletion")
{
    start_app(&app);
    if (variant("build")) {
        const char *source = ADD_SOURCE;
        cl_program program = CREATE(clCreateProgramWithSource, app.context, 1, &source, NULL);
        OK(clBuildProgram(program, 0, NULL, "", exit_on_build, NULL));
    } else {
        OK(clSetMemObjectDestructorCallback(app.buffer, exit_on_deletion, NULL));
        add_slowly(&app, A_WHILE, NULL);
        close_app(&app);
    }
    for (;;)
        pause();
}

static void CL_CALLBACK stay(cl_event event, cl_int status, void *entered)
{
    *(volatile bool *)entered = true;
    for (;;)
        pause();
}

static void *complete(void *gate)
{
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    return NULL;
}

SCENARIO(callback_never_returns)
{
    static bool entered;
    start_app(&app);
    cl_event gate = CREATE(clCreateUserEvent, app.context), event;
    add(&app, 1, 1, &gate, &event);
    OK(clSetEventCallback(event, CL_COMPLETE, stay, &entered));
    OK(clFlush(app.queue));
    start_thread(complete, gate);
    AWAIT(entered);
}
