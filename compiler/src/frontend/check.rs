//! What a build checks, so that a kernel that is lowered later does not fail for a plain mistake.

use clast_binary::limits::MAX_PRIVATE_BYTES;
use clast_binary::target::Target;
use rustc_hash::{FxHashMap, FxHashSet};

use super::convergence::NEVER;
use super::{Error, Fault, Result, library};
use crate::import::{translates_atomic, translates_intrinsic};
use crate::llvm::{Module, Opcode, Type, TypeKind, Value};
use crate::symbols::{BODY_PREFIX, PRINTF, SAMPLER_LITERAL, plain_name};

/// How many faults are reported.
const MAX_FAULTS: usize = 20;

/// Checks a module from which all that no kernel reaches has been dropped.
pub fn program(module: &Module<'_>, target: &Target) -> Result<()> {
    let mut faults = Vec::new();
    let mut report = |at: Option<Value>, message: String| {
        let location = at.and_then(Value::location);
        faults.push(Fault { location, message });
    };
    for symbol in module.functions().into_iter().chain(module.variables()) {
        let name = source_name(symbol);
        if symbol.is_declaration() && !is_provided(symbol) {
            report(a_use(symbol), undefined(symbol, &name));
        } else if symbol.is_function() && symbol.is_intrinsic() && !is_known_intrinsic(symbol) {
            report(
                a_use(symbol),
                format!("the intrinsic {name} is not supported"),
            );
        } else if symbol.is_function() && symbol.calls().len() != symbol.users().len() {
            report(
                a_use(symbol),
                format!("pointers to functions ('{name}') are not supported"),
            );
        }
    }
    for function in module.definitions() {
        for instruction in function.instructions() {
            if let Some(message) = unsupported(instruction) {
                report(Some(instruction), message);
            }
            if instruction.is(Opcode::LLVMAlloca)
                && module.size_of(instruction.allocated_type()) > MAX_PRIVATE_BYTES
            {
                let uses = instruction.users().into_iter();
                report(
                    uses.min_by_key(|each| each.location().map_or(u32::MAX, |at| at.line)),
                    format!(
                        "a private variable of more than {MAX_PRIVATE_BYTES} bytes is not supported"
                    ),
                );
            }
        }
        let required = function.metadata("intel_reqd_sub_group_size");
        if let Some(size) = required.and_then(|items| items.first()?.as_integer())
            && function.is_kernel()
            && target.sub_group_size.map(u64::from) != Some(size)
        {
            report(
                Some(function),
                format!("the device has no sub-groups of size {size}"),
            );
        }
    }
    if let Err(call) = callees_first(module) {
        let name = call.callee().map(source_name).unwrap_or_default();
        report(
            Some(call),
            format!("recursion is not allowed, and '{name}' is recursive"),
        );
    }
    faults.dedup();
    faults.truncate(MAX_FAULTS);
    if faults.is_empty() {
        Ok(())
    } else {
        Err(Error::Faults(faults))
    }
}

/// The defined functions, each after those that it calls; or else a call that closes a cycle.
pub fn callees_first(module: &Module<'_>) -> std::result::Result<Vec<Value>, Value> {
    let mut order = Vec::new();
    let mut is_finished = FxHashMap::default();
    for root in module.definitions() {
        if is_finished.contains_key(&root) {
            continue;
        }
        is_finished.insert(root, false);
        let mut path = vec![(root, root.instructions())];
        while let Some((function, instructions)) = path.last_mut() {
            let Some(instruction) = instructions.pop() else {
                is_finished.insert(*function, true);
                order.push(*function);
                path.pop();
                continue;
            };
            let callee = instruction.callee();
            if let Some(callee) = callee.filter(|each| each.is_function() && !each.is_declaration())
            {
                match is_finished.get(&callee) {
                    Some(true) => {}
                    Some(false) => return Err(instruction),
                    None => {
                        is_finished.insert(callee, false);
                        path.push((callee, callee.instructions()));
                    }
                }
            }
        }
    }
    Ok(order)
}

fn source_name(symbol: Value) -> String {
    plain_name(&symbol.name())
        .trim_start_matches(BODY_PREFIX)
        .to_owned()
}

fn is_provided(symbol: Value) -> bool {
    let name = symbol.name();
    symbol.is_function()
        && (symbol.is_intrinsic()
            || [NEVER, PRINTF, SAMPLER_LITERAL].contains(&name.as_str())
            || library::defines(&name))
}

fn undefined(symbol: Value, name: &str) -> String {
    match symbol.content_type().kind() {
        // Clang defines no variable for a sampler, and knows its value only as an argument.
        TypeKind::Opaque { .. } => {
            format!("the program-scope sampler '{name}' can only be passed to a function")
        }
        _ if name.starts_with("__") && name.contains("_pipe") => "pipes are not supported".into(),
        _ => format!("'{name}' is used but never defined"),
    }
}

fn is_known_intrinsic(function: Value) -> bool {
    let name = function.name();
    // The passes answer `llvm.objectsize`.
    name.starts_with("llvm.objectsize.")
        || translates_intrinsic(&name)
        || library::builtin_for_intrinsic(function).is_some()
}

fn unsupported(instruction: Value) -> Option<String> {
    let is_word = |ty: Type| matches!(ty.bits(), 32 | 64) || ty.space().is_some();
    let construct = match (instruction.opcode()?, instruction.callee()) {
        (_, Some(callee)) if callee.is_assembly() => "inline assembly",
        (_, Some(callee)) if !callee.is_function() => "a call through a pointer",
        (_, Some(callee)) if callee.content_type() != instruction.called_type() => {
            let name = source_name(callee);
            return Some(format!(
                "this call does not match the definition of '{name}'"
            ));
        }
        (_, Some(callee)) if callee.is_kernel() => "calling an imported entry point",
        (Opcode::LLVMAlloca, _) if !instruction.operand(0).is_constant() => {
            "an array of variable length"
        }
        (Opcode::LLVMAtomicRMW | Opcode::LLVMAtomicCmpXchg, _)
            if !is_word(instruction.operand(1).ty()) =>
        {
            "an atomic operation on other than 32 or 64 bits"
        }
        (Opcode::LLVMAtomicRMW, _) if !translates_atomic(instruction) => "this atomic operation",
        (Opcode::LLVMIndirectBr, _) => "a computed goto",
        (Opcode::LLVMCallBr, _) => "inline assembly",
        (Opcode::LLVMVAArg, _) => "a variable argument list",
        _ if instruction.ty().kind() == TypeKind::Pointer(None) => "this address space",
        _ => return None,
    };
    Some(format!("{construct} is not supported"))
}

/// An instruction that uses `symbol`, perhaps through constants.
fn a_use(symbol: Value) -> Option<Value> {
    let mut seen = FxHashSet::default();
    let mut waiting = symbol.users();
    while let Some(user) = waiting.pop() {
        if user.is_instruction() {
            return Some(user);
        }
        if seen.insert(user) {
            waiting.extend(user.users());
        }
    }
    None
}
