//! A function's block order, predecessors and dominators.

use super::{BlockId, Function};
use crate::id::Table;

const UNREACHED: usize = usize::MAX;

pub struct Cfg {
    /// The reachable blocks in reverse postorder.
    pub order: Vec<BlockId>,
    /// Each block's position in `order`.
    pub rank: Table<BlockId, usize>,
    pub predecessors: Table<BlockId, Vec<BlockId>>,
    /// Each block's immediate dominator; the entry's is itself.
    pub dominator: Table<BlockId, BlockId>,
    /// Each block's span in a preorder walk of the dominator tree.
    spans: Table<BlockId, std::ops::Range<usize>>,
}

impl Cfg {
    pub fn new(function: &Function) -> Self {
        let count = function.blocks.len();
        let jumps = |block: BlockId| &function.blocks[block].terminator.jumps;
        let order = Self::reverse_postorder(count, |block| {
            jumps(block).iter().map(|jump| jump.target).collect()
        });
        let mut rank = function.block_table(UNREACHED);
        let mut predecessors = function.block_table(Vec::new());
        for (position, &block) in order.iter().enumerate() {
            rank[block] = position;
            for jump in jumps(block) {
                predecessors[jump.target].push(block);
            }
        }
        let mut cfg = Self {
            order,
            rank,
            predecessors,
            dominator: function.block_table(BlockId::ENTRY),
            spans: function.block_table(0..0),
        };
        cfg.find_dominators();
        cfg.number_dominator_tree();
        cfg
    }

    /// The blocks that the entry reaches, each before its successors but for back edges.
    pub fn reverse_postorder(
        count: usize,
        successors: impl Fn(BlockId) -> Vec<BlockId>,
    ) -> Vec<BlockId> {
        let mut seen = Table::filled(false, count);
        let mut order = Vec::with_capacity(count);
        let mut stack = vec![(BlockId::ENTRY, successors(BlockId::ENTRY))];
        seen[BlockId::ENTRY] = true;
        while let Some((block, pending)) = stack.last_mut() {
            match pending.pop() {
                Some(next) if !std::mem::replace(&mut seen[next], true) => {
                    stack.push((next, successors(next)));
                }
                Some(_) => {}
                None => {
                    order.push(*block);
                    stack.pop();
                }
            }
        }
        order.reverse();
        order
    }

    pub fn dominates(&self, a: BlockId, b: BlockId) -> bool {
        self.spans[a].contains(&self.spans[b].start)
    }

    pub fn is_back_edge(&self, from: BlockId, to: BlockId) -> bool {
        self.rank[to] <= self.rank[from]
    }

    fn find_dominators(&mut self) {
        let mut is_known = Table::filled(false, self.rank.len());
        is_known[BlockId::ENTRY] = true;
        let mut changed = true;
        while changed {
            changed = false;
            for &block in &self.order[1..] {
                let common = self.predecessors[block]
                    .iter()
                    .rev()
                    .copied()
                    .filter(|&predecessor| is_known[predecessor])
                    .reduce(|a, b| self.common_dominator(a, b))
                    .expect("a predecessor comes earlier in the order");
                changed |= !std::mem::replace(&mut is_known[block], true);
                changed |= std::mem::replace(&mut self.dominator[block], common) != common;
            }
        }
    }

    fn common_dominator(&self, mut a: BlockId, mut b: BlockId) -> BlockId {
        while a != b {
            if self.rank[a] > self.rank[b] {
                a = self.dominator[a];
            } else {
                b = self.dominator[b];
            }
        }
        a
    }

    fn number_dominator_tree(&mut self) {
        let mut sizes = Table::filled(1, self.rank.len());
        for &block in self.order[1..].iter().rev() {
            sizes[self.dominator[block]] += sizes[block];
        }
        let mut next = Table::filled(1, self.rank.len());
        self.spans[BlockId::ENTRY] = 0..sizes[BlockId::ENTRY];
        for &block in &self.order[1..] {
            let start = next[self.dominator[block]];
            next[self.dominator[block]] += sizes[block];
            next[block] = start + 1;
            self.spans[block] = start..start + sizes[block];
        }
    }
}
