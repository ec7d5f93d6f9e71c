// A plug-in that uses OpenCL, and whose destructor does too.

#include "app.h"

static struct app app;
static void (*last_wish)(void);

static void CL_CALLBACK count_call(cl_event event, cl_int status, void *calls)
{
    __sync_fetch_and_add((int *)calls, 1);
}

// Enqueues, waits for a callback, reads and releases.
static void use_and_close(void)
{
    static int calls;
    cl_event event;
    add(&app, 1, 0, NULL, &event);
    OK(clSetEventCallback(event, CL_COMPLETE, count_call, &calls));
    OK(clWaitForEvents(1, &event));
    AWAIT(calls == 1);
    OK(clReleaseEvent(event));
    check(&app);
    close_app(&app);
}

static void build_and_close(void)
{
    cl_kernel kernel = new_kernel(&app, "kernel void f(global uint *p, uint n) { p[get_global_id(0)] += 2 * n; }");
    OK(enqueue_add(app.queue, kernel, app.buffer, 4, NO_EVENTS));
    OK(clReleaseKernel(kernel));
    app.added += 8;
    use_and_close();
}

// The driver splits these over threads.
static void copy_and_close(void)
{
    const size_t size = 8 * MIB;
    char *bytes = calloc(1, size);
    cl_mem buffer = CREATE(clCreateBuffer, app.context, 0, size, NULL);
    for (int round = 1; round <= 10; round++) {
        bytes[size - 1] = round;
        OK(clEnqueueWriteBuffer(app.queue, buffer, CL_TRUE, 0, size, bytes, NO_EVENTS));
        bytes[size - 1] = 0;
        OK(clEnqueueReadBuffer(app.queue, buffer, CL_TRUE, 0, size, bytes, NO_EVENTS));
        EXPECT(bytes[size - 1], round);
    }
    OK(clReleaseMemObject(buffer));
    free(bytes);
    close_app(&app);
}

// Does the part of the scenario's variant that belongs before unloading.
void plugin_run(void)
{
    if (variant("released_before")) {
        whole_app();
    } else if (variant("first_call_in_destructor")) {
        last_wish = whole_app;
    } else if (variant("first_launch_in_destructor")) {
        open_app(&app);
        last_wish = use_and_close;
    } else if (variant("large_copies")) {
        open_app(&app);
        last_wish = copy_and_close;
    } else if (variant("work_in_flight")) {
        open_app(&app);
        add_slowly(&app, A_WHILE, NULL);
        OK(clFlush(app.queue));
        last_wish = use_and_close;
    } else {
        start_app(&app);
        last_wish = variant("build_in_destructor") ? build_and_close : use_and_close;
    }
}

__attribute__((constructor)) static void load(void)
{
    if (variant("constructor"))
        whole_app();
}

void plugin_call_last(void (*function)(void)) { last_wish = function; }

__attribute__((destructor)) static void unload(void)
{
    if (last_wish)
        last_wish();
}
