//! The entry points that buffers and images share, and the checks that their commands share.

mod buffer;
pub mod buffer_commands;
mod image;
pub mod image_commands;
pub mod svm;

use std::sync::Arc;

use super::enqueue::Enqueue;
use super::prelude::*;
use crate::callback::ObjectCallback;
use crate::runtime::command::Nothing;
use crate::runtime::context::Context;
use crate::runtime::memory::{
    Copy, Flags, HostPlace, MapAccess, Mapping, Memory, Migrate, Read, Region, Request, Write,
};
use crate::runtime::queue::Queue;
use crate::vulkan::{Extent, Layout, Origin};

#[entry_point(clRetainMemObject)]
fn retain(memory: cl_mem) -> Result<()> {
    Memory::retain(memory)
}

#[entry_point(clReleaseMemObject)]
fn release(memory: cl_mem) -> Result<()> {
    Memory::release(memory)
}

#[entry_point(clSetMemObjectDestructorCallback)]
fn set_destructor(
    memory: cl_mem,
    function: Option<ObjectCallback>,
    user_data: *mut c_void,
) -> Result<()> {
    let memory = Memory::from_handle(memory)?;
    let Some(function) = function else {
        bail!(CL_INVALID_VALUE, "pfn_notify is null");
    };
    memory.destructors().push(function, user_data);
    Ok(())
}

#[entry_point(clGetMemObjectInfo)]
fn memory_info(memory: cl_mem, name: cl_mem_info, reply: Reply<'_>) -> Result<()> {
    let memory = Memory::from_handle(memory)?;
    match name {
        CL_MEM_TYPE => reply.put::<cl_mem_object_type>(
            (memory.image_shape()).map_or(CL_MEM_OBJECT_BUFFER, image::type_code),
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
unsafe fn unmap(
    queue: cl_command_queue,
    memory: cl_mem,
    pointer: *mut c_void,
    wait_count: cl_uint,
    wait_list: *const cl_event,
    event: *mut cl_event,
) -> Result<()> {
    // SAFETY: the application's pointers are as the specification requires.
    let call = unsafe { Enqueue::new(queue, wait_count, wait_list, event) }?;
    let mapping = Mapping::close(object_for(call.queue(), memory)?, pointer.cast())?;
    submit_unmap(call, CL_COMMAND_UNMAP_MEM_OBJECT, mapping)
}

#[entry_point(clEnqueueMigrateMemObjects)]
unsafe fn migrate(
    queue: cl_command_queue,
    count: cl_uint,
    objects: *const cl_mem,
    flags: cl_mem_migration_flags,
    wait_count: cl_uint,
    wait_list: *const cl_event,
    event: *mut cl_event,
) -> Result<()> {
    // SAFETY: the application's pointers are as the specification requires.
    let (call, objects) = unsafe {
        let call = Enqueue::new(queue, wait_count, wait_list, event)?;
        (call, array(objects, count))
    };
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
    properties: Properties<cl_mem_properties>,
) -> Result<Request> {
    let wanted = flags.has(CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR);
    ensure!(
        wanted != host_pointer.is_null(),
        CL_INVALID_HOST_PTR,
        "host_ptr is {host_pointer:p}, which disagrees with flags {:#x}",
        flags.bits()
    );
    Ok(Request {
        properties: properties.into_list(),
        host_pointer: host_pointer.cast(),
        ..Request::plain(context, flags)
    })
}

/// The largest object that some device of the context can hold.
fn largest_allocation(context: &Context) -> u64 {
    let limits = context.devices().iter().map(|device| device.limits());
    limits.fold(0, |largest, one| largest.max(one.max_allocation_bytes))
}

/// A memory object that a command on `queue` may use.
fn object_for(queue: &Queue, memory: cl_mem) -> Result<Arc<Memory>> {
    let memory = Memory::from_handle(memory)?;
    ensure!(
        Arc::ptr_eq(memory.context(), queue.context()),
        CL_INVALID_CONTEXT,
        "the memory object and the queue are in different contexts"
    );
    Ok(memory)
}

/// Three coordinates of a parameter called `name`.
///
/// # Safety
///
/// `start` is null or points to three values.
unsafe fn coordinates(name: &str, start: *const usize) -> Result<Origin> {
    // SAFETY: the caller's guarantee.
    match unsafe { array(start, 3) } {
        &[x, y, z] => Ok([x, y, z].map(|value| value as u64)),
        _ => bail!(CL_INVALID_VALUE, "{name} is null"),
    }
}

/// The same for a size.
///
/// # Safety
///
/// As for [`coordinates`].
unsafe fn region_size(start: *const usize) -> Result<[u64; 3]> {
    // SAFETY: the caller's guarantee.
    let size = unsafe { coordinates("region", start) }?;
    ensure!(!size.contains(&0), CL_INVALID_VALUE, "region is {size:?}");
    Ok(size)
}

/// The pitches for a box of `extent`, where 0 asks for the tightest. Bad ones give `code`.
fn pitches(row: usize, slice: usize, extent: Extent, code: cl_int) -> Result<Layout> {
    let or = |given: usize, least: u64| if given == 0 { least } else { given as u64 };
    let row_pitch = or(row, extent.width);
    let least = row_pitch.saturating_mul(extent.rows);
    let slice_pitch = or(slice, least);
    ensure!(
        row_pitch >= extent.width && slice_pitch >= least,
        code,
        "a row pitch of {row} and a slice pitch of {slice} are too small for {} rows of {} bytes",
        extent.rows,
        extent.width
    );
    ensure!(
        (slice_pitch.checked_mul(extent.slices)).is_some_and(|size| size <= i64::MAX as u64),
        code,
        "a row pitch of {row} and a slice pitch of {slice} are too large"
    );
    Ok(Layout {
        offset: 0,
        row_pitch,
        slice_pitch,
    })
}

/// A box of the application's memory.
fn host_place(
    start: *const c_void,
    pitches: Layout,
    origin: Origin,
    extent: Extent,
) -> Result<HostPlace> {
    ensure!(!start.is_null(), CL_INVALID_VALUE, "ptr is null");
    let place = HostPlace::new(start.cast(), pitches);
    ensure!(
        place.0.checked_end(origin, extent).is_some(),
        CL_INVALID_VALUE,
        "the host's region passes the end of the address space"
    );
    Ok(place.at(origin))
}

fn check_host_reads(memory: &Memory) -> Result<()> {
    let flags = memory.flags();
    ensure!(
        flags.host_reads(),
        CL_INVALID_OPERATION,
        "the host may not read an object with flags {:#x}",
        flags.bits()
    );
    Ok(())
}

fn check_host_writes(memory: &Memory) -> Result<()> {
    let flags = memory.flags();
    ensure!(
        flags.host_writes(),
        CL_INVALID_OPERATION,
        "the host may not write an object with flags {:#x}",
        flags.bits()
    );
    Ok(())
}

fn check_mutable(memory: &Memory) -> Result<()> {
    ensure!(
        !memory.flags().is_immutable(),
        CL_INVALID_OPERATION,
        "the memory object is immutable"
    );
    Ok(())
}

fn checked_copy(from: Region, to: Region) -> Result<Copy> {
    check_mutable(to.memory())?;
    ensure!(
        !from.overlaps(&to),
        CL_MEM_COPY_OVERLAP,
        "the source and the destination overlap"
    );
    Ok(Copy { from, to })
}

/// A fill's pattern, which must divide `offset` and `size`.
///
/// # Safety
///
/// `start` is null or points to `bytes` bytes.
unsafe fn pattern<'a>(
    start: *const c_void,
    bytes: usize,
    offset: usize,
    size: usize,
) -> Result<&'a [u8]> {
    ensure!(!start.is_null(), CL_INVALID_VALUE, "pattern is null");
    ensure!(
        bytes.is_power_of_two() && bytes <= 128,
        CL_INVALID_VALUE,
        "pattern_size {bytes} is not a power of two up to 128"
    );
    ensure!(
        offset.is_multiple_of(bytes) && size.is_multiple_of(bytes),
        CL_INVALID_VALUE,
        "{size} bytes at {offset:#x} are not whole patterns of {bytes}"
    );
    // SAFETY: the caller's guarantee.
    Ok(unsafe { array(start.cast(), bytes) })
}

/// # Safety
///
/// The region's box is writable at `host` until the command is complete.
unsafe fn submit_read(
    call: Enqueue,
    kind: cl_command_type,
    blocking: cl_bool,
    region: Region,
    host: HostPlace,
) -> Result<()> {
    let (adapter, blocking) = (call.queue().device().adapter(), blocking != CL_FALSE);
    // SAFETY: the caller's guarantee.
    let read = unsafe { Read::new(region, host, adapter, blocking) };
    call.submit(kind, blocking, read)
}

/// # Safety
///
/// The region's box is readable at `host` until the command is complete.
unsafe fn submit_write(
    call: Enqueue,
    kind: cl_command_type,
    blocking: cl_bool,
    region: Region,
    host: HostPlace,
) -> Result<()> {
    let (adapter, blocking) = (call.queue().device().adapter(), blocking != CL_FALSE);
    // SAFETY: the caller's guarantee.
    let write = unsafe { Write::new(region, host, adapter, blocking) };
    call.submit(kind, blocking, write)
}

fn map_access(memory: &Memory, flags: cl_map_flags) -> Result<MapAccess> {
    const READ_WRITE: cl_map_flags = CL_MAP_READ | CL_MAP_WRITE;
    let access = match flags {
        // No flag asks for whatever the object allows.
        0 if memory.flags().host_writes() => MapAccess::Write,
        0 | CL_MAP_READ => MapAccess::Read,
        CL_MAP_WRITE | READ_WRITE => MapAccess::Write,
        CL_MAP_WRITE_INVALIDATE_REGION => MapAccess::Replace,
        _ => bail!(CL_INVALID_VALUE, "invalid map_flags {flags:#x}"),
    };
    if access == MapAccess::Read || flags == READ_WRITE {
        check_host_reads(memory)?;
    }
    if access != MapAccess::Read {
        check_host_writes(memory)?;
    }
    Ok(access)
}

fn submit_map(
    call: Enqueue,
    kind: cl_command_type,
    blocking: cl_bool,
    region: Region,
    access: MapAccess,
) -> Result<*mut c_void> {
    let mapping = Mapping::new(region.clone(), access)?;
    let host = mapping.host;
    // The map is open first, because a callback of its event may already end it.
    mapping.open();
    let memory = Arc::clone(region.memory());
    let submitted = match access {
        MapAccess::Replace => call.submit(kind, blocking != CL_FALSE, Nothing),
        // SAFETY: the memory behind an object's maps lasts as long as the object.
        _ => unsafe { submit_read(call, kind, blocking, region, host) },
    };
    if submitted.is_err() {
        Mapping::cancel(&memory, host, access);
    }
    submitted.map(|()| host.pointer().cast())
}

fn submit_unmap(call: Enqueue, kind: cl_command_type, mapping: Mapping) -> Result<()> {
    let submitted = match mapping.access {
        MapAccess::Read => call.submit(kind, false, Nothing),
        // SAFETY: the memory behind an object's maps lasts as long as the object.
        _ => unsafe { submit_write(call, kind, CL_FALSE, mapping.region.clone(), mapping.host) },
    };
    submitted.inspect_err(|_| mapping.open())
}

fn submit_migration(
    call: Enqueue,
    kind: cl_command_type,
    regions: Vec<Region>,
    flags: cl_mem_migration_flags,
) -> Result<()> {
    ensure!(!regions.is_empty(), CL_INVALID_VALUE, "the list is empty");
    ensure!(
        flags & !(CL_MIGRATE_MEM_OBJECT_HOST | CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED) == 0,
        CL_INVALID_VALUE,
        "invalid flags {flags:#x}"
    );
    // The host only sees contents through a read or a map, which fetches them itself.
    if flags & CL_MIGRATE_MEM_OBJECT_HOST != 0 {
        return call.submit(kind, false, Nothing);
    }
    let migration = Migrate {
        regions,
        keep_contents: flags == 0,
    };
    call.submit(kind, false, migration)
}
