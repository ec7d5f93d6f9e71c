// Command buffers and semaphores at exit.

#include "support/app.h"

// The system's headers may have another revision of these extensions.
typedef void *(*create_buffer)(cl_uint, cl_command_queue *, const cl_ulong *, cl_int *);
typedef cl_int (*record_launch)(void *, void *, const cl_ulong *, cl_kernel, cl_uint, const size_t *, const size_t *,
                                const size_t *, cl_uint, const cl_uint *, cl_uint *, void **);
typedef cl_int (*enqueue_buffer)(cl_uint, cl_command_queue *, void *, cl_uint, const cl_event *, cl_event *);
typedef void *(*create_semaphore)(cl_context, const cl_ulong *, cl_int *);
typedef cl_int (*enqueue_semaphore)(cl_command_queue, cl_uint, void **, void *, cl_uint, const cl_event *, cl_event *);
typedef cl_int (*unary)(void *);

enum { SEMAPHORE_TYPE = 0x203D, BINARY = 1, LAUNCHES = 8 };

static struct app app;
static void *commands, *semaphore;

#define EXTENSION(type, name) ((type)clGetExtensionFunctionAddressForPlatform(app.platform, #name))

static void replay(void)
{
    OK(EXTENSION(enqueue_buffer, clEnqueueCommandBufferKHR)(0, NULL, commands, NO_EVENTS));
    app.added += LAUNCHES;
}

// Leaves one replay in flight, and one behind a semaphore.
static void start(void)
{
    start_app(&app);
    commands = CREATE(EXTENSION(create_buffer, clCreateCommandBufferKHR), 1, &app.queue, NULL);
    OK(clSetKernelArg(app.add, 1, sizeof(cl_uint), &(cl_uint){1}));
    record_launch record = EXTENSION(record_launch, clCommandNDRangeKernelKHR);
    for (int i = 0; i < LAUNCHES; i++)
        OK(record(commands, NULL, NULL, app.add, 1, NULL, &(size_t){LENGTH}, NULL, 0, NULL, NULL, NULL));
    OK(EXTENSION(unary, clFinalizeCommandBufferKHR)(commands));
    const cl_ulong properties[] = {SEMAPHORE_TYPE, BINARY, 0};
    semaphore = CREATE(EXTENSION(create_semaphore, clCreateSemaphoreWithPropertiesKHR), app.context, properties);
    replay();
    OK(EXTENSION(enqueue_semaphore, clEnqueueWaitSemaphoresKHR)(app.queue, 1, &semaphore, NULL, NO_EVENTS));
    replay();
}

static void release(void)
{
    OK(EXTENSION(unary, clReleaseCommandBufferKHR)(commands));
    OK(EXTENSION(unary, clReleaseSemaphoreKHR)(semaphore));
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
    OK(EXTENSION(enqueue_semaphore, clEnqueueSignalSemaphoresKHR)(other, 1, &semaphore, NULL, NO_EVENTS));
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
