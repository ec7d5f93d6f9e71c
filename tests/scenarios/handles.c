// Reference counts, and handles that are not what they should be.

#include "support/extensions.h"

#include <CL/cl_ext.h>

static struct app app;

enum kind { CONTEXT, QUEUE, PROGRAM, KERNEL, BUFFER, EVENT, COMMANDS, SEMAPHORE, SAMPLER, KINDS };

// The loader exports no extension function.
#define FORWARD(type)                                                                                           \
    static cl_int clRetain##type(void *object) { return ((unary)extension("clRetain" #type "KHR"))(object); }   \
    static cl_int clRelease##type(void *object) { return ((unary)extension("clRelease" #type "KHR"))(object); } \
    static cl_int clGet##type##Info(void *object, cl_uint name, size_t size, void *value, size_t *size_ret)     \
    {                                                                                                           \
        return ((query)extension("clGet" #type "InfoKHR"))(object, name, size, value, size_ret);                \
    }
FORWARD(CommandBuffer)
FORWARD(Semaphore)

static const struct {
    const char *name;
    cl_int invalid;
    cl_int (*retain)(void *), (*release)(void *);
    cl_int (*query)(void *, cl_uint, size_t, void *, size_t *);
    cl_uint reference_count;
} kinds[KINDS] = {
#define KIND(name, code, type, info, count) \
    {name, code, (void *)clRetain##type, (void *)clRelease##type, (void *)clGet##info##Info, count}
    KIND("cl_context", CL_INVALID_CONTEXT, Context, Context, CL_CONTEXT_REFERENCE_COUNT),
    KIND("cl_command_queue", CL_INVALID_COMMAND_QUEUE, CommandQueue, CommandQueue, CL_QUEUE_REFERENCE_COUNT),
    KIND("cl_program", CL_INVALID_PROGRAM, Program, Program, CL_PROGRAM_REFERENCE_COUNT),
    KIND("cl_kernel", CL_INVALID_KERNEL, Kernel, Kernel, CL_KERNEL_REFERENCE_COUNT),
    KIND("cl_mem", CL_INVALID_MEM_OBJECT, MemObject, MemObject, CL_MEM_REFERENCE_COUNT),
    KIND("cl_event", CL_INVALID_EVENT, Event, Event, CL_EVENT_REFERENCE_COUNT),
    KIND("cl_command_buffer_khr", INVALID_COMMAND_BUFFER, CommandBuffer, CommandBuffer, COMMAND_BUFFER_REFERENCE_COUNT),
    KIND("cl_semaphore_khr", INVALID_SEMAPHORE, Semaphore, Semaphore, SEMAPHORE_REFERENCE_COUNT),
    KIND("cl_sampler", CL_INVALID_SAMPLER, Sampler, Sampler, CL_SAMPLER_REFERENCE_COUNT),
};

// One object of each kind that the device has. Returns how many that is.
static int make_objects(struct app *owner, void *objects[KINDS])
{
    cl_event event;
    open_app(owner);
    add(owner, 1, 0, NULL, &event);
    void *made[KINDS] = {owner->context, owner->queue, owner->program, owner->add, owner->buffer, event};
    made[COMMANDS] = new_commands(owner, owner->buffer, NULL);
    made[SEMAPHORE] = new_semaphore(owner);
    if (INFO(cl_bool, clGetDeviceInfo, owner->device, CL_DEVICE_IMAGE_SUPPORT))
        made[SAMPLER] = CREATE(clCreateSampler, owner->context, CL_FALSE, CL_ADDRESS_NONE, CL_FILTER_NEAREST);
    memcpy(objects, made, sizeof made);
    return made[SAMPLER] ? KINDS : SAMPLER;
}

static void require_invalid(int kind, void *handle)
{
    cl_uint count;
    EXPECT(kinds[kind].release(handle), kinds[kind].invalid);
    EXPECT(kinds[kind].retain(handle), kinds[kind].invalid);
    EXPECT(kinds[kind].query(handle, kinds[kind].reference_count, sizeof count, &count, NULL), kinds[kind].invalid);
}

// Uses whatever is still held.
static void use(struct app *owner, void *objects[KINDS])
{
    for (int kind = 0; kind < KINDS; kind++)
        if (objects[kind])
            REQUIRE(INFO(cl_uint, kinds[kind].query, objects[kind], kinds[kind].reference_count) > 0);
    if (objects[PROGRAM])
        OK(clReleaseKernel(CREATE(clCreateKernel, owner->program, "add")));
    if (objects[QUEUE] && objects[BUFFER]) {
        check(owner);
        if (objects[KERNEL])
            add(owner, 1, NO_EVENTS);
    }
    if (objects[COMMANDS]) {
        OK(enqueue_commands(owner->queue, objects[COMMANDS], NO_EVENTS));
        owner->added += LAUNCHES;
    }
    if (objects[SEMAPHORE] && objects[QUEUE]) {
        OK(enqueue_signal(owner->queue, objects[SEMAPHORE], NO_EVENTS));
        OK(enqueue_wait(owner->queue, objects[SEMAPHORE], NO_EVENTS));
    }
    if (objects[EVENT] && !objects[QUEUE])
        OK(clWaitForEvents(1, (cl_event *)&objects[EVENT]));
}

SCENARIO(any_order)
{
    srand(1);
    for (int round = 0; round < 2 * KINDS; round++) {
        void *objects[KINDS];
        int left = make_objects(&app, objects);
        // Each kind goes first in turn.
        for (int kind = round % left; left > 0; kind = rand() % KINDS) {
            if (!objects[kind])
                continue;
            OK(kinds[kind].release(objects[kind]));
            objects[kind] = NULL;
            left--;
            use(&app, objects);
        }
        AWAIT(probe()->devices == 0);
    }
    forbid_log("clast:");
}

static void *held[KINDS];
static int callbacks;

static void CL_CALLBACK release_all(cl_event event, cl_int status, void *data)
{
    for (int i = 0; i < KINDS; i++) {
        int kind = variant("context_first") ? i : KINDS - 1 - i;
        if (held[kind])
            OK(kinds[kind].release(held[kind]));
    }
    OK(clReleaseEvent(event));
    __sync_fetch_and_add(&callbacks, 1);
}

SCENARIO(release_from_event_callback, "context_first context_last")
{
    make_objects(&app, held);
    cl_event gate = CREATE(clCreateUserEvent, app.context), event;
    add(&app, 1, 1, &gate, &event);
    add_slowly(&app, A_WHILE, NULL);
    OK(clSetEventCallback(event, CL_COMPLETE, release_all, NULL));
    OK(clFlush(app.queue));
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    OK(clReleaseEvent(gate));
    AWAIT(callbacks == 1 && probe()->devices == 0);
    whole_app();
    forbid_log("clast:");
}

static void CL_CALLBACK close_on_deletion(cl_mem memory, void *data)
{
    close_app(&app);
    __sync_fetch_and_add(&callbacks, 1);
}

SCENARIO(release_from_destructor_callback)
{
    start_app(&app);
    cl_mem buffer = new_buffer(&app);
    OK(clSetMemObjectDestructorCallback(buffer, close_on_deletion, NULL));
    OK(clEnqueueCopyBuffer(app.queue, app.buffer, buffer, 0, 0, BYTES, NO_EVENTS));
    OK(clFlush(app.queue));
    OK(clReleaseMemObject(buffer));
    AWAIT(callbacks == 1 && probe()->devices == 0);
}

static char order[16];

static void CL_CALLBACK note_deletion(void *object, void *letter)
{
    order[__sync_fetch_and_add(&callbacks, 1)] = *(char *)letter;
}

// An object's callbacks run in reverse, after those of its children and once no command uses it.
SCENARIO(destructor_callbacks)
{
    start_app(&app);
    cl_mem part = CREATE(clCreateSubBuffer, app.buffer, 0, CL_BUFFER_CREATE_TYPE_REGION, &(cl_buffer_region){0, BYTES});
    OK(clSetContextDestructorCallback(app.context, (void *)note_deletion, "f"));
    OK(clSetContextDestructorCallback(app.context, (void *)note_deletion, "e"));
    OK(clSetMemObjectDestructorCallback(app.buffer, (void *)note_deletion, "d"));
    OK(clSetMemObjectDestructorCallback(app.buffer, (void *)note_deletion, "c"));
    OK(clSetMemObjectDestructorCallback(part, (void *)note_deletion, "b"));
    OK(clSetMemObjectDestructorCallback(part, (void *)note_deletion, "a"));
    cl_event gate = CREATE(clCreateUserEvent, app.context);
    OK(enqueue_add(app.queue, app.add, part, 1, 1, &gate, NULL));
    OK(clReleaseMemObject(part));
    close_app(&app);
    sleep_ms(50);
    EXPECT(callbacks, 0);
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    OK(clReleaseEvent(gate));
    AWAIT(strlen(order) >= 6);
    sleep_ms(50);
    if (strcmp(order, "abcdef"))
        fail(__FILE__, __LINE__, "the order is %s", order);
}

// Applications free a host pointer in the callback, and expect that once the queue has finished.
SCENARIO(deleted_once_finished)
{
    start_app(&app);
    for (int round = 1; round < 16; round++) {
        cl_mem buffer = new_buffer(&app);
        OK(clSetMemObjectDestructorCallback(buffer, (void *)note_deletion, "x"));
        OK(enqueue_add(app.queue, app.add, buffer, 1, NO_EVENTS));
        OK(clFinish(app.queue));
        OK(clReleaseMemObject(buffer));
        EXPECT(callbacks, round);
    }
}

SCENARIO(work_outlives_its_owners, "running blocked")
{
    static cl_uint values[LENGTH];
    start_app(&app);
    cl_event gate = CREATE(clCreateUserEvent, app.context), read;
    add_slowly(&app, A_WHILE, NULL);
    add(&app, 2, variant("blocked"), variant("blocked") ? &gate : NULL, NULL);
    OK(clEnqueueReadBuffer(app.queue, app.buffer, CL_FALSE, 0, BYTES, values, 0, NULL, &read));
    close_app(&app);
    // New objects must not get memory that the commands still use.
    whole_app();
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    AWAIT(status_of(read) <= CL_COMPLETE);
    OK(status_of(read));
    check_values(values, app.added);
}

SCENARIO(parent_from_child)
{
    void *objects[KINDS];
    make_objects(&app, objects);
    release_commands(objects[COMMANDS]);
    release_semaphore(objects[SEMAPHORE]);
    cl_mem part = CREATE(clCreateSubBuffer, app.buffer, 0, CL_BUFFER_CREATE_TYPE_REGION, &(cl_buffer_region){0, 64});
    OK(clFinish(app.queue));
    struct app before = app;
    OK(clReleaseProgram(app.program));
    OK(clReleaseMemObject(app.buffer));
    OK(clReleaseCommandQueue(app.queue));
    OK(clReleaseContext(app.context));

    REQUIRE(INFO(cl_program, clGetKernelInfo, app.add, CL_KERNEL_PROGRAM) == before.program);
    REQUIRE(INFO(cl_mem, clGetMemObjectInfo, part, CL_MEM_ASSOCIATED_MEMOBJECT) == before.buffer);
    REQUIRE(INFO(cl_command_queue, clGetEventInfo, objects[EVENT], CL_EVENT_COMMAND_QUEUE) == before.queue);
    REQUIRE(INFO(cl_context, clGetMemObjectInfo, part, CL_MEM_CONTEXT) == before.context);
    for (int kind = CONTEXT; kind <= BUFFER; kind++)
        OK(kinds[kind].retain(objects[kind]));
    OK(clReleaseKernel(app.add));
    OK(clReleaseKernel(app.add));
    OK(clReleaseMemObject(part));
    OK(clReleaseEvent(objects[EVENT]));

    app.add = CREATE(clCreateKernel, app.program, "add");
    OK(clReleaseMemObject(new_buffer(&app)));
    add(&app, 1, NO_EVENTS);
    check(&app);
    close_app(&app);
}

// Each parent is released twice while its children and a command still need it.
SCENARIO(second_release_while_needed)
{
    static cl_uint values[LENGTH];
    void *objects[KINDS];
    int count = make_objects(&app, objects);
    cl_event gate = CREATE(clCreateUserEvent, app.context), read;
    add(&app, 1, 1, &gate, NULL);
    OK(clEnqueueReadBuffer(app.queue, app.buffer, CL_FALSE, 0, BYTES, values, 0, NULL, &read));
    for (int kind = 0; kind < count; kind++) {
        OK(kinds[kind].release(objects[kind]));
        EXPECT(kinds[kind].release(objects[kind]), kinds[kind].invalid);
        expect_log("%s %p", kinds[kind].name, objects[kind]);
    }
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    OK(clWaitForEvents(1, &read));
    check_values(values, app.added);
}

SCENARIO(stale, "fresh after_20000_held after_20000_released")
{
    struct app old;
    void *objects[KINDS];
    start_app(&app);
    int count = make_objects(&old, objects);
    OK(clFinish(old.queue));
    for (int kind = count; kind-- > 0;)
        OK(kinds[kind].release(objects[kind]));

    static void *newer[20000];
    size_t newer_count = variant("fresh") ? 0 : COUNT(newer);
    for (size_t i = 0; i < newer_count; i++) {
        newer[i] = i % 2 ? (void *)CREATE(clCreateUserEvent, app.context) : CREATE(clCreateBuffer, app.context, 0, 4, NULL);
        if (variant("after_20000_released"))
            OK(kinds[i % 2 ? EVENT : BUFFER].release(newer[i]));
    }
    for (int kind = 0; kind < count; kind++) {
        require_invalid(kind, objects[kind]);
        expect_log("%s %p", kinds[kind].name, objects[kind]);
    }
    cl_uint value;
    cl_event event = objects[EVENT];
    EXPECT(clSetKernelArg(app.add, 0, sizeof old.buffer, &old.buffer), CL_INVALID_MEM_OBJECT);
    EXPECT(clEnqueueReadBuffer(app.queue, old.buffer, CL_TRUE, 0, 4, &value, NO_EVENTS), CL_INVALID_MEM_OBJECT);
    EXPECT(clEnqueueReadBuffer(old.queue, app.buffer, CL_TRUE, 0, 4, &value, NO_EVENTS), CL_INVALID_COMMAND_QUEUE);
    EXPECT(clEnqueueTask(app.queue, old.add, NO_EVENTS), CL_INVALID_KERNEL);
    EXPECT(clEnqueueMarkerWithWaitList(app.queue, 1, &event, NULL), CL_INVALID_EVENT_WAIT_LIST);
    EXPECT(clWaitForEvents(1, &event), CL_INVALID_EVENT);
    EXPECT(enqueue_commands(app.queue, objects[COMMANDS], NO_EVENTS), INVALID_COMMAND_BUFFER);
    EXPECT(enqueue_wait(app.queue, objects[SEMAPHORE], NO_EVENTS), INVALID_SEMAPHORE);
    for (size_t i = 0; variant("after_20000_held") && i < newer_count; i++)
        OK(kinds[i % 2 ? EVENT : BUFFER].release(newer[i]));
    add(&app, 1, NO_EVENTS);
    check(&app);
}

// A kernel holds no reference to its arguments, but a launch must not reach freed memory.
SCENARIO(argument_released_before_launch)
{
    start_app(&app);
    cl_mem buffer = new_buffer(&app);
    OK(clSetKernelArg(app.add, 0, sizeof buffer, &buffer));
    OK(clReleaseMemObject(buffer));
    cl_mem successor = new_buffer(&app);
    cl_int code = clEnqueueNDRangeKernel(app.queue, app.add, 1, NULL, &(size_t){LENGTH}, NULL, NO_EVENTS);
    REQUIRE(code == CL_SUCCESS || code == CL_INVALID_KERNEL_ARGS || code == CL_INVALID_MEM_OBJECT);
    check_buffer(app.queue, successor, 0);
}

SCENARIO(null_or_wrong_kind)
{
    void *objects[KINDS];
    int count = make_objects(&app, objects);
    for (int kind = 0; kind < KINDS; kind++) {
        require_invalid(kind, NULL);
        require_invalid(kind, app.device);
        require_invalid(kind, app.platform);
        for (int other = 0; other < count; other++)
            if (other != kind)
                require_invalid(kind, objects[other]);
    }
    for (int kind = 0; kind < count; kind++) {
        EXPECT(clRetainDevice(objects[kind]), CL_INVALID_DEVICE);
        expect_log("%p is a", objects[kind]);
    }
    // These reach the driver without the loader looking at them.
    cl_mem junk[] = {(cl_mem)app.queue, (cl_mem)&app, (cl_mem)1, (cl_mem)-1};
    for (size_t i = 0; i < COUNT(junk); i++) {
        EXPECT(clSetKernelArg(app.add, 0, sizeof junk[i], &junk[i]), CL_INVALID_MEM_OBJECT);
        EXPECT(clEnqueueCopyBuffer(app.queue, junk[i], app.buffer, 0, 0, 4, NO_EVENTS), CL_INVALID_MEM_OBJECT);
        EXPECT(clEnqueueMarkerWithWaitList(app.queue, 1, (cl_event *)&junk[i], NULL), CL_INVALID_EVENT_WAIT_LIST);
    }
    use(&app, objects);
    for (int kind = 0; kind < count; kind++)
        OK(kinds[kind].release(objects[kind]));
    forbid_log("not released");
}

SCENARIO(root_device)
{
    find_device(&app);
    for (int round = 0; round < 6; round++) {
        OK(round == 3 ? clRetainDevice(app.device) : clReleaseDevice(app.device));
        EXPECT(INFO(cl_uint, clGetDeviceInfo, app.device, CL_DEVICE_REFERENCE_COUNT), 1);
    }
    whole_app();
    REQUIRE(INFO(cl_platform_id, clGetDeviceInfo, app.device, CL_DEVICE_PLATFORM) == app.platform);
}

SCENARIO(extension_functions_outlive_contexts)
{
    open_context(&app);
    cl_int (*get_platforms)(cl_uint, cl_platform_id *, cl_uint *) =
        clGetExtensionFunctionAddressForPlatform(app.platform, "clIcdGetPlatformIDsKHR");
    cl_command_queue (*create_queue)(cl_context, cl_device_id, const cl_ulong *, cl_int *) =
        clGetExtensionFunctionAddressForPlatform(app.platform, "clCreateCommandQueueWithPropertiesKHR");
    REQUIRE(get_platforms && create_queue);
    close_app(&app);
    AWAIT(probe()->devices == 0);

    cl_platform_id platform;
    OK(get_platforms(1, &platform, NULL));
    REQUIRE(platform == app.platform);
    start_app(&app);
    app.queue = CREATE(create_queue, app.context, app.device, NULL);
    add(&app, 1, NO_EVENTS);
    check(&app);
}
