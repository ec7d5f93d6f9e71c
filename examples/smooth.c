// Averages each number with its neighbours, and has the off-by-one that docs/check.md finds.
// With an argument, it runs the mended kernel.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>

enum { COUNT = 1000 };

static const char *source =
    "kernel void smooth(global const float *in, global float *out, int count) {\n"
    "    int i = get_global_id(0);\n"
    "    float left = i > 0 ? in[i - 1] : in[i];\n"
    "#ifndef MENDED\n"
    "    float right = i < count ? in[i + 1] : in[i];\n"
    "#else\n"
    "    float right = i + 1 < count ? in[i + 1] : in[i];\n"
    "#endif\n"
    "    out[i] = (left + in[i] + right) / 3;\n"
    "}\n";

int main(int argc, char **argv) {
    float numbers[COUNT];
    for (int i = 0; i < COUNT; i++) numbers[i] = 3;

    cl_platform_id platform;
    cl_device_id device;
    if (clGetPlatformIDs(1, &platform, NULL) ||
        clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL)) {
        fprintf(stderr, "%s: there is no OpenCL device; `clast doctor` may tell why\n", argv[0]);
        return 2;
    }
    // A call that fails gives no object, so the launch then fails too.
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    clBuildProgram(program, 0, NULL, argc > 1 ? "-DMENDED" : "", NULL, NULL);
    cl_kernel kernel = clCreateKernel(program, "smooth", NULL);
    cl_mem in = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof numbers, numbers, NULL);
    cl_mem out = clCreateBuffer(context, 0, sizeof numbers, NULL, NULL);
    cl_int count = COUNT;
    size_t range = COUNT;
    if (clSetKernelArg(kernel, 0, sizeof in, &in) || clSetKernelArg(kernel, 1, sizeof out, &out) ||
        clSetKernelArg(kernel, 2, sizeof count, &count) ||
        clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &range, NULL, 0, NULL, NULL) ||
        clEnqueueReadBuffer(queue, out, CL_TRUE, 0, sizeof numbers, numbers, 0, NULL, NULL)) {
        fprintf(stderr, "%s: the kernel did not run; CLAST_LOG=warn tells why\n", argv[0]);
        return 2;
    }
    printf("first %g, last %g\n", numbers[0], numbers[COUNT - 1]);
    return 0;
}
