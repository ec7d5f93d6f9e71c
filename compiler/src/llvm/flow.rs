//! Blocks, and changes to the edges between them.

use std::ffi::{CString, c_char};

use llvm_sys::core::*;
use llvm_sys::prelude::*;

use super::{Block, Value, chain};

unsafe extern "C" {
    fn clast_split_block(at: LLVMValueRef) -> LLVMBasicBlockRef;
    fn clast_restore_dominance(function: LLVMValueRef);
    fn clast_promote_short_lived(function: LLVMValueRef, reach: usize);
    fn clast_keep_in_loops(
        function: LLVMValueRef,
        calls: *mut LLVMValueRef,
        count: usize,
        never: *const c_char,
    );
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
    /// Moves this instruction and those after it to a new block, which it gives. Those before it
    /// now lead to `detour`.
    pub fn cut_block(self, detour: Block) -> Block {
        let head = Block::of(self);
        let tail = Block(ffi!(clast_split_block(self.0)));
        let jump = ffi!(LLVMGetBasicBlockTerminator(head.0));
        ffi!(LLVMSetSuccessor(jump, 0, detour.0));
        tail
    }

    /// Passes through memory each value of this function that no longer dominates its uses.
    pub fn restore_dominance(self) {
        ffi!(clast_restore_dominance(self.0));
    }

    /// Turns into values this function's variables whose uses lie within `reach` instructions.
    pub fn promote_short_lived(self, reach: usize) {
        ffi!(clast_promote_short_lived(self.0, reach));
    }

    /// Gives each of this function's `calls` a way on round its loops, if the function `never` says so.
    pub fn keep_in_loops(self, calls: &[Value], never: &str) {
        let mut calls: Vec<_> = calls.iter().map(|call| call.0).collect();
        let never = CString::new(never).expect("a name has no NUL");
        ffi!(clast_keep_in_loops(
            self.0,
            calls.as_mut_ptr(),
            calls.len(),
            never.as_ptr()
        ));
    }

    /// Removes an instruction that nothing uses.
    pub fn erase(self) {
        ffi!(LLVMInstructionEraseFromParent(self.0));
    }
}
