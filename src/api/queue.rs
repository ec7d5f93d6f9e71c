//! Command queues, and the commands that only order others.

use std::ptr::{null, null_mut};

use super::enqueue::{Enqueue, Events};
use super::prelude::*;
use crate::runtime::context::Context;
use crate::runtime::device::Device;
use crate::runtime::engine::command::Nothing;
use crate::runtime::queue::{Queue, SUPPORTED_PROPERTIES};

fn check_properties(properties: cl_command_queue_properties) -> Result<()> {
    let unknown = properties & !SUPPORTED_PROPERTIES;
    ensure!(
        unknown == 0,
        CL_INVALID_VALUE,
        "{unknown:#x} is not a property of a host queue"
    );
    Ok(())
}

#[entry_point(clCreateCommandQueue)]
fn create_queue(
    context: cl_context,
    device: cl_device_id,
    properties: cl_command_queue_properties,
) -> Result<cl_command_queue> {
    let (context, device) = (Context::from_handle(context)?, Device::from_handle(device)?);
    check_properties(properties)?;
    Queue::new(context, device, properties, Vec::new())?.publish()
}

#[entry_point(
    clCreateCommandQueueWithProperties,
    clCreateCommandQueueWithPropertiesKHR
)]
unsafe fn create_queue_with_properties(
    context: cl_context,
    device: cl_device_id,
    list: *const cl_queue_properties,
) -> Result<cl_command_queue> {
    let (context, device) = (Context::from_handle(context)?, Device::from_handle(device)?);
    // SAFETY: the application passes a list that ends.
    let list = unsafe { Properties::read(list, CL_INVALID_VALUE) }?;
    let given = list
        .pairs()
        .find(|&(name, _)| name == u64::from(CL_QUEUE_PROPERTIES));
    let properties = given.map_or(0, |(_, value)| value);
    let on_device = CL_QUEUE_ON_DEVICE | CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
    ensure!(
        properties & on_device != on_device,
        CL_INVALID_QUEUE_PROPERTIES,
        "the device has no on-device queues"
    );
    check_properties(properties)?;
    if let Some((name, _)) = list
        .pairs()
        .find(|&(name, _)| name != u64::from(CL_QUEUE_PROPERTIES))
    {
        bail!(
            CL_INVALID_VALUE,
            "{name:#x} is not a property of a host queue"
        );
    }
    Queue::new(context, device, properties, list.into_list())?.publish()
}

#[entry_point(clSetCommandQueueProperty)]
unsafe fn set_queue_property(
    queue: cl_command_queue,
    properties: cl_command_queue_properties,
    enable: cl_bool,
    old_properties: *mut cl_command_queue_properties,
) -> Result<()> {
    let queue = Queue::from_handle(queue)?;
    check_properties(properties)?;
    // SAFETY: the application passes null or a place for the value.
    unsafe {
        store(
            old_properties,
            queue.set_properties(properties, enable != CL_FALSE),
        )
    };
    Ok(())
}

#[entry_point(clRetainCommandQueue)]
fn retain_queue(queue: cl_command_queue) -> Result<()> {
    Queue::retain(queue)
}

#[entry_point(clReleaseCommandQueue)]
fn release_queue(handle: cl_command_queue) -> Result<()> {
    // OpenCL asks for a flush, but commands are submitted within milliseconds anyway. C++ wrappers
    // retain and release their queue around every launch, which a flush would make slow.
    Queue::release(handle)
}

#[entry_point(clGetCommandQueueInfo)]
fn queue_info(
    queue: cl_command_queue,
    name: cl_command_queue_info,
    reply: Reply<'_>,
) -> Result<()> {
    let queue = Queue::from_handle(queue)?;
    match name {
        CL_QUEUE_CONTEXT => reply.put::<cl_context>(queue.context().handle()),
        CL_QUEUE_DEVICE => reply.put::<cl_device_id>(queue.device().handle()),
        CL_QUEUE_REFERENCE_COUNT => reply.put::<cl_uint>(queue.reference_count()),
        CL_QUEUE_PROPERTIES => reply.put::<cl_command_queue_properties>(queue.properties()),
        CL_QUEUE_PROPERTIES_ARRAY => reply.put_slice::<cl_queue_properties>(queue.property_list()),
        CL_QUEUE_DEVICE_DEFAULT => reply.put::<cl_command_queue>(null_mut()),
        CL_QUEUE_SIZE => bail!(
            CL_INVALID_COMMAND_QUEUE,
            "only an on-device queue has a size"
        ),
        _ => Err(unknown_query(name)),
    }
}

#[entry_point(clFlush)]
fn flush(queue: cl_command_queue) -> Result<()> {
    Queue::from_handle(queue)?.flush()
}

#[entry_point(clFinish)]
fn finish(queue: cl_command_queue) -> Result<()> {
    Queue::from_handle(queue)?.finish()
}

#[entry_point(clEnqueueMarkerWithWaitList)]
fn marker_with_wait_list(queue: cl_command_queue, events: Events) -> Result<()> {
    Enqueue::new(queue, events)?.submit(CL_COMMAND_MARKER, false, Nothing)
}

#[entry_point(clEnqueueBarrierWithWaitList)]
fn barrier_with_wait_list(queue: cl_command_queue, events: Events) -> Result<()> {
    Enqueue::new(queue, events)?.submit(CL_COMMAND_BARRIER, false, Nothing)
}

#[entry_point(clEnqueueMarker)]
unsafe fn marker(queue: cl_command_queue, event: *mut cl_event) -> Result<()> {
    // SAFETY: the application passes a place for the event.
    let call = Enqueue::new(queue, unsafe { Events::new(0, null(), event) })?;
    ensure!(!event.is_null(), CL_INVALID_VALUE, "event is null");
    call.submit(CL_COMMAND_MARKER, false, Nothing)
}

#[entry_point(clEnqueueBarrier)]
fn barrier(queue: cl_command_queue) -> Result<()> {
    // SAFETY: both pointers are null.
    barrier_with_wait_list(queue, unsafe { Events::new(0, null(), null_mut()) })
}

#[entry_point(clEnqueueWaitForEvents)]
unsafe fn enqueue_wait(
    queue: cl_command_queue,
    count: cl_uint,
    events: *const cl_event,
) -> Result<()> {
    Queue::from_handle(queue)?;
    ensure!(
        count > 0 && !events.is_null(),
        CL_INVALID_VALUE,
        "the list of events is empty"
    );
    // SAFETY: the application passes `count` events.
    let events = unsafe { Events::new(count, events, null_mut()) };
    barrier_with_wait_list(queue, events).map_err(|error| match error.code() {
        CL_INVALID_EVENT_WAIT_LIST => error.with_code(CL_INVALID_EVENT),
        _ => error,
    })
}
