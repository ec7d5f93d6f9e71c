//! A function's loops, each named by its header, and how they nest.
//!
//! Every cycle lies in a loop. A header is the block by which a depth-first walk first enters its
//! loop; with `goto`, there may be other ways in.

use std::ops::Range;

use super::{BlockId, Cfg};
use crate::id::Table;

pub struct Loops {
    /// The reachable blocks. Only a jump to a header leads backwards, and a loop's blocks stand together.
    pub order: Vec<BlockId>,
    pub is_header: Table<BlockId, bool>,
    /// For a header, whether its loop can also be entered elsewhere.
    pub has_side_entry: Table<BlockId, bool>,
    /// The innermost loop that holds a block, other than one that it heads.
    pub enclosing: Table<BlockId, Option<BlockId>>,
    /// Where a block stands in `order`; for a header, where its whole loop does.
    pub spans: Table<BlockId, Range<usize>>,
}

impl Loops {
    pub fn new(cfg: &Cfg) -> Self {
        let count = cfg.rank.len();
        let mut loops = Self {
            order: cfg.order.clone(),
            is_header: Table::filled(false, count),
            has_side_entry: Table::filled(false, count),
            enclosing: Table::filled(None, count),
            spans: Table::filled(0..0, count),
        };
        loops.nest(cfg);
        loops.arrange(cfg);
        loops
    }

    /// The loops that hold `block`, innermost first.
    pub fn around(&self, block: BlockId) -> impl Iterator<Item = BlockId> {
        let innermost = (self.is_header[block].then_some(block)).or(self.enclosing[block]);
        std::iter::successors(innermost, |&header| self.enclosing[header])
    }

    pub fn holds(&self, header: BlockId, block: BlockId) -> bool {
        self.spans[header].contains(&self.spans[block].start)
    }

    /// Walks backwards from each loop's jumps back, inner loops first.
    fn nest(&mut self, cfg: &Cfg) {
        // A shortcut towards the outermost loop found so far.
        let mut outer: Table<BlockId, BlockId> = cfg.rank.ids().collect();
        // The blocks that lead into a block, or into the loop that it heads.
        let mut sources = cfg.predecessors.clone();
        for &header in cfg.order.iter().rev() {
            let is_latch = |from: &mut BlockId| cfg.is_back_edge(*from, header);
            let mut pending: Vec<BlockId> = sources[header].extract_if(.., is_latch).collect();
            self.is_header[header] = !pending.is_empty();
            while let Some(mut block) = pending.pop() {
                if cfg.rank[block] < cfg.rank[header] {
                    self.has_side_entry[header] = true;
                    sources[header].push(block);
                    continue;
                }
                while outer[block] != block {
                    outer[block] = outer[outer[block]];
                    block = outer[block];
                }
                if block != header {
                    (outer[block], self.enclosing[block]) = (header, Some(header));
                    pending.extend(std::mem::take(&mut sources[block]));
                }
            }
        }
    }

    fn arrange(&mut self, cfg: &Cfg) {
        let mut sizes = Table::filled(1, cfg.rank.len());
        for &block in cfg.order.iter().rev() {
            if let Some(header) = self.enclosing[block] {
                sizes[header] += sizes[block];
            }
        }
        // The next free place in each loop, and outside all.
        let (mut inside, mut outside) = (Table::filled(0, cfg.rank.len()), 0);
        for &block in &cfg.order {
            let next = self.enclosing[block].map_or(&mut outside, |header| &mut inside[header]);
            let start = std::mem::replace(next, *next + sizes[block]);
            inside[block] = start + 1;
            self.spans[block] = start..start + sizes[block];
            self.order[start] = block;
        }
    }
}
