//! Limits the work-group size of a kernel with a barrier and deeply nested branches, on Adreno.
//!
//! Adreno's waves, or sub-groups, share a stack with an entry for every two levels of divergence.
//! All the waves of a work-group with a barrier must fit at once. What counts is the nesting after
//! the driver's own rewrites, so the estimate here errs on the high side.

use clast_binary::shader::Shader;
use clast_binary::target::Target;

use super::structure::{Node, structure};
use crate::error::Error;
use crate::id::Table;
use crate::ir::{Effect, Function, FunctionId, Module, Op, Unroll};

/// Pairs of a depth of nesting, and the largest work-group that fits up to that depth.
const FITTING: [(usize, u32); 3] = [(8, 2048), (16, 1024), (32, 512)];
/// A work-group of this size fits at any depth, since the driver stops counting there.
const ALWAYS_FITTING: u32 = 256;
/// The levels that the driver adds for sub-group functions and atomics.
const DRIVERS_OWN: usize = 4;
/// How many rounds of a loop the driver unrolls unasked. Each one nests in the last if the loop has
/// another exit.
const UNROLLED: usize = 32;

pub fn bound_group_size(module: &mut Module, _: &Target, shader: &mut Shader) -> Result<(), Error> {
    if !(module.instructions()).any(|each| each.op.effect() == Effect::Barrier) {
        return Ok(());
    }
    let mut callees = Table::filled(0, module.functions.len());
    for id in module.callers_first().into_iter().rev() {
        let function = &module.functions[id];
        let measure = Measure {
            function,
            callees: &callees,
        };
        callees[id] = measure.sequence(&structure(function).body, false).depth;
    }
    let depth = callees[FunctionId::KERNEL] + DRIVERS_OWN;
    let fitting = FITTING.iter().find(|&&(deepest, _)| depth <= deepest);
    shader.max_work_group_size = Some(fitting.map_or(ALWAYS_FITTING, |&(_, size)| size));
    Ok(())
}

#[derive(Default)]
struct Nesting {
    depth: usize,
    /// The breaks and returns in the code, except those within a loop of its own.
    exits: usize,
}

struct Measure<'a> {
    function: &'a Function,
    /// The depth of each function that this one calls.
    callees: &'a Table<FunctionId, usize>,
}

impl Measure<'_> {
    /// Outside a loop, the driver turns what follows an exit into a branch's other arm.
    fn sequence(&self, nodes: &[Node], is_in_loop: bool) -> Nesting {
        nodes.iter().fold(Nesting::default(), |before, node| {
            let own = self.node(node, is_in_loop);
            let around = if is_in_loop { 0 } else { before.exits };
            Nesting {
                depth: before.depth.max(around + own.depth),
                exits: before.exits + own.exits,
            }
        })
    }

    fn arms(&self, arms: &[Vec<Node>], is_in_loop: bool) -> Nesting {
        let arms = arms.iter().map(|arm| self.sequence(arm, is_in_loop));
        arms.fold(Nesting::default(), |all, arm| Nesting {
            depth: all.depth.max(arm.depth + 1),
            exits: all.exits + arm.exits,
        })
    }

    fn node(&self, node: &Node, is_in_loop: bool) -> Nesting {
        let (depth, exits) = match node {
            Node::Code(block) => {
                let instructions = self.function.blocks[*block].instructions.iter();
                let called = instructions.map(|each| match each.op {
                    Op::Call(callee) => self.callees[callee],
                    _ => 0,
                });
                (called.max().unwrap_or(0), 0)
            }
            Node::If(_, arms) => return self.arms(arms, is_in_loop),
            Node::Guard(_, body) => return self.arms(std::slice::from_ref(body), is_in_loop),
            Node::Scope(_, body) => return self.arms(std::slice::from_ref(body), false),
            // To the driver, each case follows the breaks of those before it.
            Node::Switch(_, _, arms) => {
                let Nesting { depth, exits } = self.arms(arms, false);
                (depth + arms.len(), exits)
            }
            Node::Loop(_, header, body) => {
                let Nesting { depth, exits } = self.sequence(body, true);
                let may_unroll = self.function.blocks[*header].unroll != Unroll::Never;
                let other_exits = exits.saturating_sub(1);
                let unrolled = if may_unroll {
                    UNROLLED * other_exits
                } else {
                    0
                };
                (depth + 1 + unrolled, other_exits.min(1))
            }
            Node::Break(_) | Node::Return(_) => (0, 1),
            Node::Pass(..) | Node::Choose(_) | Node::Continue(_) => (0, 0),
        };
        Nesting { depth, exits }
    }
}
