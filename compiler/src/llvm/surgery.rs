//! The edits that adding checks to a function takes, beyond new instructions.

use llvm_sys::core::*;
use llvm_sys::prelude::*;

use super::{Block, Opcode, Type, Value};

unsafe extern "C" {
    fn clast_inline_call(call: LLVMValueRef) -> bool;
    fn clast_add_parameters(
        function: LLVMValueRef,
        types: *mut LLVMTypeRef,
        count: usize,
    ) -> LLVMValueRef;
    fn clast_step_bytes(step: LLVMValueRef) -> LLVMValueRef;
    fn clast_run_only_if(
        instruction: LLVMValueRef,
        condition: LLVMValueRef,
        instead: LLVMValueRef,
    ) -> LLVMValueRef;
    fn clast_clear_destination(transfer: LLVMValueRef, before: LLVMValueRef);
    fn clast_copy_argument(call: LLVMValueRef, index: u32);
}

impl Value {
    /// Replaces a call by the callee's body. Code without a source line gets the call's.
    pub fn inline(self) {
        self.callee().expect("it is a call").verified();
        self.parent_function().will_use(&[]);
        assert!(ffi!(clast_inline_call(self.raw())), "`{self}` is inlined");
    }

    /// Replaces a function that is only called by one with further parameters, for which each call
    /// passes zeros. LLVM is no longer promised anything of its pointers.
    pub fn with_parameters(self, types: &[Type]) -> Self {
        assert!(!self.is_declaration());
        for user in self.users() {
            assert!(user.callee() == Some(self) && !user.arguments().contains(&self));
            user.parent_function().will_use(&[]);
        }
        let mut raw: Vec<_> = types.iter().map(|ty| ty.raw_sized()).collect();
        let function = self.raw_as(&[LLVMIsAFunction]);
        let fresh = ffi!(Self::of(clast_add_parameters(
            function,
            raw.as_mut_ptr(),
            raw.len()
        )));
        fresh.will_use(&[]);
        fresh
    }

    /// Of an instruction.
    pub fn set_operand(self, index: usize, value: Self) {
        assert_eq!(self.operand(index).ty(), value.ty());
        self.parent_function().will_use(&[value]);
        ffi!(LLVMSetOperand(self.raw(), index as u32, value.raw()));
    }

    /// Of a phi.
    pub fn add_incoming(self, from: Block, value: Self) {
        assert_eq!(self.ty(), value.ty());
        self.parent_function().will_use(&[from.0, value]);
        let phi = self.raw_as(&[LLVMIsAPHINode]);
        ffi!(LLVMAddIncoming(phi, &mut value.raw(), &mut from.raw(), 1));
    }

    /// The instruction after one that does not end its block.
    pub fn next(self) -> Self {
        let raw = self.raw_as(&[LLVMIsAInstruction]);
        ffi!(Self::new(LLVMGetNextInstruction(raw))).expect("it does not end its block")
    }

    /// Computes the bytes that a `getelementptr` adds.
    pub fn step_bytes(self) -> Self {
        self.parent_function().will_use(&[]);
        let step = self.raw_as(&[LLVMIsAGetElementPtrInst]);
        ffi!(Self::of(clast_step_bytes(step)))
    }

    /// Puts an access or a call in a block that runs if `condition` holds. Otherwise its result is
    /// `instead`, or zero, and a `cmpxchg` succeeds. Gives the end of the block that runs then.
    pub fn run_only_if(self, condition: Self, instead: Option<Self>) -> Self {
        use Opcode::*;
        let kinds = [
            LLVMLoad,
            LLVMStore,
            LLVMAtomicRMW,
            LLVMAtomicCmpXchg,
            LLVMCall,
        ];
        assert!(kinds.into_iter().any(|kind| self.is(kind)));
        assert!(condition.ty().is_integer() && condition.ty().bits() == 1);
        assert!(instead.is_none_or(|instead| instead.ty() == self.ty()));
        (self.parent_function()).will_use(&[condition, instead.unwrap_or(condition)]);
        let instead = instead.map_or(std::ptr::null_mut(), Self::raw);
        ffi!(Self::of(clast_run_only_if(
            self.raw(),
            condition.raw(),
            instead
        )))
    }

    /// Fills with zeros, before `place`, what this block copy would write.
    pub fn clear_destination(self, place: Self) {
        place.parent_function().will_use(&[self]);
        let copy = self.raw_as(&[LLVMIsAMemCpyInst, LLVMIsAMemMoveInst]);
        ffi!(clast_clear_destination(copy, place.raw()));
    }

    /// Copies a by-value argument of this call into a new variable, and passes that instead. The
    /// read of the original is then a block copy, which can be guarded.
    pub fn copy_argument(self, index: usize) {
        assert!(self.callee().and_then(|to| to.copied_type(index)).is_some());
        self.parent_function().will_use(&[]);
        ffi!(clast_copy_argument(self.raw(), index as u32));
    }
}
