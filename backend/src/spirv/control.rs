//! Emits structured control flow.
//!
//! SPIR-V can leave only the innermost loop or switch; a scope is a switch with one case. To leave
//! several, the code stores an *exit code* and breaks, and a test after each construct on the way
//! breaks again. Breaking out of the construct at depth `d` has the code `2d`, and continuing it
//! `2d + 1`. So after the construct at depth `d`, a code below `2d` is for one further out.

use std::collections::BTreeSet;

use rspirv::dr::Operand;
use rspirv::spirv::{LoopControl, SelectionControl, Word};

use super::function::{Construct, FunctionEmitter};
use super::writer::{ids, literal};
use crate::error::Error;
use crate::id::Id;
use crate::ir::{BlockId, Choice, Op, Scalar, Spv, Unroll};
use crate::passes::structure::{ConstructId, Node};

const NO_EXIT: u32 = u32::MAX;

impl FunctionEmitter<'_, '_> {
    pub fn sequence(&mut self, nodes: &[Node]) -> Result<(), Error> {
        for node in nodes {
            let is_branch = matches!(node, Node::If(..) | Node::Guard(..) | Node::Switch(..));
            self.branches += usize::from(is_branch);
            self.may_have_returned |= matches!(node, Node::Return(_));
            match node {
                &Node::Code(block) => self.code(block)?,
                &Node::Pass(block, jump) => self.pass(block, jump),
                &Node::Return(block) => self.return_from(block),
                &Node::Break(id) => self.leave(id, false),
                &Node::Continue(id) => self.leave(id, true),
                Node::If(block, arms) => self.if_else(*block, arms)?,
                Node::Guard(block, body) => self.guard(*block, body)?,
                &Node::Choose(block) => {
                    let operands =
                        ids(&[self.chosen_variable(), self.e.w.u32(block.index() as u32)]);
                    self.statement(Spv::Store, operands);
                }
                Node::Loop(id, header, body) => self.repeat(*id, *header, body)?,
                Node::Scope(id, body) => {
                    let selector = self.e.w.u32(0);
                    self.switch(*id, selector, &[], std::slice::from_ref(body))?;
                }
                Node::Switch(id, block, arms) => {
                    let end = &self.function.blocks[*block].terminator;
                    let Choice::Switch(cases) = &end.choice else {
                        return Err(Error::Internal(format!(
                            "b{block} does not end in a switch"
                        )));
                    };
                    let selector = self.value(end.args[0]);
                    if arms.iter().any(|arm| self.is_collective(arm)) {
                        let numbers: Vec<Vec<u32>> =
                            (0..cases.len() as u32).map(|arm| vec![arm]).collect();
                        let selector = self.arm_number(selector, cases);
                        self.switch(*id, selector, &numbers, arms)?;
                    } else {
                        self.switch(*id, selector, cases, arms)?;
                    }
                }
            }
            self.branches -= usize::from(is_branch);
        }
        Ok(())
    }

    /// Whether there may be no work-item that gets to the code at hand.
    pub fn may_be_skipped(&self) -> bool {
        self.branches > 0
            || self.may_have_returned
            || self.constructs.iter().any(|construct| construct.is_left)
    }

    fn branch(&mut self, target: Word) {
        self.end(Spv::Branch, ids(&[target]));
    }

    fn selection_merge(&mut self, merge: Word) {
        self.statement(
            Spv::SelectionMerge,
            vec![Operand::IdRef(merge), SelectionControl::NONE.into()],
        );
    }

    fn arm(&mut self, label: Word, body: &[Node], next: Word) -> Result<(), Error> {
        self.begin(label);
        self.sequence(body)?;
        self.branch(next);
        Ok(())
    }

    fn if_else(&mut self, block: BlockId, arms: &[Vec<Node>; 2]) -> Result<(), Error> {
        if arms.iter().all(Vec::is_empty) {
            return Ok(());
        }
        let condition = self.value(self.function.blocks[block].terminator.args[0]);
        let merge = self.e.w.id();
        let labels = arms
            .each_ref()
            .map(|arm| if arm.is_empty() { merge } else { self.e.w.id() });
        self.selection_merge(merge);
        self.end(
            Spv::BranchConditional,
            ids(&[condition, labels[0], labels[1]]),
        );
        for (label, arm) in labels
            .into_iter()
            .zip(arms)
            .filter(|(_, arm)| !arm.is_empty())
        {
            self.arm(label, arm, merge)?;
        }
        self.begin(merge);
        Ok(())
    }

    fn chosen_variable(&mut self) -> Word {
        let variable = (self.chosen).unwrap_or_else(|| self.variable(Scalar::I32.into()));
        *self.chosen.insert(variable)
    }

    fn guard(&mut self, block: BlockId, body: &[Node]) -> Result<(), Error> {
        let (variable, own) = (self.chosen_variable(), self.e.w.u32(block.index() as u32));
        let chosen = self.compute(Spv::Load, Scalar::I32, &[variable]);
        let condition = self.compute(Spv::IEqual, Scalar::Bool, &[chosen, own]);
        let (then, merge) = (self.e.w.id(), self.e.w.id());
        self.selection_merge(merge);
        self.end(Spv::BranchConditional, ids(&[condition, then, merge]));
        self.arm(then, body, merge)?;
        self.begin(merge);
        Ok(())
    }

    /// The last arm is the default.
    fn switch(
        &mut self,
        id: ConstructId,
        selector: Word,
        cases: &[Vec<u32>],
        arms: &[Vec<Node>],
    ) -> Result<(), Error> {
        let merge = self.open(id, None);
        let labels: Vec<Word> = arms.iter().map(|_| self.e.w.id()).collect();
        let mut operands = ids(&[selector, labels[cases.len()]]);
        for (values, &label) in cases.iter().zip(&labels) {
            operands.extend(
                values
                    .iter()
                    .flat_map(|&value| [literal(value), Operand::IdRef(label)]),
            );
        }
        self.selection_merge(merge);
        self.end(Spv::Switch, operands);
        for (label, arm) in labels.into_iter().zip(arms) {
            self.arm(label, arm, merge)?;
        }
        self.close();
        Ok(())
    }

    /// Whether it matters which work-items run this code together.
    fn is_collective(&self, nodes: &[Node]) -> bool {
        nodes.iter().any(|node| match node {
            &Node::Code(block) => {
                let mut instructions = self.function.blocks[block].instructions.iter();
                instructions.any(|each| match each.op {
                    Op::Call(callee) => self.e.is_collective[callee],
                    op => op.effect().is_collective(),
                })
            }
            Node::If(_, arms) => arms.iter().any(|arm| self.is_collective(arm)),
            Node::Switch(_, _, arms) => arms.iter().any(|arm| self.is_collective(arm)),
            Node::Scope(_, body) | Node::Loop(_, _, body) | Node::Guard(_, body) => {
                self.is_collective(body)
            }
            _ => false,
        })
    }

    /// The number of the arm that a switch takes, for use as its selector. Vulkan keeps work-items
    /// together in an arm only if they came with the same selector, and several cases may share an
    /// arm.
    fn arm_number(&mut self, selector: Word, cases: &[Vec<u32>]) -> Word {
        let mut number = self.e.w.u32(cases.len() as u32);
        for (arm, values) in (0..).zip(cases) {
            for &value in values {
                let [value, arm] = [value, arm].map(|each| self.e.w.u32(each));
                let is_case = self.compute(Spv::IEqual, Scalar::Bool, &[selector, value]);
                number = self.compute(Spv::Select, Scalar::I32, &[is_case, arm, number]);
            }
        }
        number
    }

    fn repeat(&mut self, id: ConstructId, header: BlockId, body: &[Node]) -> Result<(), Error> {
        let [top, first, repeat] = [(); 3].map(|()| self.e.w.id());
        let merge = self.open(id, Some(repeat));
        self.branch(top);
        self.begin(top);
        let control = match self.function.blocks[header].unroll {
            Unroll::Open => LoopControl::NONE,
            Unroll::Always => LoopControl::UNROLL,
            Unroll::Never => LoopControl::DONT_UNROLL,
        };
        self.statement(
            Spv::LoopMerge,
            vec![
                Operand::IdRef(merge),
                Operand::IdRef(repeat),
                control.into(),
            ],
        );
        self.branch(first);
        self.arm(first, body, repeat)?;
        self.arm(repeat, &[], top)?;
        self.close();
        Ok(())
    }

    /// Gives the construct's merge block.
    fn open(&mut self, id: ConstructId, repeat: Option<Word>) -> Word {
        let block = self.blocks.len() - 1;
        let merge = self.e.w.id();
        self.constructs.push(Construct {
            id,
            merge,
            repeat,
            start: (block, self.blocks[block].instructions.len()),
            passing: BTreeSet::new(),
            is_left: false,
        });
        merge
    }

    /// Begins the innermost construct's merge block, and sends exit codes on their way.
    fn close(&mut self) {
        let Some(mut closed) = self.constructs.pop() else {
            return;
        };
        self.begin(closed.merge);
        if closed.passing.is_empty() {
            return;
        }
        let exit = self.exit_variable();
        let operands = ids(&[exit, self.e.w.u32(NO_EXIT)]);
        let reset = self.e.w.statement(Spv::Store, operands);
        self.blocks[closed.start.0]
            .instructions
            .insert(closed.start.1, reset);

        let depth = self.constructs.len() - 1;
        let (leaves_parent, repeats_parent) = (2 * depth as u32, 2 * depth as u32 + 1);
        let (merge, repeat) = (self.constructs[depth].merge, self.constructs[depth].repeat);
        let code = self.compute(Spv::Load, Scalar::I32, &[exit]);
        if let Some(repeat) = repeat.filter(|_| closed.passing.remove(&repeats_parent)) {
            self.branch_if(Spv::IEqual, code, repeats_parent, repeat);
        }
        if !closed.passing.is_empty() {
            self.branch_if(Spv::ULessThanEqual, code, leaves_parent, merge);
            closed.passing.remove(&leaves_parent);
            self.constructs[depth].passing.append(&mut closed.passing);
        }
    }

    fn branch_if(&mut self, comparison: Spv, code: Word, value: u32, target: Word) {
        let value = self.e.w.u32(value);
        let condition = self.compute(comparison, Scalar::Bool, &[code, value]);
        let (then, merge) = (self.e.w.id(), self.e.w.id());
        self.selection_merge(merge);
        self.end(Spv::BranchConditional, ids(&[condition, then, merge]));
        self.begin(then);
        self.branch(target);
        self.begin(merge);
    }

    fn exit_variable(&mut self) -> Word {
        let variable = (self.exit).unwrap_or_else(|| self.variable(Scalar::I32.into()));
        *self.exit.insert(variable)
    }

    fn leave(&mut self, id: ConstructId, repeats: bool) {
        let depth = self
            .constructs
            .iter()
            .rposition(|construct| construct.id == id);
        let depth = depth.expect("a break lies within its construct");
        let innermost = self.constructs.len() - 1;
        let target = &mut self.constructs[depth];
        target.is_left = true;
        if depth == innermost {
            let label = target.repeat.filter(|_| repeats).unwrap_or(target.merge);
            return self.branch(label);
        }
        let code = 2 * depth as u32 + u32::from(repeats);
        let operands = ids(&[self.exit_variable(), self.e.w.u32(code)]);
        self.statement(Spv::Store, operands);
        self.constructs[innermost].passing.insert(code);
        self.branch(self.constructs[innermost].merge);
    }
}
