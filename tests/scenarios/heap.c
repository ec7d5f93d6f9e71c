// Running out of the C library's heap, so that even a small allocation fails.

#include <sys/resource.h>

#include "support/app.h"

static struct app app;
static struct rlimit original;

static void limit_data(size_t room)
{
    size_t pages;
    FILE *file = fopen("/proc/self/statm", "re");
    EXPECT(fscanf(file, "%*d %*d %*d %*d %*d %zu", &pages), 1);
    OK(fclose(file));
    OK(getrlimit(RLIMIT_DATA, &original));
    OK(setrlimit(RLIMIT_DATA, &(struct rlimit){pages * getpagesize() + room, original.rlim_max}));
}

// The validation layer throws an exception when it has no memory.
static void start_unvalidated(void)
{
    leave_out_validation();
    start_app(&app);
}

SCENARIO(used_up_by, "events kernels buffers held_commands")
{
    static void *objects[1 << 20];
    size_t count = 0;
    cl_int code = CL_SUCCESS;
    start_unvalidated();
    cl_event gate = CREATE(clCreateUserEvent, app.context);
    limit_data(4 * MIB);
    for (; code == CL_SUCCESS && count < COUNT(objects); count += code == CL_SUCCESS) {
        if (variant("events"))
            objects[count] = clCreateUserEvent(app.context, &code);
        else if (variant("kernels"))
            objects[count] = clCreateKernel(app.program, "add", &code);
        else if (variant("buffers"))
            objects[count] = clCreateBuffer(app.context, 0, 4, NULL, &code);
        else
            code = clEnqueueMarkerWithWaitList(app.queue, 1, &gate, (cl_event *)&objects[count]);
    }
    REQUIRE(is_shortage(code));
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    OK(clFinish(app.queue));
    while (count-- > 0)
        OK(variant("kernels") ? clReleaseKernel(objects[count])
           : variant("buffers") ? clReleaseMemObject(objects[count]) : clReleaseEvent(objects[count]));
    // What was released is room enough.
    OK(clReleaseEvent(CREATE(clCreateUserEvent, app.context)));
    OK(setrlimit(RLIMIT_DATA, &original));
    add(&app, 1, NO_EVENTS);
    check(&app);
}

// Takes every block that `malloc` can still give this thread, and returns their list.
static void **take_all(void)
{
    void **list = NULL;
    for (size_t size = MIB; size >= sizeof list; size = size > 1024 ? size / 2 : size - sizeof list)
        for (void **block; (block = malloc(size)); list = block)
            *block = list;
    return list;
}

static volatile bool is_limited;

static void *call_without_heap(void *unused)
{
    cl_int code;
    const char *source = "kernel void f(void) {}";
    AWAIT(is_limited);
    void **taken = take_all();
    for (int round = 0; round < 3; round++) {
        cl_program program = clCreateProgramWithSource(app.context, 1, &source, NULL, &code);
        REQUIRE(program || is_shortage(code));
        code = program ? clBuildProgram(program, 0, NULL, "", NULL, NULL) : code;
        REQUIRE(code == CL_SUCCESS || code == CL_BUILD_PROGRAM_FAILURE || is_shortage(code));
        REQUIRE(clReleaseEvent((cl_event)app.queue) < 0);
    }
    REQUIRE(!clCreateUserEvent(app.context, &code));
    EXPECT(code, CL_OUT_OF_HOST_MEMORY);
    for (void **next; taken; taken = next) {
        next = *taken;
        free(taken);
    }
    return NULL;
}

SCENARIO(used_up_by_the_application, "same_thread new_thread")
{
    start_unvalidated();
    pthread_t thread = variant("new_thread") ? start_thread(call_without_heap, NULL) : 0;
    limit_data(MIB);
    is_limited = true;
    if (thread)
        OK(pthread_join(thread, NULL));
    else
        call_without_heap(NULL);
    OK(setrlimit(RLIMIT_DATA, &original));
    check(&app);
    whole_app();
}

SCENARIO(used_up_at_exit, "idle work_in_flight")
{
    start_unvalidated();
    if (variant("work_in_flight")) {
        add_slowly(&app, 1, NULL);
        OK(clFinish(app.queue));
        add(&app, 1, NO_EVENTS);
    }
    probe()->may_remain = 1;
    pass();
    limit_data(MIB);
    take_all();
    exit(OWN_STATUS);
}
