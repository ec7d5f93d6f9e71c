// A small OpenCL application, in steps that scenarios arrange. Each step fails the scenario if a call
// fails.

#pragma once

#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_1_APIS
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <pthread.h>

#include "scenario.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { LENGTH = 256, BYTES = LENGTH * sizeof(cl_uint) };

// The buffer's element `i` holds `i + added`.
struct app {
    cl_platform_id platform;
    cl_device_id device;
    cl_context context;
    cl_command_queue queue;
    cl_program program;
    // add(global uint *p, uint n) adds `n` to each element.
    cl_kernel add;
    cl_mem buffer;
    cl_uint added;
    // How often the context's callback has run.
    int notices;
};

extern const char ADD_SOURCE[];

// Calls a function whose last parameter is `errcode_ret`, and requires success.
#define CREATE(function, ...)                                         \
    ({                                                                \
        cl_int code_ = 1;                                             \
        __auto_type object_ = function(__VA_ARGS__, &code_);          \
        expect_value(__FILE__, __LINE__, #function, code_, CL_SUCCESS); \
        REQUIRE(object_);                                             \
        object_;                                                      \
    })

// The answer to a query, as in `INFO(cl_uint, clGetEventInfo, event, CL_EVENT_REFERENCE_COUNT)`.
#define INFO(type, function, ...)                                  \
    ({                                                             \
        type answer_;                                              \
        OK(function(__VA_ARGS__, sizeof answer_, &answer_, NULL)); \
        answer_;                                                   \
    })

// An empty wait list and no event.
#define NO_EVENTS 0, NULL, NULL

void find_device(struct app *app);
void count_notice(const char *message, const void *details, size_t size, void *app);
// Makes the context, the queue and the buffer.
void open_context(struct app *app);
// Also builds the kernel.
void open_app(struct app *app);
// Also runs the kernel and checks its result.
void start_app(struct app *app);
void close_app(struct app *app);
// All of the above on an application of its own.
void whole_app(void);

cl_command_queue new_queue(struct app *app);
// A buffer whose element `i` holds `i`.
cl_mem new_buffer(struct app *app);
// A 16 by 16 image of `CL_RGBA` bytes, with the same contents. Null on a device without images.
cl_mem new_image(struct app *app);
cl_program new_program(struct app *app, const char *source);
// The only kernel of a new program, which is released.
cl_kernel new_kernel(struct app *app, const char *source);

cl_int enqueue_add(cl_command_queue queue, cl_kernel add, cl_mem buffer, cl_uint n, cl_uint count,
                   const cl_event *after, cl_event *event);
// Enqueues the kernel on the application's queue and buffer.
void add(struct app *app, cl_uint n, cl_uint count, const cl_event *after, cl_event *event);
// Enqueues a kernel that goes round a loop, and then adds 1.
void add_slowly(struct app *app, cl_ulong rounds, cl_event *event);
// Enough for a kernel to be still running when the next few calls are made.
enum { A_WHILE = 3000000 };

void fill_values(cl_uint *values, cl_uint added);
void check_values(const cl_uint *values, cl_uint added);
void check_buffer(cl_command_queue queue, cl_mem buffer, cl_uint added);
void check_image(cl_command_queue queue, cl_mem image);
void check(struct app *app);

cl_int status_of(cl_event event);
// Whether the code is one with which the specification lets a call run out of resources.
bool is_shortage(cl_int code);

pthread_t start_thread(void *(*run)(void *), void *argument);

#ifdef __cplusplus
}
#endif
