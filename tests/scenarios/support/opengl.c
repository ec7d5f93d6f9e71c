#include "opengl.h"

#include <dlfcn.h>
#include <malloc.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>

cl_context_properties gl_properties[7] = {CL_CONTEXT_PLATFORM, 0, CL_GL_CONTEXT_KHR};
static void *library;

void *gl_function(const char *name)
{
    void *(*find)(const char *) = dlsym(library, variant("glx") ? "glXGetProcAddress" : "eglGetProcAddress");
    void *function = *name == 'X' ? dlsym(library, name) : find(name);
    REQUIRE(function);
    return function;
}

// It ends with this process.
static void start_x_server(void)
{
    int ends[2];
    char text[32] = ":";
    OK(pipe(ends));
    if (!fork()) {
        prctl(PR_SET_PDEATHSIG, SIGTERM);
        snprintf(text, sizeof text, "%d", ends[1]);
        execlp("Xvfb", "Xvfb", "-displayfd", text, "-nolisten", "tcp", "-screen", "0", "64x64x24", NULL);
        _exit(1);
    }
    close(ends[1]);
    FILE *answer = fdopen(ends[0], "r");
    if (!fgets(text + 1, sizeof text - 1, answer))
        skip("there is no Xvfb");
    fclose(answer);
    OK(setenv("DISPLAY", strtok(text, "\n"), 1));
}

static void open_glx(void)
{
    start_x_server();
    Display *display = GL(XOpenDisplay)(NULL);
    REQUIRE(display);
    GLXFBConfig *configs = GL(glXChooseFBConfig)(display, 0, (int[]){GLX_DRAWABLE_TYPE, GLX_PBUFFER_BIT, 0}, &(int){0});
    REQUIRE(configs);
    GLXContext context = GL(glXCreateNewContext)(display, *configs, GLX_RGBA_TYPE, NULL, True);
    GLXPbuffer surface = GL(glXCreatePbuffer)(display, *configs, (int[]){GLX_PBUFFER_WIDTH, 1, GLX_PBUFFER_HEIGHT, 1, 0});
    REQUIRE(GL(glXMakeContextCurrent)(display, surface, surface, context));
    memcpy(gl_properties + 3, (intptr_t[]){(intptr_t)context, CL_GLX_DISPLAY_KHR, (intptr_t)display}, 3 * sizeof(intptr_t));
}

#define WAYLAND(side, name) ((void *(*)())dlsym(dlopen("libwayland-" #side ".so.0", RTLD_NOW), #name))
static void *connection;

// The compositor has just enough for Mesa's EGL, and ends with this process.
static EGLDisplay open_wayland(void)
{
    int ends[2];
    if (!dlopen("libwayland-server.so.0", RTLD_NOW))
        skip("there is no Wayland");
    OK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
    if (!fork()) {
        prctl(PR_SET_PDEATHSIG, SIGTERM);
        void *server = WAYLAND(server, wl_display_create)();
        WAYLAND(server, wl_display_init_shm)(server);
        WAYLAND(server, wl_client_create)(server, ends[1]);
        WAYLAND(server, wl_display_run)(server);
        _exit(1);
    }
    close(ends[1]);
    REQUIRE(connection = WAYLAND(client, wl_display_connect_to_fd)(ends[0]));
    return GL(eglGetPlatformDisplay)(EGL_PLATFORM_WAYLAND_KHR, connection, NULL);
}

static EGLDisplay open_first_device(void)
{
    EGLDeviceEXT device;
    REQUIRE(GL(eglQueryDevicesEXT)(1, &device, &(EGLint){0}));
    return GL(eglGetPlatformDisplay)(EGL_PLATFORM_DEVICE_EXT, device, NULL);
}

static void open_egl(void)
{
    EGLDisplay display = variant("wayland") ? open_wayland() : open_first_device();
    REQUIRE(GL(eglInitialize)(display, NULL, NULL));
    REQUIRE(GL(eglBindAPI)(variant("gles") ? EGL_OPENGL_ES_API : EGL_OPENGL_API));
    const EGLint version[] = {EGL_CONTEXT_MAJOR_VERSION, 3, EGL_CONTEXT_MINOR_VERSION, 2, EGL_NONE};
    EGLContext context = GL(eglCreateContext)(display, EGL_NO_CONFIG_KHR, NULL, version);
    REQUIRE(context && GL(eglMakeCurrent)(display, NULL, NULL, context));
    memcpy(gl_properties + 3, (intptr_t[]){(intptr_t)context, CL_EGL_DISPLAY_KHR, (intptr_t)display}, 3 * sizeof(intptr_t));
}

void open_with_gl(struct app *app)
{
    if (variant("twin") || variant("shader")) {
        char *path;
        if (!getenv("CLTEST_TWIN_GL"))
            skip("CLTEST_TWIN_GL names no GL");
        // The system's EGL then finds this library under the name that it looks for.
        REQUIRE(asprintf(&path, "%s/libEGL_mesa.so.0", getenv("CLTEST_TWIN_GL")) > 0);
        REQUIRE(dlopen(path, RTLD_NOW));
    }
    REQUIRE(library = dlopen(variant("glx") ? "libGLX.so.0" : "libEGL.so.1", RTLD_NOW));
    variant("glx") ? open_glx() : open_egl();

    *app = (struct app){0};
    find_device(app);
    gl_properties[1] = (intptr_t)app->platform;
    app->device = INFO(cl_device_id, clGetGLContextInfoKHR, gl_properties, CL_CURRENT_DEVICE_FOR_GL_CONTEXT_KHR);
    app->context = CREATE(clCreateContext, gl_properties, 1, &app->device, NULL, NULL);
    app->queue = new_queue(app);
    app->buffer = new_buffer(app);
    app->program = new_program(app, ADD_SOURCE);
    app->add = CREATE(clCreateKernel, app->program, "add");
}

void destroy_gl_context(void)
{
    if (variant("glx")) {
        REQUIRE(GL(glXMakeContextCurrent)(GL_DISPLAY, 0, 0, NULL));
        GL(glXDestroyContext)(GL_DISPLAY, GL_CONTEXT);
    } else {
        REQUIRE(GL(eglMakeCurrent)(GL_DISPLAY, NULL, NULL, NULL) && GL(eglDestroyContext)(GL_DISPLAY, GL_CONTEXT));
    }
}

void close_gl_display(void)
{
    // A later use of what is freed here crashes.
    mallopt(M_PERTURB, 0x55);
    variant("glx") ? GL(XCloseDisplay)(GL_DISPLAY) : GL(eglTerminate)(GL_DISPLAY);
    if (variant("wayland"))
        WAYLAND(client, wl_display_disconnect)(connection);
}
