//! Shared virtual memory.

use std::sync::Arc;

use super::geometry::pattern;
use super::largest_allocation;
use super::transfer::*;
use crate::api::enqueue::{Enqueue, Events};
use crate::api::prelude::*;
use crate::callback::UserData;
use crate::geometry::Extent;
use crate::runtime::context::Context;
use crate::runtime::device::Device;
use crate::runtime::engine::command::{Command, Epilogue, Nothing};
use crate::runtime::memory::svm::{self, Kind, Order};
use crate::runtime::memory::{
    Copy, Fill, Flags, HostCopy, HostPlace, Mapping, Read, Region, Write,
};
use crate::runtime::pool::MAX_ALIGNMENT;
use crate::runtime::queue::Queue;

type FreeCallback = unsafe extern "C" fn(cl_command_queue, cl_uint, *mut *mut c_void, *mut c_void);

pub fn capabilities(device: &Device) -> Result<cl_device_svm_capabilities> {
    Ok(flags(&[
        (
            CL_DEVICE_SVM_COARSE_GRAIN_BUFFER,
            Kind::Coarse.is_offered_by(device)?,
        ),
        (
            CL_DEVICE_SVM_FINE_GRAIN_BUFFER,
            Kind::Fine.is_offered_by(device)?,
        ),
    ]))
}

pub(super) fn checked_alignment(alignment: cl_uint) -> Result<u64> {
    let alignment = u64::from(alignment);
    ensure!(
        alignment == 0 || alignment.is_power_of_two() && alignment <= MAX_ALIGNMENT,
        CL_INVALID_VALUE,
        "alignment {alignment} is not a power of two up to {MAX_ALIGNMENT}"
    );
    Ok(alignment)
}

fn check_support(queue: &Queue) -> Result<()> {
    ensure!(
        Kind::Coarse.is_offered_by(queue.device())?,
        CL_INVALID_OPERATION,
        "the device has no shared virtual memory"
    );
    Ok(())
}

/// `None` if the bytes are not shared virtual memory, or there are none.
fn region_at(queue: &Queue, pointer: *const c_void, size: usize) -> Result<Option<Region>> {
    ensure!(!pointer.is_null(), CL_INVALID_VALUE, "the pointer is null");
    match svm::containing(queue.context(), pointer.cast(), size as u64)? {
        Some((memory, offset)) => Region::bytes(memory, offset, size as u64),
        None if size == 0 => Ok(None),
        None => svm::check_ordinary(pointer.cast()).map(|()| None),
    }
}

fn not_shared(pointer: *const c_void) -> Error {
    let cause = format!("{pointer:p} is not in shared virtual memory of this context");
    Error::new(CL_INVALID_VALUE, cause)
}

#[entry_point(clSVMAlloc, no_code)]
fn allocate(
    context: cl_context,
    flags: cl_svm_mem_flags,
    size: usize,
    alignment: cl_uint,
) -> Result<*mut c_void> {
    const ACCESS: cl_svm_mem_flags = CL_MEM_READ_WRITE | CL_MEM_WRITE_ONLY | CL_MEM_READ_ONLY;
    let context = Context::from_handle(context)?;
    let kind = match flags & !ACCESS {
        _ if (flags & ACCESS).count_ones() > 1 => None,
        0 => Some(Kind::Coarse),
        CL_MEM_SVM_FINE_GRAIN_BUFFER => Some(Kind::Fine),
        _ => None,
    };
    let Some(kind) = kind else {
        bail!(CL_INVALID_VALUE, "invalid or unsupported flags {flags:#x}");
    };
    for device in context.devices() {
        ensure!(
            kind.is_offered_by(device)?,
            CL_INVALID_OPERATION,
            "{} lacks this kind of shared virtual memory",
            device.adapter().name
        );
    }
    let (size, largest) = (size as u64, largest_allocation(&context));
    ensure!(
        (1..=largest).contains(&size),
        CL_INVALID_VALUE,
        "size {size} is not between 1 and {largest}"
    );
    let order = Order {
        kind,
        device: None,
        flags: 0,
        access: Flags::new(flags & ACCESS)?,
    };
    Ok(svm::allocate(context, order, size, checked_alignment(alignment)?)?.cast())
}

#[entry_point(clSVMFree, no_code)]
fn free(context: cl_context, pointer: *mut c_void) -> Result<()> {
    svm::free(&Context::from_handle(context)?, pointer.cast(), false)
}

#[entry_point(clEnqueueSVMFree)]
unsafe fn enqueue_free(
    queue: cl_command_queue,
    count: cl_uint,
    pointers: *mut *mut c_void,
    function: Option<FreeCallback>,
    user_data: *mut c_void,
    events: Events,
) -> Result<()> {
    let call = Enqueue::new(queue, events)?;
    check_support(call.queue())?;
    // SAFETY: the application passes `count` pointers.
    let pointers = unsafe { list("svm_pointers", pointers, count) }?.iter();
    let pointers: Vec<UserData> = pointers.copied().map(UserData).collect();
    let (owner, user_data) = (Arc::clone(call.queue()), UserData(user_data));
    let free = move || match function {
        Some(function) => {
            let mut list: Vec<_> = pointers.iter().map(|pointer| pointer.0).collect();
            // SAFETY: the application registered the function to be called like this.
            unsafe { function(owner.handle(), count, list.as_mut_ptr(), { user_data }.0) };
        }
        None => {
            for pointer in pointers {
                if let Err(error) = svm::free(owner.context(), pointer.0.cast(), false) {
                    log::warn!("clEnqueueSVMFree: {error}");
                }
            }
        }
    };
    let epilogue = Epilogue {
        work: Box::new(free),
        is_callback: function.is_some(),
    };
    call.submit(CL_COMMAND_SVM_FREE, false, svm::Free(Some(epilogue)))
}

#[entry_point(clEnqueueSVMMemcpy)]
unsafe fn copy(
    queue: cl_command_queue,
    blocking: cl_bool,
    target: *mut c_void,
    source: *const c_void,
    size: usize,
    events: Events,
) -> Result<()> {
    let call = Enqueue::new(queue, events)?;
    // SAFETY: the application's pointers are as the specification requires.
    let make = unsafe { copy_command(call.queue(), target, source, size) }?;
    let blocking = blocking != CL_FALSE;
    call.submit_with(CL_COMMAND_SVM_MEMCPY, blocking, |_| make(blocking))
}

/// Checks a copy, and returns what makes its command, given whether the call blocks.
///
/// # Safety
///
/// Both pointers are valid for `size` bytes while such a command is unfinished.
pub unsafe fn copy_command(
    queue: &Queue,
    target: *mut c_void,
    source: *const c_void,
    size: usize,
) -> Result<impl Fn(bool) -> Box<dyn Command> + use<>> {
    check_support(queue)?;
    let from = region_at(queue, source, size)?;
    let to = region_at(queue, target, size)?;
    ensure!(
        source.addr().abs_diff(target.addr()) >= size,
        CL_MEM_COPY_OVERLAP,
        "the source and the destination overlap"
    );
    let [source, target] = [source, target].map(|at| HostPlace::linear(at.cast(), size as u64));
    let adapter = queue.device().adapter();
    Ok(move |blocking| -> Box<dyn Command> {
        // SAFETY: the caller's guarantee.
        unsafe {
            match (from.clone(), to.clone()) {
                (Some(from), Some(to)) => Box::new(Copy { from, to }),
                (Some(from), None) => Box::new(Read::new(from, target, adapter, blocking)),
                (None, Some(to)) => Box::new(Write::new(to, source, adapter, blocking)),
                (None, None) if size == 0 => Box::new(Nothing),
                (None, None) => {
                    Box::new(HostCopy::new(source, target, Extent::linear(size as u64)))
                }
            }
        }
    })
}

#[entry_point(clEnqueueSVMMemFill)]
unsafe fn fill(
    queue: cl_command_queue,
    pointer: *mut c_void,
    start: *const c_void,
    pattern_size: usize,
    size: usize,
    events: Events,
) -> Result<()> {
    let call = Enqueue::new(queue, events)?;
    // SAFETY: the application's pointers are as the specification requires.
    let fill = unsafe { fill_command(call.queue(), pointer, (start, pattern_size), size) }?;
    call.submit_optional(CL_COMMAND_SVM_MEMFILL, fill)
}

/// `None` if it fills nothing.
///
/// # Safety
///
/// The pattern is null or has its size.
pub unsafe fn fill_command(
    queue: &Queue,
    pointer: *mut c_void,
    (start, pattern_size): (*const c_void, usize),
    size: usize,
) -> Result<Option<Fill>> {
    check_support(queue)?;
    // SAFETY: the caller's guarantee.
    let pattern = unsafe { pattern(start, pattern_size, pointer.addr(), size) }?;
    match region_at(queue, pointer, size)? {
        None if size > 0 => Err(not_shared(pointer)),
        region => Ok(region.map(|region| Fill::pattern(region, pattern))),
    }
}

#[entry_point(clEnqueueSVMMap)]
fn map(
    queue: cl_command_queue,
    blocking: cl_bool,
    flags: cl_map_flags,
    pointer: *mut c_void,
    size: usize,
    events: Events,
) -> Result<()> {
    let call = Enqueue::new(queue, events)?;
    check_support(call.queue())?;
    ensure!(size > 0, CL_INVALID_VALUE, "size is 0");
    let region = region_at(call.queue(), pointer, size)?.ok_or_else(|| not_shared(pointer))?;
    let access = map_access(region.memory(), flags)?;
    submit_map(call, CL_COMMAND_SVM_MAP, blocking, region, access).map(drop)
}

#[entry_point(clEnqueueSVMUnmap)]
fn unmap(queue: cl_command_queue, pointer: *mut c_void, events: Events) -> Result<()> {
    let call = Enqueue::new(queue, events)?;
    check_support(call.queue())?;
    let region = region_at(call.queue(), pointer, 1)?.ok_or_else(|| not_shared(pointer))?;
    let mapping = Mapping::close(Arc::clone(region.memory()), pointer.cast())?;
    submit_unmap(call, CL_COMMAND_SVM_UNMAP, mapping)
}

#[entry_point(clEnqueueSVMMigrateMem)]
unsafe fn migrate(
    queue: cl_command_queue,
    count: cl_uint,
    pointers: *const *const c_void,
    sizes: *const usize,
    flags: cl_mem_migration_flags,
    events: Events,
) -> Result<()> {
    let call = Enqueue::new(queue, events)?;
    check_support(call.queue())?;
    // SAFETY: the application passes `count` of each, or null.
    let (pointers, sizes) = unsafe { (array(pointers, count), array(sizes, count)) };
    let region = |(index, &pointer): (usize, &*const c_void)| {
        let size = sizes.get(index).copied().unwrap_or(0);
        let region = region_at(call.queue(), pointer, size.max(1))?;
        match region.ok_or_else(|| not_shared(pointer))? {
            region if size == 0 => Ok(Region::whole(Arc::clone(region.memory()))),
            region => Ok(region),
        }
    };
    let regions = pointers
        .iter()
        .enumerate()
        .map(region)
        .collect::<Result<_>>()?;
    submit_migration(call, CL_COMMAND_SVM_MIGRATE_MEM, regions, flags)
}
