//! `cl_intel_unified_shared_memory`, whose allocations are kinds of shared virtual memory.

use std::sync::Arc;

use super::svm::{checked_alignment, copy_command, fill_command};
use super::transfer::submit_migration;
use crate::api::enqueue::{Enqueue, Events};
use crate::api::prelude::*;
use crate::runtime::context::Context;
use crate::runtime::device::Device;
use crate::runtime::engine::command::Nothing;
use crate::runtime::memory::svm::{self, Allocation, Kind, Order};
use crate::runtime::memory::{Flags, Region};

const PLACEMENTS: cl_mem_alloc_flags_intel =
    CL_MEM_ALLOC_INITIAL_PLACEMENT_DEVICE_INTEL | CL_MEM_ALLOC_INITIAL_PLACEMENT_HOST_INTEL;

/// The answer to a device's query about one type of allocation; `None` for other names.
pub fn capabilities(device: &Device, name: cl_device_info) -> Option<Result<cl_bitfield>> {
    // Vulkan has atomics in all memory, and promises none between the host and a device.
    const ALONE: cl_bitfield =
        CL_UNIFIED_SHARED_MEMORY_ACCESS_INTEL | CL_UNIFIED_SHARED_MEMORY_ATOMIC_ACCESS_INTEL;
    const TOGETHER: cl_bitfield = ALONE | CL_UNIFIED_SHARED_MEMORY_CONCURRENT_ACCESS_INTEL;
    let (is_offered, bits) = match name {
        CL_DEVICE_HOST_MEM_CAPABILITIES_INTEL => (Kind::Host.is_offered_by(device), TOGETHER),
        CL_DEVICE_DEVICE_MEM_CAPABILITIES_INTEL => (Kind::Device.is_offered_by(device), ALONE),
        CL_DEVICE_SINGLE_DEVICE_SHARED_MEM_CAPABILITIES_INTEL => {
            (Kind::Shared.is_offered_by(device), TOGETHER)
        }
        CL_DEVICE_CROSS_DEVICE_SHARED_MEM_CAPABILITIES_INTEL => {
            (svm::takes_any_address(device), TOGETHER)
        }
        CL_DEVICE_SHARED_SYSTEM_MEM_CAPABILITIES_INTEL => (Ok(false), 0),
        _ => return None,
    };
    Some(is_offered.map(|is_offered| flags(&[(bits, is_offered)])))
}

/// # Safety
///
/// `properties` is null, or a list that ends.
unsafe fn allocation_flags(
    kind: Kind,
    properties: *const cl_mem_properties_intel,
) -> Result<cl_mem_alloc_flags_intel> {
    // SAFETY: the caller's guarantee.
    let properties = unsafe { Properties::read(properties, CL_INVALID_PROPERTY) }?;
    let mut flags = 0;
    for (name, value) in properties.pairs() {
        ensure!(
            name == CL_MEM_ALLOC_FLAGS_INTEL,
            CL_INVALID_PROPERTY,
            "unknown property {name:#x}"
        );
        flags = value;
    }
    ensure!(
        flags & !(CL_MEM_ALLOC_WRITE_COMBINED_INTEL | PLACEMENTS) == 0
            && (flags & PLACEMENTS).count_ones() <= u32::from(kind == Kind::Shared),
        CL_INVALID_PROPERTY,
        "invalid flags {flags:#x} for this type of allocation"
    );
    Ok(flags)
}

/// # Safety
///
/// `properties` is null, or a list that ends.
unsafe fn allocate(
    kind: Kind,
    (context, device): (cl_context, Option<cl_device_id>),
    properties: *const cl_mem_properties_intel,
    size: usize,
    alignment: cl_uint,
) -> Result<*mut c_void> {
    let context = Context::from_handle(context)?;
    let device = device.map(Device::from_handle).transpose()?;
    let devices = match &device {
        Some(device) => (context.position(device)).map(|_| std::slice::from_ref(device))?,
        None => context.devices(),
    };
    // SAFETY: the caller's guarantee.
    let flags = unsafe { allocation_flags(kind, properties) }?;
    let alignment = checked_alignment(alignment)?;
    let limits = devices.iter().map(|one| one.limits().max_allocation_bytes);
    let (size, largest) = (size as u64, limits.min().unwrap_or(0));
    ensure!(
        (1..=largest).contains(&size),
        CL_INVALID_BUFFER_SIZE,
        "size {size} is not between 1 and {largest}"
    );
    let order = Order {
        kind,
        device,
        flags,
        access: Flags::READ_WRITE,
    };
    match svm::allocate(context, order, size, alignment) {
        Err(error) if error.code() == CL_MEM_OBJECT_ALLOCATION_FAILURE => {
            Err(error.with_code(CL_OUT_OF_RESOURCES))
        }
        outcome => outcome.map(<*mut u8>::cast),
    }
}

#[entry_point(clHostMemAllocINTEL)]
unsafe fn allocate_on_host(
    context: cl_context,
    properties: *const cl_mem_properties_intel,
    size: usize,
    alignment: cl_uint,
) -> Result<*mut c_void> {
    // SAFETY: the application's list ends.
    unsafe { allocate(Kind::Host, (context, None), properties, size, alignment) }
}

#[entry_point(clDeviceMemAllocINTEL)]
unsafe fn allocate_on_device(
    context: cl_context,
    device: cl_device_id,
    properties: *const cl_mem_properties_intel,
    size: usize,
    alignment: cl_uint,
) -> Result<*mut c_void> {
    let owner = (context, Some(device));
    // SAFETY: the application's list ends.
    unsafe { allocate(Kind::Device, owner, properties, size, alignment) }
}

#[entry_point(clSharedMemAllocINTEL)]
unsafe fn allocate_shared(
    context: cl_context,
    device: cl_device_id,
    properties: *const cl_mem_properties_intel,
    size: usize,
    alignment: cl_uint,
) -> Result<*mut c_void> {
    let owner = (context, Some(device).filter(|device| !device.is_null()));
    // SAFETY: the application's list ends.
    unsafe { allocate(Kind::Shared, owner, properties, size, alignment) }
}

#[entry_point(clMemFreeINTEL)]
fn free(context: cl_context, pointer: *mut c_void) -> Result<()> {
    svm::free(&Context::from_handle(context)?, pointer.cast(), true)
}

#[entry_point(clMemBlockingFreeINTEL)]
fn free_when_unused(context: cl_context, pointer: *mut c_void) -> Result<()> {
    let context = Context::from_handle(context)?;
    // Once it is freed, the address may pass to another allocation.
    let users = context.leases().users(pointer.addr());
    svm::free(&context, pointer.cast(), true)?;
    for user in users.iter().rev().filter(|_| !pointer.is_null()) {
        user.wait();
    }
    Ok(())
}

/// The allocation of Intel's kinds that has a byte at `pointer`.
fn find(context: &Arc<Context>, pointer: *const c_void) -> Option<Allocation> {
    Allocation::at(pointer.cast()).filter(|found| {
        let is_inside = ((pointer.addr() - found.start) as u64) < found.memory.size();
        found.is_of(context) && found.order.kind.is_unified() && is_inside
    })
}

#[entry_point(clGetMemAllocInfoINTEL)]
fn allocation_info(
    context: cl_context,
    pointer: *const c_void,
    name: cl_mem_info_intel,
    reply: Reply<'_>,
) -> Result<()> {
    let found = find(&Context::from_handle(context)?, pointer);
    let order = found.as_ref().map(|found| &found.order);
    match name {
        CL_MEM_ALLOC_TYPE_INTEL => {
            reply.put::<cl_unified_shared_memory_type_intel>(match order.map(|order| order.kind) {
                Some(Kind::Host) => CL_MEM_TYPE_HOST_INTEL,
                Some(Kind::Device) => CL_MEM_TYPE_DEVICE_INTEL,
                Some(Kind::Shared) => CL_MEM_TYPE_SHARED_INTEL,
                _ => CL_MEM_TYPE_UNKNOWN_INTEL,
            })
        }
        CL_MEM_ALLOC_BASE_PTR_INTEL => reply.put::<usize>(found.map_or(0, |found| found.start)),
        CL_MEM_ALLOC_SIZE_INTEL => {
            reply.put::<usize>(found.map_or(0, |found| found.memory.size() as usize))
        }
        CL_MEM_ALLOC_DEVICE_INTEL => {
            let device = order.and_then(|order| order.device.as_ref());
            reply.put::<cl_device_id>(device.map(|one| one.handle()).unwrap_or_default())
        }
        _ if u64::from(name) == CL_MEM_ALLOC_FLAGS_INTEL => {
            reply.put::<cl_mem_alloc_flags_intel>(order.map_or(0, |order| order.flags))
        }
        _ => Err(unknown_query(name)),
    }
}

#[entry_point(clEnqueueMemcpyINTEL)]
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
    call.submit_with(CL_COMMAND_MEMCPY_INTEL, blocking, |_| make(blocking))
}

#[entry_point(clEnqueueMemFillINTEL)]
unsafe fn fill(
    queue: cl_command_queue,
    pointer: *mut c_void,
    pattern: *const c_void,
    pattern_size: usize,
    size: usize,
    events: Events,
) -> Result<()> {
    let call = Enqueue::new(queue, events)?;
    // SAFETY: the application's pointers are as the specification requires.
    let fill = unsafe { fill_command(call.queue(), pointer, (pattern, pattern_size), size) }?;
    call.submit_optional(CL_COMMAND_MEMFILL_INTEL, fill)
}

/// The specification has dropped it, but its headers and their users have not.
#[entry_point(clEnqueueMemsetINTEL)]
fn fill_with_byte(
    queue: cl_command_queue,
    pointer: *mut c_void,
    value: cl_int,
    size: usize,
    events: Events,
) -> Result<()> {
    let (call, byte) = (Enqueue::new(queue, events)?, value as u8);
    // SAFETY: the pattern has one byte.
    let fill = unsafe { fill_command(call.queue(), pointer, ((&raw const byte).cast(), 1), size) }?;
    call.submit_optional(CL_COMMAND_MEMFILL_INTEL, fill)
}

/// The bytes that a hint is about, as far as they lie in an allocation.
fn hinted(call: &Enqueue, pointer: *const c_void, size: usize) -> Result<Option<Region>> {
    ensure!(!pointer.is_null(), CL_INVALID_VALUE, "ptr is null");
    let Some(Allocation { start, memory, .. }) = find(call.queue().context(), pointer) else {
        return svm::check_ordinary(pointer.cast()).map(|()| None);
    };
    let offset = (pointer.addr() - start) as u64;
    let size = (size as u64).min(memory.size() - offset);
    Region::bytes(memory, offset, size)
}

#[entry_point(clEnqueueMigrateMemINTEL)]
fn migrate(
    queue: cl_command_queue,
    pointer: *const c_void,
    size: usize,
    flags: cl_mem_migration_flags,
    events: Events,
) -> Result<()> {
    let call = Enqueue::new(queue, events)?;
    let regions = Vec::from_iter(hinted(&call, pointer, size)?);
    submit_migration(call, CL_COMMAND_MIGRATEMEM_INTEL, regions, flags)
}

#[entry_point(clEnqueueMemAdviseINTEL)]
fn advise(
    queue: cl_command_queue,
    pointer: *const c_void,
    size: usize,
    advice: cl_mem_advice_intel,
    events: Events,
) -> Result<()> {
    let call = Enqueue::new(queue, events)?;
    hinted(&call, pointer, size)?;
    // The specification defines no advice, and programs pass 0 for none.
    ensure!(advice == 0, CL_INVALID_VALUE, "unknown advice {advice:#x}");
    call.submit(CL_COMMAND_MEMADVISE_INTEL, false, Nothing)
}
