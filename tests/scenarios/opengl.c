// Objects that an application shares between GL and OpenCL.

#include "support/extensions.h"
#include "support/opengl.h"

static struct app app;

static cl_int acquire(cl_mem memory) { return clEnqueueAcquireGLObjects(app.queue, 1, &memory, NO_EVENTS); }

static cl_int release(cl_mem memory) { return clEnqueueReleaseGLObjects(app.queue, 1, &memory, NO_EVENTS); }

static void require_images(void)
{
    if (variant("shader"))
        OK(setenv("CLAST_QUIRKS", "+slow_at_copying_textures", 1));
    find_device(&app);
    if (!INFO(cl_bool, clGetDeviceInfo, app.device, CL_DEVICE_IMAGE_SUPPORT))
        skip("the device lacks __opencl_c_images");
}

// Gives the bound buffer the values of `fill_values`.
static void fill_buffer(cl_uint added)
{
    cl_uint values[LENGTH];
    fill_values(values, added);
    GL(glBufferSubData)(GL_ARRAY_BUFFER, 0, BYTES, values);
}

static void check_gl_buffer(cl_uint added)
{
    check_values(GL(glMapBufferRange)(GL_ARRAY_BUFFER, 0, BYTES, GL_MAP_READ_BIT), added);
    REQUIRE(GL(glUnmapBuffer)(GL_ARRAY_BUFFER));
}

// It stays bound.
static GLuint new_gl_buffer(void)
{
    GLuint name = GENERATE(glGenBuffers);
    GL(glBindBuffer)(GL_ARRAY_BUFFER, name);
    GL(glBufferData)(GL_ARRAY_BUFFER, BYTES, NULL, GL_DYNAMIC_DRAW);
    fill_buffer(0);
    return name;
}

// It stays bound, and needs only its base level.
static GLuint new_texture(GLenum target)
{
    GLuint name = GENERATE(glGenTextures);
    GL(glBindTexture)(target, name);
    GL(glTexParameteri)(target, GL_TEXTURE_MIN_FILTER, GL_NEAREST);
    GL(glTexParameteri)(target, GL_TEXTURE_MAG_FILTER, GL_NEAREST);
    return name;
}

static void add_between(cl_mem buffer, cl_uint n)
{
    OK(acquire(buffer));
    OK(enqueue_add(app.queue, app.add, buffer, n, NO_EVENTS));
    OK(release(buffer));
}

// Bytes that make valid numbers of every type, and that no conversion changes.
static const unsigned char *pattern(int seed)
{
    static unsigned char bytes[8][4096];
    for (int i = 0; i < 4096; i++)
        bytes[seed][i] = 0x20 + (i * 7 + i / 31 + seed * 5) % 0x1c;
    return bytes[seed];
}

// Requires that the image has the pattern `found`, and gives it the pattern `left`.
static void exchange(cl_mem image, const size_t size[3], int found, int left)
{
    unsigned char bytes[4096];
    const size_t origin[3] = {0}, texel = INFO(size_t, clGetImageInfo, image, CL_IMAGE_ELEMENT_SIZE);
    OK(acquire(image));
    OK(clEnqueueReadImage(app.queue, image, CL_TRUE, origin, size, 0, 0, bytes, NO_EVENTS));
    if (found >= 0)
        OK(memcmp(bytes, pattern(found), size[0] * size[1] * size[2] * texel));
    OK(clEnqueueWriteImage(app.queue, image, CL_FALSE, origin, size, 0, 0, pattern(left), NO_EVENTS));
    OK(release(image));
}

// Each attachment gets its own, since NVIDIA's GL remembers a texture's layer for a renderbuffer.
static void new_framebuffer(void) { GL(glBindFramebuffer)(GL_FRAMEBUFFER, GENERATE(glGenFramebuffers)); }

// Requires that what is attached to the framebuffer has these RGBA bytes.
static void check_attachment(int width, int height, const unsigned char *wanted)
{
    unsigned char bytes[4096];
    GL(glReadPixels)(0, 0, width, height, GL_RGBA, GL_UNSIGNED_BYTE, bytes);
    OK(GL(glGetError)());
    OK(memcmp(bytes, wanted, 4 * width * height));
}

// There is no glFinish or clFinish, since the calls of one thread are in order.
SCENARIO(buffers, "gl gles glx twin")
{
    open_with_gl(&app);
    GLuint name = new_gl_buffer();
    // State that a copy in the application's context would trip over, or change.
    GL(glBindBuffer)(GL_COPY_READ_BUFFER, name);
    GL(glEnable)(0);
    cl_mem buffer = CREATE(clCreateFromGLBuffer, app.context, CL_MEM_READ_WRITE, name);
    for (cl_uint start = 0; start < 300; start += 100) {
        fill_buffer(start);
        add_between(buffer, 5);
        check_gl_buffer(start + 5);
    }
    GLint bound;
    GL(glGetIntegerv)(GL_COPY_READ_BUFFER, &bound);
    EXPECT(bound, name);
    EXPECT(GL(glGetError)(), GL_INVALID_ENUM);
    EXPECT(variant("glx") ? GL(glXGetCurrentContext)() : GL(eglGetCurrentContext)(), GL_CONTEXT);

    cl_gl_object_type type;
    OK(clGetGLObjectInfo(buffer, &type, (GLuint *)&bound));
    REQUIRE(type == CL_GL_OBJECT_BUFFER && bound == name);
    OK(clReleaseMemObject(buffer));
    close_app(&app);
}

SCENARIO(every_target, "gl gles twin shader")
{
    static const struct {
        GLenum target;
        int level;
        size_t size[3];
    } cases[] = {
        {GL_TEXTURE_2D, 0, {13, 7, 1}},
        {GL_TEXTURE_2D, 2, {5, 3, 1}},
        {GL_TEXTURE_CUBE_MAP_NEGATIVE_Y, 1, {6, 6, 1}},
        {GL_TEXTURE_3D, 1, {5, 3, 4}},
        {GL_TEXTURE_2D_ARRAY, 1, {5, 3, 4}},
        // OpenGL ES lacks the rest.
        {GL_TEXTURE_RECTANGLE, 0, {13, 7, 1}},
        {GL_TEXTURE_1D, 1, {13, 1, 1}},
        {GL_TEXTURE_1D_ARRAY, 1, {13, 7, 1}},
    };
    OK(setenv("CLAST_LOG", "info", 1));
    require_images();
    open_with_gl(&app);
    if (variant("shader"))
        expect_log("a shader to copy textures");
    if (variant("twin") || variant("shader")) {
        expect_log("shared by a copy on the device");
        expect_log("shared through a buffer on the device");
        forbid_log("through the host");
    }
    for (int i = 0; i < (variant("gles") ? 5 : COUNT(cases)); i++) {
        GLenum target = cases[i].target, whole = target == GL_TEXTURE_CUBE_MAP_NEGATIVE_Y ? GL_TEXTURE_CUBE_MAP : target;
        int level = cases[i].level, width = cases[i].size[0], height = cases[i].size[1], depth = cases[i].size[2];
        GLuint name = new_texture(whole);
        if (target == GL_TEXTURE_1D) {
            GL(glTexStorage1D)(whole, level + 1, GL_RGBA8, width << level);
            GL(glTexSubImage1D)(target, level, 0, width, GL_RGBA, GL_UNSIGNED_BYTE, pattern(0));
        } else if (depth == 1) {
            GL(glTexStorage2D)(whole, level + 1, GL_RGBA8, width << level, height << (target == GL_TEXTURE_1D_ARRAY ? 0 : level));
            GL(glTexSubImage2D)(target, level, 0, 0, width, height, GL_RGBA, GL_UNSIGNED_BYTE, pattern(0));
        } else {
            GL(glTexStorage3D)(whole, level + 1, GL_RGBA8, width << level, height << level, depth << (target == GL_TEXTURE_3D ? level : 0));
            GL(glTexSubImage3D)(target, level, 0, 0, 0, width, height, depth, GL_RGBA, GL_UNSIGNED_BYTE, pattern(0));
        }
        cl_mem image = CREATE(clCreateFromGLTexture, app.context, CL_MEM_READ_WRITE, target, level, name);
        EXPECT(INFO(GLenum, clGetGLTextureInfo, image, CL_GL_TEXTURE_TARGET), target);
        EXPECT(INFO(GLint, clGetGLTextureInfo, image, CL_GL_MIPMAP_LEVEL), level);
        exchange(image, cases[i].size, 0, 1);

        // Of several layers, the last is checked.
        new_framebuffer();
        int layers = target == GL_TEXTURE_1D_ARRAY ? height : depth, rows = height * depth / layers;
        if (layers > 1)
            GL(glFramebufferTextureLayer)(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, name, level, layers - 1);
        else if (target == GL_TEXTURE_1D)
            GL(glFramebufferTexture1D)(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, target, name, level);
        else
            GL(glFramebufferTexture2D)(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, target, name, level);
        check_attachment(width, rows, pattern(1) + 4 * width * rows * (layers - 1));
        OK(clReleaseMemObject(image));
    }

    GLuint renderbuffer = GENERATE(glGenRenderbuffers);
    GL(glBindRenderbuffer)(GL_RENDERBUFFER, renderbuffer);
    GL(glRenderbufferStorage)(GL_RENDERBUFFER, GL_RGBA8, 13, 7);
    new_framebuffer();
    GL(glFramebufferRenderbuffer)(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_RENDERBUFFER, renderbuffer);
    cl_mem image = CREATE(clCreateFromGLRenderbuffer, app.context, CL_MEM_READ_WRITE, renderbuffer);
    exchange(image, (size_t[]){13, 7, 1}, -1, 2);
    check_attachment(13, 7, pattern(2));
    exchange(image, (size_t[]){13, 7, 1}, 2, 3);

    GLuint buffer = new_gl_buffer(), texture = GENERATE(glGenTextures);
    GL(glBufferSubData)(GL_ARRAY_BUFFER, 256, 512, pattern(4));
    GL(glBindTexture)(GL_TEXTURE_BUFFER, texture);
    GL(glTexBufferRange)(GL_TEXTURE_BUFFER, GL_RGBA8, buffer, 256, 512);
    exchange(CREATE(clCreateFromGLTexture, app.context, 0, GL_TEXTURE_BUFFER, 0, texture), (size_t[]){128, 1, 1}, 4, 5);
    OK(memcmp(GL(glMapBufferRange)(GL_ARRAY_BUFFER, 256, 512, GL_MAP_READ_BIT), pattern(5), 512));
}

SCENARIO(formats, "gl twin shader")
{
    static const struct {
        GLenum internal, format, type;
        cl_image_format wanted;
    } cases[] = {
        {GL_R8, GL_RED, GL_UNSIGNED_BYTE, {CL_R, CL_UNORM_INT8}},
        {GL_RG8_SNORM, GL_RG, GL_BYTE, {CL_RG, CL_SNORM_INT8}},
        {GL_R16I, GL_RED_INTEGER, GL_SHORT, {CL_R, CL_SIGNED_INT16}},
        {GL_RG32UI, GL_RG_INTEGER, GL_UNSIGNED_INT, {CL_RG, CL_UNSIGNED_INT32}},
        {GL_RGBA8I, GL_RGBA_INTEGER, GL_BYTE, {CL_RGBA, CL_SIGNED_INT8}},
        {GL_RGBA16, GL_RGBA, GL_UNSIGNED_SHORT, {CL_RGBA, CL_UNORM_INT16}},
        {GL_RGBA16F, GL_RGBA, GL_HALF_FLOAT, {CL_RGBA, CL_HALF_FLOAT}},
        {GL_RGBA32F, GL_RGBA, GL_FLOAT, {CL_RGBA, CL_FLOAT}},
        {GL_RGBA, GL_RGBA, GL_UNSIGNED_BYTE, {CL_RGBA, CL_UNORM_INT8}},
        {GL_SRGB8_ALPHA8, GL_RGBA, GL_UNSIGNED_BYTE, {CL_sRGBA, CL_UNORM_INT8}},
        {GL_DEPTH_COMPONENT16, GL_DEPTH_COMPONENT, GL_UNSIGNED_SHORT, {CL_DEPTH, CL_UNORM_INT16}},
        {GL_DEPTH_COMPONENT32F, GL_DEPTH_COMPONENT, GL_FLOAT, {CL_DEPTH, CL_FLOAT}},
    };
    require_images();
    open_with_gl(&app);
    GL(glPixelStorei)(GL_UNPACK_ALIGNMENT, 1);
    GL(glPixelStorei)(GL_PACK_ALIGNMENT, 1);
    for (int i = 0; i < COUNT(cases); i++) {
        unsigned char bytes[4096];
        GLuint name = new_texture(GL_TEXTURE_2D);
        // With this filter a texture of integers is incomplete, and a shader cannot reach it.
        if (cases[i].internal == GL_RGBA8I)
            GL(glTexParameteri)(GL_TEXTURE_2D, GL_TEXTURE_MAG_FILTER, GL_LINEAR);
        GL(glTexImage2D)(GL_TEXTURE_2D, 0, cases[i].internal, 13, 7, 0, cases[i].format, cases[i].type, pattern(0));
        cl_mem image = CREATE(clCreateFromGLTexture, app.context, CL_MEM_READ_WRITE, GL_TEXTURE_2D, 0, name);
        cl_image_format found = INFO(cl_image_format, clGetImageInfo, image, CL_IMAGE_FORMAT);
        OK(memcmp(&found, &cases[i].wanted, sizeof found));
        exchange(image, (size_t[]){13, 7, 1}, 0, 1);
        GL(glGetTexImage)(GL_TEXTURE_2D, 0, cases[i].format, cases[i].type, bytes);
        if (memcmp(bytes, pattern(1), INFO(size_t, clGetMemObjectInfo, image, CL_MEM_SIZE)))
            fail(__FILE__, __LINE__, "GL has other texels in format %#x", cases[i].internal);
    }
}

// Such a texture cannot be attached to a framebuffer, through which OpenGL ES reads.
SCENARIO(unsized_floats, "gles")
{
    require_images();
    open_with_gl(&app);
    GLuint name = new_texture(GL_TEXTURE_2D);
    GL(glTexImage2D)(GL_TEXTURE_2D, 0, GL_RGBA, 13, 7, 0, GL_RGBA, GL_FLOAT, pattern(0));
    cl_mem image = CREATE(clCreateFromGLTexture, app.context, CL_MEM_READ_WRITE, GL_TEXTURE_2D, 0, name);
    exchange(image, (size_t[]){13, 7, 1}, 0, 1);
    exchange(image, (size_t[]){13, 7, 1}, 1, 2);
}

// Large enough for a device to tile it, and in a format that is copied there and one that is not.
SCENARIO(a_kernel_filters_a_texture, "sized unsized", "gl twin")
{
    enum { WIDTH = 700, HEIGHT = 500 };
    static cl_uint texels[HEIGHT * WIDTH];
    require_images();
    open_with_gl(&app);
    cl_kernel invert = new_kernel(&app, "kernel void invert(read_only image2d_t from, write_only image2d_t to) {"
                                        "    int2 at = (int2)(get_global_id(0), get_global_id(1));"
                                        "    write_imagef(to, (int2)(699 - at.x, at.y), 1 - read_imagef(from, at));"
                                        "}");
    GLuint names[2];
    cl_mem images[2];
    for (int i = 0; i < 2; i++) {
        names[i] = new_texture(GL_TEXTURE_2D);
        GL(glTexImage2D)(GL_TEXTURE_2D, 0, variant("sized") ? GL_RGBA8 : GL_RGBA, WIDTH, HEIGHT, 0, GL_RGBA, GL_UNSIGNED_BYTE, NULL);
        images[i] = CREATE(clCreateFromGLTexture, app.context, i ? CL_MEM_WRITE_ONLY : CL_MEM_READ_ONLY, GL_TEXTURE_2D, 0, names[i]);
        OK(clSetKernelArg(invert, i, sizeof *images, images + i));
    }
    for (cl_uint frame = 1; frame <= 3; frame++) {
        for (cl_uint i = 0; i < COUNT(texels); i++)
            texels[i] = i * frame * 2654435761u;
        GL(glBindTexture)(GL_TEXTURE_2D, names[0]);
        GL(glTexSubImage2D)(GL_TEXTURE_2D, 0, 0, 0, WIDTH, HEIGHT, GL_RGBA, GL_UNSIGNED_BYTE, texels);
        OK(clEnqueueAcquireGLObjects(app.queue, 2, images, NO_EVENTS));
        OK(clEnqueueNDRangeKernel(app.queue, invert, 2, NULL, (size_t[]){WIDTH, HEIGHT}, NULL, NO_EVENTS));
        OK(clEnqueueReleaseGLObjects(app.queue, 2, images, NO_EVENTS));
        GL(glBindTexture)(GL_TEXTURE_2D, names[1]);
        GL(glGetTexImage)(GL_TEXTURE_2D, 0, GL_RGBA, GL_UNSIGNED_BYTE, texels);
        for (cl_uint i = 0; i < COUNT(texels); i++)
            EXPECT(texels[i + WIDTH - 1 - i % WIDTH * 2], ~(i * frame * 2654435761u));
    }
}

// clast records such launches once, which must not leave out an image's copies.
SCENARIO(a_command_buffer_writes_a_texture, "gl twin")
{
    require_images();
    open_with_gl(&app);
    GLuint name = new_texture(GL_TEXTURE_2D);
    GL(glTexImage2D)(GL_TEXTURE_2D, 0, GL_RGBA, 1, 1, 0, GL_RGBA, GL_UNSIGNED_BYTE, NULL);
    cl_mem image = CREATE(clCreateFromGLTexture, app.context, 0, GL_TEXTURE_2D, 0, name);
    cl_kernel paint = new_kernel(&app, "kernel void paint(write_only image2d_t to) { write_imagef(to, (int2)0, 1); }");
    OK(clSetKernelArg(paint, 0, sizeof image, &image));
    void *commands = new_launches(&app, paint, 1, NULL);
    for (int frame = 0; frame < 4; frame++) {
        cl_uint texel = 0;
        GL(glTexSubImage2D)(GL_TEXTURE_2D, 0, 0, 0, 1, 1, GL_RGBA, GL_UNSIGNED_BYTE, &texel);
        OK(acquire(image));
        OK(enqueue_commands(app.queue, commands, NO_EVENTS));
        OK(release(image));
        GL(glGetTexImage)(GL_TEXTURE_2D, 0, GL_RGBA, GL_UNSIGNED_BYTE, &texel);
        EXPECT(texel, ~0u);
    }
}

SCENARIO(depth_renderbuffers, "gl twin")
{
    const GLenum formats[] = {GL_DEPTH_COMPONENT, GL_DEPTH_COMPONENT16, GL_DEPTH_COMPONENT24, GL_DEPTH_COMPONENT32,
                              GL_DEPTH_COMPONENT32F};
    require_images();
    open_with_gl(&app);
    for (int i = 0; i < COUNT(formats); i++) {
        GLuint name = GENERATE(glGenRenderbuffers);
        GL(glBindRenderbuffer)(GL_RENDERBUFFER, name);
        GL(glRenderbufferStorage)(GL_RENDERBUFFER, formats[i], 4, 4);
        new_framebuffer();
        GL(glFramebufferRenderbuffer)(GL_FRAMEBUFFER, GL_DEPTH_ATTACHMENT, GL_RENDERBUFFER, name);
        cl_mem image = CREATE(clCreateFromGLRenderbuffer, app.context, 0, name);
        float depth[4] = {0.25f};
        OK(acquire(image));
        OK(clEnqueueFillImage(app.queue, image, depth, (size_t[3]){0}, (size_t[]){4, 4, 1}, NO_EVENTS));
        OK(release(image));
        GL(glReadPixels)(3, 3, 1, 1, GL_DEPTH_COMPONENT, GL_FLOAT, depth + 1);
        REQUIRE(depth[1] > 0.249f && depth[1] < 0.251f);
    }
}

// Mesa's OpenGL ES reads negative ones as 0.
SCENARIO(signed_normalized_texels, "gles")
{
    const signed char texels[8] = {-127, -64, -1, 0, 1, 64, 127, -100};
    signed char found[8];
    require_images();
    open_with_gl(&app);
    GLuint name = new_texture(GL_TEXTURE_2D_ARRAY);
    GL(glTexImage3D)(GL_TEXTURE_2D_ARRAY, 0, GL_RGBA8_SNORM, 1, 1, 2, 0, GL_RGBA, GL_BYTE, texels);
    cl_mem image = CREATE(clCreateFromGLTexture, app.context, 0, GL_TEXTURE_2D_ARRAY, 0, name);
    OK(acquire(image));
    OK(clEnqueueReadImage(app.queue, image, CL_TRUE, (size_t[3]){0}, (size_t[]){1, 1, 2}, 0, 0, found, NO_EVENTS));
    OK(memcmp(found, texels, sizeof found));
}

SCENARIO(a_failed_release_leaves_the_object_usable, "gl twin")
{
    open_with_gl(&app);
    cl_mem buffer = CREATE(clCreateFromGLBuffer, app.context, 0, new_gl_buffer());
    for (int is_repeated = 0; is_repeated < 2; is_repeated++) {
        fill_buffer(0);
        OK(acquire(buffer));
        OK(enqueue_add(app.queue, app.add, buffer, 5, NO_EVENTS));
        GL(glBufferData)(GL_ARRAY_BUFFER, 2 * BYTES, NULL, GL_DYNAMIC_DRAW);
        EXPECT(release(buffer), CL_INVALID_GL_OBJECT);
        EXPECT(acquire(buffer), CL_INVALID_GL_OBJECT);
        GL(glBufferData)(GL_ARRAY_BUFFER, BYTES, NULL, GL_DYNAMIC_DRAW);
        fill_buffer(100);
        if (is_repeated)
            OK(release(buffer));
        add_between(buffer, 1);
        check_gl_buffer(is_repeated ? 6 : 101);
    }
}

static cl_event fence;

static void *add_after_fence(void *buffer)
{
    cl_event gate = CREATE(clCreateUserEvent, app.context);
    OK(clEnqueueAcquireGLObjects(app.queue, 1, (cl_mem *)&buffer, 2, (cl_event[]){fence, gate}, NULL));
    OK(enqueue_add(app.queue, app.add, buffer, 5, NO_EVENTS));
    // Without a GL context on this thread, nothing blocks.
    OK(release(buffer));
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    OK(clFinish(app.queue));
    return NULL;
}

SCENARIO(another_thread_follows_a_fence, "gl glx")
{
    open_with_gl(&app);
    cl_mem buffer = CREATE(clCreateFromGLBuffer, app.context, 0, new_gl_buffer());
    fill_buffer(100);
    GLsync sync = GL(glFenceSync)(GL_SYNC_GPU_COMMANDS_COMPLETE, 0);
    fence = CREATE(clCreateEventFromGLsyncKHR, app.context, (cl_GLsync)sync);
    GL(glDeleteSync)(sync);
    EXPECT(INFO(cl_command_type, clGetEventInfo, fence, CL_EVENT_COMMAND_TYPE), CL_COMMAND_GL_FENCE_SYNC_OBJECT_KHR);
    EXPECT(clSetUserEventStatus(fence, CL_COMPLETE), CL_INVALID_EVENT);
    OK(pthread_join(start_thread(add_after_fence, buffer), NULL));
    GL(glBindBuffer)(GL_ARRAY_BUFFER, ({ GLuint name; OK(clGetGLObjectInfo(buffer, NULL, &name)); name; }));
    check_gl_buffer(105);
}

#define REFUSED(expected, function, ...) ({ cl_int code_; REQUIRE(!function(__VA_ARGS__, &code_)); EXPECT(code_, expected); })

SCENARIO(an_egl_image, "gl gles twin")
{
    require_images();
    open_with_gl(&app);
    GLuint name = new_texture(GL_TEXTURE_2D);
    GL(glTexImage2D)(GL_TEXTURE_2D, 0, GL_RGBA8, 13, 7, 0, GL_RGBA, GL_UNSIGNED_BYTE, pattern(0));
    EGLImage source = GL(eglCreateImage)(GL_DISPLAY, GL_CONTEXT, EGL_GL_TEXTURE_2D, (void *)(uintptr_t)name,
                                         (EGLAttrib[]){EGL_IMAGE_PRESERVED, EGL_TRUE, EGL_NONE});
    REQUIRE(source);
    GL(glFinish)();

    // This context knows nothing of GL.
    struct app plain;
    open_context(&plain);
    REFUSED(CL_INVALID_VALUE, clCreateFromEGLImageKHR, plain.context, &plain, source, 0, NULL);
    REFUSED(CL_INVALID_EGL_OBJECT_KHR, clCreateFromEGLImageKHR, plain.context, GL_DISPLAY, &plain, 0, NULL);
    cl_mem image = CREATE(clCreateFromEGLImageKHR, plain.context, GL_DISPLAY, source, CL_MEM_READ_WRITE, NULL);
    REQUIRE(GL(eglDestroyImage)(GL_DISPLAY, source));
    EXPECT(clEnqueueAcquireEGLObjectsKHR(plain.queue, 1, &plain.buffer, NO_EVENTS), CL_INVALID_EGL_OBJECT_KHR);

    unsigned char bytes[4 * 13 * 7];
    const size_t origin[3] = {0}, size[] = {13, 7, 1};
    OK(clEnqueueAcquireEGLObjectsKHR(plain.queue, 1, &image, NO_EVENTS));
    OK(clEnqueueReadImage(plain.queue, image, CL_FALSE, origin, size, 0, 0, bytes, NO_EVENTS));
    OK(clEnqueueWriteImage(plain.queue, image, CL_FALSE, origin, size, 0, 0, pattern(1), NO_EVENTS));
    OK(clEnqueueReleaseEGLObjectsKHR(plain.queue, 1, &image, NO_EVENTS));
    OK(clFinish(plain.queue));
    OK(memcmp(bytes, pattern(0), sizeof bytes));
    new_framebuffer();
    GL(glFramebufferTexture2D)(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_TEXTURE_2D, name, 0);
    check_attachment(13, 7, pattern(1));
}

SCENARIO(an_egl_display_comes_back, "gl")
{
    struct app plain;
    require_images();
    open_context(&plain);
    for (int round = 0; round < 2; round++) {
        open_with_gl(&app);
        GLuint name = new_texture(GL_TEXTURE_2D);
        GL(glTexImage2D)(GL_TEXTURE_2D, 0, GL_RGBA8, 4, 4, 0, GL_RGBA, GL_UNSIGNED_BYTE, pattern(0));
        EGLImage source = GL(eglCreateImage)(GL_DISPLAY, GL_CONTEXT, EGL_GL_TEXTURE_2D, (void *)(uintptr_t)name, NULL);
        OK(clReleaseMemObject(CREATE(clCreateFromEGLImageKHR, plain.context, GL_DISPLAY, source, 0, NULL)));
        close_app(&app);
        destroy_gl_context();
        close_gl_display();
    }
}

SCENARIO(wrong_objects_get_their_codes, "gl glx")
{
    require_images();
    open_with_gl(&app);
    cl_context_properties wrong[7];
    memcpy(wrong, gl_properties, sizeof wrong);
    wrong[3] = (intptr_t)wrong;
    REFUSED(CL_INVALID_GL_SHAREGROUP_REFERENCE_KHR, clCreateContext, wrong, 1, &app.device, NULL, NULL);
    wrong[4] = CL_WGL_HDC_KHR;
    REFUSED(CL_INVALID_OPERATION, clCreateContext, wrong, 1, &app.device, NULL, NULL);
    struct app plain;
    open_context(&plain);
    GLuint buffer = new_gl_buffer(), name = new_texture(GL_TEXTURE_2D);
    REFUSED(CL_INVALID_CONTEXT, clCreateFromGLBuffer, plain.context, 0, buffer);
    REFUSED(CL_INVALID_VALUE, clCreateFromGLBuffer, app.context, CL_MEM_ALLOC_HOST_PTR, buffer);
    REFUSED(CL_INVALID_GL_OBJECT, clCreateFromGLBuffer, app.context, 0, 999);
    REFUSED(CL_INVALID_GL_OBJECT, clCreateFromGLRenderbuffer, app.context, 0, 999);
    REFUSED(CL_INVALID_GL_OBJECT, clCreateEventFromGLsyncKHR, app.context, (cl_GLsync)&app);
    EXPECT(acquire(app.buffer), CL_INVALID_GL_OBJECT);

    REFUSED(CL_INVALID_GL_OBJECT, clCreateFromGLTexture, app.context, 0, GL_TEXTURE_2D, 0, name);
    GL(glTexImage2D)(GL_TEXTURE_2D, 0, GL_DEPTH24_STENCIL8, 8, 8, 0, GL_DEPTH_STENCIL, GL_UNSIGNED_INT_24_8, NULL);
    REFUSED(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR, clCreateFromGLTexture, app.context, 0, GL_TEXTURE_2D, 0, name);
    GL(glTexImage2D)(GL_TEXTURE_2D, 0, GL_RGBA8, 8, 8, 0, GL_RGBA, GL_UNSIGNED_BYTE, NULL);
    REFUSED(CL_INVALID_VALUE, clCreateFromGLTexture, app.context, 0, GL_TEXTURE_CUBE_MAP, 0, name);
    REFUSED(CL_INVALID_GL_OBJECT, clCreateFromGLTexture, app.context, 0, GL_TEXTURE_3D, 0, name);
    REFUSED(CL_INVALID_GL_OBJECT, clCreateFromGLTexture, app.context, 0, GL_TEXTURE_2D, 1, name);
    REFUSED(CL_INVALID_MIP_LEVEL, clCreateFromGLTexture, app.context, 0, GL_TEXTURE_2D, 4, name);
    GL(glTexParameteri)(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, GL_LINEAR_MIPMAP_LINEAR);
    REFUSED(CL_INVALID_GL_OBJECT, clCreateFromGLTexture, app.context, 0, GL_TEXTURE_2D, 0, name);
    expect_log("the texture is incomplete");
    GL(glGenerateMipmap)(GL_TEXTURE_2D);

    cl_mem image = CREATE(clCreateFromGLTexture, app.context, 0, GL_TEXTURE_2D, 0, name);
    GL(glTexImage2D)(GL_TEXTURE_2D, 0, GL_RGBA32F, 512, 512, 0, GL_RGBA, GL_FLOAT, NULL);
    EXPECT(acquire(image), CL_INVALID_GL_OBJECT);
    cl_mem shared = CREATE(clCreateFromGLBuffer, app.context, 0, buffer);
    GLuint over_buffer = GENERATE(glGenTextures);
    GL(glBindTexture)(GL_TEXTURE_BUFFER, over_buffer);
    GL(glTexBuffer)(GL_TEXTURE_BUFFER, GL_RGBA8, buffer);
    GL(glDeleteBuffers)(1, &buffer);
    EXPECT(acquire(shared), CL_INVALID_GL_OBJECT);
    REFUSED(CL_INVALID_GL_OBJECT, clCreateFromGLTexture, app.context, 0, GL_TEXTURE_BUFFER, 0, over_buffer);

    name = new_texture(GL_TEXTURE_2D);
    GL(glTexStorage2D)(GL_TEXTURE_2D, 2, GL_RGBA8, 8, 8);
    REFUSED(CL_INVALID_MIP_LEVEL, clCreateFromGLTexture, app.context, 0, GL_TEXTURE_2D, 2, name);
    OK(GL(glGetError)());
    add(&app, 1, NO_EVENTS);
    check(&app);
}

SCENARIO(a_deleted_object_holds_no_other_back, "gl twin")
{
    open_with_gl(&app);
    GLuint names[2];
    cl_mem buffers[2];
    for (int i = 0; i < 2; i++)
        buffers[i] = CREATE(clCreateFromGLBuffer, app.context, 0, names[i] = new_gl_buffer());
    OK(clEnqueueAcquireGLObjects(app.queue, 2, buffers, NO_EVENTS));
    for (int i = 0; i < 2; i++)
        OK(enqueue_add(app.queue, app.add, buffers[i], 5, NO_EVENTS));
    GL(glDeleteBuffers)(1, names);
    EXPECT(clEnqueueReleaseGLObjects(app.queue, 2, buffers, NO_EVENTS), CL_INVALID_GL_OBJECT);
    check_gl_buffer(5);
}

SCENARIO(nothing_leaks, "gl twin")
{
    open_with_gl(&app);
    GLuint name = new_gl_buffer();
    struct usage before;
    for (int round = 0; round < 6; round++) {
        if (round == 2)
            before = usage();
        cl_context context = CREATE(clCreateContext, gl_properties, 1, &app.device, NULL, NULL);
        cl_command_queue queue = CREATE(clCreateCommandQueue, context, app.device, 0);
        for (int i = 0; i < 5; i++) {
            cl_mem buffer = CREATE(clCreateFromGLBuffer, context, 0, name);
            OK(clEnqueueAcquireGLObjects(queue, 1, &buffer, NO_EVENTS));
            OK(clEnqueueReleaseGLObjects(queue, 1, &buffer, NO_EVENTS));
            OK(clReleaseMemObject(buffer));
        }
        OK(clReleaseCommandQueue(queue));
        OK(clReleaseContext(context));
    }
    require_no_leak(before);
}

static cl_mem last;

static void release_late(void)
{
    EXPECT(acquire(last), CL_OUT_OF_RESOURCES);
    OK(clReleaseMemObject(last));
    close_app(&app);
    pass();
}

SCENARIO(gl_goes_first, "gl glx wayland", "at_exit with_its_context with_its_display")
{
    if (variant("at_exit"))
        OK(atexit(release_late));
    open_with_gl(&app);
    last = CREATE(clCreateFromGLBuffer, app.context, 0, new_gl_buffer());
    add_between(last, 5);
    if (variant("at_exit")) {
        OK(acquire(last));
        OK(enqueue_add(app.queue, app.add, last, 1, NO_EVENTS));
        return pass_later();
    }
    destroy_gl_context();
    if (variant("with_its_display"))
        close_gl_display();
    // clast's own context keeps the objects for as long as their display is open.
    EXPECT(acquire(last), variant("with_its_display") ? CL_INVALID_GL_OBJECT : CL_SUCCESS);
    if (variant("with_its_context"))
        check_buffer(app.queue, last, 5);
    OK(clReleaseMemObject(last));
    close_app(&app);
}
