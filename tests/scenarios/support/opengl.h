// The GL side of the application of `app.h`. It opens GL's libraries as it runs, so that the other
// scenarios have none in their process.

#pragma once

#define GL_GLEXT_PROTOTYPES
#define EGL_EGLEXT_PROTOTYPES
#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GL/glx.h>

#include "extensions.h"

#include <CL/cl_egl.h>
#include <CL/cl_gl.h>

// A function of GL, EGL, GLX or Xlib, as in `GL(glFinish)()`.
#define GL(name) ((__typeof__(&name))gl_function(#name))
void *gl_function(const char *name);

// A new name, from a function such as glGenBuffers.
#define GENERATE(function) ({ GLuint name_; GL(function)(1, &name_); name_; })

// The GL context and its display, as properties for clCreateContext.
extern cl_context_properties gl_properties[7];
#define GL_CONTEXT ((void *)gl_properties[3])
#define GL_DISPLAY ((void *)gl_properties[5])

// Makes a GL context current, and opens the application with it. The variant "gles" asks for OpenGL ES,
// and "glx" and "wayland" for a display server of its own. "twin" asks for the GL that is built with
// the Vulkan driver, and so can import its memory. "shader" does too.
void open_with_gl(struct app *app);
void destroy_gl_context(void);
void close_gl_display(void);
