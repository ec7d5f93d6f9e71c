//! The maps that the application holds. A map is a read into the memory behind the object, and an
//! unmap a write from there; neither copies where a device uses that memory in place.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::sync::Arc;

use parking_lot::Mutex;

use super::{HostPlace, Memory, Region, storage::Area};
use crate::cl::{CL_INVALID_VALUE, CL_MEM_ALLOC_HOST_PTR};
use crate::error::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MapAccess {
    Read,
    /// The application may read too.
    Write,
    /// The application writes all of the region.
    Replace,
}

#[derive(Clone)]
pub struct Mapping {
    region: Region,
    host: HostPlace,
    pub access: MapAccess,
}

/// An object's maps, by pointer and then by age. They do not hold the object.
#[derive(Default)]
pub(super) struct Maps(Mutex<Entries>);

#[derive(Default)]
struct Entries {
    open: BTreeMap<(usize, u64), (Area, HostPlace, MapAccess)>,
    made: u64,
}

impl Mapping {
    /// Finds the memory for a map, which counts only once it is [opened](Self::open).
    pub fn new(region: Region, access: MapAccess) -> Result<Self> {
        let storage = region.memory.storage();
        // Uncached memory is slow to read, so only a buffer that is meant for maps gets that.
        let needs_cache = !region.memory.flags.has(CL_MEM_ALLOC_HOST_PTR);
        storage.map_in_place(needs_cache, region.memory.context.devices().len() == 1);
        let host = match storage.in_window(region.area, access != MapAccess::Read) {
            Some(place) => place,
            None => storage.mapped(region.area)?,
        };
        Ok(Self {
            region,
            host,
            access,
        })
    }

    /// The region, and the memory behind it, which lasts as long as the region's object.
    pub fn ends(&self) -> (Region, HostPlace) {
        (self.region.clone(), self.host)
    }

    pub fn open(self) {
        let entries = &mut *self.region.memory.maps.0.lock();
        entries.made += 1;
        let key = (self.host.pointer().addr(), entries.made);
        (entries.open).insert(key, (self.region.area, self.host, self.access));
    }

    /// Takes back the opening of a map that could not be enqueued.
    pub fn cancel(memory: &Memory, host: HostPlace, access: MapAccess) {
        let open = &mut memory.maps.0.lock().open;
        let newest = (open.range(keys(host.pointer())).rev()).find(|(_, map)| map.2 == access);
        if let Some((&key, _)) = newest {
            open.remove(&key);
        }
    }

    /// Ends a map that returned `pointer`. Which of several is meant cannot be known, so those
    /// that only read end first, and what the application writes until the last unmap is kept.
    pub fn close(memory: Arc<Memory>, pointer: *mut u8) -> Result<Self> {
        let mut entries = memory.maps.0.lock();
        let candidates = entries.open.range(keys(pointer));
        let first = candidates.min_by_key(|(_, (.., access))| *access != MapAccess::Read);
        let key = first.map(|(&key, _)| key);
        let (area, host, access) =
            key.and_then(|key| entries.open.remove(&key))
                .ok_or_else(|| {
                    let cause =
                        format!("{pointer:p} is not a mapped pointer of this memory object");
                    Error::new(CL_INVALID_VALUE, cause)
                })?;
        if entries.open.is_empty() {
            // An emptied map keeps a node of over a kilobyte.
            entries.open = BTreeMap::new();
        }
        drop(entries);
        Ok(Self {
            region: Region { memory, area },
            host,
            access,
        })
    }
}

fn keys(pointer: *mut u8) -> RangeInclusive<(usize, u64)> {
    (pointer.addr(), 0)..=(pointer.addr(), u64::MAX)
}

impl Memory {
    pub fn map_count(&self) -> usize {
        self.maps.0.lock().open.len()
    }
}
