//! The arguments that a launch derives from the kernel's own.

use clast_backend::ir::Value;
use clast_binary::shader::{Derived, Input};
use clast_binary::signature::{Argument, ArgumentKind};
use llvm_sys::LLVMOpcode::*;

use super::{Importer, Node};
use crate::llvm::Space;

/// Whether nothing is ever written through a pointer, or through any that is made from it.
pub fn is_only_read(pointer: Node) -> bool {
    let mut waiting = vec![pointer];
    while let Some(pointer) = waiting.pop() {
        for user in pointer.users() {
            let copies_from_it = || {
                let is_copy = |callee: Node| callee.name().starts_with("llvm.memcpy");
                user.callee().is_some_and(is_copy) && user.operand(0) != pointer
            };
            match user.opcode() {
                Some(LLVMGetElementPtr | LLVMAddrSpaceCast) => waiting.push(user),
                Some(LLVMLoad) => {}
                _ if copies_from_it() => {}
                _ => return false,
            }
        }
    }
    true
}

impl Importer<'_, '_> {
    /// The pointer that is this derived argument.
    pub(super) fn derived(&mut self, wanted: Derived) -> Value {
        let module = &mut self.shared.module;
        let index = *self.shared.derived.entry(wanted).or_insert_with(|| {
            let (Derived::Pointer { argument, .. } | Derived::Texels { argument }) = wanted;
            module.derived.push(wanted);
            module.arguments.push(Argument {
                kind: ArgumentKind::Global,
                is_restrict: false,
                ..module.arguments[argument as usize].clone()
            });
            module.arguments.len() as u32 - 1
        });
        self.buffer(Input::Argument(index))
    }

    /// `pointer` as a derived argument, if it is the result of `load` and that reads a member of a struct
    /// argument. The host cannot pass an address of private or local memory.
    pub(super) fn member_pointer(&mut self, pointer: Node, load: Node) -> Option<Value> {
        let is_global = matches!(
            pointer.ty().space()?,
            Space::Global | Space::Constant | Space::Generic
        );
        if !(is_global && load.is(LLVMLoad) && self.shared.source.size_of(load.ty()) == 8) {
            return None;
        }
        let (base, offset) = self.shared.source.strip_offsets(load.operand(0));
        let &(argument, size) = self.shared.unchanged_structs.get(&base)?;
        let offset = u32::try_from(offset)
            .ok()
            .filter(|at| at.saturating_add(8) <= size)?;
        Some(self.derived(Derived::Pointer { argument, offset }))
    }
}
