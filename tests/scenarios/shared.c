// Shared virtual memory, and Intel's unified kinds of it. `faults.c` covers it too.

#include "support/extensions.h"

static struct app app;
static cl_uint *shared;

static void open_or_skip(void)
{
    open_app(&app);
    if (!shared_kinds(&app))
        skip("the device has no shared virtual memory");
}

// Leaves a kernel in flight that adds 3.
static void start(void)
{
    open_or_skip();
    shared = new_shared(&app);
    OK(enqueue_add_shared(&app, shared, 3, NO_EVENTS));
}

SCENARIO(never_freed, "held released")
{
    start();
    if (variant("released"))
        close_app(&app);
    expect_log("1 clSVMAlloc");
}

static void use_late(void)
{
    if (variant("mapped")) {
        check_values(shared, 3);
        OK(clEnqueueSVMUnmap(app.queue, shared, NO_EVENTS));
    }
    check_shared(app.queue, shared, 3);
    OK(enqueue_add_shared(&app, shared, 1, NO_EVENTS));
    check_shared(app.queue, shared, 4);
    OK(clEnqueueSVMFree(app.queue, 1, (void **)&shared, NULL, NULL, NO_EVENTS));
    OK(clFinish(app.queue));

    shared = new_shared(&app);
    OK(enqueue_add_shared(&app, shared, 5, NO_EVENTS));
    check_shared(app.queue, shared, 5);
    clSVMFree(app.context, shared);
    close_app(&app);
    forbid_log("not released");
    pass();
}

SCENARIO(late, "unmapped mapped")
{
    OK(atexit(use_late));
    pass_later();
    start();
    if (variant("mapped"))
        OK(clEnqueueSVMMap(app.queue, CL_TRUE, CL_MAP_READ, shared, BYTES, NO_EVENTS));
}

typedef void *(*allocate_on_host)(cl_context, const cl_ulong *, size_t, cl_uint, cl_int *);
typedef void *(*allocate_for_device)(cl_context, cl_device_id, const cl_ulong *, size_t, cl_uint, cl_int *);
typedef cl_int (*free_unified)(cl_context, void *);

static void use_unified_late(void)
{
    static cl_uint values[LENGTH];
    if (variant("host"))
        check_values(shared, 3);
    OK(enqueue_add_shared(&app, shared, 1, NO_EVENTS));
    OK(clEnqueueSVMMemcpy(app.queue, CL_TRUE, values, shared, BYTES, NO_EVENTS));
    check_values(values, 4);
    if (variant("freed")) {
        OK(EXTENSION(free_unified, clMemBlockingFreeINTEL)(app.context, shared));
        forbid_log("MemAllocINTEL");
    } else {
        expect_log("1 cl%sMemAllocINTEL", variant("host") ? "Host" : "Device");
    }
    pass();
}

SCENARIO(unified_late, "host device", "freed leaked")
{
    static cl_uint values[LENGTH];
    OK(atexit(use_unified_late));
    pass_later();
    open_or_skip();
    if (variant("device"))
        shared = CREATE(EXTENSION(allocate_for_device, clDeviceMemAllocINTEL), app.context, app.device, NULL, BYTES, 0);
    else if (shared_kinds(&app) & CL_DEVICE_SVM_FINE_GRAIN_BUFFER)
        shared = CREATE(EXTENSION(allocate_on_host, clHostMemAllocINTEL), app.context, NULL, BYTES, 0);
    else
        skip("the device has no host allocations");
    fill_values(values, 0);
    OK(clEnqueueSVMMemcpy(app.queue, CL_TRUE, shared, values, BYTES, NO_EVENTS));
    OK(enqueue_add_shared(&app, shared, 3, NO_EVENTS));
}

SCENARIO(freed_twice_while_needed)
{
    static cl_uint values[LENGTH];
    start();
    cl_event gate = CREATE(clCreateUserEvent, app.context), read;
    OK(enqueue_add_shared(&app, shared, 1, 1, &gate, NULL));
    OK(clEnqueueSVMMemcpy(app.queue, CL_FALSE, values, shared, BYTES, 0, NULL, &read));
    clSVMFree(app.context, shared);
    clSVMFree(app.context, shared);
    expect_log("%p is not an allocation", (void *)shared);
    EXPECT(clSetKernelArgSVMPointer(app.add, 0, shared), CL_INVALID_ARG_VALUE);
    EXPECT(clEnqueueSVMMap(app.queue, CL_FALSE, CL_MAP_READ, shared, BYTES, NO_EVENTS), CL_INVALID_VALUE);
    close_app(&app);
    // New objects must not get memory that the commands still use.
    whole_app();
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    OK(clWaitForEvents(1, &read));
    check_values(values, 4);
}

SCENARIO(freed_after_its_context)
{
    start();
    close_app(&app);
    clSVMFree(app.context, shared);
    AWAIT(probe()->devices == 0);
    forbid_log("clast:");
}

static cl_event freed, after_free;
static volatile bool entered, returned;

static void CL_CALLBACK free_slowly(cl_command_queue queue, cl_uint count, void **pointers, void *data)
{
    entered = true;
    sleep_ms(300);
    REQUIRE(status_of(freed) > CL_COMPLETE);
    clSVMFree(app.context, pointers[0]);
    returned = true;
}

// Has one of clast's threads run the callback, with a kernel behind it.
static void free_with(void (CL_CALLBACK *callback)(cl_command_queue, cl_uint, void **, void *))
{
    start();
    cl_event gate = CREATE(clCreateUserEvent, app.context);
    OK(clEnqueueSVMFree(app.queue, 1, (void **)&shared, callback, NULL, 1, &gate, &freed));
    add(&app, 1, 0, NULL, &after_free);
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
}

SCENARIO(free_completes_after_its_callback, "polled finished")
{
    free_with(free_slowly);
    AWAIT(entered);
    if (variant("polled"))
        AWAIT(status_of(freed) == CL_COMPLETE);
    else
        OK(clFinish(app.queue));
    REQUIRE(returned);
    check(&app);
}

static void check_late(void)
{
    check(&app);
    pass();
}

static void CL_CALLBACK free_and_call(cl_command_queue queue, cl_uint count, void **pointers, void *data)
{
    clSVMFree(app.context, pointers[0]);
    if (variant("finishes"))
        OK(clFinish(queue));
    else if (variant("reads"))
        check(&app);
    else if (variant("polls"))
        AWAIT(status_of(after_free) == CL_COMPLETE);
    else
        exit(OWN_STATUS);
    returned = true;
}

SCENARIO(free_callback, "finishes reads polls exits", "sleeping finishing")
{
    OK(atexit(check_late));
    pass_later();
    free_with(free_and_call);
    if (variant("finishing"))
        OK(clFinish(app.queue));
    AWAIT(returned);
}

static pthread_mutex_t pool = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;

static void CL_CALLBACK free_under_lock(cl_command_queue queue, cl_uint count, void **pointers, void *data)
{
    entered = true;
    OK(pthread_mutex_lock(&pool));
    clSVMFree(app.context, pointers[0]);
    OK(pthread_mutex_unlock(&pool));
}

SCENARIO(free_callback_wants_a_held_lock, "idle busy")
{
    start();
    if (variant("idle"))
        OK(clFinish(app.queue));
    OK(pthread_mutex_lock(&pool));
    OK(clEnqueueSVMFree(app.queue, 1, (void **)&shared, free_under_lock, NULL, 0, NULL, &freed));
    cl_command_queue other = new_queue(&app);
    cl_uint added = 0;
    for (bool blocked = false; !blocked; check_buffer(other, app.buffer, ++added)) {
        blocked = entered;
        OK(enqueue_add(other, app.add, app.buffer, 1, NO_EVENTS));
    }
    OK(pthread_mutex_unlock(&pool));
    OK(clWaitForEvents(1, &freed));
}

static void CL_CALLBACK wait_for_another(cl_command_queue queue, cl_uint count, void **pointers, void *data)
{
    OK(clEnqueueSVMFree(queue, 1, pointers, free_under_lock, NULL, NO_EVENTS));
    OK(clFinish(queue));
    returned = entered;
}

SCENARIO(free_callback_waits_for_another)
{
    free_with(wait_for_another);
    AWAIT(returned);
}

SCENARIO(cycles)
{
    open_or_skip();
    struct usage before;
    for (int round = 0; round < 200; round++) {
        REQUIRE((shared = clSVMAlloc(app.context, CL_MEM_READ_WRITE, MIB / 4, 0)));
        OK(clEnqueueSVMMemFill(app.queue, shared, &round, sizeof round, MIB / 4, NO_EVENTS));
        OK(clEnqueueSVMFree(app.queue, 1, (void **)&shared, NULL, NULL, NO_EVENTS));
        OK(clFinish(app.queue));
        if (round == 20)
            before = usage();
    }
    require_no_leak(before);
}
