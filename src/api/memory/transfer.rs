//! What an object's flags allow, and enqueueing the commands that every kind of memory has.

use std::sync::Arc;

use crate::api::enqueue::Enqueue;
use crate::api::prelude::*;
use crate::runtime::engine::command::Nothing;
use crate::runtime::memory::{
    Copy, HostPlace, MapAccess, Mapping, Memory, Migrate, Read, Region, Write, svm,
};

pub fn check_host_reads(memory: &Memory) -> Result<()> {
    let flags = memory.flags();
    ensure!(
        flags.host_reads(),
        CL_INVALID_OPERATION,
        "the host may not read an object with flags {:#x}",
        flags.bits()
    );
    Ok(())
}

pub fn check_host_writes(memory: &Memory) -> Result<()> {
    let flags = memory.flags();
    ensure!(
        flags.host_writes(),
        CL_INVALID_OPERATION,
        "the host may not write an object with flags {:#x}",
        flags.bits()
    );
    Ok(())
}

pub fn check_mutable(memory: &Memory) -> Result<()> {
    ensure!(
        !memory.flags().is_immutable(),
        CL_INVALID_OPERATION,
        "the memory object is immutable"
    );
    Ok(())
}

pub fn checked_copy(from: Region, to: Region) -> Result<Copy> {
    check_mutable(to.memory())?;
    ensure!(
        !from.overlaps(&to),
        CL_MEM_COPY_OVERLAP,
        "the source and the destination overlap"
    );
    Ok(Copy { from, to })
}

/// A transfer between a memory object and the host, with its type of command.
#[derive(Clone, Copy)]
pub enum Direction {
    ToHost(cl_command_type),
    FromHost(cl_command_type),
}

impl Direction {
    pub fn check(self, memory: &Memory) -> Result<()> {
        match self {
            Self::ToHost(_) => check_host_reads(memory),
            Self::FromHost(_) => check_host_writes(memory),
        }
    }

    /// `ends` is `None` if there are no bytes to move.
    ///
    /// # Safety
    ///
    /// The region's box is at its place on the host until the command is complete, and is writable
    /// if the transfer goes there.
    pub unsafe fn submit(
        self,
        call: Enqueue,
        blocking: cl_bool,
        ends: Option<(Region, HostPlace)>,
    ) -> Result<()> {
        let (adapter, blocking) = (call.queue().device().adapter(), blocking != CL_FALSE);
        let (Self::ToHost(kind) | Self::FromHost(kind)) = self;
        let Some((region, host)) = ends else {
            return call.submit(kind, blocking, Nothing);
        };
        // A map of a buffer over an allocation has the same bytes at both ends.
        let shared = svm::region_at(call.queue().context(), host, region.extent())?;
        if let Some(shared) = shared.filter(|shared| !shared.overlaps(&region)) {
            let (from, to) = match self {
                Self::ToHost(_) => (region, shared),
                Self::FromHost(_) => (shared, region),
            };
            return call.submit(kind, blocking, Copy { from, to });
        }
        // SAFETY: the caller's guarantee.
        unsafe {
            match self {
                Self::ToHost(_) => {
                    call.submit(kind, blocking, Read::new(region, host, adapter, blocking))
                }
                Self::FromHost(_) => {
                    call.submit(kind, blocking, Write::new(region, host, adapter, blocking))
                }
            }
        }
    }
}

pub fn map_access(memory: &Memory, flags: cl_map_flags) -> Result<MapAccess> {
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

pub fn submit_map(
    call: Enqueue,
    kind: cl_command_type,
    blocking: cl_bool,
    region: Region,
    access: MapAccess,
) -> Result<*mut c_void> {
    let mapping = Mapping::new(region, access)?;
    let (region, host) = mapping.ends();
    // The map is open first, because a callback of its event may already end it.
    mapping.open();
    let memory = Arc::clone(region.memory());
    let submitted = match access {
        MapAccess::Replace => call.submit(kind, blocking != CL_FALSE, Nothing),
        // SAFETY: the memory behind an object's maps lasts as long as the object.
        _ => unsafe { Direction::ToHost(kind).submit(call, blocking, Some((region, host))) },
    };
    if submitted.is_err() {
        Mapping::cancel(&memory, host, access);
    }
    submitted.map(|()| host.pointer().cast())
}

pub fn submit_unmap(call: Enqueue, kind: cl_command_type, mapping: Mapping) -> Result<()> {
    let submitted = match mapping.access {
        MapAccess::Read => call.submit(kind, false, Nothing),
        // SAFETY: the memory behind an object's maps lasts as long as the object.
        _ => unsafe { Direction::FromHost(kind).submit(call, CL_FALSE, Some(mapping.ends())) },
    };
    submitted.inspect_err(|_| mapping.open())
}

pub fn submit_migration(
    call: Enqueue,
    kind: cl_command_type,
    regions: Vec<Region>,
    flags: cl_mem_migration_flags,
) -> Result<()> {
    ensure!(
        !regions.is_empty() || kind == CL_COMMAND_MIGRATEMEM_INTEL,
        CL_INVALID_VALUE,
        "the list is empty"
    );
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
