//! The entry points of features that no device has. Each gives the error that is specified for that.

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

#[entry_point(clCreateEventFromEGLSyncKHR)]
fn create_event_from_egl(
    _context: cl_context,
    _sync: *mut c_void,
    _display: *mut c_void,
) -> Result<cl_event> {
    bail!(CL_INVALID_OPERATION, "no device has cl_khr_egl_event")
}
