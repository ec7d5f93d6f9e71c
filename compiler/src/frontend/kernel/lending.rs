//! Finds the variables that a call only borrows, so that it could as well be given a copy.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::llvm::{Opcode, Value};

/// Remembers what it has found, so the code must not change meanwhile.
#[derive(Default)]
pub struct Lending {
    /// The pointers into a variable or parameter, or `None` if its address is kept or looked at.
    pointers: FxHashMap<Value, Option<FxHashSet<Value>>>,
}

impl Lending {
    /// Whether this argument is a whole variable that the callee can reach in no other way.
    pub fn is_lent(&mut self, arguments: &[Value], index: usize) -> bool {
        let variable = arguments[index];
        variable.is(Opcode::LLVMAlloca)
            && self.pointers_into(variable).is_some_and(|pointers| {
                let reaching = arguments.iter().filter(|each| pointers.contains(each));
                reaching.count() == 1
            })
    }

    fn pointers_into(&mut self, root: Value) -> Option<&FxHashSet<Value>> {
        if !self.pointers.contains_key(&root) {
            let found = self.search(root);
            self.pointers.insert(root, found);
        }
        self.pointers[&root].as_ref()
    }

    fn search(&mut self, root: Value) -> Option<FxHashSet<Value>> {
        use Opcode::*;
        let (mut found, mut pending) = (FxHashSet::default(), vec![root]);
        while let Some(pointer) = pending.pop() {
            if !found.insert(pointer) {
                continue;
            }
            for user in pointer.users() {
                match user.opcode()? {
                    LLVMLoad => {}
                    LLVMStore if user.operand(0) != pointer => {}
                    LLVMGetElementPtr | LLVMAddrSpaceCast | LLVMPHI | LLVMSelect => {
                        pending.push(user);
                    }
                    LLVMCall if self.only_accesses(user, pointer) => {}
                    _ => return None,
                }
            }
        }
        Some(found)
    }

    fn only_accesses(&mut self, call: Value, pointer: Value) -> bool {
        let callee = call.callee().expect("this is a call");
        if callee.is_declaration() {
            let name = callee.name();
            return name.starts_with("llvm.mem") || name.starts_with("llvm.lifetime.");
        }
        (call.arguments().into_iter().zip(callee.parameters()))
            .filter(|&(argument, _)| argument == pointer)
            .all(|(_, parameter)| self.pointers_into(parameter).is_some())
    }
}
