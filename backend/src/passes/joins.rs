//! Saves registers in long chains of `else if`, by jumping past blocks that only pass their
//! parameters on to the next.
//!
//! LLVM leaves one such block for each link of a chain that is too long for it to simplify. The
//! chain is also too deep to nest, so `structure` puts its blocks in a row. There all their
//! parameters would be live at once, and take a register each.

use super::structure::DEEP;
use crate::ir::{BlockId, Cfg, Choice, Function, Jump, Module, Value};

pub fn bypass_joins(module: &mut Module) {
    for function in &mut module.functions {
        let cfg = Cfg::new(function);
        let mut is_passage = function.block_table(false);
        for &block in &cfg.order {
            // If it dominates no other block, only its own jump can use its parameters.
            is_passage[block] = function.blocks[block].instructions.is_empty()
                && successor(function, &cfg, block).is_some_and(|next| !cfg.dominates(block, next));
        }
        // A few such blocks can stay. They are nested rather than put in a row, so they cost
        // nothing, and they can save a break out of several constructs.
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

/// One jump with the effect of `jump` followed by its target's own jump.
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
