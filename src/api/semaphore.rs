//! `cl_khr_semaphore`.

use std::sync::Arc;

use super::enqueue::{Enqueue, Events};
use super::prelude::*;
use crate::runtime::context::Context;
use crate::runtime::device::Device;
use crate::runtime::semaphore::{Operation, Semaphore};

#[entry_point(clCreateSemaphoreWithPropertiesKHR)]
unsafe fn create(
    context: cl_context,
    list: *const cl_semaphore_properties_khr,
) -> Result<cl_semaphore_khr> {
    let context = Context::from_handle(context)?;
    ensure!(!list.is_null(), CL_INVALID_VALUE, "sema_props is null");
    let mut properties = Vec::new();
    let mut next = || {
        // SAFETY: the application passes a list that ends, and nothing is read after its end.
        let value = unsafe { *list.add(properties.len()) };
        properties.push(value);
        value
    };
    let (mut has_type, mut device) = (false, None);
    loop {
        let name = next();
        match cl_uint::try_from(name) {
            Ok(0) => break,
            Ok(CL_SEMAPHORE_TYPE_KHR) if !has_type => {
                let kind = next();
                has_type = kind == u64::from(CL_SEMAPHORE_TYPE_BINARY_KHR);
                ensure!(
                    has_type,
                    CL_INVALID_PROPERTY,
                    "{kind:#x} is not a type of semaphore"
                );
            }
            Ok(CL_SEMAPHORE_DEVICE_HANDLE_LIST_KHR) if device.is_none() => {
                let named =
                    Device::from_handle(std::ptr::with_exposed_provenance_mut(next() as usize))?;
                context.position(&named)?;
                ensure!(
                    next() == 0,
                    CL_INVALID_DEVICE,
                    "a semaphore belongs to one device"
                );
                device = Some(named);
            }
            _ => bail!(
                CL_INVALID_PROPERTY,
                "property {name:#x} is unknown or given twice"
            ),
        }
    }
    ensure!(
        has_type,
        CL_INVALID_VALUE,
        "CL_SEMAPHORE_TYPE_KHR is not given"
    );
    ensure!(
        device.is_some() || context.devices().len() == 1,
        CL_INVALID_PROPERTY,
        "the context has several devices, and the properties name none"
    );
    let device = device.unwrap_or_else(|| context.devices()[0].clone());
    Semaphore::new(context, device, properties).publish()
}

counted!(Semaphore, clRetainSemaphoreKHR, clReleaseSemaphoreKHR);

#[entry_point(clGetSemaphoreInfoKHR)]
fn info(semaphore: cl_semaphore_khr, name: cl_semaphore_info_khr, reply: Reply<'_>) -> Result<()> {
    let semaphore = Semaphore::from_handle(semaphore)?;
    match name {
        CL_SEMAPHORE_CONTEXT_KHR => reply.put::<cl_context>(semaphore.context().handle()),
        CL_SEMAPHORE_REFERENCE_COUNT_KHR => reply.put::<cl_uint>(semaphore.reference_count()),
        CL_SEMAPHORE_PROPERTIES_KHR => {
            reply.put_slice::<cl_semaphore_properties_khr>(semaphore.properties())
        }
        CL_SEMAPHORE_TYPE_KHR => reply.put::<cl_semaphore_type_khr>(CL_SEMAPHORE_TYPE_BINARY_KHR),
        CL_SEMAPHORE_PAYLOAD_KHR => {
            reply.put::<cl_semaphore_payload_khr>(semaphore.is_signalled().into())
        }
        CL_SEMAPHORE_DEVICE_HANDLE_LIST_KHR => {
            reply.put::<cl_device_id>(semaphore.device().handle())
        }
        _ => Err(unknown_query(name)),
    }
}

/// The semaphores that a command on `call`'s queue names.
///
/// # Safety
///
/// `handles` is null or points to `count` handles.
unsafe fn semaphores_for(
    call: &Enqueue,
    count: cl_uint,
    handles: *const cl_semaphore_khr,
) -> Result<Vec<Arc<Semaphore>>> {
    // SAFETY: the caller's guarantee.
    let handles = unsafe { array(handles, count) };
    ensure!(
        !handles.is_empty(),
        CL_INVALID_VALUE,
        "the list of semaphores is empty"
    );
    let check = |&handle: &cl_semaphore_khr| {
        let semaphore = Semaphore::from_handle(handle)?;
        ensure!(
            Arc::ptr_eq(semaphore.device(), call.queue().device()),
            CL_INVALID_COMMAND_QUEUE,
            "semaphore {handle:p} is not of the queue's device"
        );
        ensure!(
            Arc::ptr_eq(semaphore.context(), call.queue().context()),
            CL_INVALID_CONTEXT,
            "semaphore {handle:p} is not of the queue's context"
        );
        Ok(semaphore)
    };
    let semaphores = handles.iter().map(check).collect::<Result<_>>()?;
    ensure!(
        !call.has_failed_event(),
        CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST,
        "an event in the wait list has failed"
    );
    Ok(semaphores)
}

#[entry_point(clEnqueueWaitSemaphoresKHR)]
unsafe fn enqueue_wait(
    queue: cl_command_queue,
    count: cl_uint,
    semaphores: *const cl_semaphore_khr,
    _payloads: *const cl_semaphore_payload_khr,
    events: Events,
) -> Result<()> {
    let call = Enqueue::new(queue, events)?;
    // SAFETY: the application passes `count` semaphores.
    let semaphores = unsafe { semaphores_for(&call, count, semaphores) }?;
    call.submit_with(CL_COMMAND_SEMAPHORE_WAIT_KHR, false, |progress| {
        Box::new(Operation::wait(&semaphores, progress))
    })
}

#[entry_point(clEnqueueSignalSemaphoresKHR)]
unsafe fn enqueue_signal(
    queue: cl_command_queue,
    count: cl_uint,
    semaphores: *const cl_semaphore_khr,
    _payloads: *const cl_semaphore_payload_khr,
    events: Events,
) -> Result<()> {
    let call = Enqueue::new(queue, events)?;
    // SAFETY: the application passes `count` semaphores.
    let semaphores = unsafe { semaphores_for(&call, count, semaphores) }?;
    let mut made = None;
    let outcome = call.submit_with(CL_COMMAND_SEMAPHORE_SIGNAL_KHR, false, |progress| {
        Box::new(Operation::signal(
            &semaphores,
            made.insert(progress.clone()),
        ))
    });
    if let (Err(_), Some(command)) = (&outcome, made) {
        semaphores.iter().for_each(|one| one.withdraw(&command));
    }
    outcome
}

/// No semaphore is exportable, but applications look the function up with the others.
#[entry_point(clGetSemaphoreHandleForTypeKHR)]
fn export(
    semaphore: cl_semaphore_khr,
    _device: cl_device_id,
    handle_type: cl_uint,
    _reply: Reply<'_>,
) -> Result<()> {
    Semaphore::from_handle(semaphore)?;
    bail!(
        CL_INVALID_VALUE,
        "the semaphore cannot be exported as type {handle_type:#x}"
    )
}
