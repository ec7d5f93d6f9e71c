//! Cuts a function into the segments that the dispatch loop runs.
//!
//! A segment is a set of blocks that is entered only at the first, its *head*. It ends at a
//! [`Stop`], such as a call of a merged function. A loop that does not lie within one segment is
//! *cut*. The heads are the function's entry, the block after each stop, the start and the exits of
//! each cut loop, and each block where ways from different segments meet.

use clast_binary::target::Target;
use rustc_hash::FxHashMap;

use super::choice::{self, misshapen_loops, stops_group};
use crate::id::Table;
use crate::ir::{
    Block, BlockId, Cfg, Choice, Function, FunctionId, Jump, Loops, Op, Temp, Terminator, Value,
};
use crate::passes::edit::Editor;

/// Why a block hands control back to the dispatch loop. The block's one jump leads to the code that
/// follows, and holds the operands of the call or the barrier. A call's results are the parameters
/// of the jump's target.
#[derive(Clone, Copy)]
pub enum Stop {
    Call(FunctionId),
    Barrier,
    /// Comes before a call of a function in which work-items act together. It keeps those at this
    /// call apart from those that call the same function from elsewhere.
    Turn,
}

pub struct Segments {
    pub function: Function,
    pub stops: FxHashMap<BlockId, Stop>,
    pub loops: Loops,
    /// Each segment's blocks, the head first.
    pub blocks: Vec<Vec<BlockId>>,
    /// The segment of each block.
    pub of: Table<BlockId, usize>,
    /// The innermost cut loop that holds each block.
    cut_loop: Table<BlockId, Option<BlockId>>,
    /// The last segment of each cut loop.
    last: Table<BlockId, usize>,
}

impl Segments {
    pub fn new(mut function: Function, choice: &choice::Choice, target: &Target) -> Self {
        let stops = split_at_stops(&mut function, choice, target);
        join_latches(&mut function);
        let cfg = Cfg::new(&function);
        let mut segments = Self {
            loops: Loops::new(&cfg),
            blocks: Vec::new(),
            of: function.block_table(0),
            cut_loop: function.block_table(None),
            last: function.block_table(0),
            function,
            stops,
        };
        segments.find_cut_loops();
        segments.assign(&cfg);
        segments
    }

    fn find_cut_loops(&mut self) {
        let loops = &self.loops;
        let mut is_cut = self.function.block_table(false);
        for block in (self.stops.keys().copied()).chain(misshapen_loops(loops)) {
            is_cut[block] = true;
        }
        for &block in loops.order.iter().rev() {
            if let Some(header) = loops.enclosing[block] {
                is_cut[header] |= is_cut[block];
            }
        }
        for &block in &loops.order {
            self.cut_loop[block] = match loops.is_header[block] && is_cut[block] {
                true => Some(block),
                false => loops.enclosing[block].and_then(|header| self.cut_loop[header]),
            };
        }
    }

    fn assign(&mut self, cfg: &Cfg) {
        for &block in &self.loops.order {
            let ways_in = cfg.predecessors[block].iter().copied();
            let mut segments =
                (ways_in.filter(|&from| !cfg.is_back_edge(from, block))).map(|from| {
                    let goes_on = self.cut_loop[from] == self.cut_loop[block];
                    (goes_on && !self.stops.contains_key(&from)).then_some(self.of[from])
                });
            let first = segments.next().flatten();
            let common = first.filter(|_| segments.all(|other| other == first));
            self.of[block] = common.unwrap_or(self.blocks.len());
            match common {
                Some(segment) => self.blocks[segment].push(block),
                None => self.blocks.push(vec![block]),
            }
        }
        for &block in self.loops.order.iter().rev() {
            self.last[block] = self.last[block].max(self.of[block]);
            if let Some(header) = self.loops.enclosing[block] {
                self.last[header] = self.last[header].max(self.last[block]);
            }
        }
    }

    /// Whether a jump goes through the dispatch loop.
    pub fn is_dispatched(&self, from: BlockId, to: BlockId) -> bool {
        self.of[from] != self.of[to] || self.cut_loop[to] == Some(to)
    }

    /// The last segment of the outermost loop that holds segment `user` but not `maker`, if there
    /// is one. A value that `maker` computes for `user` must be kept until then.
    pub fn repeats_until(&self, maker: usize, user: usize) -> Option<usize> {
        let innermost = self.cut_loop[self.blocks[user][0]]?;
        let around = self.loops.around(innermost);
        let outermost = around.take_while(|&header| self.of[header] > maker).last();
        outermost.map(|header| self.last[header])
    }
}

fn split_at_stops(
    function: &mut Function,
    choice: &choice::Choice,
    target: &Target,
) -> FxHashMap<BlockId, Stop> {
    let mut stops = FxHashMap::default();
    for block in function.blocks.ids() {
        let instructions = std::mem::take(&mut function.blocks[block].instructions);
        let mut editor = Editor::new(function, block);
        let mut stop = |editor: &mut Editor<'_>, why: Stop, args: &[Value], results: &[Temp]| {
            stops.insert(editor.block, why);
            let next = Jump::new(editor.function.blocks.next_id(), args);
            let rest = editor.terminate(Choice::Jump, &[], vec![next]);
            editor.add_block(results.to_vec(), rest);
        };
        for each in instructions {
            match each.op {
                Op::Call(callee) if choice.is_merged[callee] => {
                    if choice.is_collective[callee] {
                        stop(&mut editor, Stop::Turn, &[], &[]);
                    }
                    stop(&mut editor, Stop::Call(callee), &each.args, &each.results);
                }
                _ if stops_group(&each, target) => {
                    stop(&mut editor, Stop::Barrier, &each.args, &[]);
                }
                _ => editor.push(each),
            }
        }
    }
    stops
}

/// Gives each loop a single jump back to its start. That jump is then in the loop's last segment,
/// so no work-item starts a round before the others have ended theirs.
fn join_latches(function: &mut Function) {
    let cfg = Cfg::new(function);
    for &header in &cfg.order {
        let mut latches = cfg.predecessors[header].clone();
        latches.retain(|&from| cfg.is_back_edge(from, header));
        if latches.len() < 2 {
            continue;
        }
        let mut params = function.blocks[header].params.clone();
        (params.iter_mut()).for_each(|param| *param = function.temp(param.ty));
        let args: Vec<Value> = params.iter().map(|&param| param.into()).collect();
        let back = Terminator::new(Choice::Jump, &[], vec![Jump::new(header, &args)]);
        let joined = function.blocks.push(Block::new(params, back));
        for latch in latches {
            let jumps = function.blocks[latch].terminator.jumps.iter_mut();
            (jumps.filter(|jump| jump.target == header)).for_each(|jump| jump.target = joined);
        }
    }
}
