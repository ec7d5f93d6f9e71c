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

/// A new slab has about an eighth of the bytes of all others, within these bounds. A buffer that is
/// larger gets one to itself.
const SMALLEST: u64 = 32 * MIB;
const LARGEST: u64 = 1024 * MIB;

pub(super) struct Slab {
    /// It holds the bytes of all who have had a part.
    pub resource: Resource,
    handles: Handles,
    free: RangeAllocator<u64>,
}

/// A buffer's bytes in the slab that has this address.
pub(super) struct Part {
    slab: u64,
    bytes: Range<u64>,
}

impl Heap {
    /// Makes the resource a part of a slab. `size` is a multiple of every buffer's alignment.
    pub(super) fn carve(&self, resource: &mut Resource, size: u64) -> Result<Handles> {
        // A failed allocation frees the spare buffers, which may leave room in a slab.
        for is_shared in [true, false] {
            let mut state = self.state()?;
            let mut roomy = state.slabs.iter_mut();
            let found =
                roomy.find_map(|(&at, slab)| Some((at, slab.free.allocate_range(size).ok()?)));
            if let Some((slab, bytes)) = found {
                return Ok(state.take(resource, Part { slab, bytes }));
            }
            let total: u64 = state.slabs.values().map(Slab::size).sum();
            drop(state);
            let wanted = (total / 8)
                .clamp(SMALLEST, LARGEST)
                .min(self.shared.windows.reach());
            let count = if is_shared { (wanted / size).max(1) } else { 1 };
            let mut new = match self.slab(count * size) {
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

    fn slab(&self, size: u64) -> Result<Slab> {
        let mut resource = Resource::default();
        let pages = size.next_multiple_of(LARGE_PAGE);
        match self.back(&mut resource, pages, Usage::Device) {
            // The rest of the last page is not given out, or a small buffer could keep a huge slab.
            Ok(handles) => Ok(Slab {
                resource,
                handles,
                free: RangeAllocator::new(0..size),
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

    /// Frees a part, and its slab if that is then empty. One small empty slab is kept.
    pub(super) fn give_back(&mut self, device: &ash::Device, part: Part, holds: Owner) {
        let has_an_empty_one = self.slabs.values().any(|slab| slab.free.is_empty());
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
