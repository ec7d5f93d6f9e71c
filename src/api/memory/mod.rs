//! The entry points that buffers and images share.

mod buffer;
pub mod buffer_commands;
mod external;
mod geometry;
mod image;
pub mod image_commands;
mod image_info;
pub mod svm;
mod transfer;
pub mod usm;

use std::sync::Arc;

pub use self::image::check_devices;
use self::transfer::{submit_migration, submit_unmap};
use super::enqueue::{Enqueue, Events};
use super::prelude::*;
use crate::callback::ObjectCallback;
use crate::runtime::context::Context;
use crate::runtime::memory::{Flags, Mapping, Memory, Region, Request};
use crate::runtime::queue::Queue;

counted!(Memory, clRetainMemObject, clReleaseMemObject);

#[entry_point(clSetMemObjectDestructorCallback)]
unsafe fn set_destructor(
    memory: cl_mem,
    function: Option<ObjectCallback>,
    user_data: *mut c_void,
) -> Result<()> {
    let memory = Memory::from_handle(memory)?;
    let Some(function) = function else {
        bail!(CL_INVALID_VALUE, "pfn_notify is null");
    };
    // SAFETY: the application passes the function to be called like this.
    unsafe { memory.destructors().push(function, user_data) };
    Ok(())
}

#[entry_point(clGetMemObjectInfo)]
fn memory_info(memory: cl_mem, name: cl_mem_info, reply: Reply<'_>) -> Result<()> {
    let memory = Memory::from_handle(memory)?;
    match name {
        CL_MEM_TYPE => reply.put::<cl_mem_object_type>(
            (memory.image_shape()).map_or(CL_MEM_OBJECT_BUFFER, image_info::type_code),
        ),
        CL_MEM_FLAGS => reply.put::<cl_mem_flags>(memory.flags().bits()),
        CL_MEM_SIZE => reply.put::<usize>(memory.size() as usize),
        CL_MEM_HOST_PTR => reply.put::<*mut u8>(memory.host_pointer()?),
        CL_MEM_MAP_COUNT => reply.put::<cl_uint>(memory.map_count() as cl_uint),
        CL_MEM_REFERENCE_COUNT => reply.put::<cl_uint>(memory.reference_count()),
        CL_MEM_CONTEXT => reply.put::<cl_context>(memory.context().handle()),
        CL_MEM_ASSOCIATED_MEMOBJECT => reply.put::<cl_mem>(parent_handle(&memory)),
        CL_MEM_OFFSET => reply.put::<usize>(memory.origin() as usize),
        CL_MEM_USES_SVM_POINTER => reply.put_bool(memory.uses_svm()),
        CL_MEM_PROPERTIES => reply.put_slice::<cl_mem_properties>(memory.properties()),
        CL_MEM_DEVICE_ADDRESS_EXT => reply.put_slice::<cl_ulong>(&memory.device_addresses()?),
        _ => Err(unknown_query(name)),
    }
}

#[entry_point(clEnqueueUnmapMemObject)]
fn unmap(
    queue: cl_command_queue,
    memory: cl_mem,
    pointer: *mut c_void,
    events: Events,
) -> Result<()> {
    let call = Enqueue::new(queue, events)?;
    let mapping = Mapping::close(object_for(call.queue(), memory)?, pointer.cast())?;
    submit_unmap(call, CL_COMMAND_UNMAP_MEM_OBJECT, mapping)
}

#[entry_point(clEnqueueMigrateMemObjects)]
unsafe fn migrate(
    queue: cl_command_queue,
    count: cl_uint,
    objects: *const cl_mem,
    flags: cl_mem_migration_flags,
    events: Events,
) -> Result<()> {
    let call = Enqueue::new(queue, events)?;
    // SAFETY: the application passes `count` handles.
    let objects = unsafe { array(objects, count) };
    let regions = (objects.iter())
        .map(|&memory| object_for(call.queue(), memory).map(Region::whole))
        .collect::<Result<_>>()?;
    submit_migration(call, CL_COMMAND_MIGRATE_MEM_OBJECTS, regions, flags)
}

fn parent_handle(memory: &Memory) -> cl_mem {
    (memory.parent()).map_or(std::ptr::null_mut(), |parent| parent.handle())
}

/// Checks what buffers and images are both created from.
fn request(
    context: Arc<Context>,
    flags: Flags,
    host_pointer: *mut c_void,
    properties: Vec<cl_mem_properties>,
) -> Result<Request> {
    let wanted = flags.has(CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR);
    ensure!(
        wanted != host_pointer.is_null(),
        CL_INVALID_HOST_PTR,
        "host_ptr is {host_pointer:p}, which disagrees with flags {:#x}",
        flags.bits()
    );
    Ok(Request {
        properties,
        host_pointer: host_pointer.cast(),
        ..Request::plain(context, flags)
    })
}

/// The largest buffer that some device of the context can hold.
pub fn largest_allocation(context: &Context) -> u64 {
    let limits = context.devices().iter().map(|device| device.limits());
    limits.fold(0, |largest, one| largest.max(one.max_allocation_bytes))
}

/// A memory object that a command on `queue` may use.
fn object_for(queue: &Queue, memory: cl_mem) -> Result<Arc<Memory>> {
    member(queue.context(), memory, Memory::context)
}
