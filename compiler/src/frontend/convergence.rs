//! Keeps code in the round of a loop that the source has it in, where other work-items can tell.
//!
//! They can tell in two ways. A sub-group function joins those that reach it in the same round. And
//! a loop that *polls*, by reading volatile memory or an atomic's result, may wait for a write by a
//! work-item of the same sub-group, which does not run past the loop until all have left it.
//!
//! Code leaves its loop in two ways:
//!
//! - In `if (c) { f(); break; }`, no way leads from `f` back to the loop's start, so a graph of
//!   blocks has it after the loop. A jump that neither LLVM nor the Vulkan driver can rule out,
//!   and that is never taken, keeps it inside.
//! - LLVM turns `if (c) { f(); done = true; }` into that form, by copying the block that tests
//!   `done`. A *pin*, which is a call that may not be copied, stops it.

use rustc_hash::FxHashSet;

use crate::llvm::{Module, Observed, Opcode, Space, Value};
use crate::symbols::plain_name;

/// The function that gives the jump's condition.
pub const NEVER: &str = "__clast_never";

const PIN: &str = "__clast_pin";

/// Adds the jumps to a module that is as Clang left it.
pub fn keep_in_loops(module: &Module<'_>) {
    for (function, observed) in survey(module) {
        function.keep_in_loops(&observed, NEVER);
    }
}

/// Adds the pins to a module that is neither optimized nor linked with the built-ins.
pub fn pin(module: &Module<'_>) {
    for (function, observed) in survey(module) {
        function.pin_joins(&observed, PIN);
    }
}

pub fn unpin(module: &Module<'_>) {
    if let Some(pin) = module.function(PIN) {
        pin.calls().into_iter().for_each(Value::erase);
        pin.delete_function();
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
    let is_atomic = |each: Value| {
        atomics.contains(&each)
            || each.is(Opcode::LLVMAtomicRMW)
            || each.is(Opcode::LLVMAtomicCmpXchg)
    };
    let is_shared = |pointer: Value| pointer.ty().space() != Some(Space::Private);
    let polls = |&each: &Value| match each.is(Opcode::LLVMLoad) {
        true => (each.is_volatile() || each.is_atomic()) && is_shared(each.operand(0)),
        false => is_atomic(each) && !each.users().is_empty(),
    };
    let writes = |&each: &Value| match each.is(Opcode::LLVMStore) {
        true => is_shared(each.operand(1)),
        false => is_atomic(each),
    };

    let collectives = with_calls(calls_of(&["sub_group_"]));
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
