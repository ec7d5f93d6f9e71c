//! Blocks, and changes to the edges between them.

use std::ffi::{CString, c_char};

use llvm_sys::core::*;
use llvm_sys::prelude::*;

use super::{Block, Value, values};

/// An instruction whose place in a loop other work-items can notice, or a call that leads to one.
/// `frontend/convergence.rs` explains how.
pub struct Observed {
    pub instruction: Value,
    /// It works with its sub-group, so it must stay in every loop.
    pub is_collective: bool,
    /// It reads what another work-item may be about to write.
    pub polls: bool,
    /// It writes memory that is not private, so it must stay in the loops that poll.
    pub writes: bool,
}

/// Mirrors `Observed` in `loops.cpp`.
#[repr(C)]
struct RawObserved(LLVMValueRef, [bool; 3]);

unsafe extern "C" {
    fn clast_promote_short_lived(function: LLVMValueRef, reach: usize);
    fn clast_pass_loans_by_value(kernel: LLVMValueRef);
    fn clast_end_rounds(
        function: LLVMValueRef,
        observed: *const RawObserved,
        count: usize,
        is_in_source_order: bool,
        marker: *const c_char,
    );
    fn clast_is_unoptimized(function: LLVMValueRef) -> bool;
    fn clast_seems_reordered(function: LLVMValueRef) -> bool;
}

impl Block {
    /// # Safety
    /// `raw` is null, or a live block of this thread's context.
    pub(super) unsafe fn new(raw: LLVMBasicBlockRef) -> Self {
        Self(ffi!(Value::of(LLVMBasicBlockAsValue(raw))))
    }

    pub(super) fn raw(self) -> LLVMBasicBlockRef {
        ffi!(LLVMValueAsBasicBlock(self.0.raw_as(&[LLVMIsABasicBlock])))
    }

    pub fn of(instruction: Value) -> Self {
        let raw = instruction.raw_as(&[LLVMIsAInstruction]);
        ffi!(Self::new(LLVMGetInstructionParent(raw)))
    }

    pub(super) fn function(self) -> Value {
        ffi!(Value::of(LLVMGetBasicBlockParent(self.raw())))
    }

    pub fn instructions(self) -> Vec<Value> {
        ffi!(values(
            LLVMGetFirstInstruction(self.raw()),
            LLVMGetNextInstruction
        ))
    }

    pub fn successors(self) -> Vec<Self> {
        let end = ffi!(LLVMGetBasicBlockTerminator(self.raw()));
        assert!(!end.is_null(), "the block has no end");
        (0..ffi!(LLVMGetNumSuccessors(end)))
            .map(|index| ffi!(Self::new(LLVMGetSuccessor(end, index))))
            .collect()
    }
}

impl Value {
    /// Turns into values this function's variables whose uses lie within `reach` instructions.
    pub fn promote_short_lived(self, reach: usize) {
        ffi!(clast_promote_short_lived(self.verified(), reach));
    }

    /// Where a function of this kernel only borrows a small variable through a pointer, passes the
    /// variable's bytes instead and has them returned. `lending.cpp` says why.
    pub fn pass_loans_by_value(self) {
        ffi!(clast_pass_loans_by_value(self.verified()));
    }

    /// Gives a round's end, which calls `marker`, to those of this function's loops that need one.
    pub fn end_rounds(self, observed: &[Observed], is_in_source_order: bool, marker: &str) {
        let marker = CString::new(marker).expect("a name has no NUL");
        let raw = |each: &Observed| {
            assert_eq!(each.instruction.parent_function(), self);
            let roles = [each.is_collective, each.polls, each.writes];
            RawObserved(each.instruction.raw(), roles)
        };
        let observed: Vec<RawObserved> = observed.iter().map(raw).collect();
        ffi!(clast_end_rounds(
            self.verified(),
            observed.as_ptr(),
            observed.len(),
            is_in_source_order,
            marker.as_ptr()
        ));
    }

    /// Whether this function looks as a compiler first writes one.
    pub fn is_unoptimized(self) -> bool {
        ffi!(clast_is_unoptimized(self.verified()))
    }

    /// Whether this function's blocks seem to have been sorted or shuffled.
    pub fn seems_reordered(self) -> bool {
        ffi!(clast_seems_reordered(self.verified()))
    }

    /// Removes an instruction that nothing uses.
    pub fn erase(self) {
        assert!(self.users().is_empty(), "`{self}` is in use");
        self.parent_function().will_use(&[]);
        ffi!(LLVMInstructionEraseFromParent(self.raw()));
    }
}
