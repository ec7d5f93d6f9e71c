//! The entry points of features that no device has. Each gives the error that is specified for that.

use super::enqueue::Events;
use super::prelude::*;
use crate::runtime::context::Context;
use crate::runtime::device::Device;

#[entry_point(clCreateSubDevices, clCreateSubDevicesEXT)]
fn create_sub_devices(
    device: cl_device_id,
    _properties: *const c_void,
    _capacity: cl_uint,
    _devices: *mut cl_device_id,
    _count_ret: *mut cl_uint,
) -> Result<()> {
    Device::from_handle(device)?;
    bail!(CL_INVALID_VALUE, "the device cannot be partitioned")
}

#[entry_point(clSetDefaultDeviceCommandQueue)]
fn set_default_device_queue(
    context: cl_context,
    _device: cl_device_id,
    _queue: cl_command_queue,
) -> Result<()> {
    Context::from_handle(context)?;
    bail!(CL_INVALID_OPERATION, "the device has no on-device queues")
}

#[entry_point(clCreatePipe)]
fn create_pipe(
    context: cl_context,
    _flags: cl_mem_flags,
    _packet_size: cl_uint,
    _max_packets: cl_uint,
    _properties: *const cl_pipe_properties,
) -> Result<cl_mem> {
    Context::from_handle(context)?;
    bail!(CL_INVALID_OPERATION, "no device has pipes")
}

#[entry_point(clGetPipeInfo)]
fn pipe_info(_pipe: cl_mem, _name: cl_pipe_info, _reply: Reply<'_>) -> Result<()> {
    bail!(CL_INVALID_MEM_OBJECT, "no device has pipes")
}

fn no_sharing<T>(code: cl_int) -> Result<T> {
    bail!(code, "clast shares no objects with OpenGL or EGL")
}

#[entry_point(clCreateFromGLBuffer, clCreateFromGLRenderbuffer)]
fn create_from_gl_buffer(_context: cl_context, _flags: cl_mem_flags, _name: u32) -> Result<cl_mem> {
    no_sharing(CL_INVALID_CONTEXT)
}

#[entry_point(
    clCreateFromGLTexture,
    clCreateFromGLTexture2D,
    clCreateFromGLTexture3D
)]
fn create_from_gl_texture(
    _context: cl_context,
    _flags: cl_mem_flags,
    _target: u32,
    _level: i32,
    _name: u32,
) -> Result<cl_mem> {
    no_sharing(CL_INVALID_CONTEXT)
}

#[entry_point(clGetGLObjectInfo)]
fn gl_object_info(_memory: cl_mem, _kind: *mut u32, _name: *mut u32) -> Result<()> {
    no_sharing(CL_INVALID_GL_OBJECT)
}

#[entry_point(clGetGLTextureInfo)]
fn gl_texture_info(_memory: cl_mem, _name: cl_uint, _reply: Reply<'_>) -> Result<()> {
    no_sharing(CL_INVALID_GL_OBJECT)
}

#[entry_point(clGetGLContextInfoKHR)]
fn gl_context_info(_properties: *const c_void, _name: cl_uint, _reply: Reply<'_>) -> Result<()> {
    no_sharing(CL_INVALID_OPERATION)
}

#[entry_point(clCreateEventFromGLsyncKHR)]
fn create_event_from_gl(_context: cl_context, _sync: *mut c_void) -> Result<cl_event> {
    no_sharing(CL_INVALID_CONTEXT)
}

#[entry_point(
    clEnqueueAcquireGLObjects,
    clEnqueueReleaseGLObjects,
    clEnqueueAcquireEGLObjectsKHR,
    clEnqueueReleaseEGLObjectsKHR
)]
fn hand_over_shared_objects(
    _queue: cl_command_queue,
    _count: cl_uint,
    _objects: *const cl_mem,
    _events: Events,
) -> Result<()> {
    no_sharing(CL_INVALID_CONTEXT)
}

#[entry_point(clCreateFromEGLImageKHR)]
fn create_from_egl_image(
    _context: cl_context,
    _display: *mut c_void,
    _image: *mut c_void,
    _flags: cl_mem_flags,
    _properties: *const c_void,
) -> Result<cl_mem> {
    no_sharing(CL_INVALID_OPERATION)
}

#[entry_point(clCreateEventFromEGLSyncKHR)]
fn create_event_from_egl(
    _context: cl_context,
    _sync: *mut c_void,
    _display: *mut c_void,
) -> Result<cl_event> {
    no_sharing(CL_INVALID_OPERATION)
}
