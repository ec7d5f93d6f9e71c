//! Finds a program's mistakes when it is built, so that they do not first show when a kernel is
//! lowered. `clast check` is something else, in `kernel/checking/`.
//!
//! An undefined symbol fails the whole program, as a linker must. Anything else fails only the
//! kernels that reach it, unless that leaves none.

use clast_binary::limits::MAX_PRIVATE_BYTES;
use clast_binary::target::Target;
use rustc_hash::{FxHashMap, FxHashSet};

use super::convergence::NEVER;
use super::{Error, Fault, Result, library, signature};
use crate::import::{translates_atomic, translates_intrinsic};
use crate::llvm::{Module, Opcode, Type, TypeKind, Value};
use crate::symbols::{BODY_PREFIX, PRINTF, SAMPLER_LITERAL, plain_name};

/// How many faults are reported.
const MAX_FAULTS: usize = 20;

/// The attribute of a stub that stands for a function which could not be compiled. Its text says
/// why. Program binaries store it.
pub const REFUSAL: &str = "clast-refusal";

/// The functions of OpenCL C 2.0 that only enqueueing from a kernel needs.
#[rustfmt::skip]
const ENQUEUE: [&str; 11] = [
    "get_default_queue", "ndrange_1D", "ndrange_2D", "ndrange_3D", "enqueue_marker", "retain_event",
    "release_event", "create_user_event", "is_valid_event", "set_user_event_status",
    "capture_event_profiling_info",
];

/// A value that has a fault, and the fault. Whatever uses the value fails too.
type Found = (Value, Fault);

/// Checks a module from which all that no kernel reaches has been dropped. Gives a warning for
/// each kernel that cannot run.
pub fn program(module: &Module<'_>, target: &Target) -> Result<String> {
    let symbols = module.functions().into_iter().chain(module.variables());
    let undefined = symbols
        .filter(|symbol| symbol.is_declaration() && !is_provided(*symbol) && !is_lacking(*symbol))
        .map(|symbol| Fault {
            location: a_use(symbol).and_then(Value::location),
            message: format!("'{}' is used but never defined", source_name(symbol)),
        });
    let undefined: Vec<Fault> = undefined.collect();
    let found = faults(module, target);
    let failing = failing_kernels(&found);
    let mut kernels = module.definitions();
    kernels.retain(|function| function.is_kernel());
    if !undefined.is_empty() || failing.len() == kernels.len() {
        let faults = found.into_iter().map(|(_, fault)| fault);
        return refuse(undefined.into_iter().chain(faults)).map(|()| String::new());
    }
    let warning = |kernel: Value| {
        let Fault { location, message } = failing.get(&kernel)?;
        let at = (location.as_ref()).map_or(String::new(), |at| format!("{at}: "));
        let name = kernel.name();
        Some(format!(
            "{at}warning: kernel '{name}' cannot run: {message}\n"
        ))
    };
    Ok(kernels.into_iter().filter_map(warning).collect())
}

/// Checks a module that holds one kernel and what it reaches.
pub fn kernel(module: &Module<'_>, target: &Target) -> Result<()> {
    refuse(faults(module, target).into_iter().map(|(_, fault)| fault))
}

fn refuse(faults: impl Iterator<Item = Fault>) -> Result<()> {
    let mut faults: Vec<Fault> = faults.collect();
    faults.dedup();
    faults.truncate(MAX_FAULTS);
    match faults.is_empty() {
        true => Ok(()),
        false => Err(Error::Faults(faults)),
    }
}

fn faults(module: &Module<'_>, target: &Target) -> Vec<Found> {
    let mut found = Vec::new();
    let mut report = |culprit: Value, shown: Option<Value>, message: String| {
        let location = shown.and_then(Value::location);
        found.push((culprit, Fault { location, message }));
    };
    for symbol in module.functions().into_iter().chain(module.variables()) {
        if let Some(message) = unsupported_symbol(symbol, target) {
            report(symbol, a_use(symbol).or(Some(symbol)), message);
        } else if symbol.is_function() {
            for user in symbol.users() {
                if user.callee() != Some(symbol) || user.arguments().contains(&symbol) {
                    let name = source_name(symbol);
                    let message = format!("pointers to functions ('{name}') are not supported");
                    let shown = user
                        .is_instruction()
                        .then_some(user)
                        .or_else(|| a_use(user));
                    report(user, shown, message);
                }
            }
        }
    }
    for function in module.definitions() {
        for instruction in function.instructions() {
            if let Some(message) = unsupported(instruction) {
                report(function, Some(instruction), message);
            }
            if instruction.is(Opcode::LLVMAlloca)
                && module.size_of(instruction.allocated_type()) > MAX_PRIVATE_BYTES
            {
                let uses = instruction.users().into_iter();
                report(
                    function,
                    uses.min_by_key(|each| each.location().map_or(u32::MAX, |at| at.line)),
                    format!(
                        "a private variable of more than {MAX_PRIVATE_BYTES} bytes is not supported"
                    ),
                );
            }
        }
        if function.is_kernel()
            && let Some(message) = signature::unsupported_argument(module, function)
        {
            report(function, Some(function), message);
        }
    }
    for call in walk_calls(module).1 {
        let name = call.callee().map(source_name).unwrap_or_default();
        let message = format!("recursion is not allowed, and '{name}' is recursive");
        report(call, Some(call), message);
    }
    found
}

/// Each kernel that reaches a fault, with the first that it reaches.
fn failing_kernels(found: &[Found]) -> FxHashMap<Value, &Fault> {
    let (mut seen, mut kernels) = (FxHashSet::default(), FxHashMap::default());
    for (culprit, fault) in found {
        let mut waiting = vec![*culprit];
        while let Some(value) = waiting.pop() {
            if value.is_instruction() {
                waiting.push(value.parent_function());
            } else if seen.insert(value) {
                waiting.extend(value.users());
                if value.is_function() && value.is_kernel() && !value.is_declaration() {
                    kernels.insert(value, fault);
                }
            }
        }
    }
    kernels
}

/// The defined functions, each after those that it calls; or else a call that closes a cycle.
pub fn callees_first(module: &Module<'_>) -> std::result::Result<Vec<Value>, Value> {
    let (order, cycles) = walk_calls(module);
    cycles.first().map_or(Ok(order), |call| Err(*call))
}

/// The defined functions, each after those that it calls, and the calls that close a cycle.
fn walk_calls(module: &Module<'_>) -> (Vec<Value>, Vec<Value>) {
    let (mut order, mut cycles) = (Vec::new(), Vec::new());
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
                    Some(false) => cycles.push(instruction),
                    None => {
                        is_finished.insert(callee, false);
                        path.push((callee, callee.instructions()));
                    }
                }
            }
        }
    }
    (order, cycles)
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

fn is_lacking(declaration: Value) -> bool {
    lacking(declaration).is_some()
}

/// The message for an undefined symbol that Clang itself has declared, for a feature that clast
/// lacks.
fn lacking(declaration: Value) -> Option<String> {
    let name = source_name(declaration);
    let is_clangs = |part| name.starts_with("__") && name.contains(part);
    Some(match declaration.content_type().kind() {
        // Clang defines no variable for a sampler, and knows its value only as an argument.
        TypeKind::Opaque { .. } => {
            format!("the program-scope sampler '{name}' can only be passed to a function")
        }
        _ if is_clangs("_pipe") => "pipes are not supported".into(),
        _ if is_clangs("enqueue_kernel")
            || is_clangs("get_kernel_")
            || ENQUEUE.contains(&&*name) =>
        {
            format!("enqueueing from a kernel ('{name}') is not supported")
        }
        _ => return None,
    })
}

fn unsupported_symbol(symbol: Value, target: &Target) -> Option<String> {
    if symbol.is_declaration() && !is_provided(symbol) {
        return lacking(symbol);
    }
    if !symbol.is_function() {
        return None;
    }
    if symbol.is_intrinsic() && !is_known_intrinsic(symbol) {
        return Some(format!("the intrinsic {} is not supported", symbol.name()));
    }
    match signature::required_sub_group_size(symbol).filter(|_| symbol.is_kernel()) {
        Some(size) if !target.sub_group_sizes().any(|offered| offered == size) => {
            Some(format!("the device has no sub-groups of size {size}"))
        }
        _ => symbol.text_attribute(REFUSAL),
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
        // In SPIR-V its format may lie in any address space.
        (_, Some(callee)) if callee.is_declaration() && callee.name() == PRINTF => return None,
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
