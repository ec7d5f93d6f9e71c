//! Handles that know whether what they name still exists.
//!
//! LLVM deletes values whenever a pass runs. So a [`Value`] holds one of LLVM's weak references,
//! which turns null then. The references and the types last as long as their context. A thread has
//! one context at a time, and each handle has that context's number.

use std::cell::{Cell, RefCell};
use std::ffi::c_void;

use llvm_sys::prelude::{LLVMTypeRef, LLVMValueRef};
use rustc_hash::FxHashMap;

/// One of LLVM's `LLVMIsA` functions, which give their argument or null.
pub(super) type Kind = unsafe extern "C" fn(LLVMValueRef) -> LLVMValueRef;

type Weak = *mut c_void;

unsafe extern "C" {
    fn clast_make_weak(value: LLVMValueRef) -> Weak;
    fn clast_read_weak(weak: Weak) -> LLVMValueRef;
    fn clast_free_weak(weak: Weak);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Value {
    weak: Weak,
    context: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Type {
    raw: LLVMTypeRef,
    context: u64,
}

#[derive(Default)]
struct References {
    /// The newest reference for each address.
    latest: FxHashMap<LLVMValueRef, Weak>,
    /// The references to deleted values whose address a new value has taken.
    outlived: Vec<Weak>,
}

thread_local! {
    /// Grows when a context begins and when it ends, so it is odd while there is one.
    static CONTEXT: Cell<u64> = const { Cell::new(0) };
    static REFERENCES: RefCell<References> = RefCell::default();
}

pub(super) fn begin_context() {
    let number = CONTEXT.get();
    assert!(number.is_multiple_of(2), "this thread has a context");
    CONTEXT.set(number + 1);
}

/// Must come before LLVM's context is disposed of.
pub(super) fn end_context() {
    CONTEXT.set(CONTEXT.get() + 1);
    let References { latest, outlived } = REFERENCES.take();
    for weak in latest.into_values().chain(outlived) {
        // SAFETY: each was made once and is listed once, and no handle has the new number.
        unsafe { clast_free_weak(weak) };
    }
}

impl Value {
    /// # Safety
    /// `raw` is null, or a live value of this thread's context.
    pub(super) unsafe fn new(raw: LLVMValueRef) -> Option<Self> {
        if raw.is_null() {
            return None;
        }
        let weak = REFERENCES.with_borrow_mut(|references| {
            let make = || ffi!(clast_make_weak(raw));
            let weak = references.latest.entry(raw).or_insert_with(make);
            if ffi!(clast_read_weak(*weak)).is_null() {
                references.outlived.push(std::mem::replace(weak, make()));
            }
            *weak
        });
        let context = CONTEXT.get();
        Some(Self { weak, context })
    }

    /// # Safety
    /// As for [`Self::new`].
    #[track_caller]
    pub(super) unsafe fn of(raw: LLVMValueRef) -> Self {
        ffi!(Self::new(raw)).expect("LLVM has such a value")
    }

    /// `None` once it is deleted.
    pub(super) fn try_raw(self) -> Option<LLVMValueRef> {
        // SAFETY: a reference is freed only when its context ends.
        let raw = (self.context == CONTEXT.get()).then(|| unsafe { clast_read_weak(self.weak) })?;
        (!raw.is_null()).then_some(raw)
    }

    #[track_caller]
    pub(super) fn raw(self) -> LLVMValueRef {
        self.try_raw().expect("the value has not been deleted")
    }

    #[track_caller]
    pub(super) fn is_a(self, kinds: &[Kind]) -> bool {
        let raw = self.raw();
        kinds.iter().any(|kind| !ffi!(kind(raw)).is_null())
    }

    /// For a function that takes only values of these kinds.
    #[track_caller]
    pub(super) fn raw_as(self, kinds: &[Kind]) -> LLVMValueRef {
        assert!(self.is_a(kinds), "`{self}` is of the wrong kind");
        self.raw()
    }
}

impl Type {
    /// # Safety
    /// `raw` is a type of this thread's context.
    pub(super) unsafe fn of(raw: LLVMTypeRef) -> Self {
        let context = CONTEXT.get();
        Self { raw, context }
    }

    #[track_caller]
    pub(super) fn raw(self) -> LLVMTypeRef {
        assert_eq!(self.context, CONTEXT.get(), "the type's context has ended");
        self.raw
    }
}
