//! Decides after which block or loop each block stands once control flow is structured.

use crate::id::Table;
use crate::ir::{BlockId, Cfg, Function, Loops, Op};

/// Where each block goes. The lists are in reverse postorder.
pub struct Placement {
    pub is_header: Table<BlockId, bool>,
    pub is_inline: Table<BlockId, bool>,
    /// The blocks that follow a block's own code.
    pub after_block: Table<BlockId, Vec<BlockId>>,
    /// The blocks that follow the loop that a block heads.
    pub after_loop: Table<BlockId, Vec<BlockId>>,
}

impl Placement {
    pub fn new(function: &Function, cfg: &Cfg) -> Self {
        let loops = Loops::new(cfg);
        assert!(
            !loops.has_side_entry.contains(&true),
            "the dispatch pass leaves each loop one entry"
        );
        let mut placement = Self {
            is_header: loops.is_header.clone(),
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
                .take_while(|&header| !loops.holds(header, block));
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
        placement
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
