//! `cl_khr_gl_sharing`, `cl_khr_gl_event` and `cl_khr_egl_image`.

use std::sync::Arc;

use clast_binary::signature::{Access, ImageShape};

use super::context::read_properties;
use super::enqueue::{Enqueue, Events};
use super::memory::{check_devices, largest_allocation};
use super::platform::platform_or_default;
use super::prelude::*;
use crate::cl::cl_egl::*;
use crate::runtime::context::Context;
use crate::runtime::event::Event;
use crate::runtime::gl::{self, Link, Name};
use crate::runtime::memory::{Flags, Handover, Memory, Request};
use crate::vulkan::Direction;

#[entry_point(clGetGLContextInfoKHR)]
unsafe fn context_info(
    properties: *const cl_context_properties,
    name: cl_gl_context_info,
    reply: Reply<'_>,
) -> Result<()> {
    // SAFETY: the application passes a list that ends.
    let (_, target) =
        unsafe { read_properties(properties) }.map_err(|error| match error.code() {
            CL_INVALID_PROPERTY => error.with_code(CL_INVALID_VALUE),
            _ => error,
        })?;
    if ![
        CL_CURRENT_DEVICE_FOR_GL_CONTEXT_KHR,
        CL_DEVICES_FOR_GL_CONTEXT_KHR,
    ]
    .contains(&name)
    {
        return Err(unknown_query(name));
    }
    let Some(target) = target else {
        bail!(
            CL_INVALID_GL_SHAREGROUP_REFERENCE_KHR,
            "the properties name no GL context"
        );
    };
    let mut devices = platform_or_default(std::ptr::null_mut())?
        .devices()?
        .clone();
    if let Some(first) = devices.first() {
        // SAFETY: the application's display is open.
        let link = unsafe { Link::open(target, first.adapter()) }?;
        // Any device can share through the host.
        devices.sort_by_key(|device| !link.is_on(device.adapter()));
    }
    if name == CL_CURRENT_DEVICE_FOR_GL_CONTEXT_KHR {
        devices.truncate(1);
    }
    reply.put_handles(&devices)
}

fn link_of(context: &Context) -> Result<&Arc<Link>> {
    let cause = "the context was not created from a GL context";
    (context.gl().shared.as_ref()).ok_or(Error::new(CL_INVALID_CONTEXT, cause))
}

/// `unsupported` is the code for a format that no device has.
fn publish(
    context: Arc<Context>,
    flags: Flags,
    object: gl::Object,
    unsupported: cl_int,
) -> Result<cl_mem> {
    match &object.facts.image {
        // A launch checks whether the format can be written.
        Some(image) => {
            check_devices(&context, image, Access::Read).map_err(|error| match error.code() {
                CL_IMAGE_FORMAT_NOT_SUPPORTED => error.with_code(unsupported),
                CL_INVALID_IMAGE_SIZE => error.with_code(CL_OUT_OF_RESOURCES),
                _ => error,
            })?
        }
        None => ensure!(
            object.facts.bytes() <= largest_allocation(&context),
            CL_OUT_OF_RESOURCES,
            "GL's buffer is larger than CL_DEVICE_MAX_MEM_ALLOC_SIZE"
        ),
    }
    Memory::of_gl(Request::plain(context, flags), object).publish()
}

fn create(context: cl_context, flags: cl_mem_flags, name: Name) -> Result<cl_mem> {
    let context = Context::from_handle(context)?;
    let link = link_of(&context)?.clone();
    ensure!(
        matches!(
            flags,
            0 | CL_MEM_READ_WRITE | CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY
        ),
        CL_INVALID_VALUE,
        "flags {flags:#x} are not just a kernel's access"
    );
    let object = gl::Object::new(link, name, flags != CL_MEM_READ_ONLY)?;
    publish(
        context,
        Flags::new(flags)?,
        object,
        CL_INVALID_IMAGE_FORMAT_DESCRIPTOR,
    )
}

#[entry_point(clCreateFromGLBuffer = gl::ARRAY_BUFFER, clCreateFromGLRenderbuffer = gl::RENDERBUFFER)]
fn create_from_buffer(
    target: u32,
    context: cl_context,
    flags: cl_mem_flags,
    number: u32,
) -> Result<cl_mem> {
    create(
        context,
        flags,
        Name {
            target,
            number,
            level: 0,
        },
    )
}

#[entry_point(
    clCreateFromGLTexture = None,
    clCreateFromGLTexture2D = Some(ImageShape::D2),
    clCreateFromGLTexture3D = Some(ImageShape::D3)
)]
fn create_from_texture(
    only: Option<ImageShape>,
    context: cl_context,
    flags: cl_mem_flags,
    target: u32,
    level: i32,
    number: u32,
) -> Result<cl_mem> {
    link_of(&*Context::from_handle(context)?)?;
    let name = Name {
        target,
        number,
        level,
    };
    ensure!(
        target != gl::RENDERBUFFER
            && name
                .shape()
                .is_some_and(|shape| only.unwrap_or(shape) == shape),
        CL_INVALID_VALUE,
        "{target:#x} is not a texture target that this function shares"
    );
    create(context, flags, name)
}

#[entry_point(clCreateFromEGLImageKHR)]
unsafe fn create_from_egl_image(
    context: cl_context,
    display: *mut c_void,
    image: *mut c_void,
    flags: cl_mem_flags,
    properties: *const isize,
) -> Result<cl_mem> {
    let context = Context::from_handle(context)?;
    // SAFETY: the application passes null or a list that ends.
    if let Some(name) = unsafe { properties.as_ref() }.filter(|&&name| name != 0) {
        bail!(CL_INVALID_VALUE, "unsupported property {name:#x}");
    }
    let flags = Flags::without_pointer(flags)?;
    let link = (context
        .gl()
        .to_egl_display(display, context.devices()[0].adapter()))
    .map_err(|error| match error.code() {
        CL_INVALID_GL_SHAREGROUP_REFERENCE_KHR => error.with_code(CL_INVALID_VALUE),
        _ => error,
    })?;
    ensure!(
        !image.is_null(),
        CL_INVALID_EGL_OBJECT_KHR,
        "the image is null"
    );
    let object = gl::Object::of_egl_image(
        link,
        image.expose_provenance(),
        flags.kernel_access() != Access::Read,
    )?;
    publish(context, flags, object, CL_IMAGE_FORMAT_NOT_SUPPORTED)
}

fn name_of(memory: cl_mem) -> Result<Name> {
    let memory = Memory::from_handle(memory)?;
    match memory.gl_object().filter(|object| !object.is_egl_image) {
        Some(object) => Ok(object.facts.name),
        None => bail!(
            CL_INVALID_GL_OBJECT,
            "the memory object was not created from one of GL's"
        ),
    }
}

#[entry_point(clGetGLObjectInfo)]
unsafe fn object_info(
    memory: cl_mem,
    kind: *mut cl_gl_object_type,
    number: *mut u32,
) -> Result<()> {
    let name = name_of(memory)?;
    let found = match name.shape() {
        None => CL_GL_OBJECT_BUFFER,
        _ if name.target == gl::RENDERBUFFER => CL_GL_OBJECT_RENDERBUFFER,
        Some(ImageShape::D1) => CL_GL_OBJECT_TEXTURE1D,
        Some(ImageShape::D1Array) => CL_GL_OBJECT_TEXTURE1D_ARRAY,
        Some(ImageShape::D1Buffer) => CL_GL_OBJECT_TEXTURE_BUFFER,
        Some(ImageShape::D2) => CL_GL_OBJECT_TEXTURE2D,
        Some(ImageShape::D2Array) => CL_GL_OBJECT_TEXTURE2D_ARRAY,
        Some(ImageShape::D3) => CL_GL_OBJECT_TEXTURE3D,
    };
    // SAFETY: the application passes null or a place for each.
    unsafe {
        store(kind, found);
        store(number, name.number);
    }
    Ok(())
}

#[entry_point(clGetGLTextureInfo)]
fn texture_info(memory: cl_mem, query: cl_gl_texture_info, reply: Reply<'_>) -> Result<()> {
    let name = name_of(memory)?;
    ensure!(
        ![gl::ARRAY_BUFFER, gl::RENDERBUFFER].contains(&name.target),
        CL_INVALID_GL_OBJECT,
        "the memory object was not created from a texture"
    );
    match query {
        CL_GL_TEXTURE_TARGET => reply.put::<u32>(name.target),
        CL_GL_MIPMAP_LEVEL => reply.put::<i32>(name.level),
        CL_GL_NUM_SAMPLES => reply.put::<i32>(1),
        _ => Err(unknown_query(query)),
    }
}

#[entry_point(clCreateEventFromGLsyncKHR)]
fn create_event(context: cl_context, sync: *mut c_void) -> Result<cl_event> {
    let context = Context::from_handle(context)?;
    let event = Event::outside_queues(context.clone(), CL_COMMAND_GL_FENCE_SYNC_OBJECT_KHR);
    link_of(&context)?.follow(sync.expose_provenance(), event.progress().clone())?;
    event.publish()
}

#[entry_point(
    clEnqueueAcquireGLObjects = CL_COMMAND_ACQUIRE_GL_OBJECTS,
    clEnqueueReleaseGLObjects = CL_COMMAND_RELEASE_GL_OBJECTS,
    clEnqueueAcquireEGLObjectsKHR = CL_COMMAND_ACQUIRE_EGL_OBJECTS_KHR,
    clEnqueueReleaseEGLObjectsKHR = CL_COMMAND_RELEASE_EGL_OBJECTS_KHR
)]
unsafe fn hand_over(
    kind: cl_command_type,
    queue: cl_command_queue,
    count: cl_uint,
    objects: *const cl_mem,
    events: Events,
) -> Result<()> {
    let (is_egl, direction) = match kind {
        CL_COMMAND_ACQUIRE_GL_OBJECTS => (false, Direction::Acquire),
        CL_COMMAND_RELEASE_GL_OBJECTS => (false, Direction::Release),
        CL_COMMAND_ACQUIRE_EGL_OBJECTS_KHR => (true, Direction::Acquire),
        _ => (true, Direction::Release),
    };
    let call = Enqueue::new(queue, events)?;
    let context = call.queue().context();
    let link = (!is_egl).then(|| link_of(context)).transpose()?;
    let check = |&handle: &cl_mem| {
        let memory = member(context, handle, Memory::context)
            .map_err(|error| error.with_code(CL_INVALID_MEM_OBJECT))?;
        let (code, api) = if is_egl {
            (CL_INVALID_EGL_OBJECT_KHR, "EGL")
        } else {
            (CL_INVALID_GL_OBJECT, "GL")
        };
        ensure!(
            memory
                .gl_object()
                .is_some_and(|object| object.is_egl_image == is_egl),
            code,
            "{handle:p} was not created from an object of {api}'s"
        );
        Ok(memory)
    };
    // SAFETY: the application passes `count` handles.
    let objects = unsafe { list("mem_objects", objects, count) }?;
    let objects: Vec<_> = objects.iter().map(check).collect::<Result<_>>()?;
    // GL's commands on this thread are ordered with these: earlier ones before an acquire, and later
    // ones after a release.
    let blocks = match (link.filter(|_| count > 0), direction) {
        (None, _) => false,
        (Some(link), Direction::Acquire) => link.finish_caller().map(|()| false)?,
        (Some(link), Direction::Release) => link.caller_has_context()?,
    };
    let command = Handover::new(objects, direction, call.queue().device());
    call.submit(kind, blocks, command)
}
