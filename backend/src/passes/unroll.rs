//! Asks the driver to unroll innermost loops that are still short once unrolled.
//!
//! Vendors' OpenCL compilers unroll these unasked, which makes offsets into local memory constants;
//! their Vulkan compilers wait for a hint. A wrong estimate here costs only speed.

use clast_binary::shader::Shader;
use clast_binary::target::Target;
use rustc_hash::FxHashMap;

use crate::error::Error;
use crate::ir::{BlockId, Cfg, Choice, Function, Instruction, Module, Op, Spv, Unroll, Value};

/// The most instructions that a loop may come to.
const BUDGET: u64 = 3000;
/// The same for a driver that follows a hint at any cost.
const LOW_BUDGET: u64 = 1000;

pub fn hint_unrolling(module: &mut Module, target: &Target, _: &mut Shader) -> Result<(), Error> {
    for function in &mut module.functions {
        for header in short_loops(function, target.quirks.unrolls_at_any_cost) {
            function.blocks[header].unroll = Unroll::Always;
        }
    }
    Ok(())
}

/// With `is_wary`, only loops of one block count, since they have no other exit.
fn short_loops(function: &Function, is_wary: bool) -> Vec<BlockId> {
    let budget = if is_wary { LOW_BUDGET } else { BUDGET };
    let cfg = Cfg::new(function);
    let definitions: FxHashMap<Value, &Instruction> = (function.instructions())
        .filter_map(|instruction| Some(((*instruction.results.first()?).into(), instruction)))
        .collect();
    let mut found = Vec::new();
    // The last header in the order, and the instructions since: those of an innermost loop.
    let (mut header, mut size) = (None, 0);
    for &id in &cfg.order {
        let block = &function.blocks[id];
        if cfg.predecessors[id]
            .iter()
            .any(|&from| cfg.is_back_edge(from, id))
        {
            (header, size) = (Some(id), 0);
        }
        let is_work =
            |instruction: &&Instruction| !matches!(instruction.op, Op::Extract(_) | Op::Construct);
        size += block.instructions.iter().filter(is_work).count() as u64;
        if block
            .instructions
            .iter()
            .any(|instruction| matches!(instruction.op, Op::Call(_)))
        {
            header = None;
        }
        if let Some(header) =
            header.filter(|&header| function.blocks[header].unroll == Unroll::Open)
            && let Some(rounds) = rounds(function, &cfg, &definitions, header, id)
            && rounds.saturating_mul(size) <= budget
            && (header == id || !is_wary)
        {
            found.push(header);
        }
    }
    found
}

/// About how often a loop goes round, if `latch` compares a counter with a constant to go back to
/// `header`.
fn rounds(
    function: &Function,
    cfg: &Cfg,
    definitions: &FxHashMap<Value, &Instruction>,
    header: BlockId,
    latch: BlockId,
) -> Option<u64> {
    let passed_by = |from: BlockId| {
        let jumps = &function.blocks[from].terminator.jumps;
        Some(&jumps.iter().find(|jump| jump.target == header)?.args)
    };
    let end = &function.blocks[latch].terminator;
    let next = passed_by(latch).filter(|_| matches!(end.choice, Choice::Branch))?;
    let &[tested, bound] = &definitions.get(&end.args[0])?.args[..] else {
        return None;
    };
    let params = &function.blocks[header].params;
    let counter =
        (0..params.len()).find(|&index| [params[index].into(), next[index]].contains(&tested))?;
    let step = definitions
        .get(&next[counter])
        .filter(|step| step.op == Op::Core(Spv::IAdd))?;
    let entry = cfg.predecessors[header]
        .iter()
        .find(|&&from| !cfg.is_back_edge(from, header))?;
    let distance = bound
        .signed_constant()?
        .abs_diff(passed_by(*entry)?[counter].signed_constant()?);
    Some(distance.checked_div(step.args[1].signed_constant()?.unsigned_abs())? + 1)
}
