// Command buffers, semaphores and shared virtual memory, for the application of `app.h`.

#pragma once

#include "app.h"

// The system's headers may have another revision of these extensions.
typedef void *(*create_buffer)(cl_uint, cl_command_queue *, const cl_ulong *, cl_int *);
typedef cl_int (*record_launch)(void *, void *, const cl_ulong *, cl_kernel, cl_uint, const size_t *, const size_t *,
                                const size_t *, cl_uint, const cl_uint *, cl_uint *, void **);
typedef cl_int (*enqueue_buffer)(cl_uint, cl_command_queue *, void *, cl_uint, const cl_event *, cl_event *);
typedef void *(*create_semaphore)(cl_context, const cl_ulong *, cl_int *);
typedef cl_int (*enqueue_semaphore)(cl_command_queue, cl_uint, void **, void *, cl_uint, const cl_event *, cl_event *);
typedef cl_int (*unary)(void *);
typedef cl_int (*query)(void *, cl_uint, size_t, void *, size_t *);

enum {
    INVALID_COMMAND_BUFFER = -1138,
    INVALID_MUTABLE_COMMAND = -1141,
    INVALID_SEMAPHORE = -1142,
    COMMAND_BUFFER_QUEUES = 0x1294,
    COMMAND_BUFFER_REFERENCE_COUNT = 0x1296,
    MUTABLE_COMMAND_BUFFER = 0x12A1,
    SEMAPHORE_CONTEXT = 0x2039,
    SEMAPHORE_REFERENCE_COUNT = 0x203A,
    SEMAPHORE_TYPE = 0x203D,
};

// Enough to become a Vulkan command buffer of their own.
enum { LAUNCHES = 4 };

bool has_extension(struct app *app, const char *name);
// Skips the scenario on a device without it.
void require_extension(struct app *app, const char *name);

void *extension(const char *name);
#define EXTENSION(type, name) ((type)extension(#name))

// A command buffer of that many launches. `last` is null, or gets the last one's handle.
void *new_launches(struct app *app, cl_kernel kernel, size_t items, void **last);
// One whose launches each add 1 to `buffer`.
void *new_commands(struct app *app, cl_mem buffer, void **last);
cl_int enqueue_commands(cl_command_queue queue, void *commands, cl_uint count, const cl_event *after, cl_event *event);
void release_commands(void *commands);

void *new_semaphore(struct app *app);
cl_int enqueue_wait(cl_command_queue queue, void *semaphore, cl_uint count, const cl_event *after, cl_event *event);
cl_int enqueue_signal(cl_command_queue queue, void *semaphore, cl_uint count, const cl_event *after, cl_event *event);
void release_semaphore(void *semaphore);

// The kinds of shared virtual memory that the device has.
cl_bitfield shared_kinds(struct app *app);
// Shared virtual memory whose element `i` holds `i`.
cl_uint *new_shared(struct app *app);
cl_int enqueue_add_shared(struct app *app, cl_uint *shared, cl_uint n, cl_uint count, const cl_event *after, cl_event *event);
// Maps it for the check.
void check_shared(cl_command_queue queue, cl_uint *shared, cl_uint added);
