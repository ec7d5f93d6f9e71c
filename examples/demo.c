// An ordinary OpenCL program: multiplies two matrices on the first device and checks the product.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { SIZE = 512, TILE = 8 };

static const char *source =
    "kernel void multiply(global const float *a, global const float *b, global float *c, int n) {\n"
    "    local float a_tile[TILE][TILE], b_tile[TILE][TILE];\n"
    "    int x = get_local_id(0), y = get_local_id(1);\n"
    "    int column = get_global_id(0), row = get_global_id(1);\n"
    "    float sum = 0;\n"
    "    for (int start = 0; start < n; start += TILE) {\n"
    "        a_tile[y][x] = a[row * n + start + x];\n"
    "        b_tile[y][x] = b[(start + y) * n + column];\n"
    "        barrier(CLK_LOCAL_MEM_FENCE);\n"
    "        for (int k = 0; k < TILE; k++) sum += a_tile[y][k] * b_tile[k][x];\n"
    "        barrier(CLK_LOCAL_MEM_FENCE);\n"
    "    }\n"
    "    c[row * n + column] = sum;\n"
    "}\n";

static float a[SIZE][SIZE], b[SIZE][SIZE], product[SIZE][SIZE], expected[SIZE][SIZE];

static void check(cl_int status, const char *what) {
    if (status == CL_SUCCESS) return;
    fprintf(stderr, "%s failed with error %d; `clast doctor` may tell why\n", what, status);
    exit(1);
}

static double milliseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

static cl_kernel build(cl_context context, cl_device_id device) {
    cl_int status;
    char options[32];
    snprintf(options, sizeof options, "-DTILE=%d", TILE);
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, &status);
    check(status, "clCreateProgramWithSource");
    status = clBuildProgram(program, 1, &device, options, NULL, NULL);
    if (status == CL_BUILD_PROGRAM_FAILURE) {
        static char log[1 << 16];
        clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, sizeof log, log, NULL);
        fputs(log, stderr);
    }
    check(status, "clBuildProgram");
    cl_kernel kernel = clCreateKernel(program, "multiply", &status);
    check(status, "clCreateKernel");
    clReleaseProgram(program);
    return kernel;
}

// Runs the kernel to its end and returns how many milliseconds that took.
static double run(cl_command_queue queue, cl_kernel kernel) {
    const size_t global[] = {SIZE, SIZE}, local[] = {TILE, TILE};
    double start = milliseconds();
    check(clEnqueueNDRangeKernel(queue, kernel, 2, NULL, global, local, 0, NULL, NULL), "clEnqueueNDRangeKernel");
    check(clFinish(queue), "clFinish");
    return milliseconds() - start;
}

static int count_wrong(void) {
    int wrong = 0;
    for (int row = 0; row < SIZE; row++) {
        for (int k = 0; k < SIZE; k++)
            for (int column = 0; column < SIZE; column++) expected[row][column] += a[row][k] * b[k][column];
        for (int column = 0; column < SIZE; column++) wrong += product[row][column] != expected[row][column];
    }
    return wrong;
}

int main(void) {
    // Small whole numbers, so that the product is exact in any order of summation.
    for (int row = 0; row < SIZE; row++)
        for (int column = 0; column < SIZE; column++) {
            a[row][column] = rand() % 17 - 8;
            b[row][column] = rand() % 17 - 8;
        }

    cl_int status;
    cl_platform_id platform;
    cl_device_id device;
    char platform_name[256], device_name[256];
    check(clGetPlatformIDs(1, &platform, NULL), "clGetPlatformIDs");
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_DEFAULT, 1, &device, NULL), "clGetDeviceIDs");
    check(clGetPlatformInfo(platform, CL_PLATFORM_NAME, sizeof platform_name, platform_name, NULL), "clGetPlatformInfo");
    check(clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof device_name, device_name, NULL), "clGetDeviceInfo");
    printf("platform   %s\ndevice     %s\n", platform_name, device_name);

    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    check(status, "clCreateContext");
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, &status);
    check(status, "clCreateCommandQueue");
    double start = milliseconds();
    cl_kernel kernel = build(context, device);
    printf("build      %.1f ms\n", milliseconds() - start);

    void *matrices[] = {a, b, product};
    cl_mem buffers[3];
    for (cl_uint i = 0; i < 3; i++) {
        buffers[i] = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof a, matrices[i], &status);
        check(status, "clCreateBuffer");
        check(clSetKernelArg(kernel, i, sizeof(cl_mem), &buffers[i]), "clSetKernelArg");
    }
    check(clSetKernelArg(kernel, 3, sizeof(cl_int), &(cl_int){SIZE}), "clSetKernelArg");

    printf("first run  %.1f ms\n", run(queue, kernel));
    double time = run(queue, kernel);
    printf("next run   %.2f ms, %.1f GFLOPS\n", time, 2e-6 * SIZE * SIZE * SIZE / time);
    check(clEnqueueReadBuffer(queue, buffers[2], CL_TRUE, 0, sizeof product, product, 0, NULL, NULL),
          "clEnqueueReadBuffer");

    for (int i = 0; i < 3; i++) clReleaseMemObject(buffers[i]);
    clReleaseKernel(kernel);
    clReleaseCommandQueue(queue);
    clReleaseContext(context);

    int wrong = count_wrong();
    if (wrong)
        printf("result     WRONG in %d of %d elements\n", wrong, SIZE * SIZE);
    else
        printf("result     correct: the %d x %d product matches the host's\n", SIZE, SIZE);
    return wrong != 0;
}
