// OpenCL moves particles in a vertex buffer, and OpenGL draws them from there. No window is needed.
// The last picture is checked against particles that the host has moved, and saved if a file is named.
//
//     cc examples/particles.c -o particles -lOpenCL -lEGL -lOpenGL
//     clast run -- ./particles picture.ppm

#define CL_TARGET_OPENCL_VERSION 300
#define GL_GLEXT_PROTOTYPES
#include <CL/cl_gl.h>
#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GL/glcorearb.h>
#include <stdio.h>
#include <stdlib.h>

enum { SIDE = 256, COUNT = 4096, FRAMES = 60 };

// Positions and speeds are in 256ths of a pixel, so that every device gives the same picture.
struct particle {
    cl_int x, y, speed_x, speed_y;
};

// Gravity pulls a particle down, and it bounces off the floor and the walls.
#define STEP(p)                                    \
    p.speed_y -= 12;                               \
    if (p.x + p.speed_x < 0 || p.x + p.speed_x >= 65536) \
        p.speed_x = -p.speed_x;                    \
    if (p.y + p.speed_y < 0)                       \
        p.speed_y = -p.speed_y * 3 / 4;            \
    p.x += p.speed_x;                              \
    p.y += p.speed_y;
#define TEXT(...) #__VA_ARGS__
#define EXPANDED_TEXT(...) TEXT(__VA_ARGS__)

static const char *KERNEL = EXPANDED_TEXT(
    struct particle { int x, y, speed_x, speed_y; };
    kernel void move(global struct particle *all) {
        struct particle p = all[get_global_id(0)];
        STEP(p)
        all[get_global_id(0)] = p;
    });

static const char *VERTEX_SHADER = "#version 330\n" TEXT(
    layout(location = 0) in ivec2 position;
    void main() { gl_Position = vec4((vec2(position / 256) + 0.5) / 128 - 1, 0, 1); });

static const char *FRAGMENT_SHADER = "#version 330\n" TEXT(
    out vec4 colour;
    void main() { colour = vec4(1, 0.6, 0.2, 1); });

static void require(int condition, const char *step)
{
    if (!condition) {
        fprintf(stderr, "cannot %s\n", step);
        exit(1);
    }
}

// Makes a context current, with a framebuffer and a program to draw points.
static void start_gl(void)
{
    EGLDeviceEXT device;
    EGLint count = 0;
    ((PFNEGLQUERYDEVICESEXTPROC)eglGetProcAddress("eglQueryDevicesEXT"))(1, &device, &count);
    require(count, "find an EGL device");
    EGLDisplay display = eglGetPlatformDisplay(EGL_PLATFORM_DEVICE_EXT, device, NULL);
    require(eglInitialize(display, NULL, NULL) && eglBindAPI(EGL_OPENGL_API), "start EGL");
    const EGLint version[] = {EGL_CONTEXT_MAJOR_VERSION, 3, EGL_CONTEXT_MINOR_VERSION, 3, EGL_NONE};
    EGLContext context = eglCreateContext(display, EGL_NO_CONFIG_KHR, EGL_NO_CONTEXT, version);
    require(context && eglMakeCurrent(display, EGL_NO_SURFACE, EGL_NO_SURFACE, context), "make a GL context");

    GLuint framebuffer, picture, program = glCreateProgram();
    glGenFramebuffers(1, &framebuffer);
    glBindFramebuffer(GL_FRAMEBUFFER, framebuffer);
    glGenRenderbuffers(1, &picture);
    glBindRenderbuffer(GL_RENDERBUFFER, picture);
    glRenderbufferStorage(GL_RENDERBUFFER, GL_RGBA8, SIDE, SIDE);
    glFramebufferRenderbuffer(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_RENDERBUFFER, picture);
    glViewport(0, 0, SIDE, SIDE);
    for (int i = 0; i < 2; i++) {
        GLuint shader = glCreateShader(i ? GL_FRAGMENT_SHADER : GL_VERTEX_SHADER);
        glShaderSource(shader, 1, i ? &FRAGMENT_SHADER : &VERTEX_SHADER, NULL);
        glCompileShader(shader);
        glAttachShader(program, shader);
    }
    glLinkProgram(program);
    glUseProgram(program);
}

int main(int argc, char **argv)
{
    static struct particle particles[COUNT];
    for (int i = 0; i < COUNT; i++)
        particles[i] = (struct particle){128 * 256, 0, i * 37 % 1001 - 500, 300 + i * 101 % 899};

    start_gl();
    GLuint layout, vertices;
    glGenVertexArrays(1, &layout);
    glBindVertexArray(layout);
    glGenBuffers(1, &vertices);
    glBindBuffer(GL_ARRAY_BUFFER, vertices);
    glBufferData(GL_ARRAY_BUFFER, sizeof particles, particles, GL_DYNAMIC_DRAW);
    glVertexAttribIPointer(0, 2, GL_INT, sizeof *particles, NULL);
    glEnableVertexAttribArray(0);

    cl_platform_id platform;
    cl_device_id device;
    require(!clGetPlatformIDs(1, &platform, NULL), "find an OpenCL platform");
    const cl_context_properties sharing[] = {
        CL_CONTEXT_PLATFORM, (cl_context_properties)platform,
        CL_GL_CONTEXT_KHR, (cl_context_properties)eglGetCurrentContext(),
        CL_EGL_DISPLAY_KHR, (cl_context_properties)eglGetCurrentDisplay(),
        0,
    };
    require(!clGetGLContextInfoKHR(sharing, CL_CURRENT_DEVICE_FOR_GL_CONTEXT_KHR, sizeof device, &device, NULL),
            "find the GL context's device");
    cl_context context = clCreateContext(sharing, 1, &device, NULL, NULL, NULL);
    require(context != NULL, "make a context that shares with GL");
    cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
    cl_program program = clCreateProgramWithSource(context, 1, &KERNEL, NULL, NULL);
    require(!clBuildProgram(program, 0, NULL, NULL, NULL, NULL), "build the kernel");
    cl_kernel move = clCreateKernel(program, "move", NULL);
    cl_mem shared = clCreateFromGLBuffer(context, CL_MEM_READ_WRITE, vertices, NULL);
    require(!clSetKernelArg(move, 0, sizeof shared, &shared) && shared, "share the vertex buffer");

    // The GL context is current on this thread, so the calls of both APIs happen in this order.
    for (int frame = 0; frame < FRAMES; frame++) {
        require(!clEnqueueAcquireGLObjects(queue, 1, &shared, 0, NULL, NULL)
                    && !clEnqueueNDRangeKernel(queue, move, 1, NULL, &(size_t){COUNT}, NULL, 0, NULL, NULL)
                    && !clEnqueueReleaseGLObjects(queue, 1, &shared, 0, NULL, NULL),
                "move the particles");
        glClear(GL_COLOR_BUFFER_BIT);
        glDrawArrays(GL_POINTS, 0, COUNT);
    }
    static unsigned char picture[SIDE][SIDE][3], is_lit[SIDE][SIDE];
    glReadPixels(0, 0, SIDE, SIDE, GL_RGB, GL_UNSIGNED_BYTE, picture);
    require(glGetError() == GL_NO_ERROR, "draw");

    for (int i = 0; i < COUNT; i++) {
        for (int frame = 0; frame < FRAMES; frame++) {
            STEP(particles[i])
        }
        is_lit[particles[i].y / 256][particles[i].x / 256] = 1;
    }
    int lit = 0, wrong = 0;
    for (int y = 0; y < SIDE; y++) {
        for (int x = 0; x < SIDE; x++) {
            lit += is_lit[y][x];
            wrong += picture[y][x][0] != 255 * is_lit[y][x];
        }
    }
    printf("%d particles light %d pixels after %d frames, and %d pixels are wrong\n", COUNT, lit, FRAMES, wrong);

    if (argc > 1) {
        FILE *file = fopen(argv[1], "wb");
        require(file != NULL, "create the picture's file");
        fprintf(file, "P6 %d %d 255\n", SIDE, SIDE);
        for (int y = SIDE - 1; y >= 0; y--)
            fwrite(picture[y], sizeof *picture, 1, file);
        require(!fclose(file), "save the picture");
    }
    clReleaseMemObject(shared);
    clReleaseKernel(move);
    clReleaseProgram(program);
    clReleaseCommandQueue(queue);
    clReleaseContext(context);
    return wrong != 0;
}
