//! Decides which functions go into the dispatch loop.

use clast_binary::target::Target;
use rspirv::spirv::Scope;

use crate::id::Table;
use crate::ir::{BlockId, Cfg, Function, FunctionId, Instruction, Loops, Module, Op, Spv, Value};
use crate::passes::size::{CallGraph, Sizes};
use crate::passes::structure::{DEEP, structure};

/// The most loops within each other that a segment may hold.
const DEEPEST_LOOPS: usize = DEEP / 2;
/// The deepest nesting that a function may have once its calls are inlined.
const DEEPEST_CALLS: usize = DEEP + 12;

pub struct Choice {
    /// Each function comes before those that it calls.
    pub order: Vec<FunctionId>,
    pub is_merged: Table<FunctionId, bool>,
    /// The functions in which it matters which work-items run together.
    pub is_collective: Table<FunctionId, bool>,
}

impl Choice {
    /// `None` if the kernel needs no dispatch loop.
    pub fn new(module: &Module, target: &Target) -> Option<Self> {
        let graph = CallGraph::new(module);
        let is_merged = Sizes::new(module, target).share(&graph, &misshapen(module, &graph));
        if !is_merged[FunctionId::KERNEL] {
            return None;
        }
        let waits = graph.holding(module, |each| stops_group(each, target));
        let is_collective = graph.holding(module, |each| each.op.effect().is_collective());
        Some(Self {
            is_merged: (is_merged.iter().zip(&waits).map(|(a, b)| a | b)).collect(),
            is_collective,
            order: graph.order,
        })
    }
}

/// Whether it is a barrier for the whole work-group.
pub fn stops_group(instruction: &Instruction, target: &Target) -> bool {
    let sub_group = Value::u32(Scope::Subgroup as u32);
    instruction.op == Op::Effect(Spv::ControlBarrier)
        && !(instruction.args[0] == sub_group && target.sub_group_size.is_some())
}

/// The loops that no segment can hold: those with several entries, and those with too many levels
/// of loops inside. The loops around them must be cut too, but are not all listed.
pub fn misshapen_loops(loops: &Loops) -> Vec<BlockId> {
    let mut heights = Table::filled(0, loops.spans.len());
    let mut headers = loops.order.clone();
    headers.retain(|&block| loops.is_header[block]);
    for &header in headers.iter().rev() {
        if let Some(outer) = loops.enclosing[header] {
            heights[outer] = heights[outer].max(heights[header] + 1);
        }
    }
    headers.retain(|&header| loops.has_side_entry[header] || heights[header] >= DEEPEST_LOOPS);
    headers
}

/// The functions that have one of the [`misshapen_loops`], or that would nest too deeply if they
/// were inlined into a caller.
fn misshapen(module: &Module, graph: &CallGraph) -> Table<FunctionId, bool> {
    let has_misshapen_loop =
        |function: &Function| !misshapen_loops(&Loops::new(&Cfg::new(function))).is_empty();
    let mut found: Table<FunctionId, bool> =
        module.functions.iter().map(has_misshapen_loop).collect();
    if found.len() == 1 {
        return found;
    }
    let mut heights = Table::filled(0, found.len());
    for &id in graph.order.iter().rev() {
        let function = &module.functions[id];
        let depths = match found[id] {
            true => function.block_table(DEEP),
            false => structure(function).depths,
        };
        for (block, &depth) in function.blocks.iter().zip(&depths) {
            heights[id] = depth.max(heights[id]);
            for callee in block.instructions.iter().filter_map(callee) {
                found[callee] |= depth + heights[callee] > DEEPEST_CALLS;
                if !found[callee] {
                    heights[id] = heights[id].max(depth + heights[callee]);
                }
            }
        }
    }
    found
}

fn callee(instruction: &Instruction) -> Option<FunctionId> {
    match instruction.op {
        Op::Call(callee) => Some(callee),
        _ => None,
    }
}
