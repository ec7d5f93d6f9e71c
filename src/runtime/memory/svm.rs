//! Shared virtual memory: allocations with one address on the host and on the devices.
//!
//! Where a device's address for imported memory is the host's own, the allocation is the host's
//! memory, and is coherent. Elsewhere it is the device's, and the host gets pages at the same
//! address, which maps and unmaps copy to and from.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::RwLock;

use super::storage::{Addressing, Host, Shape, Storage};
use super::{Backing, Flags, Memory, Request};
use crate::cl::*;
use crate::error::{Result, ensure};
use crate::runtime::context::Context;
use crate::runtime::device::Device;
use crate::runtime::engine::Engine;
use crate::runtime::engine::command::{Command, Epilogue, Needs};
use crate::runtime::pool;
use crate::vulkan::{AdapterKind, Live};

/// By address.
static ALLOCATIONS: RwLock<BTreeMap<usize, Arc<Memory>>> = RwLock::new(BTreeMap::new());

/// `CL_DEVICE_SVM_CAPABILITIES`. The first call for a device finds out by making an allocation.
pub fn capabilities(device: &Device) -> Result<cl_device_svm_capabilities> {
    static KNOWN: RwLock<BTreeMap<usize, cl_device_svm_capabilities>> =
        RwLock::new(BTreeMap::new());
    if let Some(&known) = KNOWN.read().get(&device.index()) {
        return Ok(known);
    }
    let found = Engine::acquire(device.adapter()).with(|live| match pool::try_sharing(live) {
        Ok(true) => Ok(CL_DEVICE_SVM_COARSE_GRAIN_BUFFER | CL_DEVICE_SVM_FINE_GRAIN_BUFFER),
        Ok(false) => Ok(CL_DEVICE_SVM_COARSE_GRAIN_BUFFER),
        Err(error) if error.code() == CL_OUT_OF_RESOURCES => Ok(0),
        Err(error) => Err(error),
    })?;
    Ok(*KNOWN.write().entry(device.index()).or_insert(found))
}

/// `alignment` is 0 or a power of two up to [`pool::MAX_ALIGNMENT`].
pub fn allocate(context: Arc<Context>, size: u64, alignment: u64) -> Result<*mut u8> {
    // A device that must choose the address goes first, and the others import the host's pages.
    let devices = context.devices().iter();
    let first = devices.min_by_key(|device| device.adapter().kind == AdapterKind::Cpu);
    let engine = context.engine(first.expect("a context has a device"));
    let (start, storage) = engine.allocating(|live| {
        let piece = context.pool().shared(live, size, alignment)?;
        let buffer = piece.twin(size).expect("a shared piece has a twin");
        let (start, host) = (piece.start(), Some(Host::Own(piece)));
        let storage = Storage::new(
            context.pool(),
            Shape::Linear(size),
            host,
            Addressing::Shared,
        );
        storage.adopt(live, buffer)?;
        Ok((start, storage))
    })?;
    let request = Request::plain(context, Flags::READ_WRITE);
    let memory = Memory::new(request, Backing::Own(storage), 0, size);
    ALLOCATIONS.write().insert(start.addr(), Arc::new(memory));
    Ok(start)
}

/// Commands that are already enqueued keep the memory until they are complete.
pub fn free(context: &Arc<Context>, start: *mut u8) -> Result<()> {
    if start.is_null() {
        return Ok(());
    }
    let mut allocations = ALLOCATIONS.write();
    let known = allocations.get(&start.addr());
    ensure!(
        known.is_some_and(|memory| Arc::ptr_eq(memory.context(), context)),
        CL_INVALID_VALUE,
        "{start:p} is not an allocation of shared virtual memory in this context"
    );
    let memory = allocations.remove(&start.addr());
    drop(allocations);
    drop(memory);
    Ok(())
}

/// The allocation that `pointer` is in or just past, and its offset there.
pub fn find(pointer: *const u8) -> Option<(Arc<Memory>, u64)> {
    let allocations = ALLOCATIONS.read();
    let (start, memory) = allocations.range(..=pointer.addr()).next_back()?;
    let offset = (pointer.addr() - start) as u64;
    (offset <= memory.size).then(|| (Arc::clone(memory), offset))
}

/// The same for `size` bytes that must all be in one of `context`'s allocations, or none in any.
pub fn containing(
    context: &Arc<Context>,
    pointer: *const u8,
    size: u64,
) -> Result<Option<(Arc<Memory>, u64)>> {
    let found = find(pointer).filter(|(memory, _)| Arc::ptr_eq(memory.context(), context));
    if let Some((memory, offset)) = &found {
        ensure!(
            size <= memory.size - offset,
            CL_INVALID_VALUE,
            "{size} bytes at {pointer:p} pass the end of their shared virtual memory"
        );
    }
    Ok(found)
}

/// The command that frees allocations. That may call the application, so it is all epilogue.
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

/// How many allocations have not been freed.
pub fn count() -> usize {
    ALLOCATIONS.read().len()
}

pub(super) fn allocations() -> Vec<Arc<Memory>> {
    ALLOCATIONS.read().values().cloned().collect()
}
