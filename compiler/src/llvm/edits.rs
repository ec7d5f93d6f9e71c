//! Catches an edit that breaks a function, before LLVM's passes and analyses see it. Those trust
//! their input.
//!
//! An edit checks what it can see at once: types, and that it uses nothing of another function or
//! module. The rest, such as a block without an end, is left to LLVM's verifier.

use std::cell::RefCell;

use llvm_sys::analysis::{LLVMVerifierFailureAction, LLVMVerifyFunction};
use llvm_sys::core::*;
use llvm_sys::prelude::{LLVMModuleRef, LLVMValueRef};
use rustc_hash::FxHashSet;

use super::{Module, Value};

thread_local! {
    /// The functions that were edited and not verified since.
    static EDITED: RefCell<FxHashSet<Value>> = RefCell::default();
}

impl Value {
    /// Notes that this function is about to be edited, and checks that it may use these values.
    #[track_caller]
    pub(super) fn will_use(self, values: &[Self]) {
        for value in values {
            assert!(value.is_in_reach_of(self), "`{value}` is out of reach");
        }
        EDITED.with_borrow_mut(|edited| edited.insert(self));
    }

    /// Whether the function or variable `user` may use this value, which it may not if that belongs
    /// to another function or module.
    pub(super) fn is_in_reach_of(self, user: Self) -> bool {
        if self.is_instruction() {
            self.parent_function() == user
        } else if self.is_a(&[LLVMIsAArgument]) {
            ffi!(LLVMGetParamParent(self.raw())) == user.raw()
        } else if self.is_a(&[LLVMIsABasicBlock]) {
            ffi!(LLVMGetBasicBlockParent(LLVMValueAsBasicBlock(self.raw()))) == user.raw()
        } else if self.is_a(&[LLVMIsAGlobalValue]) {
            self.module() == user.module()
        } else {
            self.is_constant() && (self.operands().iter()).all(|each| each.is_in_reach_of(user))
        }
    }

    /// Of a function or a variable.
    pub(super) fn module(self) -> LLVMModuleRef {
        ffi!(LLVMGetGlobalParent(self.raw_as(&[LLVMIsAGlobalValue])))
    }

    /// The raw function, for code that needs it well-formed and with a body. It is verified if it
    /// was edited.
    #[track_caller]
    pub(super) fn verified(self) -> LLVMValueRef {
        let raw = self.raw_as(&[LLVMIsAFunction]);
        assert!(
            !ffi!(LLVMGetFirstBasicBlock(raw)).is_null(),
            "it has no body"
        );
        if EDITED.with_borrow(|edited| edited.contains(&self)) {
            let action = LLVMVerifierFailureAction::LLVMPrintMessageAction;
            let is_broken = ffi!(LLVMVerifyFunction(raw, action)) != 0;
            assert!(!is_broken, "an edit broke '{}'", self.name());
            EDITED.with_borrow_mut(|edited| edited.remove(&self));
        }
        raw
    }
}

impl Module<'_> {
    /// The raw module, for code that needs it well-formed. Its edited functions are verified.
    pub(super) fn verified(&self) -> LLVMModuleRef {
        let edited: Vec<Value> = EDITED.with_borrow_mut(|edited| {
            edited.retain(|function| function.try_raw().is_some());
            edited.iter().copied().collect()
        });
        for function in edited.into_iter().filter(|each| each.module() == self.raw) {
            function.verified();
        }
        self.raw
    }
}
