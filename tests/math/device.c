// Runs a function's statement on the first OpenCL device.

#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <float.h>
#include <stdio.h>
#include <stdlib.h>

#include "accuracy.h"

#define REQUIRE(call) require((call), #call)

static cl_device_id device;
static cl_context context;
static cl_command_queue queue;
static cl_device_fp_config configs[TYPE_COUNT];

static void require(cl_int code, const char *what) {
    if (code != CL_SUCCESS) {
        fprintf(stderr, "%s gave %d\n", what, code);
        exit(1);
    }
}

static cl_kernel build(const struct type *type, const struct function *function) {
    char source[1024], log[8192] = "";
    snprintf(source, sizeof source,
             "%s\n"
             "typedef %s T;\n"
             "kernel void check(global T *xs, global T *ys, global T *zs, global int *ns,\n"
             "                  global T *rs, global T *ss, global int *is) {\n"
             "    size_t at = get_global_id(0);\n"
             "    T x = xs[at], y = ys[at], z = zs[at], r = 0, s = 0;\n"
             "    int n = ns[at], i = 0;\n"
             "    %s;\n"
             "    rs[at] = r, ss[at] = s, is[at] = i;\n"
             "}\n",
             type->index == HALF ? "#pragma OPENCL EXTENSION cl_khr_fp16 : enable" : "", type->name,
             function->statement);
    cl_int code;
    cl_program program =
        clCreateProgramWithSource(context, 1, &(const char *){source}, NULL, &code);
    require(code, "clCreateProgramWithSource");
    code = clBuildProgram(program, 0, NULL, function->options, NULL, NULL);
    clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, sizeof log, log, NULL);
    require(code, log);
    cl_kernel kernel = clCreateKernel(program, "check", &code);
    require(code, "clCreateKernel");
    REQUIRE(clReleaseProgram(program));
    return kernel;
}

void evaluate(const struct type *type, const struct function *function, const struct columns *c) {
    enum { FIRST_RESULT = 4, ARRAY_COUNT = 7 };
    void *arrays[ARRAY_COUNT] = {c->x, c->y, c->z, c->n, c->r, c->s, c->i};
    size_t sizes[ARRAY_COUNT];
    cl_mem buffers[ARRAY_COUNT];
    cl_kernel kernel = build(type, function);
    for (int at = 0; at < ARRAY_COUNT; at++) {
        cl_int code;
        sizes[at] = c->count * (arrays[at] == c->n || arrays[at] == c->i ? 4 : type->size);
        buffers[at] = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizes[at], arrays[at], &code);
        require(code, "clCreateBuffer");
        REQUIRE(clSetKernelArg(kernel, at, sizeof(cl_mem), &buffers[at]));
    }
    REQUIRE(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &c->count, NULL, 0, NULL, NULL));
    for (int at = FIRST_RESULT; at < ARRAY_COUNT; at++)
        REQUIRE(clEnqueueReadBuffer(queue, buffers[at], CL_TRUE, 0, sizes[at], arrays[at], 0,
                                    NULL, NULL));
    for (int at = 0; at < ARRAY_COUNT; at++)
        REQUIRE(clReleaseMemObject(buffers[at]));
    REQUIRE(clReleaseKernel(kernel));
}

// OpenCL makes every device claim denormal doubles, so the claim says nothing.
static bool flushes_doubles(void) {
    double x = DBL_MIN, y = 0.5, z = 0, r = 0, s = 0;
    int n = 0, i = 0;
    evaluate(&(struct type){.name = "double", .index = DOUBLE, .size = sizeof x},
             &(struct function){.statement = "r = x * y"},
             &(struct columns){1, &x, &y, &z, &r, &s, &n, &i});
    return r == 0;
}

static void close_device(void) {
    clReleaseCommandQueue(queue);
    clReleaseContext(context);
}

void open_device(void) {
    enum { HALF_FP_CONFIG = 0x1033 };
    const cl_device_info queries[] = {HALF_FP_CONFIG, CL_DEVICE_SINGLE_FP_CONFIG,
                                      CL_DEVICE_DOUBLE_FP_CONFIG};
    cl_platform_id platform;
    cl_int code;
    REQUIRE(clGetPlatformIDs(1, &platform, NULL));
    REQUIRE(clGetDeviceIDs(platform, CL_DEVICE_TYPE_DEFAULT, 1, &device, NULL));
    context = clCreateContext(NULL, 1, &device, NULL, NULL, &code);
    require(code, "clCreateContext");
    queue = clCreateCommandQueueWithProperties(context, device, NULL, &code);
    require(code, "clCreateCommandQueueWithProperties");
    atexit(close_device);

    // A device without a type may refuse its query, which leaves the zero.
    for (int type = 0; type < TYPE_COUNT; type++)
        clGetDeviceInfo(device, queries[type], sizeof *configs, &configs[type], NULL);
    if (configs[DOUBLE] && flushes_doubles()) {
        puts("the device flushes denormal doubles");
        configs[DOUBLE] &= ~CL_FP_DENORM;
    }
}

bool device_has(const struct type *type) { return type->index == FLOAT || configs[type->index]; }
bool device_may_flush(const struct type *type) { return !(configs[type->index] & CL_FP_DENORM); }
