//! Contexts.

use std::sync::Arc;

use super::device::{devices_of_type, unique_devices};
use super::platform::platform_or_default;
use super::prelude::*;
use crate::callback::{ErrorCallback, Notifier, ObjectCallback};
use crate::runtime::context::Context;
use crate::runtime::device::Device;
use crate::runtime::gl::{Link, Links, Target};
use crate::runtime::platform::Platform;

#[entry_point(clCreateContext)]
unsafe fn create_context(
    properties: *const cl_context_properties,
    num_devices: cl_uint,
    devices: *const cl_device_id,
    on_error: Option<ErrorCallback>,
    user_data: *mut c_void,
) -> Result<cl_context> {
    // SAFETY: the application passes a list that ends, and `num_devices` handles.
    let (properties, devices) =
        unsafe { (read_properties(properties)?, array(devices, num_devices)) };
    ensure!(!devices.is_empty(), CL_INVALID_VALUE, "no device is given");
    check_callback(on_error.is_some(), user_data)?;
    // SAFETY: the application passes the function to be called like this.
    unsafe { create(unique_devices(devices)?, properties, on_error, user_data) }
}

#[entry_point(clCreateContextFromType)]
unsafe fn create_context_from_type(
    properties: *const cl_context_properties,
    device_type: cl_device_type,
    on_error: Option<ErrorCallback>,
    user_data: *mut c_void,
) -> Result<cl_context> {
    // SAFETY: the application passes a list that ends.
    let properties = unsafe { read_properties(properties) }?;
    check_callback(on_error.is_some(), user_data)?;
    let devices = devices_of_type(platform_or_default(std::ptr::null_mut())?, device_type)?;
    // SAFETY: the application passes the function to be called like this.
    unsafe { create(devices, properties, on_error, user_data) }
}

/// # Safety
///
/// As for [`Notifier::new`] and [`Link::open`].
unsafe fn create(
    devices: Vec<Arc<Device>>,
    (properties, gl): (Vec<cl_context_properties>, Option<Target>),
    on_error: Option<ErrorCallback>,
    user_data: *mut c_void,
) -> Result<cl_context> {
    // SAFETY: the caller's guarantee.
    let on_error = on_error.map(|function| unsafe { Notifier::new(function, user_data) });
    // SAFETY: the caller's guarantee.
    let link = gl
        .map(|target| unsafe { Link::open(target, devices[0].adapter()) })
        .transpose()?;
    Context::new(devices, properties, Links::new(link), on_error).publish()
}

/// The list, and the GL context that it names.
///
/// # Safety
///
/// `list` is null, or points to a list that ends.
pub unsafe fn read_properties(
    list: *const cl_context_properties,
) -> Result<(Vec<cl_context_properties>, Option<Target>)> {
    // SAFETY: the caller's guarantee.
    let properties = unsafe { Properties::read(list, CL_INVALID_PROPERTY) }?;
    let (mut gl_context, mut displays) = (0, Vec::new());
    for (name, value) in properties.pairs() {
        match name as cl_context_properties {
            CL_CONTEXT_PLATFORM => _ = Platform::from_handle(value as cl_platform_id)?,
            CL_CONTEXT_INTEROP_USER_SYNC => ensure!(
                matches!(value, 0 | 1),
                CL_INVALID_PROPERTY,
                "CL_CONTEXT_INTEROP_USER_SYNC is {value}, not a cl_bool"
            ),
            CL_GL_CONTEXT_KHR => gl_context = value,
            CL_EGL_DISPLAY_KHR | CL_GLX_DISPLAY_KHR | CL_WGL_HDC_KHR | CL_CGL_SHAREGROUP_KHR => {
                displays.extend((value != 0).then_some((name, value)))
            }
            _ => bail!(CL_INVALID_PROPERTY, "unsupported property {name:#x}"),
        }
    }
    let target = match (gl_context, &displays[..]) {
        (0, []) => None,
        (0, [(CL_EGL_DISPLAY_KHR | CL_GLX_DISPLAY_KHR, _)]) | (_, []) => bail!(
            CL_INVALID_GL_SHAREGROUP_REFERENCE_KHR,
            "sharing with GL needs both CL_GL_CONTEXT_KHR and a display"
        ),
        (_, &[(name @ (CL_EGL_DISPLAY_KHR | CL_GLX_DISPLAY_KHR), display)]) => Some(Target {
            is_glx: name == CL_GLX_DISPLAY_KHR,
            display: display as *mut c_void,
            context: gl_context as *mut c_void,
        }),
        _ => bail!(
            CL_INVALID_OPERATION,
            "sharing with GL takes one display, of EGL or of GLX"
        ),
    };
    Ok((properties.into_list(), target))
}

/// Refuses `user_data` that comes without a callback.
pub fn check_callback(is_given: bool, user_data: *mut c_void) -> Result<()> {
    ensure!(
        is_given || user_data.is_null(),
        CL_INVALID_VALUE,
        "user_data is given without a callback"
    );
    Ok(())
}

counted!(Context, clRetainContext, clReleaseContext);

#[entry_point(clGetContextInfo)]
fn context_info(context: cl_context, name: cl_context_info, reply: Reply<'_>) -> Result<()> {
    let context = Context::from_handle(context)?;
    match name {
        CL_CONTEXT_REFERENCE_COUNT => reply.put::<cl_uint>(context.reference_count()),
        CL_CONTEXT_NUM_DEVICES => reply.put::<cl_uint>(context.devices().len() as cl_uint),
        CL_CONTEXT_DEVICES => reply.put_handles(context.devices()),
        CL_CONTEXT_PROPERTIES => reply.put_slice::<cl_context_properties>(context.properties()),
        _ => Err(unknown_query(name)),
    }
}

#[entry_point(clSetContextDestructorCallback)]
unsafe fn set_context_destructor(
    context: cl_context,
    function: Option<ObjectCallback>,
    user_data: *mut c_void,
) -> Result<()> {
    let context = Context::from_handle(context)?;
    let function = function.ok_or_else(|| Error::new(CL_INVALID_VALUE, "the callback is null"))?;
    // SAFETY: the application passes the function to be called like this.
    unsafe { context.destructors().push(function, user_data) };
    Ok(())
}
