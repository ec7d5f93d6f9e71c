// Uses the first OpenCL device in ways that need no results from it.
//
//   probe facts                             prints "NAME = VALUE" for what a family's file expects
//   probe launch SECONDS FILE OPTIONS...    launches every kernel of each file. One that takes more processor
//                                           time than that ends the probe with SIGPROF.

#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <CL/cl_ext.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

enum { BYTES = 2 << 20, LINE = 128 };

static cl_device_id device;
static cl_context context;
static cl_command_queue queue;
static cl_int code;
static struct itimerval limit;
static char *mapped[2];
static char all_options[1 << 16];

static void check(int line) {
    if (code != CL_SUCCESS) {
        fprintf(stderr, "probe.c:%d: OpenCL's error %d\n", line, code);
        exit(1);
    }
}

// For a call that returns its code, and for one that stores it in `code`.
#define MUST(call) (code = (call), check(__LINE__))
#define MADE(call) ({ typeof(call) made = (call); check(__LINE__); made; })

static unsigned long long number(cl_device_info name) {
    unsigned long long value = 0;
    MUST(clGetDeviceInfo(device, name, sizeof value, &value, NULL));
    return value;
}

static const char *text(cl_device_info name) {
    static char value[8192];
    MUST(clGetDeviceInfo(device, name, sizeof value, value, NULL));
    return value;
}

static cl_program build(const char *source, const char *options) {
    cl_program program = MADE(clCreateProgramWithSource(context, 1, &source, NULL, &code));
    if (clBuildProgram(program, 1, &device, options, NULL, NULL) != CL_SUCCESS) {
        static char log[1 << 20];
        MUST(clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, sizeof log, log, NULL));
        fputs(log, stderr);
        exit(1);
    }
    return program;
}

static cl_mem buffer(cl_mem_flags flags, void *host) {
    return MADE(clCreateBuffer(context, flags, BYTES, host, &code));
}

// Vulkan wants an image of integers where a kernel takes it for one. A test's header says which those are,
// or else an option -DUNSIGNED_kernel_argument.
static cl_channel_type channel_type(const char *source, cl_kernel kernel, cl_uint index) {
    char name[256], argument[256], pattern[600];
    sprintf(pattern, ": %u image ", index);
    const char *at = strstr(source, pattern);
    if (at && (at = strstr(at, "image_channel_data_type")) && sscanf(at, "%*s %15[A-Z]", name) == 1)
        return !strcmp(name, "SIGNED") ? CL_SIGNED_INT32 : !strcmp(name, "UNSIGNED") ? CL_UNSIGNED_INT32 : CL_FLOAT;
    MUST(clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, sizeof name, name, NULL));
    MUST(clGetKernelArgInfo(kernel, index, CL_KERNEL_ARG_NAME, sizeof argument, argument, NULL));
    sprintf(pattern, "-DUNSIGNED_%s_%s ", name, argument);
    return strstr(all_options, pattern) ? CL_UNSIGNED_INT32 : CL_FLOAT;
}

// `type` is OpenCL C's name.
static cl_mem image(const char *type, cl_channel_type channel, cl_mem texels) {
    static const struct {
        const char *name;
        cl_mem_object_type type;
    } types[] = {
        {"image1d_t", CL_MEM_OBJECT_IMAGE1D},
        {"image1d_array_t", CL_MEM_OBJECT_IMAGE1D_ARRAY},
        {"image1d_buffer_t", CL_MEM_OBJECT_IMAGE1D_BUFFER},
        {"image2d_t", CL_MEM_OBJECT_IMAGE2D},
        {"image2d_array_t", CL_MEM_OBJECT_IMAGE2D_ARRAY},
        {"image3d_t", CL_MEM_OBJECT_IMAGE3D},
    };
    cl_image_desc description = {.image_width = 8, .image_height = 8, .image_depth = 2, .image_array_size = 2};
    for (size_t i = 0; i < sizeof types / sizeof *types; i++)
        if (!strcmp(type, types[i].name))
            description.image_type = types[i].type;
    if (description.image_type == CL_MEM_OBJECT_IMAGE1D_BUFFER)
        description.buffer = texels;
    cl_image_format format = {CL_RGBA, channel};
    return MADE(clCreateImage(context, 0, &format, &description, NULL, &code));
}

// Gives the image that the argument has become, if it has.
static cl_mem set_argument(const char *source, cl_kernel kernel, cl_uint index, cl_mem data) {
    static cl_sampler sampler;
    static const char zeros[1 << 16];
    char type[256];
    cl_kernel_arg_address_qualifier space;
    MUST(clGetKernelArgInfo(kernel, index, CL_KERNEL_ARG_TYPE_NAME, sizeof type, type, NULL));
    MUST(clGetKernelArgInfo(kernel, index, CL_KERNEL_ARG_ADDRESS_QUALIFIER, sizeof space, &space, NULL));
    cl_mem made = strncmp(type, "image", 5) ? NULL : image(type, channel_type(source, kernel, index), data);
    if (!strcmp(type, "sampler_t")) {
        sampler = sampler ?: MADE(clCreateSamplerWithProperties(context, NULL, &code));
        MUST(clSetKernelArg(kernel, index, sizeof sampler, &sampler));
    } else if (space == CL_KERNEL_ARG_ADDRESS_LOCAL) {
        MUST(clSetKernelArg(kernel, index, 512, NULL));
    } else if (made || space != CL_KERNEL_ARG_ADDRESS_PRIVATE) {
        MUST(clSetKernelArg(kernel, index, sizeof data, made ? &made : &data));
    } else {
        // No query gives a value's size.
        size_t size = 1;
        while ((code = clSetKernelArg(kernel, index, size, zeros)) == CL_INVALID_ARG_SIZE && size < sizeof zeros)
            size++;
        check(__LINE__);
    }
    return made;
}

// Launches two of the kernel's largest work-groups.
static void launch(const char *source, cl_kernel kernel, cl_mem data) {
    cl_uint count;
    MUST(clGetKernelInfo(kernel, CL_KERNEL_NUM_ARGS, sizeof count, &count, NULL));
    cl_mem images[count + 1];
    for (cl_uint i = 0; i < count; i++)
        images[i] = set_argument(source, kernel, i, data);
    size_t local[3];
    MUST(clGetKernelWorkGroupInfo(kernel, device, CL_KERNEL_COMPILE_WORK_GROUP_SIZE, sizeof local, local, NULL));
    if (local[0] == 0) {
        local[1] = local[2] = 1;
        MUST(clGetKernelWorkGroupInfo(kernel, device, CL_KERNEL_WORK_GROUP_SIZE, sizeof *local, local, NULL));
    }
    size_t global[] = {2 * local[0], local[1], local[2]};
    cl_event done;
    MUST(clEnqueueNDRangeKernel(queue, kernel, 3, NULL, global, local, 0, NULL, &done));
    MUST(clWaitForEvents(1, &done));
    MUST(clReleaseEvent(done));
    for (cl_uint i = 0; i < count; i++)
        if (images[i])
            MUST(clReleaseMemObject(images[i]));
}

static void launch_all(const char *source, const char *options, cl_mem data) {
    snprintf(all_options, sizeof all_options, "%s -cl-kernel-arg-info", options);
    cl_program program = build(source, all_options);
    size_t size;
    MUST(clGetProgramInfo(program, CL_PROGRAM_KERNEL_NAMES, 0, NULL, &size));
    char names[size], *rest;
    MUST(clGetProgramInfo(program, CL_PROGRAM_KERNEL_NAMES, size, names, NULL));
    // One kernel at a time, or the others' pipelines would be made ahead, and count towards its limit.
    for (char *name = strtok_r(names, ";", &rest); name; name = strtok_r(NULL, ";", &rest)) {
        fprintf(stderr, "starting %s\n", name);
        setitimer(ITIMER_PROF, &limit, NULL);
        cl_kernel kernel = MADE(clCreateKernel(program, name, &code));
        launch(source, kernel, data);
        MUST(clReleaseKernel(kernel));
    }
    MUST(clReleaseProgram(program));
}

static char *contents(const char *path) {
    FILE *file = fopen(path, "r");
    char *all = NULL;
    if (!file || getdelim(&all, &(size_t){0}, '\0', file) < 0) {
        perror(path);
        exit(1);
    }
    fclose(file);
    return all;
}

// The device copies nothing here, so bytes come back only if the host moves them itself.
static bool transfers_directly(void) {
    static char written[BYTES], read[BYTES];
    memset(written, 'x', BYTES);
    cl_mem between = buffer(0, NULL);
    MUST(clEnqueueWriteBuffer(queue, between, CL_TRUE, 0, BYTES, written, 0, NULL, NULL));
    // This overwrites any staging memory, where the read would find the bytes too.
    MUST(clEnqueueWriteBuffer(queue, buffer(0, NULL), CL_TRUE, 0, BYTES, read, 0, NULL, NULL));
    MUST(clEnqueueReadBuffer(queue, between, CL_TRUE, 0, BYTES, read, 0, NULL, NULL));
    return !memcmp(written, read, BYTES);
}

// Whether a write to a buffer lands in the application's memory under it.
static bool uses_host_memory(void) {
    char *pages = mmap(NULL, BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    MUST(clEnqueueWriteBuffer(queue, buffer(CL_MEM_USE_HOST_PTR, pages), CL_TRUE, 0, 1, "x", 0, NULL, NULL));
    return *pages == 'x';
}

// Whether a map shows what is written to the buffer later. The map stays open.
static bool maps_in_place(cl_mem_flags flags) {
    cl_mem whole = buffer(flags, NULL);
    char *bytes = MADE(clEnqueueMapBuffer(queue, whole, CL_TRUE, CL_MAP_READ, 0, 1, 0, NULL, NULL, &code));
    MUST(clEnqueueWriteBuffer(queue, whole, CL_TRUE, BYTES - LINE, LINE, (char[LINE]){'x'}, 0, NULL, NULL));
    bool is_in_place = bytes[BYTES - LINE] == 'x';
    mapped[flags != 0] = memset(bytes, 'm', BYTES);
    return is_in_place;
}

// Runs once Vulkan is gone.
static void check_maps(void) {
    for (int i = 0; i < 2; i++)
        if (mapped[i] && (mapped[i][0] != 'm' || memcmp(mapped[i], mapped[i] + 1, BYTES - 1))) {
            fputs("a mapped pointer has lost its contents at exit\n", stderr);
            _exit(1);
        }
}

// Such as "half float" for the bits 1, 1 and 0.
static void print_chosen(const char *name, int count, const char *words[], const bool chosen[]) {
    printf("%s =", name);
    for (int i = 0; i < count; i++)
        if (chosen[i])
            printf(" %s", words[i]);
    puts("");
}

static void print_facts(void) {
    printf("profile = %s\n", text(CL_DEVICE_PROFILE));
    printf("version = %.3s\n", text(CL_DEVICE_VERSION) + strlen("OpenCL "));
    printf("compute_units = %llu\n", number(CL_DEVICE_MAX_COMPUTE_UNITS));
    printf("megahertz = %llu\n", number(CL_DEVICE_MAX_CLOCK_FREQUENCY));
    printf("cache_kib = %llu\n", number(CL_DEVICE_GLOBAL_MEM_CACHE_SIZE) >> 10);
    printf("cache_line = %llu\n", number(CL_DEVICE_GLOBAL_MEM_CACHELINE_SIZE));
    printf("work_group = %llu\n", number(CL_DEVICE_MAX_WORK_GROUP_SIZE));
    printf("work_group_multiple = %llu\n", number(CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE));
    printf("local_kib = %llu\n", number(CL_DEVICE_LOCAL_MEM_SIZE) >> 10);
    printf("char_short_half_widths = %llu %llu %llu\n", number(CL_DEVICE_PREFERRED_VECTOR_WIDTH_CHAR),
           number(CL_DEVICE_PREFERRED_VECTOR_WIDTH_SHORT), number(CL_DEVICE_PREFERRED_VECTOR_WIDTH_HALF));

    cl_device_fp_config half = number(CL_DEVICE_HALF_FP_CONFIG), single = number(CL_DEVICE_SINGLE_FP_CONFIG);
    print_chosen("denormals", 2, (const char *[]){"half", "float"},
                 (bool[]){half & CL_FP_DENORM, single & CL_FP_DENORM});
    const char *extensions = text(CL_DEVICE_EXTENSIONS);
    cl_bitfield svm = number(CL_DEVICE_SVM_CAPABILITIES);
    print_chosen("features", 8,
                 (const char *[]){"half", "double", "int64_atomics", "sub_groups", "images", "read_write_images", "svm",
                                  "host_svm"},
                 (bool[]){half, number(CL_DEVICE_DOUBLE_FP_CONFIG), strstr(extensions, "int64_base_atomics"),
                          number(CL_DEVICE_MAX_NUM_SUB_GROUPS), number(CL_DEVICE_IMAGE_SUPPORT),
                          number(CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS), svm, svm & CL_DEVICE_SVM_FINE_GRAIN_BUFFER});
    print_chosen("memory", 3, (const char *[]){"unified", "direct_transfers", "host_pointers_in_place"},
                 (bool[]){number(CL_DEVICE_HOST_UNIFIED_MEMORY), transfers_directly(), uses_host_memory()});
    print_chosen("maps_in_place", 2, (const char *[]){"plain", "alloc_host_ptr"},
                 (bool[]){maps_in_place(0), maps_in_place(CL_MEM_ALLOC_HOST_PTR)});

    cl_name_version features[128];
    size_t size;
    MUST(clGetDeviceInfo(device, CL_DEVICE_OPENCL_C_FEATURES, sizeof features, features, &size));
    printf("offers = %s", extensions);
    for (size_t i = 0; i < size / sizeof *features; i++)
        printf(" %s", features[i].name);
    puts("");

    // Every device must take these.
    void *read_only = mmap(NULL, BYTES, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    launch_all("kernel void test(global int *p) { if (*p) printf(\"%d\", *p); }", "",
               buffer(CL_MEM_READ_ONLY | CL_MEM_USE_HOST_PTR, read_only));
}

int main(int count, char **words) {
    setlinebuf(stdout);
    atexit(check_maps);
    cl_platform_id platform;
    MUST(clGetPlatformIDs(1, &platform, NULL));
    MUST(clGetDeviceIDs(platform, CL_DEVICE_TYPE_GPU, 1, &device, NULL));
    context = MADE(clCreateContext(NULL, 1, &device, NULL, NULL, &code));
    queue = MADE(clCreateCommandQueueWithProperties(context, device, NULL, &code));
    if (count == 2 && !strcmp(words[1], "facts"))
        print_facts();
    cl_mem data = buffer(0, NULL);
    limit.it_value.tv_sec = count > 2 ? atoi(words[2]) : 0;
    for (int i = 3; i + 1 < count; i += 2) {
        fputs("starting the build\n", stderr);
        clock_t start = clock();
        launch_all(contents(words[i]), words[i + 1], data);
        printf("launched in %.1f s: %s\n", (double)(clock() - start) / CLOCKS_PER_SEC, words[i]);
    }
}
