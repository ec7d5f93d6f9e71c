//! Blocks, and changes to the edges between them.

use std::ffi::{CString, c_char};

use llvm_sys::core::*;
use llvm_sys::prelude::*;

use super::{Block, Value, chain};

/// An instruction through which work-items deal with each other, itself or in what it calls.
#[repr(C)]
pub struct Observed {
    pub instruction: Value,
    /// It works with its sub-group, so it must stay in every loop.
    pub is_collective: bool,
    /// It reads what another work-item may be about to write.
    pub polls: bool,
    /// It writes memory that is not private, so it must stay in the loops that poll.
    pub writes: bool,
}

unsafe extern "C" {
    fn clast_promote_short_lived(function: LLVMValueRef, reach: usize);
    fn clast_end_rounds(
        function: LLVMValueRef,
        observed: *const Observed,
        count: usize,
        is_in_source_order: bool,
        marker: *const c_char,
    );
    fn clast_is_unoptimized(function: LLVMValueRef) -> bool;
    fn clast_is_sorted(function: LLVMValueRef) -> bool;
}

impl Block {
    pub fn of(instruction: Value) -> Self {
        Self(ffi!(LLVMGetInstructionParent(instruction.0)))
    }

    pub fn instructions(self) -> Vec<Value> {
        chain(
            ffi!(LLVMGetFirstInstruction(self.0)),
            LLVMGetNextInstruction,
        )
        .map(Value)
        .collect()
    }

    pub fn successors(self) -> Vec<Self> {
        let end = ffi!(LLVMGetBasicBlockTerminator(self.0));
        (0..ffi!(LLVMGetNumSuccessors(end)))
            .map(|index| Self(ffi!(LLVMGetSuccessor(end, index))))
            .collect()
    }
}

impl Value {
    /// Turns into values this function's variables whose uses lie within `reach` instructions.
    pub fn promote_short_lived(self, reach: usize) {
        ffi!(clast_promote_short_lived(self.0, reach));
    }

    /// Gives a round's end, which calls `marker`, to those of this function's loops that need one.
    pub fn end_rounds(self, observed: &[Observed], is_in_source_order: bool, marker: &str) {
        let marker = CString::new(marker).expect("a name has no NUL");
        ffi!(clast_end_rounds(
            self.0,
            observed.as_ptr(),
            observed.len(),
            is_in_source_order,
            marker.as_ptr()
        ));
    }

    /// Whether this function looks as a compiler first writes one.
    pub fn is_unoptimized(self) -> bool {
        ffi!(clast_is_unoptimized(self.0))
    }

    /// Whether this function's blocks stand in reverse postorder.
    pub fn is_sorted(self) -> bool {
        ffi!(clast_is_sorted(self.0))
    }

    /// Removes an instruction that nothing uses.
    pub fn erase(self) {
        ffi!(LLVMInstructionEraseFromParent(self.0));
    }
}
