//! Events, and the clock that their times are on.

use std::sync::Arc;

use smallvec::SmallVec;

use super::prelude::*;
use crate::callback::UserData;
use crate::runtime::context::Context;
use crate::runtime::device::Device;
use crate::runtime::event::Event;
use crate::trace;

type EventCallback = unsafe extern "C" fn(cl_event, cl_int, *mut c_void);

#[entry_point(clCreateUserEvent)]
fn create_user_event(context: cl_context) -> Result<cl_event> {
    Event::outside_queues(Context::from_handle(context)?, CL_COMMAND_USER).publish()
}

#[entry_point(clSetUserEventStatus)]
fn set_user_event_status(event: cl_event, status: cl_int) -> Result<()> {
    Event::from_handle(event)?.set_status(status)
}

counted!(Event, clRetainEvent, clReleaseEvent);

#[entry_point(clWaitForEvents)]
unsafe fn wait_for_events(count: cl_uint, events: *const cl_event) -> Result<()> {
    // SAFETY: the application passes `count` events.
    let handles = unsafe { array(events, count) };
    ensure!(
        !handles.is_empty(),
        CL_INVALID_VALUE,
        "the list of events is empty"
    );
    let events = handles.iter().map(|&handle| Event::from_handle(handle));
    let events = events.collect::<Result<SmallVec<[_; 4]>>>()?;
    ensure!(
        events
            .iter()
            .all(|event| Arc::ptr_eq(event.context(), events[0].context())),
        CL_INVALID_CONTEXT,
        "the events are of different contexts"
    );
    // The last is usually the latest, which leaves nothing to wait for after it.
    let worst = events
        .iter()
        .rev()
        .map(|event| event.progress().wait())
        .min();
    match worst {
        Some(status @ ..0) => bail!(
            CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST,
            "an event has failed with status {status}"
        ),
        _ => Ok(()),
    }
}

#[entry_point(clSetEventCallback)]
unsafe fn set_event_callback(
    event: cl_event,
    status: cl_int,
    function: Option<EventCallback>,
    user_data: *mut c_void,
) -> Result<()> {
    let event = Event::from_handle(event)?;
    let Some(function) = function else {
        bail!(CL_INVALID_VALUE, "the callback is null");
    };
    ensure!(
        matches!(status, CL_SUBMITTED | CL_RUNNING | CL_COMPLETE),
        CL_INVALID_VALUE,
        "{status} is not CL_SUBMITTED, CL_RUNNING or CL_COMPLETE"
    );
    let held = (event.clone(), UserData(user_data));
    let callback = move |status| {
        let (event, user_data) = held;
        // SAFETY: the application registered the function to be called like this.
        unsafe { function(event.handle(), status, user_data.0) };
    };
    event.progress().on_status(status, Box::new(callback))
}

#[entry_point(clGetEventInfo)]
fn event_info(event: cl_event, name: cl_event_info, reply: Reply<'_>) -> Result<()> {
    let event = Event::from_handle(event)?;
    match name {
        CL_EVENT_COMMAND_QUEUE => reply.put::<cl_command_queue>(
            event
                .queue()
                .map_or(std::ptr::null_mut(), |queue| queue.handle()),
        ),
        CL_EVENT_CONTEXT => reply.put::<cl_context>(event.context().handle()),
        CL_EVENT_COMMAND_TYPE => reply.put::<cl_command_type>(event.kind()),
        CL_EVENT_COMMAND_EXECUTION_STATUS => reply.put::<cl_int>(event.status()),
        CL_EVENT_REFERENCE_COUNT => reply.put::<cl_uint>(event.reference_count()),
        _ => Err(unknown_query(name)),
    }
}

#[entry_point(clGetEventProfilingInfo)]
fn profiling_info(event: cl_event, name: cl_profiling_info, reply: Reply<'_>) -> Result<()> {
    let event = Event::from_handle(event)?;
    let times = event.times()?;
    match name {
        CL_PROFILING_COMMAND_QUEUED => reply.put::<cl_ulong>(times.queued),
        CL_PROFILING_COMMAND_SUBMIT => reply.put::<cl_ulong>(times.submitted.get()),
        CL_PROFILING_COMMAND_START => reply.put::<cl_ulong>(times.started.get()),
        CL_PROFILING_COMMAND_END | CL_PROFILING_COMMAND_COMPLETE => {
            reply.put::<cl_ulong>(times.ended.get())
        }
        _ => Err(unknown_query(name)),
    }
}

/// A device's timestamps are brought onto the host's clock, so the two timers are one.
#[entry_point(clGetDeviceAndHostTimer)]
unsafe fn device_and_host_timer(
    device: cl_device_id,
    on_device: *mut cl_ulong,
    on_host: *mut cl_ulong,
) -> Result<()> {
    Device::from_handle(device)?;
    ensure!(
        !on_device.is_null() && !on_host.is_null(),
        CL_INVALID_VALUE,
        "a timestamp's address is null"
    );
    let now = trace::now();
    // SAFETY: the application passes a place for each.
    unsafe {
        store(on_device, now);
        store(on_host, now);
    }
    Ok(())
}

#[entry_point(clGetHostTimer)]
unsafe fn host_timer(device: cl_device_id, on_host: *mut cl_ulong) -> Result<()> {
    // SAFETY: the application passes a place for the timestamp.
    unsafe { device_and_host_timer(device, on_host, on_host) }
}
