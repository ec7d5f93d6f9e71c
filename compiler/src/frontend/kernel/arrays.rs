//! Keeps LLVM's time on a large private array in proportion to the array's accesses.

use crate::frontend::Result;
use crate::llvm::{Builder, Module, Opcode, Type, TypeKind, Value};

/// No array of more bytes and uses than this ends up in registers.
const LARGE: u64 = 1024;
const MANY_USES: usize = 256;

/// SPIR-V can clear or copy a whole array as one value, which `sroa` would take apart element by
/// element. That becomes a block fill or copy.
pub fn keep_whole(module: &Module<'_>) -> Result<()> {
    let stores_array = |each: &Value| {
        each.is(Opcode::LLVMStore) && {
            let ty = each.operand(0).ty();
            matches!(ty.kind(), TypeKind::Array { .. } | TypeKind::Struct { .. })
                && module.size_of(ty) > LARGE
        }
    };
    for function in module.definitions() {
        if function.instructions().iter().any(stores_array) {
            module.run_on(function, "memcpyopt")?;
        }
    }
    Ok(())
}

/// Whenever `instcombine` rewrites one use of a variable, it looks at all the others again. So each
/// such array gets one use: a call that LLVM knows to give the same address back. One that is never
/// stored to is left alone, since LLVM may yet replace it by its initializer.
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
