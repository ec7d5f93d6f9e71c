//! The memory of the slots. It is never unmapped, as the ICD loader reads through a stale handle
//! before the driver can refuse it.

use std::collections::VecDeque;
use std::ffi::c_void;
use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicUsize};

use parking_lot::Mutex;

use super::Object;
use super::slot::Slot;
use crate::cl::CL_OUT_OF_HOST_MEMORY;
use crate::error::{Result, bail};

/// A slot is reused only after this many others were freed, so that a stale handle stays invalid.
const QUARANTINE: usize = 1 << 15;

/// Each chunk has twice the slots of the one before.
const FIRST_CHUNK_SLOTS: usize = 1 << 16;

struct Chunk {
    start: AtomicPtr<Slot>,
    /// The slots that are initialized.
    used: AtomicUsize,
}

impl Chunk {
    #[inline]
    fn slots(&self) -> &'static [Slot] {
        match self.used.load(Acquire) {
            0 => &[],
            // SAFETY: `grow` initializes a slot before it counts it, and nothing is unmapped.
            used => unsafe { std::slice::from_raw_parts(self.start.load(Relaxed), used) },
        }
    }
}

static CHUNKS: [Chunk; 16] = [const {
    Chunk {
        start: AtomicPtr::new(std::ptr::null_mut()),
        used: AtomicUsize::new(0),
    }
}; 16];

/// The vacant slots, oldest first. Its lock also covers the growth of the chunks.
static FREE: Mutex<VecDeque<&'static Slot>> = Mutex::new(VecDeque::new());

static DISPATCH: AtomicPtr<c_void> = AtomicPtr::new(std::ptr::null_mut());
static DISPATCH_DATA: AtomicPtr<c_void> = AtomicPtr::new(std::ptr::null_mut());

/// Sets the dispatch table of every later handle.
pub fn set_dispatch(table: &'static [*mut c_void]) {
    DISPATCH.store(table.as_ptr().cast_mut().cast(), Release);
}

/// Sets the loader's own data in every handle.
pub fn set_dispatch_data(data: *mut c_void) {
    let _no_new_slots = FREE.lock();
    DISPATCH_DATA.store(data, Relaxed);
    for slot in slots() {
        slot.dispatch_data.store(data, Release);
    }
}

pub fn slots() -> impl Iterator<Item = &'static Slot> {
    CHUNKS.iter().flat_map(Chunk::slots)
}

/// The slot at exactly this address.
#[inline]
pub fn find(handle: *mut c_void) -> Option<&'static Slot> {
    if !handle.cast::<Slot>().is_aligned() {
        return None;
    }
    CHUNKS.iter().map(Chunk::slots).find_map(|slots| {
        let offset = handle.addr().wrapping_sub(slots.as_ptr().addr());
        slots.get(offset / size_of::<Slot>())
    })
}

/// An object's slot, which is vacated when this is dropped.
pub struct Occupied(&'static Slot);

impl Occupied {
    pub fn new<T: Object>(object: &Arc<T>) -> Result<Self> {
        let slot = allocate()?;
        // SAFETY: a slot is handed out once, until its `Occupied` has vacated it.
        unsafe { slot.occupy(object) };
        Ok(Self(slot))
    }
}

impl Deref for Occupied {
    type Target = Slot;

    fn deref(&self) -> &Slot {
        self.0
    }
}

impl Drop for Occupied {
    fn drop(&mut self) {
        // SAFETY: the slot is this value's alone, and only through it are references counted.
        unsafe { self.0.vacate() };
        free(self.0);
    }
}

fn allocate() -> Result<&'static Slot> {
    let mut free = FREE.lock();
    if free.len() > QUARANTINE
        && let Some(slot) = free.pop_front()
    {
        return Ok(slot);
    }
    grow()
}

fn free(slot: &'static Slot) {
    let mut free = FREE.lock();
    // Without memory to list it in, the slot is never reused.
    if free.try_reserve(1).is_ok() {
        free.push_back(slot);
    }
}

/// Makes a new slot. The caller holds the lock of `FREE`.
fn grow() -> Result<&'static Slot> {
    for (index, chunk) in CHUNKS.iter().enumerate() {
        let (used, capacity) = (chunk.used.load(Relaxed), FIRST_CHUNK_SLOTS << index);
        if used == capacity {
            continue;
        }
        if used == 0 {
            chunk.start.store(map(capacity)?, Relaxed);
        }
        let slot = Slot::default();
        slot.dispatch.store(DISPATCH.load(Acquire), Relaxed);
        slot.dispatch_data
            .store(DISPATCH_DATA.load(Relaxed), Relaxed);
        // SAFETY: the chunk has room for this slot, which no other thread can reach yet.
        unsafe { chunk.start.load(Relaxed).add(used).write(slot) };
        chunk.used.store(used + 1, Release);
        return Ok(&chunk.slots()[used]);
    }
    bail!(CL_OUT_OF_HOST_MEMORY, "there are too many objects")
}

fn map(slots: usize) -> Result<*mut Slot> {
    let bytes = slots * size_of::<Slot>();
    let protection = libc::PROT_READ | libc::PROT_WRITE;
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
    // SAFETY: a new anonymous mapping replaces nothing.
    let start = unsafe { libc::mmap(std::ptr::null_mut(), bytes, protection, flags, -1, 0) };
    if start == libc::MAP_FAILED {
        bail!(CL_OUT_OF_HOST_MEMORY, "no memory for {slots} more handles");
    }
    Ok(start.cast())
}
