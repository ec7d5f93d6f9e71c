//! Keeps LLVM's time on a large private array in proportion to the array's accesses.

use crate::frontend::Result;
use crate::llvm::{Builder, Module, Opcode, Type, TypeKind, Value};

/// An array with more bytes and more uses than these never ends up in registers.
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

/// Leads the uses of each large array through one call, which LLVM knows to return the same
/// address. `instcombine` looks at all uses of a variable whenever it rewrites one, and the array
/// now has only that call. An array that is never stored to is left alone, since LLVM may yet
/// replace it by its initializer.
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
