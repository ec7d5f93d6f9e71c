//! Replaces a small switch that only computes values by selections.
//!
//! LLVM turns chains of `if` into switches. Drivers flatten a short `if` but not a switch, so one
//! in a function that is inlined many times would leave them thousands of blocks.

use super::edit::Editor;
use crate::ir::{BlockId, Cfg, Choice, Function, Instruction, Jump, Module, Op, Scalar, Spv};

/// The most instructions that may replace a switch: those of all its arms, and a comparison and
/// selections for each case.
const BUDGET: usize = 24;

pub fn flatten_switches(module: &mut Module) {
    for function in &mut module.functions {
        let cfg = Cfg::new(function);
        for &block in &cfg.order {
            flatten(function, &cfg, block);
        }
    }
}

/// Whether it is arithmetic that may run with any operands. The switch may be what keeps a divisor
/// from being 0 or -1.
fn is_harmless(instruction: &Instruction) -> bool {
    match instruction.op {
        Op::Core(Spv::UDiv | Spv::SDiv | Spv::UMod) => {
            matches!(instruction.args[1].signed_constant(), Some(..-1 | 1..))
        }
        op => matches!(op, Op::Core(_) | Op::Relaxed(_)),
    }
}

/// What a jump of a switch computes, and how it then goes on.
fn arm<'a>(function: &'a Function, cfg: &Cfg, jump: &'a Jump) -> (&'a [Instruction], &'a Jump) {
    let block = &function.blocks[jump.target];
    match &block.terminator.jumps[..] {
        [next]
            if block.params.is_empty()
                && cfg.predecessors[jump.target].len() == 1
                && block.instructions.iter().all(is_harmless) =>
        {
            (&block.instructions, next)
        }
        _ => (&[], jump),
    }
}

fn flatten(function: &mut Function, cfg: &Cfg, block: BlockId) {
    let end = function.blocks[block].terminator.clone();
    let Choice::Switch(cases) = &end.choice else {
        return;
    };
    let (work, ends): (Vec<&[Instruction]>, Vec<&Jump>) = end
        .jumps
        .iter()
        .map(|jump| arm(function, cfg, jump))
        .unzip();
    let cost = work.iter().map(|arm| arm.len()).sum::<usize>()
        + cases.iter().flatten().count() * (1 + ends[0].args.len());
    if cost > BUDGET || ends.iter().any(|jump| jump.target != ends[0].target) {
        return;
    }
    let (work, mut ends): (_, Vec<Jump>) = (work.concat(), ends.into_iter().cloned().collect());
    let mut joined = ends.pop().expect("a switch has a default");
    for jump in end.jumps.iter().filter(|jump| jump.target != joined.target) {
        function.blocks[jump.target].instructions.clear();
        function.blocks[jump.target].terminator.jumps[0]
            .args
            .clear();
    }
    let mut editor = Editor::new(function, block);
    work.into_iter().for_each(|each| editor.push(each));
    for (values, jump) in cases.iter().zip(&ends) {
        for &value in values {
            let operands = [end.args[0], end.args[0].like(value.into())];
            let is_case = editor.compute(Op::Core(Spv::IEqual), &operands, Scalar::Bool);
            for (chosen, &arg) in joined.args.iter_mut().zip(&jump.args) {
                *chosen = editor.compute(Op::Core(Spv::Select), &[is_case, arg, *chosen], arg.ty());
            }
        }
    }
    editor.terminate(Choice::Jump, &[], vec![joined]);
}
