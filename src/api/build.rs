//! Building, compiling and linking programs. A callback runs before its call returns.

use std::ffi::CStr;
use std::sync::Arc;

use clast_binary::protocol::Header;

use super::context::check_callback;
use super::device::unique_devices;
use super::entry;
use super::prelude::*;
use crate::callback::ObjectCallback;
use crate::runtime::context::Context;
use crate::runtime::device::Device;
use crate::runtime::program::Program;

/// The arguments that the three calls share.
struct Call<'a> {
    devices: Vec<Arc<Device>>,
    options: &'a [u8],
    callback: Option<ObjectCallback>,
    user_data: *mut c_void,
}

impl Call<'_> {
    /// Checks the arguments. No devices stand for all that are `available`.
    ///
    /// # Safety
    ///
    /// Each pointer is null, or points to `count` handles or to a C string.
    unsafe fn new(
        available: &[Arc<Device>],
        (count, devices): (cl_uint, *const cl_device_id),
        options: *const c_char,
        (callback, user_data): (Option<ObjectCallback>, *mut c_void),
    ) -> Result<Self> {
        // SAFETY: the caller's guarantee.
        let devices = unsafe { list("device_list", devices, count) }?;
        check_callback(callback.is_some(), user_data)?;
        let mut devices = unique_devices(devices)?;
        if let Some(stranger) = devices
            .iter()
            .find(|one| one.position_in(available).is_none())
        {
            let name = &stranger.adapter().name;
            bail!(
                CL_INVALID_DEVICE,
                "{name} is not among the program's devices"
            );
        }
        if devices.is_empty() {
            devices = available.to_vec();
        }
        // SAFETY: the caller's guarantee.
        let options = (!options.is_null()).then(|| unsafe { CStr::from_ptr(options) });
        Ok(Self {
            devices,
            options: options.unwrap_or_default().to_bytes(),
            callback,
            user_data,
        })
    }

    /// Calls the application back, unless the work could not even begin.
    fn finish(self, program: &Program, result: Result<()>) -> Result<()> {
        if let Some(callback) = self.callback
            && entry::code(&result) != CL_INVALID_OPERATION
        {
            // SAFETY: the application passed the function to be called like this.
            unsafe { callback(program.handle(), self.user_data) };
        }
        result
    }
}

#[entry_point(clBuildProgram)]
unsafe fn build_program(
    program: cl_program,
    num_devices: cl_uint,
    devices: *const cl_device_id,
    options: *const c_char,
    callback: Option<ObjectCallback>,
    user_data: *mut c_void,
) -> Result<()> {
    let program = Program::from_handle(program)?;
    let (devices, callback) = ((num_devices, devices), (callback, user_data));
    // SAFETY: the application passes `num_devices` handles and a C string.
    let call = unsafe { Call::new(program.devices(), devices, options, callback) }?;
    let result = program.build(&call.devices, call.options);
    call.finish(&program, result)
}

#[entry_point(clCompileProgram)]
unsafe fn compile_program(
    program: cl_program,
    num_devices: cl_uint,
    devices: *const cl_device_id,
    options: *const c_char,
    num_headers: cl_uint,
    headers: *const cl_program,
    header_names: *const *const c_char,
    callback: Option<ObjectCallback>,
    user_data: *mut c_void,
) -> Result<()> {
    let program = Program::from_handle(program)?;
    let (devices, callback) = ((num_devices, devices), (callback, user_data));
    // SAFETY: the application passes `num_devices` handles and a C string.
    let call = unsafe { Call::new(program.devices(), devices, options, callback) }?;
    // SAFETY: the application passes `num_headers` of each.
    let (handles, names) = unsafe {
        (
            list("input_headers", headers, num_headers)?,
            list("header_include_names", header_names, num_headers)?,
        )
    };
    let mut headers = Vec::new();
    for (&handle, &name) in handles.iter().zip(names) {
        let header = member(program.context(), handle, Program::context)?;
        ensure!(!name.is_null(), CL_INVALID_VALUE, "a header's name is null");
        // SAFETY: the application passes C strings.
        let name = unsafe { CStr::from_ptr(name) };
        let Some(text) = header.source().map(<[u8]>::to_vec) else {
            bail!(CL_INVALID_OPERATION, "header {name:?} has no source");
        };
        let name = name.to_bytes().to_vec();
        headers.push(Header { name, text });
    }
    let result = program.compile(&call.devices, call.options, &headers);
    call.finish(&program, result)
}

/// A failed link returns both a code and a program, whose log says what went wrong.
#[entry_point(clLinkProgram)]
unsafe fn link_program(
    context: cl_context,
    num_devices: cl_uint,
    devices: *const cl_device_id,
    options: *const c_char,
    num_inputs: cl_uint,
    inputs: *const cl_program,
    callback: Option<ObjectCallback>,
    user_data: *mut c_void,
    linked: &mut cl_program,
) -> Result<()> {
    let context = Context::from_handle(context)?;
    let (devices, callback) = ((num_devices, devices), (callback, user_data));
    // SAFETY: the application passes `num_devices` handles and a C string.
    let call = unsafe { Call::new(context.devices(), devices, options, callback) }?;
    // SAFETY: the application passes `num_inputs` handles.
    let inputs = unsafe { array(inputs, num_inputs) };
    ensure!(!inputs.is_empty(), CL_INVALID_VALUE, "no program is given");
    let inputs = inputs
        .iter()
        .map(|&input| member(&context, input, Program::context));
    let inputs: Vec<_> = inputs.collect::<Result<_>>()?;
    let (program, result) = Program::link(context, call.devices.clone(), call.options, &inputs)?;
    *linked = program.clone().publish()?;
    call.finish(&program, result)
}
