// Many threads, many commands, and commands that fail.

#include "support/extensions.h"

static struct app app;

enum { THREADS = 8, ROUNDS = 60 };

static int callbacks;

static void CL_CALLBACK count_and_release(cl_event event, cl_int status, void *data)
{
    OK(status);
    OK(clReleaseEvent(event));
    __sync_fetch_and_add(&callbacks, 1);
}

static void *work(void *unused)
{
    struct app own = app;
    if (variant("own_contexts") || variant("first_calls")) {
        open_app(&own);
    } else {
        own.queue = variant("own_queues") ? new_queue(&app) : app.queue;
        own.add = CREATE(clCreateKernel, app.program, "add");
        own.buffer = new_buffer(&app);
    }
    for (int round = 0; round < ROUNDS; round++) {
        cl_event event;
        cl_mem copy = CREATE(clCreateBuffer, own.context, 0, BYTES, NULL);
        add(&own, round, 0, NULL, &event);
        OK(clSetEventCallback(event, CL_COMPLETE, count_and_release, NULL));
        OK(clEnqueueCopyBuffer(own.queue, own.buffer, copy, 0, 0, BYTES, NO_EVENTS));
        OK(clRetainContext(own.context));
        if (round % 7 == 0)
            OK(clFinish(own.queue));
        if (round % 3 == 0)
            check_buffer(own.queue, copy, own.added);
        OK(clReleaseContext(own.context));
        OK(clReleaseMemObject(copy));
    }
    check(&own);
    if (own.context != app.context)
        close_app(&own);
    return NULL;
}

static void run_threads(void *(*run)(void *))
{
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        threads[i] = start_thread(run, NULL);
    for (int i = 0; i < THREADS; i++)
        OK(pthread_join(threads[i], NULL));
}

SCENARIO(threads, "one_queue own_queues own_contexts first_calls")
{
    if (!variant("first_calls"))
        open_app(&app);
    run_threads(work);
    AWAIT(callbacks == THREADS * ROUNDS);
}

static void *add_to_shared(void *unused)
{
    cl_kernel kernel = CREATE(clCreateKernel, app.program, "add");
    for (int round = 0; round < ROUNDS; round++)
        OK(enqueue_add(app.queue, kernel, app.buffer, 1, NO_EVENTS));
    return NULL;
}

SCENARIO(threads_on_one_buffer)
{
    open_app(&app);
    run_threads(add_to_shared);
    check_buffer(app.queue, app.buffer, THREADS * ROUNDS);
}

static void *cycle_contexts(void *unused)
{
    for (int round = 0; round < 10; round++) {
        struct app own;
        open_context(&own);
        check(&own);
        close_app(&own);
    }
    return NULL;
}

// The last context's end races with the next one's start.
SCENARIO(threads_cycling_contexts)
{
    run_threads(cycle_contexts);
    AWAIT(probe()->devices == 0);
}

static cl_event contested[2000];
static int releases;

static void *release_contested(void *unused)
{
    for (size_t i = 0; i < COUNT(contested); i++) {
        cl_int code = clReleaseEvent(contested[i]);
        REQUIRE(code == CL_SUCCESS || code == CL_INVALID_EVENT);
        __sync_fetch_and_add(&releases, code == CL_SUCCESS);
    }
    return NULL;
}

SCENARIO(threads_releasing_one_reference)
{
    OK(setenv("CLAST_LOG", "error", 1));
    open_context(&app);
    for (size_t i = 0; i < COUNT(contested); i++)
        contested[i] = CREATE(clCreateUserEvent, app.context);
    run_threads(release_contested);
    EXPECT(releases, COUNT(contested));
}

SCENARIO(launches_without_a_flush, "enqueued recorded")
{
    start_app(&app);
    size_t before = usage().resident;
    // The host must get ahead of the device.
    if (variant("recorded"))
        add_slowly(&app, 40 * A_WHILE, NULL);
    while (app.added < 100000) {
        if (variant("enqueued")) {
            add(&app, 1, NO_EVENTS);
            continue;
        }
        void *commands = new_commands(&app, app.buffer, NULL);
        OK(enqueue_commands(app.queue, commands, NO_EVENTS));
        release_commands(commands);
        app.added += LAUNCHES;
    }
    size_t queued = usage().resident;
    check(&app);
    size_t peak = usage().peak_resident > queued ? usage().peak_resident : queued;
    if (peak >= before + 128 * MIB)
        fail(__FILE__, __LINE__, "from %zu to %zu MiB", before / MIB, peak / MIB);
}

static void *run_chain(void *unused)
{
    start_app(&app);
    cl_command_queue queues[2] = {app.queue, new_queue(&app)};
    cl_event gate = CREATE(clCreateUserEvent, app.context), last = gate;
    OK(clRetainEvent(gate));
    for (int link = 0; link < 20000; link++) {
        cl_event next;
        if (variant("markers"))
            OK(clEnqueueMarkerWithWaitList(queues[link % 2], 1, &last, &next));
        else
            OK(enqueue_add(queues[link % 2], app.add, app.buffer, 1, 1, &last, &next));
        OK(clReleaseEvent(last));
        last = next;
    }
    OK(clFlush(queues[0]));
    OK(clFlush(queues[1]));
    REQUIRE(status_of(last) > CL_RUNNING);
    if (!variant("abandoned")) {
        OK(clSetUserEventStatus(gate, variant("fails") ? -1 : CL_COMPLETE));
        EXPECT(clWaitForEvents(1, &last), variant("fails") ? CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST : CL_SUCCESS);
        app.added += variant("kernels") ? 20000 : 0;
        check(&app);
    }
    OK(clReleaseEvent(gate));
    OK(clReleaseEvent(last));
    OK(clReleaseCommandQueue(queues[1]));
    close_app(&app);
    return NULL;
}

// A recursion along the chain would overflow the thread's stack.
SCENARIO(chain, "kernels markers fails abandoned")
{
    pthread_t thread;
    pthread_attr_t attributes;
    OK(pthread_attr_init(&attributes));
    OK(pthread_attr_setstacksize(&attributes, MIB));
    OK(pthread_create(&thread, &attributes, run_chain, NULL));
    OK(pthread_join(thread, NULL));
}

static void CL_CALLBACK enqueue_next(cl_event event, cl_int status, void *data)
{
    OK(status);
    OK(clReleaseEvent(event));
    if (__sync_add_and_fetch(&callbacks, 1) == 500)
        return;
    OK(enqueue_add(app.queue, app.add, app.buffer, 1, 0, NULL, &event));
    OK(clSetEventCallback(event, CL_COMPLETE, enqueue_next, NULL));
    OK(clFlush(app.queue));
}

SCENARIO(callbacks_that_enqueue)
{
    open_app(&app);
    enqueue_next(CREATE(clCreateUserEvent, app.context), CL_COMPLETE, NULL);
    AWAIT(callbacks == 500);
    check_buffer(app.queue, app.buffer, 499);
}

static void CL_CALLBACK count_failure(cl_event event, cl_int status, void *data)
{
    REQUIRE(status < 0);
    __sync_fetch_and_add(&callbacks, 1);
}

static void *fail_soon(void *gate)
{
    sleep_ms(50);
    OK(clSetUserEventStatus(gate, -1234));
    return NULL;
}

SCENARIO(failed_event, "before_the_wait during_the_wait")
{
    start_app(&app);
    cl_command_queue other = new_queue(&app);
    cl_uint values[LENGTH] = {0};
    cl_event events[4] = {CREATE(clCreateUserEvent, app.context)};
    OK(enqueue_add(app.queue, app.add, app.buffer, 1, 1, &events[0], &events[1]));
    OK(clEnqueueWriteBuffer(other, app.buffer, CL_FALSE, 0, BYTES, values, 1, &events[1], &events[2]));
    OK(clEnqueueMarkerWithWaitList(app.queue, 1, &events[2], &events[3]));
    for (size_t i = 0; i < COUNT(events); i++)
        OK(clSetEventCallback(events[i], CL_COMPLETE, count_failure, NULL));

    pthread_t thread = start_thread(fail_soon, events[0]);
    if (variant("before_the_wait"))
        OK(pthread_join(thread, NULL));
    EXPECT(clEnqueueReadBuffer(other, app.buffer, CL_TRUE, 0, BYTES, values, 1, &events[3], NULL),
           CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
    EXPECT(clWaitForEvents(COUNT(events), events), CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
    EXPECT(status_of(events[0]), -1234);
    for (size_t i = 0; i < COUNT(events); i++)
        REQUIRE(status_of(events[i]) < 0);
    OK(clSetEventCallback(events[3], CL_COMPLETE, count_failure, NULL));
    AWAIT(callbacks == COUNT(events) + 1);

    // The failed commands did not run, and both queues still work.
    OK(clFinish(app.queue));
    check_buffer(other, app.buffer, app.added);
    add(&app, 1, NO_EVENTS);
    check(&app);
}

// A batch that is the same as a finished one is not recorded again. The kernel does not branch, so
// that its arguments fit in push constants on every driver.
SCENARIO(one_launch_over_and_over)
{
    open_app(&app);
    cl_kernel kernel = new_kernel(&app, "kernel void f(global uint *p) { p[get_local_id(0)]++; }");
    OK(clSetKernelArg(kernel, 0, sizeof app.buffer, &app.buffer));
    size_t size = 1;
    for (int round = 0; round < ROUNDS; round++) {
        if (round == ROUNDS / 2)
            probe()->was_made[CALL_vkEndCommandBuffer] = 0;
        OK(clEnqueueNDRangeKernel(app.queue, kernel, 1, NULL, &size, &size, NO_EVENTS));
        OK(clFinish(app.queue));
    }
    REQUIRE(!probe()->was_made[CALL_vkEndCommandBuffer]);
    cl_uint first;
    OK(clEnqueueReadBuffer(app.queue, app.buffer, CL_TRUE, 0, sizeof first, &first, NO_EVENTS));
    REQUIRE(first == ROUNDS);
}
