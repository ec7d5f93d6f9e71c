//! Textures that are shared with an EGL context.

use std::ptr::{null, null_mut};

use crate::{
    Context, Device, Handle, Memory, Owned, Platform, Queue, Result, call, check, cl, create,
    loader,
};

const TEXTURE_2D: u32 = 0x0DE1;

impl Device {
    pub fn context_with_egl(
        self,
        platform: Platform,
        display: Handle,
        context: Handle,
    ) -> Result<Context> {
        let properties = [
            [cl::CL_CONTEXT_PLATFORM, platform.0 as isize],
            [cl::CL_EGL_DISPLAY_KHR, display as isize],
            [cl::CL_GL_CONTEXT_KHR, context as isize],
            [0; 2],
        ];
        let list = properties.as_flattened().as_ptr();
        create!(
            clCreateContext(list, 1, &self.0, null(), null_mut()),
            clReleaseContext
        )
        .map(|context| Context(context, self))
    }
}

impl Context {
    /// The base level of a 2D texture.
    pub fn gl_texture(&self, name: u32) -> Result<Memory> {
        create!(
            clCreateFromGLTexture(self.0.0, 0, TEXTURE_2D, 0, name),
            clReleaseMemObject
        )
        .map(Memory)
    }
}

impl Queue {
    pub fn acquire_from_gl(&self, memory: &Memory) -> Result<()> {
        call!(clEnqueueAcquireGLObjects(
            self.0.0,
            1,
            &memory.0.0,
            0,
            null(),
            null_mut()
        ))
    }

    pub fn release_to_gl(&self, memory: &Memory) -> Result<()> {
        call!(clEnqueueReleaseGLObjects(
            self.0.0,
            1,
            &memory.0.0,
            0,
            null(),
            null_mut()
        ))
    }
}
