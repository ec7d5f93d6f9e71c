//! Keeps LLVM's time on a large private array in proportion to the array's accesses.
//!
//! Whenever `instcombine` rewrites one use of a variable, it looks at all the others again.

use crate::llvm::{Builder, Module, Opcode, Type, Value};

/// No array of more bytes and uses than this ends up in registers.
const LARGE: u64 = 1024;
const MANY_USES: usize = 256;

/// Gives each such array one use: a call that LLVM knows to give the same address back. One that
/// is never stored to is left alone, since LLVM may yet replace it by its initializer.
pub fn funnel_uses(module: &Module<'_>) {
    let instructions: Vec<Value> = (module.definitions().into_iter())
        .flat_map(Value::instructions)
        .collect();
    for (&array, &next) in instructions.iter().zip(instructions.iter().skip(1)) {
        if !array.is(Opcode::LLVMAlloca) || module.size_of(array.allocated_type()) <= LARGE {
            continue;
        }
        let mut places = array.users();
        places.retain(|user| user.is(Opcode::LLVMGetElementPtr));
        let is_stored_to =
            |place: &Value| (place.users().iter()).any(|user| user.is(Opcode::LLVMStore));
        if places.len() > MANY_USES && places.iter().any(is_stored_to) {
            let signature = Type::function(array.ty(), &[array.ty()]);
            let funnel = module.declare("llvm.launder.invariant.group.p0", signature);
            let address = Builder::before(next).call(funnel, &[array]);
            for place in places {
                place.replace_operand(array, address);
            }
        }
    }
}
