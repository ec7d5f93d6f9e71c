//! Cuts a function into segments.
//!
//! A segment is entered only at its *head*. The heads are the function's entry, the places after a
//! stop, and those where work-items from different segments must meet: joins, and the start and the
//! exits of each loop that is *cut*, that is, not within one segment.

use clast_binary::target::Target;
use rustc_hash::FxHashMap;

use super::choice::{self, misshapen_loops, stops_group};
use crate::id::Table;
use crate::ir::{
    Block, BlockId, Cfg, Choice, Function, FunctionId, Jump, Loops, Op, Temp, Terminator, Value,
};
use crate::passes::edit::Editor;

/// Why a block gives way to the dispatch loop. The block's one jump leads to where it goes on, and
/// holds the operands of the call or the barrier. A call's results are the target's parameters.
#[derive(Clone, Copy)]
pub enum Stop {
    Call(FunctionId),
    Barrier,
    /// Before a collective call, so that those who make it elsewhere do not join in.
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

    /// If a loop leads back to segment `user` without passing `maker`, the last segment of that loop.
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

/// Leaves each loop one jump back. It is then in the loop's last segment, so that no work-item starts
/// a round before the others have ended theirs.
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
