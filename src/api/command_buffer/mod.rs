//! `cl_khr_command_buffer`: the buffers themselves, and what all recording calls share.

mod fixed;
mod launch;

use std::sync::Arc;

use super::enqueue::{Enqueue, Events};
use super::prelude::*;
use crate::runtime::command_buffer::{CommandBuffer, Entry};
use crate::runtime::queue::{Queue, SUPPORTED_PROPERTIES};

const CAPABILITIES: cl_bitfield = CL_COMMAND_BUFFER_CAPABILITY_KERNEL_PRINTF_KHR
    | CL_COMMAND_BUFFER_CAPABILITY_SIMULTANEOUS_USE_KHR;
const FLAGS: cl_command_buffer_flags_khr =
    CL_COMMAND_BUFFER_SIMULTANEOUS_USE_KHR | CL_COMMAND_BUFFER_MUTABLE_KHR;
const ASSERTS: cl_mutable_dispatch_asserts_khr =
    CL_MUTABLE_DISPATCH_ASSERT_NO_ADDITIONAL_WORK_GROUPS_KHR;
const UPDATABLE: cl_mutable_dispatch_fields_khr = CL_MUTABLE_DISPATCH_GLOBAL_OFFSET_KHR
    | CL_MUTABLE_DISPATCH_GLOBAL_SIZE_KHR
    | CL_MUTABLE_DISPATCH_LOCAL_SIZE_KHR
    | CL_MUTABLE_DISPATCH_ARGUMENTS_KHR
    | CL_MUTABLE_DISPATCH_EXEC_INFO_KHR;

/// The answer to a device query about command buffers.
pub(super) fn device_bits(name: cl_device_info) -> Option<cl_bitfield> {
    match name {
        CL_DEVICE_COMMAND_BUFFER_CAPABILITIES_KHR => Some(CAPABILITIES),
        CL_DEVICE_COMMAND_BUFFER_SUPPORTED_QUEUE_PROPERTIES_KHR => Some(SUPPORTED_PROPERTIES),
        CL_DEVICE_COMMAND_BUFFER_REQUIRED_QUEUE_PROPERTIES_KHR => Some(0),
        CL_DEVICE_MUTABLE_DISPATCH_CAPABILITIES_KHR => Some(UPDATABLE),
        _ => None,
    }
}

/// # Safety
///
/// `queues` is null or points to `count` handles.
unsafe fn only_queue(count: cl_uint, queues: *const cl_command_queue) -> Result<Arc<Queue>> {
    // SAFETY: the caller's guarantee.
    match unsafe { array(queues, count) } {
        &[queue] => Queue::from_handle(queue),
        _ => bail!(
            CL_INVALID_VALUE,
            "a command buffer has one queue, not {count} at {queues:p}"
        ),
    }
}

#[entry_point(clCreateCommandBufferKHR)]
unsafe fn create(
    count: cl_uint,
    queues: *const cl_command_queue,
    list: *const cl_command_buffer_properties_khr,
) -> Result<cl_command_buffer_khr> {
    // SAFETY: the application passes `count` queues, and a list that ends.
    let (queue, list) = unsafe {
        (
            only_queue(count, queues)?,
            Properties::read(list, CL_INVALID_VALUE)?,
        )
    };
    let (mut flags, mut asserts) = (0, 0);
    for (name, value) in list.pairs() {
        match name {
            CL_COMMAND_BUFFER_FLAGS_KHR if value & !FLAGS == 0 => flags = value,
            CL_COMMAND_BUFFER_MUTABLE_DISPATCH_ASSERTS_KHR if value & !ASSERTS == 0 => {
                asserts = value
            }
            _ => bail!(
                CL_INVALID_VALUE,
                "property {name:#x} with value {value:#x} is not valid"
            ),
        }
    }
    CommandBuffer::new(queue, list.into_list(), flags, asserts).publish()
}

counted!(
    CommandBuffer,
    clRetainCommandBufferKHR,
    clReleaseCommandBufferKHR
);

#[entry_point(clFinalizeCommandBufferKHR)]
fn finalize(buffer: cl_command_buffer_khr) -> Result<()> {
    CommandBuffer::from_handle(buffer)?.finalize()
}

#[entry_point(clEnqueueCommandBufferKHR)]
unsafe fn enqueue(
    count: cl_uint,
    queues: *mut cl_command_queue,
    buffer: cl_command_buffer_khr,
    events: Events,
) -> Result<()> {
    let buffer = CommandBuffer::from_handle(buffer)?;
    let replay = buffer.replay()?;
    let own = buffer.queue();
    let queue = match count == 0 && queues.is_null() {
        true => own.clone(),
        // SAFETY: the application passes `count` queues.
        false => unsafe { only_queue(count, queues) }?,
    };
    ensure!(
        Arc::ptr_eq(queue.device(), own.device()),
        CL_INVALID_DEVICE,
        "the queue is not of the command buffer's device"
    );
    ensure!(
        Arc::ptr_eq(queue.context(), own.context()),
        CL_INVALID_CONTEXT,
        "the queue is not of the command buffer's context"
    );
    let call = Enqueue::on(queue, events)?;
    call.submit(CL_COMMAND_COMMAND_BUFFER_KHR, false, replay)
}

#[entry_point(clGetCommandBufferInfoKHR)]
fn info(
    buffer: cl_command_buffer_khr,
    name: cl_command_buffer_info_khr,
    reply: Reply<'_>,
) -> Result<()> {
    let buffer = CommandBuffer::from_handle(buffer)?;
    match name {
        CL_COMMAND_BUFFER_QUEUES_KHR => reply.put::<cl_command_queue>(buffer.queue().handle()),
        CL_COMMAND_BUFFER_NUM_QUEUES_KHR => reply.put::<cl_uint>(1),
        CL_COMMAND_BUFFER_REFERENCE_COUNT_KHR => reply.put::<cl_uint>(buffer.reference_count()),
        CL_COMMAND_BUFFER_STATE_KHR => reply.put::<cl_command_buffer_state_khr>(buffer.state()),
        CL_COMMAND_BUFFER_PROPERTIES_ARRAY_KHR => {
            reply.put_slice::<cl_command_buffer_properties_khr>(&buffer.properties)
        }
        CL_COMMAND_BUFFER_CONTEXT_KHR => reply.put::<cl_context>(buffer.queue().context().handle()),
        _ => Err(unknown_query(name)),
    }
}

/// The first three arguments of every recording call.
type Target = (
    cl_command_buffer_khr,
    cl_command_queue,
    *const cl_command_properties_khr,
);
/// The length of the wait list, the list, and the place for the new sync point.
type SyncPoints = (cl_uint, *const cl_sync_point_khr, *mut cl_sync_point_khr);

/// Checks what all recording calls share, and records the entry that `make` gives.
///
/// # Safety
///
/// The pointers are as the specification requires.
unsafe fn record(
    (buffer, queue, properties): Target,
    (count, wait_list, sync_point): SyncPoints,
    make: impl FnOnce(&Arc<CommandBuffer>, Properties<cl_command_properties_khr>) -> Result<Entry>,
) -> Result<()> {
    let buffer = CommandBuffer::from_handle(buffer)?;
    ensure!(
        queue.is_null(),
        CL_INVALID_COMMAND_QUEUE,
        "command_queue must be null"
    );
    ensure!(
        wait_list.is_null() == (count == 0),
        CL_INVALID_SYNC_POINT_WAIT_LIST_KHR,
        "the wait list is {wait_list:p} and its length is {count}"
    );
    // SAFETY: the caller's guarantee.
    unsafe {
        buffer.check_recording(array(wait_list, count))?;
        let entry = make(&buffer, Properties::read(properties, CL_INVALID_VALUE)?)?;
        store(sync_point, buffer.record(entry)?);
    }
    Ok(())
}
