//! Keeps compilers from moving code out of a loop, where other work-items would notice.
//!
//! They notice in two ways. A sub-group function joins those that reach it in the same round. And a
//! loop that *polls*, by reading volatile memory or an atomic's result, may wait for a write by a
//! work-item of the same sub-group. If that write is moved after the loop, it never happens, since
//! no work-item runs past the loop until all have left it.
//!
//! Such code easily slips out of its loop. In `if (c) { f(); break; }`, no way leads from `f` back
//! to the loop's start, so to a compiler `f` comes after the loop; and compilers turn
//! `if (c) { f(); done = true; }` into that form. So the loop gets a *round's end*: one block that
//! every way through its body leads to, and that alone decides whether to repeat or where to leave
//! to. It decides through a call that neither LLVM nor the Vulkan driver can copy or see through.
//!
//! A loop's body is taken to be the blocks from its first to its last jump back. That needs the
//! blocks in the source's order. In a function that has lost that order, only the blocks that lead
//! back to the loop's start count as its body.

use clast_binary::target::Target;
use llvm_sys::LLVMAtomicRMWBinOp::{LLVMAtomicRMWBinOpAdd, LLVMAtomicRMWBinOpSub};
use rustc_hash::FxHashSet;

use crate::llvm::{Builder, Module, Observed, Opcode, Space, Type, TypeKind, Value};
use crate::symbols::plain_name;

/// Program binaries of version 1 jump back to a loop's start if this gives true, which it never does.
pub const NEVER: &str = "__clast_never";

/// A round's end passes its choice through this function: 0 to repeat the loop, or the number of an
/// exit.
const ROUND_END: &str = "__clast_round_end";

/// SPIR-V's number for it.
const SUB_GROUP_SCOPE: u64 = 3;

/// The attribute of a function whose blocks are in the source's order.
const SOURCE_ORDER: &str = "clast-source-order";

/// For a module that is as Clang left it.
pub fn note_source_order(module: &Module<'_>) {
    for function in module.definitions() {
        function.set_text_attribute(SOURCE_ORDER, "");
    }
}

/// For a module from SPIR-V. `may_be_sorted` is false if its producer is known to move no blocks.
pub fn find_source_order(module: &Module<'_>, may_be_sorted: bool) {
    for function in module.definitions() {
        if function.is_unoptimized() && !(may_be_sorted && function.seems_reordered()) {
            function.set_text_attribute(SOURCE_ORDER, "");
        }
    }
}

/// Gives a round's end to each loop that needs one. The kernel must be linked and have its
/// variables promoted to values. Its blocks must still be as they were written, and the built-ins
/// not linked yet.
pub fn end_rounds(module: &Module<'_>) {
    for (function, observed) in survey(module) {
        let is_in_source_order = function.text_attribute(SOURCE_ORDER).is_some();
        function.end_rounds(&observed, is_in_source_order, ROUND_END);
    }
    for call in module.function(NEVER).map(Value::calls).unwrap_or_default() {
        call.replace(call.ty().zero());
    }
}

/// Replaces the calls of [`ROUND_END`] in an optimized kernel by code that the Vulkan driver cannot
/// see through: a test of whether the launch has no dimensions, which is never so. With
/// `reconverges_lazily` the sub-group also votes on that, which makes its work-items wait for each
/// other.
pub fn hide_ends_from_driver(module: &Module<'_>, target: &Target) {
    let Some(marker) = module.function(ROUND_END) else {
        return;
    };
    let votes = target.quirks.reconverges_lazily && target.sub_group_size.is_some();
    if votes {
        meet_before_tickets(module);
    }
    let word = module.context().integer(32);
    let dimensions = module.declare("__clast_work_dim", Type::function(word, &[]));
    for call in marker.calls() {
        let builder = Builder::before(call);
        let mut never = builder.equal(builder.call(dimensions, &[]), word.zero());
        let flag = never.ty();
        if votes {
            let any = module.declare(
                "__spirv_GroupNonUniformAny",
                Type::function(flag, &[word, flag]),
            );
            never = builder.call(any, &[word.constant(SUB_GROUP_SCOPE), never]);
        }
        call.replace(builder.choose(never, [(flag.zero(), call.operand(0))], word.zero()));
    }
    marker.delete_function();
}

/// Puts a sub-group's barrier before each atomic addition or subtraction whose result is used. That
/// result may be a *ticket*: a place in the queue for a lock. A work-item that ran ahead of its
/// sub-group would take one, and then wait for the rest in the vote at its round's end. They may be
/// in an earlier loop, waiting for that ticket's turn to pass.
fn meet_before_tickets(module: &Module<'_>) {
    let word = module.context().integer(32);
    let barrier = Type::function(module.context().void(), &[word; 3]);
    let operands = [SUB_GROUP_SCOPE, SUB_GROUP_SCOPE, 0].map(|each| word.constant(each));
    let counts = |each: &Value| match each.callee() {
        Some(callee) => {
            ["__spirv_AtomicIAdd", "__spirv_AtomicISub"].contains(&plain_name(&callee.name()))
        }
        None => {
            each.is(Opcode::LLVMAtomicRMW)
                && matches!(
                    each.atomic_operation(),
                    LLVMAtomicRMWBinOpAdd | LLVMAtomicRMWBinOpSub
                )
        }
    };
    let instructions = module
        .definitions()
        .into_iter()
        .flat_map(Value::instructions);
    for atomic in instructions.filter(counts) {
        if !atomic.users().is_empty() {
            let barrier = module.declare("__spirv_ControlBarrier", barrier);
            Builder::before(atomic).call(barrier, &operands);
        }
    }
}

/// The functions that have a loop and either poll or work with their sub-group.
fn survey(module: &Module<'_>) -> Vec<(Value, Vec<Observed>)> {
    let instructions: Vec<Value> = (module.definitions().into_iter())
        .flat_map(Value::instructions)
        .collect();
    let calls_of = |prefixes: &[&str]| -> FxHashSet<Value> {
        let mut functions = module.declarations();
        functions.retain(|function| {
            let name = function.name();
            (prefixes.iter()).any(|prefix| plain_name(&name).starts_with(prefix))
        });
        functions.into_iter().flat_map(Value::calls).collect()
    };
    let atomics = calls_of(&["atomic_", "atom_"]);
    let copies = calls_of(&["llvm.memcpy", "llvm.memmove"]);
    // These let a work-item see new values even if their own result is not used.
    let refreshes = calls_of(&[
        "atomic_compare_exchange",
        "atomic_work_item_fence",
        "mem_fence",
        "read_mem_fence",
    ]);
    let is_atomic = |each: Value| {
        atomics.contains(&each)
            || each.is(Opcode::LLVMAtomicRMW)
            || each.is(Opcode::LLVMAtomicCmpXchg)
    };
    let polls = |&each: &Value| match each.is(Opcode::LLVMLoad) {
        true => (each.is_volatile() || each.is_atomic()) && is_shared(each.operand(0)),
        false if copies.contains(&each) => {
            each.operand(3).as_integer() == Some(1) && is_shared(each.operand(1))
        }
        false => refreshes.contains(&each) || (is_atomic(each) && !each.users().is_empty()),
    };
    // A built-in may write whatever it is given.
    let writes = |&each: &Value| match each.callee() {
        Some(callee) => {
            callee.is_declaration()
                && !callee.is_pure()
                && each.arguments().into_iter().any(is_shared)
        }
        None => is_atomic(each) || (each.is(Opcode::LLVMStore) && is_shared(each.operand(1))),
    };

    let collectives = with_calls(calls_of(&["sub_group_", "intel_sub_group_"]));
    let polls = with_calls(instructions.iter().copied().filter(polls).collect());
    let mut concerned: FxHashSet<Value> = (collectives.iter().chain(&polls))
        .map(|each| each.parent_function())
        .collect();
    concerned.retain(|function| function.loop_count() > 0);
    if concerned.is_empty() {
        return Vec::new();
    }
    let writes = with_calls(instructions.iter().copied().filter(writes).collect());
    let observe = |instruction: Value| {
        let [is_collective, polls, writes] =
            [&collectives, &polls, &writes].map(|set| set.contains(&instruction));
        (is_collective || polls || writes).then_some(Observed {
            instruction,
            is_collective,
            polls,
            writes,
        })
    };
    (module.definitions().into_iter())
        .filter(|function| concerned.contains(function))
        .map(|function| {
            let instructions = function.instructions().into_iter();
            (function, instructions.filter_map(observe).collect())
        })
        .collect()
}

/// Whether this is an image, or a pointer to memory that other work-items may write.
fn is_shared(value: Value) -> bool {
    match value.ty().kind() {
        TypeKind::Pointer(_) => {
            !matches!(value.ty().space(), Some(Space::Private | Space::Constant))
        }
        kind => matches!(kind, TypeKind::Opaque { .. }),
    }
}

/// These instructions, and every call that leads to one.
fn with_calls(mut found: FxHashSet<Value>) -> FxHashSet<Value> {
    let mut pending: Vec<Value> = found.iter().copied().collect();
    let mut holders = FxHashSet::default();
    while let Some(holder) = pending.pop().map(Value::parent_function) {
        if holders.insert(holder) {
            let calls = holder.calls().into_iter();
            pending.extend(calls.filter(|call| found.insert(*call)));
        }
    }
    found
}
