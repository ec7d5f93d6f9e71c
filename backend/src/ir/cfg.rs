//! A function's block order, predecessors and dominators.

use super::{BlockId, Function};

const UNREACHED: usize = usize::MAX;

pub struct Cfg {
    /// The reachable blocks in reverse postorder.
    pub order: Vec<BlockId>,
    /// Each block's position in `order`.
    pub rank: Vec<usize>,
    pub predecessors: Vec<Vec<BlockId>>,
    /// Each block's immediate dominator; the entry's is itself.
    pub dominator: Vec<BlockId>,
    /// Each block's span in a preorder walk of the dominator tree.
    spans: Vec<std::ops::Range<usize>>,
}

impl Cfg {
    pub fn new(function: &Function) -> Self {
        let count = function.blocks.len();
        let jumps = |block: BlockId| &function.blocks[block].terminator.jumps;
        let order = Self::reverse_postorder(count, |block| {
            jumps(block).iter().map(|jump| jump.target).collect()
        });
        let mut rank = vec![UNREACHED; count];
        let mut predecessors = vec![Vec::new(); count];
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
            dominator: vec![UNREACHED; count],
            spans: vec![0..0; count],
        };
        cfg.find_dominators();
        cfg.number_dominator_tree();
        cfg
    }

    /// The blocks that block 0 reaches, each before its successors but for back edges.
    pub fn reverse_postorder(
        count: usize,
        successors: impl Fn(BlockId) -> Vec<BlockId>,
    ) -> Vec<BlockId> {
        let mut seen = vec![false; count];
        let mut order = Vec::with_capacity(count);
        let mut stack = vec![(0, successors(0))];
        seen[0] = true;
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
        self.dominator[0] = 0;
        let mut changed = true;
        while changed {
            changed = false;
            for &block in &self.order[1..] {
                let common = self.predecessors[block]
                    .iter()
                    .rev()
                    .copied()
                    .filter(|&predecessor| self.dominator[predecessor] != UNREACHED)
                    .reduce(|a, b| self.common_dominator(a, b))
                    .expect("a predecessor comes earlier in the order");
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
        let mut sizes = vec![1; self.rank.len()];
        for &block in self.order[1..].iter().rev() {
            sizes[self.dominator[block]] += sizes[block];
        }
        let mut next = vec![1; self.rank.len()];
        self.spans[0] = 0..sizes[0];
        for &block in &self.order[1..] {
            let start = next[self.dominator[block]];
            next[self.dominator[block]] += sizes[block];
            next[block] = start + 1;
            self.spans[block] = start..start + sizes[block];
        }
    }
}
