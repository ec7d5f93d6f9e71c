// Command buffers and semaphores. `handles.c` and `faults.c` cover them too.

#include "support/extensions.h"

static struct app app;
static void *commands, *semaphore;

static void replay(void)
{
    OK(enqueue_commands(app.queue, commands, NO_EVENTS));
    app.added += LAUNCHES;
}

// Leaves one replay in flight, and one behind a semaphore.
static void start(void)
{
    start_app(&app);
    commands = new_commands(&app, app.buffer, NULL);
    semaphore = new_semaphore(&app);
    replay();
    OK(enqueue_wait(app.queue, semaphore, NO_EVENTS));
    replay();
}

static void release(void)
{
    release_commands(commands);
    release_semaphore(semaphore);
    close_app(&app);
}

SCENARIO(never_signalled, "held released")
{
    start();
    if (variant("released")) {
        release();
        AWAIT(probe()->devices == 0);
    } else {
        expect_log("1 cl_command_buffer_khr, 1 cl_semaphore_khr");
    }
}

static void use_late(void)
{
    cl_command_queue other = new_queue(&app);
    OK(enqueue_signal(other, semaphore, NO_EVENTS));
    replay();
    check(&app);
    OK(clReleaseCommandQueue(other));
    release();
    pass();
}

SCENARIO(late)
{
    OK(atexit(use_late));
    pass_later();
    start();
}

static void CL_CALLBACK stay_or_exit(cl_event event, cl_int status, void *entered)
{
    if (variant("exits"))
        exit(OWN_STATUS);
    *(volatile bool *)entered = true;
    for (;;)
        pause();
}

// The wait is enqueued before its signal, and the callbacks' thread is not to be had.
SCENARIO(signalled_beside_a_callback, "stays exits")
{
    static volatile bool entered;
    if (variant("exits"))
        OK(atexit(use_late));
    pass_later();
    start();
    cl_event gate = CREATE(clCreateUserEvent, app.context);
    OK(clSetEventCallback(gate, CL_COMPLETE, stay_or_exit, (void *)&entered));
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    AWAIT(entered);
    use_late();
}

SCENARIO(refused_signal_is_repeated)
{
    start_app(&app);
    semaphore = new_semaphore(&app);
    cl_command_queue timed = CREATE(clCreateCommandQueue, app.context, app.device, CL_QUEUE_PROFILING_ENABLE);
    // Only a signal that follows unfinished work is timed by the device.
    cl_event slow, event;
    // One work-item cannot run in slices, behind which the signal would wait on the host.
    cl_kernel kernel = new_kernel(&app, "kernel void spin(global uint *p, uint rounds) {"
                                        "    uint x = *p;"
                                        "    while (rounds--) x = x * x + (x >> 7) + 1;"
                                        "    *p = x;"
                                        "}");
    OK(clSetKernelArg(kernel, 0, sizeof app.buffer, &app.buffer));
    OK(clSetKernelArg(kernel, 1, sizeof(cl_uint), &(cl_uint){20 * A_WHILE}));
    for (;;) {
        OK(clEnqueueNDRangeKernel(app.queue, kernel, 1, NULL, &(size_t){1}, NULL, 0, NULL, &slow));
        arm(HOST_MEMORY_ONCE, CALL_vkCreateQueryPool, 0);
        if (enqueue_signal(timed, semaphore, 1, &slow, &event) != CL_SUCCESS)
            break;
        if (status_of(slow) > CL_COMPLETE)
            skip("the device takes no timestamps");
        // This thread was held up until the kernel had ended.
        probe()->fault = NO_FAULT;
        OK(enqueue_wait(app.queue, semaphore, NO_EVENTS));
        OK(clFinish(app.queue));
    }
    OK(enqueue_signal(timed, semaphore, NO_EVENTS));
    OK(enqueue_wait(timed, semaphore, 0, NULL, &event));
    OK(clWaitForEvents(1, &event));
}

SCENARIO(work_outlives_its_owners)
{
    static cl_uint values[LENGTH];
    start();
    cl_command_queue other = new_queue(&app);
    cl_event gate = CREATE(clCreateUserEvent, app.context), read;
    OK(enqueue_signal(other, semaphore, 1, &gate, NULL));
    OK(clEnqueueReadBuffer(app.queue, app.buffer, CL_FALSE, 0, BYTES, values, 0, NULL, &read));
    OK(clReleaseCommandQueue(other));
    release();
    whole_app();
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    OK(clWaitForEvents(1, &read));
    check_values(values, app.added);
}

SCENARIO(parent_from_child)
{
    void *launch;
    start_app(&app);
    commands = new_commands(&app, app.buffer, &launch);
    semaphore = new_semaphore(&app);
    close_app(&app);
    query buffer_info = EXTENSION(query, clGetCommandBufferInfoKHR), launch_info = EXTENSION(query, clGetMutableCommandInfoKHR);
    REQUIRE(INFO(void *, launch_info, launch, MUTABLE_COMMAND_BUFFER) == commands);
    REQUIRE(INFO(cl_command_queue, buffer_info, commands, COMMAND_BUFFER_QUEUES) == app.queue);
    REQUIRE(INFO(cl_context, EXTENSION(query, clGetSemaphoreInfoKHR), semaphore, SEMAPHORE_CONTEXT) == app.context);
    OK(clRetainCommandQueue(app.queue));
    OK(clRetainContext(app.context));
    OK(clRetainMemObject(app.buffer));
    replay();
    release_commands(commands);
    release_semaphore(semaphore);
    // A launch's handle ends with its command buffer.
    EXPECT(launch_info(launch, MUTABLE_COMMAND_BUFFER, 0, NULL, NULL), INVALID_MUTABLE_COMMAND);
    check(&app);
    app.program = NULL;
    close_app(&app);
    forbid_log("not released");
}

SCENARIO(cycles)
{
    start_app(&app);
    struct usage before;
    for (int round = 0; round < 300; round++) {
        commands = new_commands(&app, app.buffer, &(void *){NULL});
        semaphore = new_semaphore(&app);
        OK(enqueue_signal(app.queue, semaphore, NO_EVENTS));
        OK(enqueue_wait(app.queue, semaphore, NO_EVENTS));
        replay();
        release_commands(commands);
        release_semaphore(semaphore);
        check(&app);
        if (round == 20)
            before = usage();
    }
    require_no_leak(before);
    close_app(&app);
    AWAIT(probe()->devices == 0);
}

enum { THREADS = 4, ROUNDS = 20 };

static void *replay_often(void *unused)
{
    for (int round = 0; round < ROUNDS; round++)
        OK(enqueue_commands(app.queue, commands, NO_EVENTS));
    OK(clFinish(app.queue));
    return NULL;
}

SCENARIO(threads)
{
    pthread_t threads[THREADS];
    open_app(&app);
    commands = new_commands(&app, app.buffer, NULL);
    for (int i = 0; i < THREADS; i++)
        threads[i] = start_thread(replay_often, NULL);
    for (int i = 0; i < THREADS; i++)
        OK(pthread_join(threads[i], NULL));
    check_buffer(app.queue, app.buffer, THREADS * ROUNDS * LAUNCHES);
}
