//! Imports a function's blocks, phis and terminators.

use clast_backend::Error;
use clast_backend::id::Table;
use clast_backend::ir::{BlockId, Cfg, Choice, Jump, Spv, Type, Unroll, Value};
use llvm_sys::LLVMOpcode::{LLVMBr, LLVMPHI, LLVMRet, LLVMSwitch, LLVMUnreachable};
use rustc_hash::FxHashMap;

use super::{Importer, Node, types};
use crate::llvm::Block;

#[derive(Default)]
struct Blocks {
    ids: FxHashMap<Block, BlockId>,
    /// The phis' operands for each edge.
    edges: FxHashMap<(Block, Block), Vec<Node>>,
}

fn phis(block: Block) -> impl Iterator<Item = Node> {
    block
        .instructions()
        .into_iter()
        .take_while(|node| node.is(LLVMPHI))
}

fn reachable_in_order(function: Node) -> Vec<Block> {
    let blocks: Table<BlockId, Block> = function.blocks().into_iter().collect();
    let index: FxHashMap<Block, BlockId> = blocks.iter().copied().zip(blocks.ids()).collect();
    let order = Cfg::reverse_postorder(blocks.len(), |block| {
        let successors = blocks[block].successors();
        successors.iter().map(|next| index[next]).collect()
    });
    order.into_iter().map(|block| blocks[block]).collect()
}

impl Importer<'_, '_> {
    pub(super) fn body(&mut self, function: Node) -> Result<(), Error> {
        let is_kernel = self.shared.module.functions.is_empty();
        let order = reachable_in_order(function);
        let params = |block: Block| match block == order[0] {
            true if is_kernel => Vec::new(),
            true => function.parameters(),
            false => phis(block).collect(),
        };
        let mut blocks = Blocks::default();
        for &block in &order {
            let mut scalars = Vec::new();
            for param in params(block) {
                scalars.extend(types::scalars(param.ty())?);
            }
            let id = self.b.block(scalars.into_iter().map(Type::from));
            blocks.ids.insert(block, id);
            for phi in phis(block) {
                // A switch lists an edge once for each of its cases.
                let incoming: FxHashMap<Block, Node> = phi.incoming().into_iter().collect();
                for (from, value) in incoming {
                    blocks.edges.entry((from, block)).or_default().push(value);
                }
            }
        }
        for &block in &order {
            let mut values = self.b.enter(blocks.ids[&block]).into_iter();
            for param in params(block) {
                let count = types::scalars(param.ty())?.len();
                self.values
                    .insert(param, values.by_ref().take(count).collect());
            }
            if is_kernel && block == order[0] {
                self.kernel_arguments(function)?;
            }
            let mut nodes = block.instructions();
            let end = nodes.pop().expect("a block has a terminator");
            for node in nodes.into_iter().filter(|node| !node.is(LLVMPHI)) {
                let values = self.at(node, |this| this.instruction(node))?;
                self.values.insert(node, values);
            }
            self.at(end, |this| this.terminator(end, &blocks))?;
        }
        Ok(())
    }

    /// Gives the source position of `node` to the instructions or the error that `work` makes.
    fn at<T>(
        &mut self,
        node: Node,
        work: impl FnOnce(&mut Self) -> Result<T, Error>,
    ) -> Result<T, Error> {
        self.b.position = self.shared.position(node);
        work(self).map_err(|error| error.at(node.location()))
    }

    fn terminator(&mut self, end: Node, blocks: &Blocks) -> Result<(), Error> {
        let successors = Block::of(end).successors();
        match (end.opcode(), &successors[..]) {
            (Some(LLVMRet), _) => {
                let results = end.operands().pop().map(|result| self.value(result));
                let results = results.transpose()?.unwrap_or_default();
                self.b.terminate(Choice::Return, &results, Vec::new());
            }
            // The block keeps its return: that is safer than what a driver makes of `OpUnreachable`.
            (Some(LLVMUnreachable), _) => {}
            (Some(LLVMBr), &[then, otherwise]) if then != otherwise => {
                let condition = self.scalar(end.operand(0))?;
                let then = self.jump(end, then, blocks)?;
                let otherwise = self.jump(end, otherwise, blocks)?;
                self.b.branch(condition, then, otherwise);
            }
            (Some(LLVMBr), &[target, ..]) => {
                let jump = self.jump(end, target, blocks)?;
                self.b.terminate(Choice::Jump, &[], vec![jump]);
            }
            (Some(LLVMSwitch), _) => self.switch(end, &successors, blocks)?,
            _ => return Err(Error::unsupported("a computed `goto`")),
        }
        Ok(())
    }

    fn jump(&mut self, end: Node, to: Block, blocks: &Blocks) -> Result<Jump, Error> {
        let target = blocks.ids[&to];
        if target <= blocks.ids[&Block::of(end)] {
            for property in end.loop_properties() {
                match property.strip_prefix("llvm.loop.unroll.") {
                    Some("disable") => self.b.set_unroll(target, Unroll::Never),
                    Some("enable" | "full") => self.b.set_unroll(target, Unroll::Always),
                    _ => {}
                }
            }
        }
        let mut args = Vec::new();
        for &value in blocks
            .edges
            .get(&(Block::of(end), to))
            .into_iter()
            .flatten()
        {
            args.extend(self.value(value)?);
        }
        Ok(Jump { target, args })
    }

    fn switch(&mut self, end: Node, successors: &[Block], blocks: &Blocks) -> Result<(), Error> {
        let operand = self.ints(end.operand(0))?.remove(0);
        let narrow = operand.bits <= 32;
        // A wider operand is replaced by the number of its case.
        let mut selector = match narrow {
            true => operand.resize(&mut self.b, 32).limbs[0],
            false => Value::u32(0),
        };
        let mut cases: Vec<Vec<u32>> = Vec::new();
        let mut jumps = Vec::new();
        let mut positions = FxHashMap::default();
        for (number, &target) in (0..)
            .zip(successors)
            .filter(|&(_, &to)| to != successors[0])
        {
            let case = end.case_value(number);
            let literal = match case.as_integer() {
                Some(value) if narrow => value as u32,
                _ => {
                    let case = self.integer_constant(case);
                    let hit = operand.compare(&mut self.b, Spv::IEqual, &case);
                    selector = self.b.select(hit, Value::u32(number), selector);
                    number
                }
            };
            let position = *positions.entry(target).or_insert(cases.len());
            if position == cases.len() {
                cases.push(Vec::new());
                jumps.push(self.jump(end, target, blocks)?);
            }
            cases[position].push(literal);
        }
        // If the default cannot be reached, the last case takes its place. It would otherwise stay
        // as an early return.
        let first = successors[0].instructions()[0];
        if !first.is(LLVMUnreachable) || cases.pop().is_none() {
            jumps.push(self.jump(end, successors[0], blocks)?);
        }
        self.b.terminate(Choice::Switch(cases), &[selector], jumps);
        Ok(())
    }
}
