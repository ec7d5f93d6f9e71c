//! Shared virtual memory: allocations with one address on the host and on the devices. OpenCL's own
//! and Intel's unified shared memory are kinds of it.
//!
//! A *coherent* allocation is the host's memory, which devices use in place. Any other is a
//! device's, and the host has pages at the same address, which maps and unmaps copy to and from.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::{RwLock, RwLockReadGuard};

use super::storage::{Addressing, Host, Shape, Storage};
use super::{Backing, Flags, HostPlace, Memory, Region, Request};
use crate::cl::*;
use crate::error::{Result, bail, ensure};
use crate::geometry::{Extent, Layout};
use crate::runtime::context::Context;
use crate::runtime::device::Device;
use crate::runtime::engine::Engine;
use crate::runtime::engine::command::{Command, Epilogue, Needs};
use crate::runtime::pool::{self, Way, Ways};
use crate::vulkan::Live;

/// By address.
static ALLOCATIONS: RwLock<BTreeMap<usize, Allocation>> = RwLock::new(BTreeMap::new());

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Coarse,
    Fine,
    Host,
    Device,
    Shared,
}

/// What the application has asked for.
#[derive(Clone)]
pub struct Order {
    pub kind: Kind,
    /// The device that it is for, if it is for one.
    pub device: Option<Arc<Device>>,
    pub flags: cl_mem_alloc_flags_intel,
    /// What kernels may do with it.
    pub access: Flags,
}

#[derive(Clone)]
pub struct Allocation {
    pub start: usize,
    pub memory: Arc<Memory>,
    pub order: Order,
}

impl Kind {
    /// Whether it is one of Intel's.
    pub fn is_unified(self) -> bool {
        !matches!(self, Self::Coarse | Self::Fine)
    }

    pub fn is_offered_by(self, device: &Device) -> Result<bool> {
        Ok(self.way(device)?.is_some())
    }

    fn way(self, device: &Device) -> Result<Option<Way>> {
        ways(device).map(|ways| match self {
            Self::Coarse | Self::Device => ways.fast,
            Self::Fine | Self::Host | Self::Shared => ways.coherent,
        })
    }

    fn maker(self) -> &'static str {
        match self {
            Self::Coarse | Self::Fine => "clSVMAlloc",
            Self::Host => "clHostMemAllocINTEL",
            Self::Device => "clDeviceMemAllocINTEL",
            Self::Shared => "clSharedMemAllocINTEL",
        }
    }
}

/// How the device can share addresses with the host. The first call for a device tries them out.
fn ways(device: &Device) -> Result<Ways> {
    static KNOWN: RwLock<BTreeMap<usize, Ways>> = RwLock::new(BTreeMap::new());
    if let Some(&known) = KNOWN.read().get(&device.index()) {
        return Ok(known);
    }
    let found = Engine::acquire(device.adapter()).with(Ways::of)?;
    Ok(*KNOWN.write().entry(device.index()).or_insert(found))
}

/// Whether the device can have coherent memory at an address that another device has chosen.
pub fn takes_any_address(device: &Device) -> Result<bool> {
    Ok(ways(device)?.coherent == Some(Way::InPlace))
}

/// `alignment` is 0 or a power of two up to [`pool::MAX_ALIGNMENT`].
pub fn allocate(context: Arc<Context>, order: Order, size: u64, alignment: u64) -> Result<*mut u8> {
    let mut able = Vec::new();
    for device in (order.device.as_ref()).map_or(context.devices(), std::slice::from_ref) {
        able.extend(order.kind.way(device)?.map(|way| (device, way)));
    }
    // A device that must choose the address goes first, and the others import the host's pages.
    let Some(&(device, way)) = able.iter().min_by_key(|(_, way)| *way == Way::InPlace) else {
        bail!(CL_INVALID_OPERATION, "no device has this kind of memory");
    };
    let addressing = match way {
        Way::Apart => Addressing::Shared,
        _ => Addressing::Coherent,
    };
    let (start, storage) = context.engine(device).allocating(|live| {
        let piece = context.pool().shared(live, way, size, alignment)?;
        let buffer = piece.twin(size).expect("a shared piece has a twin");
        let (start, host) = (piece.start(), Some(Host::Own(piece)));
        let storage = Storage::new(context.pool(), Shape::Linear(size), host, addressing);
        storage.adopt(live, buffer)?;
        Ok((start, storage))
    })?;
    let request = Request::plain(context, order.access);
    let allocation = Allocation {
        start: start.expose_provenance(),
        memory: Arc::new(Memory::new(request, Backing::Own(storage), 0, size)),
        order,
    };
    ALLOCATIONS.write().insert(start.addr(), allocation);
    Ok(start)
}

/// Commands that are already enqueued keep the memory until they are complete. `is_unified` tells
/// which family of functions the caller belongs to.
pub fn free(context: &Arc<Context>, start: *mut u8, is_unified: bool) -> Result<()> {
    if start.is_null() {
        return Ok(());
    }
    let mut allocations = ALLOCATIONS.write();
    let Some(known) = (allocations.get(&start.addr())).filter(|known| known.is_of(context)) else {
        bail!(
            CL_INVALID_VALUE,
            "{start:p} is not an allocation of shared virtual memory in this context"
        );
    };
    ensure!(
        known.order.kind.is_unified() == is_unified,
        CL_INVALID_VALUE,
        "{start:p} came from {}, whose memory another function frees",
        known.order.kind.maker()
    );
    let freed = allocations.remove(&start.addr());
    drop(allocations);
    if let Some(freed) = freed {
        super::freed::remember(freed.start as u64, freed.memory.size);
        context.leases().retire(freed.memory);
    }
    Ok(())
}

/// All contexts' allocations. None is made or freed while this is held.
pub struct Allocations(RwLockReadGuard<'static, BTreeMap<usize, Allocation>>);

impl Allocations {
    pub fn read() -> Self {
        Self(ALLOCATIONS.read())
    }

    fn at(&self, address: usize) -> Option<&Allocation> {
        let (start, found) = self.0.range(..=address).next_back()?;
        ((address - start) as u64 <= found.memory.size).then_some(found)
    }

    /// The one of `context` that `address` is in or just past, and its offset there.
    pub fn containing(&self, context: &Arc<Context>, address: u64) -> Option<(Arc<Memory>, u64)> {
        let found = (self.at(address as usize)).filter(|found| found.is_of(context))?;
        Some((Arc::clone(&found.memory), address - found.start as u64))
    }
}

impl Allocation {
    /// The one that `pointer` is in or just past, in any context.
    pub fn at(pointer: *const u8) -> Option<Self> {
        Allocations::read().at(pointer.addr()).cloned()
    }

    pub fn is_of(&self, context: &Arc<Context>) -> bool {
        Arc::ptr_eq(self.memory.context(), context)
    }
}

/// The allocation of `context` that `pointer` is in or just past, and its offset there. `size` bytes
/// from there must all be in it.
pub fn containing(
    context: &Arc<Context>,
    pointer: *const u8,
    size: u64,
) -> Result<Option<(Arc<Memory>, u64)>> {
    let found = Allocations::read().containing(context, pointer.addr() as u64);
    ensure!(
        (found.as_ref()).is_none_or(|(memory, offset)| size <= memory.size - offset),
        CL_INVALID_VALUE,
        "{size} bytes at {pointer:p} pass the end of their shared virtual memory"
    );
    Ok(found)
}

/// The host's end of a transfer as a region, if the transfer must become a copy on the device. That
/// is so for a device allocation, whose bytes the host lacks, and for a coherent one, which
/// commands in flight may be using.
pub fn region_at(
    context: &Arc<Context>,
    place: HostPlace,
    extent: Extent,
) -> Result<Option<Region>> {
    let is_for_device = |found: &Allocation| {
        found.is_of(context) && (found.order.kind == Kind::Device || found.memory.is_coherent())
    };
    let region = |Allocation { start, memory, .. }| {
        let offset = place.0.offset - start as u64;
        Region::rectangle(memory, Layout { offset, ..place.0 }, [0; 3], extent)
    };
    match Allocation::at(place.pointer()).filter(is_for_device) {
        Some(found) => region(found).map(Some),
        None => check_ordinary(place.pointer()).map(|()| None),
    }
}

/// Refuses a pointer that the host is to use itself, if it is a device's or stale.
pub fn check_ordinary(pointer: *const u8) -> Result<()> {
    match Allocation::at(pointer) {
        Some(found) if found.order.kind == Kind::Device => {
            bail!(
                CL_INVALID_VALUE,
                "{pointer:p} is in a device allocation, which only its context's commands reach"
            )
        }
        None if pool::is_shared(pointer.addr() as u64) => {
            bail!(
                CL_INVALID_VALUE,
                "{pointer:p} is in shared virtual memory that was freed"
            )
        }
        _ => Ok(()),
    }
}

/// The allocations of these kinds that a kernel on `device` may reach without naming them.
pub fn reachable(
    context: &Arc<Context>,
    device: &Device,
    kinds: &[Kind],
) -> Result<Vec<Arc<Memory>>> {
    let (has_host, takes_any) = (
        Kind::Host.is_offered_by(device)?,
        takes_any_address(device)?,
    );
    let is_reachable = |Order {
                            kind, device: own, ..
                        }: &Order| match own {
        _ if !kinds.contains(kind) => false,
        Some(own) => own.index() == device.index() || *kind == Kind::Shared && takes_any,
        None => has_host,
    };
    let allocations = ALLOCATIONS.read();
    let found = (allocations.values()).filter(|one| one.is_of(context) && is_reachable(&one.order));
    Ok(found.map(|one| Arc::clone(&one.memory)).collect())
}

/// The command of `clEnqueueSVMFree`. It may call the application, so all of its work is in the
/// epilogue, which runs outside every lock.
pub struct Free(pub Option<Epilogue>);

impl Command for Free {
    fn needs(&self) -> Needs {
        Needs::Completion
    }

    fn run(&mut self, _: &Live) -> Result<()> {
        Ok(())
    }

    fn run_without_device(&mut self) -> Option<Result<()>> {
        Some(Ok(()))
    }

    fn take_epilogue(&mut self) -> Option<Epilogue> {
        self.0.take()
    }
}

/// How many allocations from each function have not been freed.
pub fn unfreed() -> impl Iterator<Item = (usize, &'static str)> {
    let mut counts = BTreeMap::new();
    for allocation in ALLOCATIONS.read().values() {
        *counts.entry(allocation.order.kind.maker()).or_default() += 1;
    }
    counts.into_iter().map(|(maker, count)| (count, maker))
}

/// Each of a context's allocations, with its address.
pub fn ranges(context: &Arc<Context>) -> Vec<(u64, Arc<Memory>)> {
    let allocations = ALLOCATIONS.read();
    let own = allocations.values().filter(|one| one.is_of(context));
    own.map(|one| (one.start as u64, Arc::clone(&one.memory)))
        .collect()
}

pub(super) fn allocations() -> Vec<Arc<Memory>> {
    let allocations = ALLOCATIONS.read();
    (allocations.values().map(|one| Arc::clone(&one.memory))).collect()
}
