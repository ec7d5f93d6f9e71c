//! Leads jumps past blocks that only hand their parameters on.
//!
//! LLVM leaves one for each `else if` of a chain that is too long for it to simplify. Where blocks
//! stand in a row, all their parameters would be live at once, and take a register each.

use super::structure::DEEP;
use crate::ir::{BlockId, Cfg, Choice, Function, Jump, Module, Value};

pub fn bypass_joins(module: &mut Module) {
    for function in &mut module.functions {
        let cfg = Cfg::new(function);
        let mut is_passage = function.block_table(false);
        for &block in &cfg.order {
            // One that dominates no other block has no other use for its parameters.
            is_passage[block] = function.blocks[block].instructions.is_empty()
                && successor(function, &cfg, block).is_some_and(|next| !cfg.dominates(block, next));
        }
        // A few nest, where they cost nothing and can save a break out of several constructs.
        if is_passage.iter().filter(|&&is| is).count() <= DEEP {
            continue;
        }
        for &block in cfg.order.iter().rev() {
            if successor(function, &cfg, block).is_some_and(|next| is_passage[next]) {
                let onward = continued(function, &function.blocks[block].terminator.jumps[0]);
                function.blocks[block].terminator.jumps[0] = onward;
            }
        }
    }
}

/// The later block that this one always goes on to.
fn successor(function: &Function, cfg: &Cfg, block: BlockId) -> Option<BlockId> {
    let end = &function.blocks[block].terminator;
    let next = matches!(end.choice, Choice::Jump).then(|| end.jumps[0].target)?;
    (cfg.rank[next] > cfg.rank[block]).then_some(next)
}

/// The jump that does both this one and its target's.
fn continued(function: &Function, jump: &Jump) -> Jump {
    let passage = &function.blocks[jump.target];
    let given = |arg: Value| {
        let index = (passage.params.iter()).position(|&param| Value::from(param) == arg);
        index.map_or(arg, |index| jump.args[index])
    };
    let mut onward = passage.terminator.jumps[0].clone();
    onward.args.iter_mut().for_each(|arg| *arg = given(*arg));
    onward
}
