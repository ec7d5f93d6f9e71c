//! Decides which functions go into the dispatch loop.

use clast_binary::target::Target;
use rspirv::spirv::Scope;

use crate::id::Table;
use crate::ir::{BlockId, Cfg, Function, FunctionId, Instruction, Loops, Module, Op, Spv, Value};
use crate::passes::size::{Sizes, size_limit};
use crate::passes::structure::{DEEP, structure};

/// A smaller function's copy costs no more than the jumps and slots of a call through the loop.
const SMALLEST_MERGED: u64 = 64;

/// How many loops deep a segment goes.
const DEEPEST_LOOPS: usize = DEEP / 2;
/// How deeply a function and those that it calls may nest together.
const DEEPEST_CALLS: usize = DEEP + 12;

pub struct Choice {
    /// Each function comes before those that it calls.
    pub order: Vec<FunctionId>,
    pub is_merged: Table<FunctionId, bool>,
    /// It matters which work-items run it together.
    pub is_collective: Table<FunctionId, bool>,
}

impl Choice {
    /// `None` if the kernel needs no dispatch loop.
    pub fn new(module: &Module, target: &Target) -> Option<Self> {
        let graph = CallGraph::new(module);
        let mut is_merged = graph.with_callers(misshapen(module, &graph));
        is_merged = graph.shrink(module, target, is_merged);
        if !is_merged[FunctionId::KERNEL] {
            return None;
        }
        let holding = |test: &dyn Fn(&Instruction) -> bool| {
            let holds = |function: &Function| function.instructions().any(test);
            graph.with_callers(module.functions.iter().map(holds).collect())
        };
        let waits = holding(&|each| stops_group(each, target));
        let is_collective = holding(&|each| each.op.effect().is_collective());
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

/// The loops that no segment can hold, though not all of those around them.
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

/// The functions that have such a loop, or that would nest too deeply within a caller.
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

struct CallGraph {
    order: Vec<FunctionId>,
    /// Once for each call.
    callees: Table<FunctionId, Vec<FunctionId>>,
    calls_of: Table<FunctionId, u64>,
}

impl CallGraph {
    fn new(module: &Module) -> Self {
        let callees: Table<FunctionId, Vec<FunctionId>> = (module.functions.iter())
            .map(|function| function.callees().collect())
            .collect();
        let mut calls_of = Table::filled(0, callees.len());
        for &callee in callees.iter().flatten() {
            calls_of[callee] += 1;
        }
        Self {
            order: module.callers_first(),
            callees,
            calls_of,
        }
    }

    fn with_callers(&self, mut set: Table<FunctionId, bool>) -> Table<FunctionId, bool> {
        for &id in self.order.iter().rev() {
            set[id] |= self.callees[id].iter().any(|&callee| set[callee]);
        }
        set
    }

    /// Adds to `merged` the functions whose copies weigh most, until the kernel is small enough.
    fn shrink(
        &self,
        module: &Module,
        target: &Target,
        merged: Table<FunctionId, bool>,
    ) -> Table<FunctionId, bool> {
        let Sizes { own, inlined } = Sizes::new(module, target);
        let saving = |id: FunctionId| match inlined[id] >= SMALLEST_MERGED {
            true => self.calls_of[id].saturating_sub(1) * inlined[id],
            false => 0,
        };
        let saving_over = |threshold: u64| {
            let chosen = merged.ids().map(|id| merged[id] || saving(id) > threshold);
            self.with_callers(chosen.collect())
        };
        let size = |merged: &Table<FunctionId, bool>| -> u64 {
            let size_of = |id: FunctionId| {
                let copied = self.callees[id].iter().filter(|&&callee| !merged[callee]);
                own[id] + copied.map(|&callee| inlined[callee]).sum::<u64>()
            };
            let in_kernel = |id: &FunctionId| merged[*id] || *id == FunctionId::KERNEL;
            merged.ids().filter(in_kernel).map(size_of).sum()
        };
        // A kernel that is over the limit anyway may be a quarter larger than it need be.
        let goal = size_limit(target).max(size(&saving_over(0)) * 5 / 4);
        let mut threshold = merged.ids().map(saving).fold(0, u64::max);
        loop {
            let chosen = saving_over(threshold);
            if size(&chosen) <= goal {
                return chosen;
            }
            threshold /= 2;
        }
    }
}
