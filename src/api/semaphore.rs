//! `cl_khr_semaphore` and `cl_khr_external_semaphore`.

use std::os::fd::IntoRawFd;
use std::sync::Arc;

use super::args::PropertyReader;
use super::descriptor::{consume, semaphore_code};
use super::enqueue::{Enqueue, Events};
use super::prelude::*;
use crate::runtime::context::Context;
use crate::runtime::device::Device;
use crate::runtime::semaphore::{Operation, Semaphore, Sharing};
use crate::vulkan::SemaphoreHandle;

#[entry_point(clCreateSemaphoreWithPropertiesKHR)]
unsafe fn create(
    context: cl_context,
    list: *const cl_semaphore_properties_khr,
) -> Result<cl_semaphore_khr> {
    let context = Context::from_handle(context)?;
    ensure!(!list.is_null(), CL_INVALID_VALUE, "sema_props is null");
    // SAFETY: the application passes a list that ends, and nothing is read after its end.
    let mut reader = unsafe { PropertyReader::new(list) };
    let (mut has_type, mut devices, mut exports, mut import) = (false, None, None, None);
    loop {
        match reader.value() {
            0 => break,
            name if name == u64::from(CL_SEMAPHORE_TYPE_KHR) && !has_type => {
                let kind = reader.value();
                has_type = kind == u64::from(CL_SEMAPHORE_TYPE_BINARY_KHR);
                ensure!(
                    has_type,
                    CL_INVALID_PROPERTY,
                    "{kind:#x} is not a type of semaphore"
                );
            }
            name if name == u64::from(CL_SEMAPHORE_DEVICE_HANDLE_LIST_KHR) && devices.is_none() => {
                let named = devices.insert(reader.devices(&context)?);
                ensure!(
                    named.len() == 1,
                    CL_INVALID_DEVICE,
                    "a semaphore belongs to one device"
                );
            }
            CL_SEMAPHORE_EXPORT_HANDLE_TYPES_KHR if exports.is_none() => {
                exports = Some(reader.values())
            }
            name if let (Some(handle), None) = (handle_of(name), import) => {
                import = Some((handle, reader.value() as i32));
            }
            name => bail!(
                CL_INVALID_PROPERTY,
                "property {name:#x} is unknown or one too many"
            ),
        }
    }
    ensure!(
        has_type,
        CL_INVALID_VALUE,
        "CL_SEMAPHORE_TYPE_KHR is not given"
    );
    let [device] = devices.as_deref().unwrap_or(context.devices()) else {
        bail!(
            CL_INVALID_PROPERTY,
            "the context has several devices, and the properties name none"
        );
    };
    let (engine, offered) = (context.engine(device), &device.adapter().handles.semaphores);
    let new =
        |sharing| Semaphore::new(context.clone(), device.clone(), reader.into_list(), sharing);
    match (import, exports.as_deref()) {
        (None, None | Some([])) => new(Sharing::None).publish(),
        (None, Some(&[code])) => match handle_of(code).filter(|handle| offered.contains(handle)) {
            Some(handle) => new(Sharing::exported(engine, handle)?).publish(),
            None => bail!(
                CL_INVALID_PROPERTY,
                "the device does not export type {code:#x}"
            ),
        },
        (None, Some(_)) => bail!(CL_INVALID_VALUE, "a semaphore is exported as one type only"),
        (Some(_), Some(_)) => bail!(
            CL_INVALID_OPERATION,
            "an imported semaphore cannot be exported"
        ),
        (Some((handle, _)), None) if !offered.contains(&handle) => {
            bail!(
                CL_INVALID_DEVICE,
                "the device does not import {handle:?} descriptors"
            )
        }
        (Some((SemaphoreHandle::Opaque, number)), None) => consume(number, |file, _| {
            new(Sharing::imported(engine, file)?).publish()
        }),
        (Some((SemaphoreHandle::Fence, number)), None) => {
            let semaphore = new(Sharing::ImportsFences);
            import_fence(&semaphore, number)?;
            semaphore.publish()
        }
    }
}

fn handle_of(code: u64) -> Option<SemaphoreHandle> {
    let mut all = [SemaphoreHandle::Opaque, SemaphoreHandle::Fence].into_iter();
    all.find(|&handle| u64::from(semaphore_code(handle)) == code)
}

fn import_fence(semaphore: &Semaphore, number: i32) -> Result<()> {
    if number == -1 {
        return semaphore.import_fence(None);
    }
    consume(number, |file, status| {
        // A sync file is of no type. The others would pass for a fence that has signalled.
        ensure!(
            !matches!(
                status.st_mode & libc::S_IFMT,
                libc::S_IFREG | libc::S_IFDIR | libc::S_IFCHR
            ),
            CL_INVALID_VALUE,
            "descriptor {number} is not a sync file's"
        );
        semaphore.import_fence(Some(file))
    })
}

#[entry_point(clReImportSemaphoreSyncFdKHR)]
unsafe fn reimport(semaphore: cl_semaphore_khr, properties: *const u64, number: i32) -> Result<()> {
    let semaphore = Semaphore::from_handle(semaphore)?;
    // SAFETY: the application passes null or a list that ends.
    if let Some(name @ 1..) = unsafe { properties.as_ref() } {
        bail!(CL_INVALID_PROPERTY, "unsupported property {name:#x}");
    }
    import_fence(&semaphore, number)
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
        _ if u64::from(name) == CL_SEMAPHORE_EXPORT_HANDLE_TYPES_KHR => {
            reply.put_slice::<cl_uint>(semaphore.exported_as().map(semaphore_code).as_slice())
        }
        CL_SEMAPHORE_EXPORTABLE_KHR => reply.put_bool(semaphore.exported_as().is_some()),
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
    call.refuse_failed_events()?;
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
    match (&outcome, made) {
        (Err(_), Some(command)) => semaphores.iter().for_each(|one| one.withdraw(&command)),
        // Vulkan forbids a wait before its signal, and the other side may submit one at any time now.
        (Ok(()), Some(command)) if semaphores.iter().any(|one| one.is_opaque()) => {
            command.await_record()
        }
        _ => {}
    }
    outcome
}

#[entry_point(clGetSemaphoreHandleForTypeKHR)]
fn export(
    semaphore: cl_semaphore_khr,
    device: cl_device_id,
    handle_type: cl_uint,
    reply: Reply<'_>,
) -> Result<()> {
    let semaphore = Semaphore::from_handle(semaphore)?;
    ensure!(
        Arc::ptr_eq(&Device::from_handle(device)?, semaphore.device()),
        CL_INVALID_DEVICE,
        "the semaphore is another device's"
    );
    ensure!(
        semaphore.exported_as().map(semaphore_code) == Some(handle_type),
        CL_INVALID_VALUE,
        "the semaphore cannot be exported as type {handle_type:#x}"
    );
    // A query for the size alone exports nothing, and nor does one that will fail.
    match reply
        .capacity()
        .is_some_and(|room| room >= size_of::<i32>())
    {
        true => reply.put::<i32>(semaphore.export()?.map_or(-1, IntoRawFd::into_raw_fd)),
        false => reply.put::<i32>(-1),
    }
}
