// Contexts of two devices.

#include "support/app.h"

static struct app app;
// On the second device.
static cl_command_queue other;

// Where VK_DRIVER_FILES names one driver, it is listed twice.
static void open_both(void)
{
    char *listed = getenv("VK_DRIVER_FILES"), *twin = scratch_path("twin.json"), *both;
    if (listed && !strchr(listed, ':')) {
        OK(symlink(realpath(listed, NULL), twin));
        REQUIRE(asprintf(&both, "%s:%s", listed, twin) > 0);
        OK(setenv("VK_DRIVER_FILES", both, 1));
    }
    OK(setenv("CLAST_DEVICE", "all", 1));

    cl_device_id devices[2];
    cl_uint count;
    find_device(&app);
    OK(clGetDeviceIDs(app.platform, CL_DEVICE_TYPE_ALL, 2, devices, &count));
    if (count < 2)
        skip("there is one device, and its driver cannot be listed twice");
    app.context = CREATE(clCreateContext, NULL, 2, devices, count_notice, &app);
    app.queue = new_queue(&app);
    other = CREATE(clCreateCommandQueue, app.context, devices[1], 0);
    app.buffer = new_buffer(&app);
    app.program = new_program(&app, ADD_SOURCE);
    app.add = CREATE(clCreateKernel, app.program, "add");
}

// Adds on the first device and then on the second, and waits for neither.
static void add_on_both(void)
{
    cl_event first;
    add(&app, 1, 0, NULL, &first);
    OK(enqueue_add(other, app.add, app.buffer, 2, 1, &first, NULL));
    OK(clReleaseEvent(first));
    app.added += 2;
}

static void use_late(void)
{
    OK(clFinish(other));
    check(&app);
    add_on_both();
    check_buffer(other, app.buffer, app.added);
    OK(clReleaseCommandQueue(other));
    close_app(&app);
    pass();
}

SCENARIO(late)
{
    OK(atexit(use_late));
    pass_later();
    open_both();
    // The second round has nothing left to compile while the process exits.
    add_on_both();
    OK(clFinish(other));
    add_on_both();
}

// A command on the lost device fails without waiting for the other device, which carries on.
SCENARIO(one_is_lost)
{
    open_both();
    cl_mem spare = new_buffer(&app);
    cl_event gate = CREATE(clCreateUserEvent, app.context), held, behind;
    add(&app, 1, 1, &gate, &held);
    cl_command_queue third = CREATE(clCreateCommandQueue, app.context, INFO(cl_device_id, clGetCommandQueueInfo, other, CL_QUEUE_DEVICE), 0);
    OK(enqueue_add(other, app.add, app.buffer, 1, 1, &held, &behind));

    arm(DEVICE_LOST, CALL_vkQueueSubmit, 0);
    enqueue_add(third, app.add, spare, 1, NO_EVENTS);
    EXPECT(clFinish(third), CL_OUT_OF_RESOURCES);
    EXPECT(clWaitForEvents(1, &behind), CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
    AWAIT(app.notices == 1);
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    check(&app);
}
