//! Buffers for a driver that gives large pages only to memory that is dedicated to one Vulkan buffer.
//!
//! Allocating that for each buffer would be slow, and would waste most of a page on a small one. So
//! a *slab* is one Vulkan buffer with memory of its own, and clast's buffers are ranges of it.

use std::ops::Range;

use range_alloc::RangeAllocator;

use super::buffer::{Handles, Mapping};
use super::{Heap, MIB, Owner, Resource, State, place_of};
use crate::vulkan::{Error, Result, Usage};

pub(super) const LARGE_PAGE: u64 = 2 * MIB;

/// A new slab has about an eighth of the bytes of all others of its kind, within these bounds.
const SMALLEST: u64 = 32 * MIB;
const LARGEST: u64 = 1024 * MIB;

/// A buffer that is larger gets a slab to itself.
const LARGEST_SHARER: u64 = 128 * MIB;

pub(super) struct Slab {
    /// Its `holds` covers every owner that has had a part of it.
    pub resource: Resource,
    handles: Handles,
    free: RangeAllocator<u64>,
    /// It is for buffers smaller than [`LARGE_PAGE`]. Those have slabs of their own, since a few of
    /// them could otherwise keep many large slabs from being freed.
    is_for_small: bool,
}

/// A buffer's bytes in the slab that has this address.
pub(super) struct Part {
    slab: u64,
    bytes: Range<u64>,
}

impl Heap {
    /// Makes the resource a part of a slab. `size` is a multiple of every buffer's alignment.
    pub(super) fn carve(&self, resource: &mut Resource, size: u64) -> Result<Handles> {
        let is_for_small = size < LARGE_PAGE;
        // A failed allocation frees the spare buffers, which may leave room in a slab.
        for is_short in [false, true] {
            let mut state = self.state()?;
            let mut total = 0;
            let suits = |slab: &Slab| is_short || slab.is_for_small == is_for_small;
            let mut suitable = state.slabs.iter_mut().filter(|(_, slab)| suits(slab));
            let found = suitable.find_map(|(&at, slab)| {
                total += slab.size();
                Some((at, slab.free.allocate_range(size).ok()?))
            });
            if let Some((slab, bytes)) = found {
                return Ok(state.take(resource, Part { slab, bytes }));
            }
            drop(state);
            let wanted = match is_short || size > LARGEST_SHARER {
                true => size,
                false => (total / 8).clamp(SMALLEST, LARGEST),
            };
            let count = (wanted.min(self.shared.windows.reach()) / size).max(1);
            let mut new = match self.slab(count * size, is_for_small) {
                Err(Error::OutOfDeviceMemory) => continue,
                outcome => outcome?,
            };
            let bytes = new.free.allocate_range(size).expect("the slab is empty");
            let (slab, mut state) = (new.handles.address, self.state()?);
            state.slabs.insert(slab, new);
            return Ok(state.take(resource, Part { slab, bytes }));
        }
        Err(Error::OutOfDeviceMemory)
    }

    fn slab(&self, size: u64, is_for_small: bool) -> Result<Slab> {
        let mut resource = Resource::default();
        let pages = size.next_multiple_of(LARGE_PAGE);
        match self.back(&mut resource, pages, Usage::Device) {
            // The rest of the last page is not given out, or a small buffer could keep a huge slab.
            Ok(handles) => Ok(Slab {
                resource,
                handles,
                free: RangeAllocator::new(0..size),
                is_for_small,
            }),
            Err(error) => {
                self.state()?.destroy(&self.shared.device, resource);
                Err(error)
            }
        }
    }
}

impl Slab {
    fn size(&self) -> u64 {
        self.free.initial_range().end
    }
}

impl State {
    fn take(&mut self, resource: &mut Resource, part: Part) -> Handles {
        let (slab, start) = (&self.slabs[&part.slab], part.bytes.start);
        let (memory, _) = place_of(&slab.resource.allocation);
        resource.holds = self.ledger.allocated(memory, part.bytes.clone());
        resource.part = Some(part);
        let shifted = |mapping: Mapping| Mapping {
            // SAFETY: the part is within the mapping.
            start: unsafe { mapping.start.add(start as usize) },
            incoherent: (mapping.incoherent).map(|(memory, base)| (memory, base + start)),
            ..mapping
        };
        Handles {
            windows: slab.handles.windows.clone(),
            start,
            address: slab.handles.address + start,
            mapped: slab.handles.mapped.map(shifted),
        }
    }

    /// Frees a part, and its slab if that is then empty. One small empty slab of each kind is kept.
    pub(super) fn give_back(&mut self, device: &ash::Device, part: Part, holds: Owner) {
        let is_for_small = self.slabs[&part.slab].is_for_small;
        let is_empty_and_alike =
            |slab: &Slab| slab.is_for_small == is_for_small && slab.free.is_empty();
        let has_an_empty_one = self.slabs.values().any(is_empty_and_alike);
        let slab = self
            .slabs
            .get_mut(&part.slab)
            .expect("a part keeps its slab");
        let (memory, _) = place_of(&slab.resource.allocation);
        self.ledger.freeing(memory, part.bytes.clone(), holds);
        slab.resource.holds = slab.resource.holds.or(holds.so_far());
        slab.free.free_range(part.bytes);
        if slab.free.is_empty()
            && (has_an_empty_one || slab.size() > SMALLEST)
            && let Some(slab) = self.slabs.remove(&part.slab)
        {
            self.destroy(device, slab.resource);
        }
    }
}
