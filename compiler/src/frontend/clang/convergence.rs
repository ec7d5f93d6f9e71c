//! Keeps a sub-group function among the work-items that reach it in the same round of a loop.
//!
//! In `if (c) { f(); break; }`, no way leads from `f` back to the loop's start, so a graph of blocks
//! has it after the loop, where the work-items of all rounds meet. A jump that LLVM cannot rule out
//! keeps it inside. The back end then makes the jump's condition false.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::frontend::mangle::plain_name;
use crate::llvm::{Block, Module, Value};

/// The function that gives the condition.
pub const NEVER: &str = "__clast_never";

pub fn keep_in_loops(module: &Module<'_>) {
    let mut pending = module.declarations();
    pending.retain(|function| plain_name(&function.name()).starts_with("sub_group_"));
    let mut collective: FxHashSet<Value> = pending.iter().copied().collect();
    while let Some(function) = pending.pop() {
        let callers = function.calls().into_iter().map(Value::parent_function);
        pending.extend(callers.filter(|caller| collective.insert(*caller)));
    }
    for function in module.definitions() {
        if !collective.contains(&function) {
            continue;
        }
        let mut calls = function.instructions();
        calls.retain(|each| each.callee().is_some_and(|f| collective.contains(&f)));
        let last: FxHashMap<Block, Value> = calls.iter().map(|&c| (Block::of(c), c)).collect();
        calls.retain(|&call| last[&Block::of(call)] == call);
        function.keep_in_loops(&calls, NEVER);
    }
}
