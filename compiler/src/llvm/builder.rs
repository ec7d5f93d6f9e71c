//! Adds instructions. Those whose operands are constants fold.

use std::ffi::c_char;

use llvm_sys::LLVMIntPredicate;
use llvm_sys::core::*;
use llvm_sys::prelude::*;

use super::symbol::SPIR_FUNCTION;
use super::{Block, Type, Value};

const UNNAMED: *const c_char = c"".as_ptr();

pub struct Builder {
    raw: LLVMBuilderRef,
    context: LLVMContextRef,
}

impl Builder {
    /// What this adds has the source line of `instruction`.
    pub fn before(instruction: Value) -> Self {
        let builder = Self::new(instruction);
        ffi!(LLVMPositionBuilderBefore(builder.raw, instruction.0));
        builder
    }

    pub fn at_end(block: Block) -> Self {
        let builder = Self::new(Value(ffi!(LLVMBasicBlockAsValue(block.0))));
        ffi!(LLVMPositionBuilderAtEnd(builder.raw, block.0));
        builder
    }

    fn new(near: Value) -> Self {
        let context = near.ty().context();
        let raw = ffi!(LLVMCreateBuilderInContext(context));
        Self { raw, context }
    }

    pub fn call(&self, function: Value, arguments: &[Value]) -> Value {
        let mut raw: Vec<_> = arguments.iter().map(|argument| argument.0).collect();
        let (signature, count) = (function.content_type().0, raw.len() as u32);
        let call = ffi!(LLVMBuildCall2(
            self.raw,
            signature,
            function.0,
            raw.as_mut_ptr(),
            count,
            UNNAMED
        ));
        ffi!(LLVMSetInstructionCallConv(call, SPIR_FUNCTION));
        Value(call)
    }

    pub fn equal(&self, left: Value, right: Value) -> Value {
        let predicate = LLVMIntPredicate::LLVMIntEQ;
        Value(ffi!(LLVMBuildICmp(
            self.raw, predicate, left.0, right.0, UNNAMED
        )))
    }

    /// The result that is paired with a case equal to `key`, or else `default`.
    pub fn choose(
        &self,
        key: Value,
        cases: impl IntoIterator<Item = (Value, Value)>,
        default: Value,
    ) -> Value {
        cases
            .into_iter()
            .fold(default, |otherwise, (case, result)| {
                let matches = self.equal(key, case);
                Value(ffi!(LLVMBuildSelect(
                    self.raw,
                    matches.0,
                    result.0,
                    otherwise.0,
                    UNNAMED
                )))
            })
    }

    pub fn offset(&self, pointer: Value, bytes: u64) -> Value {
        let (byte, mut index) = (self.integer(8).0, self.integer(64).constant(bytes).0);
        Value(ffi!(LLVMBuildInBoundsGEP2(
            self.raw, byte, pointer.0, &mut index, 1, UNNAMED
        )))
    }

    /// To a pointer in another address space, or to an integer.
    pub fn cast_pointer(&self, pointer: Value, to: Type) -> Value {
        Value(ffi!(LLVMBuildPointerCast(
            self.raw, pointer.0, to.0, UNNAMED
        )))
    }

    /// Extends or truncates an integer. A value that has the type already stays as it is.
    pub fn resize(&self, value: Value, to: Type, signed: bool) -> Value {
        Value(ffi!(LLVMBuildIntCast2(
            self.raw,
            value.0,
            to.0,
            signed.into(),
            UNNAMED
        )))
    }

    pub fn lane(&self, vector: Value, lane: u32) -> Value {
        let lane = self.integer(32).constant(lane.into());
        Value(ffi!(LLVMBuildExtractElement(
            self.raw, vector.0, lane.0, UNNAMED
        )))
    }

    pub fn with_lane(&self, vector: Value, lane: u32, value: Value) -> Value {
        let lane = self.integer(32).constant(lane.into());
        Value(ffi!(LLVMBuildInsertElement(
            self.raw, vector.0, value.0, lane.0, UNNAMED
        )))
    }

    pub fn store(&self, value: Value, pointer: Value, alignment: u32) {
        ffi!(LLVMSetAlignment(
            LLVMBuildStore(self.raw, value.0, pointer.0),
            alignment
        ));
    }

    pub fn branch(self, condition: Value, then: Block, otherwise: Block) {
        ffi!(LLVMBuildCondBr(self.raw, condition.0, then.0, otherwise.0));
    }

    pub fn give(self, result: Value) {
        ffi!(LLVMBuildRet(self.raw, result.0));
    }

    fn integer(&self, bits: u32) -> Type {
        Type(ffi!(LLVMIntTypeInContext(self.context, bits)))
    }
}

impl Drop for Builder {
    fn drop(&mut self) {
        ffi!(LLVMDisposeBuilder(self.raw));
    }
}
