//! Decides after which block or loop each block stands once control flow is structured.

use crate::error::Error;
use crate::id::Table;
use crate::ir::{BlockId, Cfg, Function, Op};

/// Where each block goes. The lists are in reverse postorder.
pub struct Placement {
    pub is_header: Table<BlockId, bool>,
    pub is_inline: Table<BlockId, bool>,
    /// The blocks that follow a block's own code.
    pub after_block: Table<BlockId, Vec<BlockId>>,
    /// The blocks that follow the loop that a block heads.
    pub after_loop: Table<BlockId, Vec<BlockId>>,
}

/// The natural loops, named by their headers.
struct Loops {
    /// The innermost loop that holds each block.
    innermost: Table<BlockId, Option<BlockId>>,
    /// The loop around each loop.
    parent: Table<BlockId, Option<BlockId>>,
}

impl Loops {
    fn new(cfg: &Cfg) -> Result<Self, Error> {
        let count = cfg.rank.len();
        let mut loops = Self {
            innermost: Table::filled(None, count),
            parent: Table::filled(None, count),
        };
        for &header in cfg.order.iter().rev() {
            let predecessors = cfg.predecessors[header].iter().copied();
            let mut pending: Vec<BlockId> = predecessors
                .filter(|&from| cfg.is_back_edge(from, header))
                .collect();
            if pending.iter().any(|&latch| !cfg.dominates(header, latch)) {
                return Err(Error::Internal(
                    "irreducible control flow reached the back end".into(),
                ));
            }
            if !pending.is_empty() {
                loops.innermost[header] = Some(header);
            }
            while let Some(block) = pending.pop() {
                match loops.around(block).last() {
                    None => {
                        loops.innermost[block] = Some(header);
                        pending.extend(&cfg.predecessors[block]);
                    }
                    Some(inner) if inner != header => {
                        loops.parent[inner] = Some(header);
                        pending.extend(&cfg.predecessors[inner]);
                    }
                    Some(_) => {}
                }
            }
        }
        Ok(loops)
    }

    /// The loops that hold `block`, innermost first.
    fn around(&self, block: BlockId) -> impl Iterator<Item = BlockId> {
        std::iter::successors(self.innermost[block], |&header| self.parent[header])
    }
}

impl Placement {
    pub fn new(function: &Function, cfg: &Cfg) -> Result<Self, Error> {
        let loops = Loops::new(cfg)?;
        let mut placement = Self {
            is_header: (function.blocks.ids())
                .map(|block| loops.innermost[block] == Some(block))
                .collect(),
            is_inline: function.block_table(false),
            after_block: function.block_table(Vec::new()),
            after_loop: function.block_table(Vec::new()),
        };
        for &block in &cfg.order[1..] {
            let dominator = cfg.dominator[block];
            let ways_in = cfg.predecessors[block]
                .iter()
                .filter(|&&from| !cfg.is_back_edge(from, block));
            let has_one_way_in = ways_in.count() == 1;
            let left = loops
                .around(dominator)
                .take_while(|&header| loops.around(block).all(|own| own != header));
            match left.last() {
                Some(header)
                    if !(has_one_way_in && belongs_to_break(function, cfg, block, header)) =>
                {
                    placement.after_loop[header].push(block);
                }
                _ if has_one_way_in => placement.is_inline[block] = true,
                _ => placement.after_block[dominator].push(block),
            }
        }
        Ok(placement)
    }
}

/// Whether `block`, outside a loop, looks like the `…` of `if (c) { …; break; }` within it: it is
/// not where the loop's own test leads, and all that it does next is to join other ways out.
fn belongs_to_break(function: &Function, cfg: &Cfg, block: BlockId, header: BlockId) -> bool {
    let jumps = |block: BlockId| &function.blocks[block].terminator.jumps;
    let from = cfg.dominator[block];
    let may_synchronize = |op: Op| matches!(op, Op::Effect(_) | Op::Call(_));
    from != header
        && jumps(from).iter().all(|jump| jump.target != header)
        && matches!(&jumps(block)[..], [next] if !cfg.dominates(block, next.target))
        && !function.blocks[block]
            .instructions
            .iter()
            .any(|instruction| may_synchronize(instruction.op))
}
