//! What a handle points to.

use std::any::Any;
use std::cell::UnsafeCell;
use std::ffi::c_void;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicU8, AtomicU32, AtomicUsize};
use std::sync::{Arc, Weak};

use super::Object;
use crate::cl::CL_OUT_OF_RESOURCES;
use crate::error::{Error, Result};

/// Set in `Slot::readers` while `Slot::object` may be read.
const OCCUPIED: u32 = 1 << 31;

/// A slot fills a cache line, so that threads which use separate objects share nothing.
#[derive(Default)]
#[repr(C, align(64))]
pub struct Slot {
    /// The ICD loader reads this and the next field before it calls the driver.
    pub dispatch: AtomicPtr<c_void>,
    pub dispatch_data: AtomicPtr<c_void>,
    /// [`OCCUPIED`], and the number of threads that are reading `object`.
    readers: AtomicU32,
    /// The application's references.
    references: AtomicU32,
    /// The kind of the present or the last object.
    kind: AtomicU8,
    /// Where the present object lies, or 0.
    occupant: AtomicUsize,
    object: UnsafeCell<Option<Weak<dyn Any + Send + Sync>>>,
}

// SAFETY: `object` is written only while `OCCUPIED` is clear and no reader that saw it set remains.
unsafe impl Sync for Slot {}

impl Slot {
    pub fn address(&self) -> *mut c_void {
        std::ptr::from_ref(self).cast_mut().cast()
    }

    pub fn last_kind(&self) -> usize {
        self.kind.load(Relaxed).into()
    }

    pub fn references(&self) -> u32 {
        self.references.load(Relaxed)
    }

    /// # Safety
    ///
    /// The slot is vacant, and no other thread occupies or vacates it meanwhile.
    pub unsafe fn occupy<T: Object>(&self, object: &Arc<T>) {
        let weak = Arc::downgrade(object);
        self.kind.store(T::KIND as u8, Relaxed);
        self.references.store(0, Relaxed);
        self.occupant.store(Arc::as_ptr(object).addr(), Relaxed);
        // SAFETY: the slot is vacant, so nothing reads the field, and it is the caller's alone.
        unsafe { *self.object.get() = Some(weak) };
        self.readers.fetch_or(OCCUPIED, Release);
    }

    /// Empties the slot of an object that is being dropped.
    ///
    /// # Safety
    ///
    /// No other thread occupies, vacates, retains or releases it meanwhile.
    pub unsafe fn vacate(&self) {
        self.occupant.store(0, Relaxed);
        self.readers.fetch_and(!OCCUPIED, AcqRel);
        while self.readers.load(Acquire) != 0 {
            std::thread::yield_now();
        }
        // SAFETY: the earlier readers have left, and later ones see that the slot is vacant.
        unsafe { *self.object.get() = None };
    }

    #[inline]
    pub fn object<T: Object>(&self) -> Option<Arc<T>> {
        if self.last_kind() != T::KIND as usize {
            return None;
        }
        let enter = |readers| (readers & OCCUPIED != 0).then_some(readers + 1);
        self.readers.fetch_update(Acquire, Relaxed, enter).ok()?;
        // SAFETY: the slot was occupied when this reader entered, so `vacate` waits for it.
        let object = unsafe { &*self.object.get() }
            .as_ref()
            .and_then(Weak::upgrade);
        self.readers.fetch_sub(1, Release);
        object?.downcast().ok()
    }

    /// The slot's weak reference keeps the occupant's address from being reused.
    #[inline]
    fn require_occupant<T>(&self, object: &Arc<T>) {
        let is_occupant = self.occupant.load(Relaxed) == Arc::as_ptr(object).addr();
        assert!(is_occupant, "the slot is another object's");
    }

    /// Adds one of the application's references to the slot's `object`.
    pub fn retain<T>(&self, object: &Arc<T>) -> Result<()> {
        self.require_occupant(object);
        // It exists before the reference does, which another thread could release at once.
        let held = object.clone();
        let before = self
            .references
            .fetch_update(AcqRel, Relaxed, |count| count.checked_add(1))
            .map_err(|_| Error::new(CL_OUT_OF_RESOURCES, "the reference count is at its limit"))?;
        if before == 0 {
            let _held_by_the_application = Arc::into_raw(held);
        }
        Ok(())
    }

    /// Takes one of the application's references to the slot's `object`, if it has one.
    pub fn release<T>(&self, object: &Arc<T>) -> bool {
        self.require_occupant(object);
        let before = self
            .references
            .fetch_update(AcqRel, Relaxed, |count| count.checked_sub(1));
        if before == Ok(1) {
            // SAFETY: `retain` leaked a strong count of this very object when they rose from 0.
            unsafe { Arc::decrement_strong_count(Arc::as_ptr(object)) };
        }
        before.is_ok()
    }
}
