//! Turns a control-flow graph into the nested branches and loops that SPIR-V demands. Each loop
//! must have one entry.
//!
//! The nesting follows the dominator tree. A block with one way in stands where the jump to it is.
//! A block where ways meet stands after a *scope*, a construct that holds the rest of its
//! dominator's code, and each way to the block breaks out of that scope. Likewise a block that a
//! loop leaves to stands after the loop. So work-items reconverge as early as they can. No code is
//! copied, and a scope that nothing breaks out of is dropped.
//!
//! Where that would nest too deeply, blocks stand in a row instead, each under a *guard* that tests
//! whether the last jump was to it.

mod escapes;
mod placement;

use std::collections::BTreeMap;

use self::placement::Placement;
use crate::id::{Id, Table, ids};
use crate::ir::{BlockId, Cfg, Choice, Function, TempId};

/// The most levels of branches, and the most of scopes. SPIR-V limits nesting, and lavapipe ignores
/// the conditions past a depth of 80.
pub const DEEP: usize = 48;

ids! {
    /// Names a scope, a loop or a switch. One that lies within another has a higher number.
    ConstructId,
}

#[derive(Debug)]
pub enum Node {
    /// A block's instructions.
    Code(BlockId),
    /// Gives a block's parameters the arguments of this jump of this block.
    Pass(BlockId, usize),
    /// On the condition of this block's terminator.
    If(BlockId, [Vec<Node>; 2]),
    /// One body for each jump of this block's terminator.
    Switch(ConstructId, BlockId, Vec<Vec<Node>>),
    Scope(ConstructId, Vec<Node>),
    /// With this header. Falling out of the body repeats it.
    Loop(ConstructId, BlockId, Vec<Node>),
    /// Runs if the last `Choose` named this block.
    Guard(BlockId, Vec<Node>),
    Choose(BlockId),
    Break(ConstructId),
    Continue(ConstructId),
    /// This block's terminator.
    Return(BlockId),
}

pub struct Structured {
    pub body: Vec<Node>,
    /// The temporaries that must pass through variables.
    pub escapes: Table<TempId, bool>,
    /// How deeply each block is nested.
    pub depths: Table<BlockId, usize>,
}

pub fn structure(function: &Function) -> Structured {
    let cfg = Cfg::new(function);
    let placement = Placement::new(function, &cfg);
    let mut builder = TreeBuilder {
        function,
        cfg: &cfg,
        placement: &placement,
        open: Vec::new(),
        guarded: function.block_table(None),
        constructs: 0,
        depth: 0,
        depths: function.block_table(0),
    };
    let body = builder.sequence(Some(BlockId::ENTRY), None);
    let escapes = escapes::find(function, &body);
    Structured {
        body,
        escapes,
        depths: builder.depths,
    }
}

/// Where a jump that is not inline leads.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Label {
    Forward(BlockId),
    Repeat(BlockId),
}

struct Open {
    id: ConstructId,
    /// Where breaking out of it leads.
    after: Option<Label>,
    header: Option<BlockId>,
    is_left_by_break: bool,
}

/// A row of guarded blocks in the making.
#[derive(Default)]
struct Row {
    /// The blocks that are still to come, the next one last.
    pending: Vec<BlockId>,
    /// For each block outside that the row leads to, a block and its jump there.
    exits: BTreeMap<BlockId, (BlockId, usize)>,
}

/// Its methods share two conventions. `tail` is where control goes from the end of the sequence
/// that is being built. A method that returns a block leaves it to the caller to add that block to
/// the same sequence.
struct TreeBuilder<'a> {
    function: &'a Function,
    cfg: &'a Cfg,
    placement: &'a Placement,
    open: Vec<Open>,
    /// For a block that stands in a row, how many constructs are open around the row.
    guarded: Table<BlockId, Option<usize>>,
    constructs: usize,
    /// How many branches are around the code at hand. Each conditional break before it counts too,
    /// since Mesa nests what follows one in an `else`.
    depth: usize,
    depths: Table<BlockId, usize>,
}

impl TreeBuilder<'_> {
    fn new_construct(&mut self) -> ConstructId {
        self.constructs += 1;
        ConstructId::new(self.constructs)
    }

    fn open(&mut self, after: Option<Label>, header: Option<BlockId>) -> ConstructId {
        let id = self.new_construct();
        self.open.push(Open {
            id,
            after,
            header,
            is_left_by_break: false,
        });
        id
    }

    fn code(&mut self, block: BlockId, out: &mut Vec<Node>) {
        self.depths[block] = self.depth.max(self.open.len());
        out.push(Node::Code(block));
    }

    fn sequence(&mut self, first: Option<BlockId>, tail: Option<Label>) -> Vec<Node> {
        let mut nodes = Vec::new();
        self.go_on(first, tail, &mut nodes);
        nodes
    }

    fn go_on(&mut self, mut next: Option<BlockId>, tail: Option<Label>, out: &mut Vec<Node>) {
        let placement = self.placement;
        while let Some(block) = next {
            next = match placement.is_header[block] {
                true if self.is_too_deep(&placement.after_loop[block]) => {
                    self.row(block, true, tail, out)
                }
                true => self.scoped(
                    &placement.after_loop[block],
                    block,
                    Self::whole_loop,
                    tail,
                    out,
                ),
                false => self.block(block, tail, out),
            };
        }
    }

    fn is_too_deep(&self, followers: &[BlockId]) -> bool {
        self.depth.max(self.open.len() + followers.len()) > DEEP
    }

    /// Puts `first`, or the loop that it heads, in a row with the blocks that it dominates. Jumps
    /// out of the row wait for its end, since Mesa would nest what follows each break.
    fn row(
        &mut self,
        first: BlockId,
        as_loop: bool,
        tail: Option<Label>,
        out: &mut Vec<Node>,
    ) -> Option<BlockId> {
        let mut row = Row::default();
        self.row_member(first, as_loop, &mut row, out);
        while let Some(block) = row.pending.pop() {
            // All ways that are still in the row lead here.
            if row.pending.is_empty() && row.exits.is_empty() {
                return Some(block);
            }
            let mut body = Vec::new();
            self.row_member(block, self.placement.is_header[block], &mut row, &mut body);
            out.push(Node::Guard(block, body));
        }
        for (target, (block, jump)) in row.exits {
            let mut body = Vec::new();
            self.edge(block, jump, tail, &mut body);
            out.push(Node::Guard(target, body));
        }
        None
    }

    fn row_member(&mut self, block: BlockId, as_loop: bool, row: &mut Row, out: &mut Vec<Node>) {
        let end = &self.function.blocks[block].terminator;
        let (start, level) = (row.pending.len(), Some(self.open.len()));
        if as_loop {
            row.pending
                .extend(self.placement.after_loop[block].iter().rev());
        } else {
            row.pending
                .extend(self.placement.after_block[block].iter().rev());
            let inline = (0..end.jumps.len()).filter(|&jump| self.label(block, jump).is_none());
            row.pending
                .extend(inline.rev().map(|jump| end.jumps[jump].target));
        }
        for &member in &row.pending[start..] {
            self.guarded[member] = level;
        }
        if as_loop {
            self.depth += 1;
            self.whole_loop(block, None, out);
            self.depth -= 1;
            return;
        }
        self.code(block, out);
        let mut arms = Vec::new();
        for (index, jump) in end.jumps.iter().enumerate() {
            let mut arm = Vec::new();
            self.pass(block, index, &mut arm);
            arm.push(Node::Choose(jump.target));
            arms.push(arm);
            if self.row_level(block, index) != level {
                row.exits.insert(jump.target, (block, index));
            }
        }
        match end.choice {
            Choice::Return => out.push(Node::Return(block)),
            Choice::Jump => out.extend(arms.into_iter().flatten()),
            Choice::Branch => out.push(Node::If(block, [arms.remove(0), arms.remove(0)])),
            Choice::Switch(_) => out.push(Node::Switch(self.new_construct(), block, arms)),
        }
    }

    /// How many constructs are open around the row that a jump leads into.
    fn row_level(&self, block: BlockId, jump: usize) -> Option<usize> {
        let target = self.function.blocks[block].terminator.jumps[jump].target;
        self.guarded[target].filter(|_| !self.cfg.is_back_edge(block, target))
    }

    fn whole_loop(
        &mut self,
        header: BlockId,
        tail: Option<Label>,
        out: &mut Vec<Node>,
    ) -> Option<BlockId> {
        let id = self.open(tail, Some(header));
        let (repeat, depth) = (Some(Label::Repeat(header)), self.depth);
        let mut body = Vec::new();
        let next = self.block(header, repeat, &mut body);
        self.go_on(next, repeat, &mut body);
        self.depth = depth;
        self.open.pop();
        out.push(Node::Loop(id, header, body));
        None
    }

    fn block(
        &mut self,
        block: BlockId,
        tail: Option<Label>,
        out: &mut Vec<Node>,
    ) -> Option<BlockId> {
        if self.is_too_deep(&self.placement.after_block[block]) {
            return self.row(block, false, tail, out);
        }
        self.code(block, out);
        self.scoped(
            &self.placement.after_block[block],
            block,
            Self::terminator,
            tail,
            out,
        )
    }

    /// Puts what `inner` makes of `block` in one scope for each of `followers`.
    fn scoped(
        &mut self,
        followers: &[BlockId],
        block: BlockId,
        inner: fn(&mut Self, BlockId, Option<Label>, &mut Vec<Node>) -> Option<BlockId>,
        tail: Option<Label>,
        out: &mut Vec<Node>,
    ) -> Option<BlockId> {
        let Some(&first) = followers.first() else {
            return inner(self, block, tail, out);
        };
        for &follower in followers.iter().rev() {
            self.open(Some(Label::Forward(follower)), None);
        }
        let (start, depth) = (out.len(), self.depth);
        let mut next = inner(self, block, Some(Label::Forward(first)), out);
        for &follower in followers {
            self.go_on(next, Some(Label::Forward(follower)), out);
            self.depth = depth;
            if let Some(scope) = self.open.pop().filter(|scope| scope.is_left_by_break) {
                let body = out.split_off(start);
                out.push(Node::Scope(scope.id, body));
            }
            next = Some(follower);
        }
        next
    }

    fn terminator(
        &mut self,
        block: BlockId,
        tail: Option<Label>,
        out: &mut Vec<Node>,
    ) -> Option<BlockId> {
        let end = &self.function.blocks[block].terminator;
        // A block reads its parameters only as it starts, so those of both targets can be set
        // before the branch. The arms of a loop's test then hold nothing but a jump.
        let passes_early = !matches!(end.choice, Choice::Switch(_));
        for jump in (0..end.jumps.len()).filter(|_| passes_early) {
            self.pass(block, jump, out);
        }
        match end.choice {
            Choice::Return => out.push(Node::Return(block)),
            Choice::Jump => return self.edge(block, 0, tail, out),
            Choice::Branch => {
                let leaves =
                    |side: &usize| self.label(block, *side).is_some_and(|to| Some(to) != tail);
                let mut arms = [Vec::new(), Vec::new()];
                if let Some(side) = (0..2).find(leaves) {
                    arms[side] = self.arm(block, side, None);
                    out.push(Node::If(block, arms));
                    self.depth += 1;
                    return self.edge(block, 1 - side, tail, out);
                }
                arms = [0, 1].map(|side| self.arm(block, side, tail));
                out.push(Node::If(block, arms));
            }
            Choice::Switch(_) => {
                let id = self.open(tail, None);
                let arms = (0..end.jumps.len())
                    .map(|jump| self.arm(block, jump, tail))
                    .collect();
                self.open.pop();
                out.push(Node::Switch(id, block, arms));
            }
        }
        None
    }

    fn arm(&mut self, block: BlockId, jump: usize, tail: Option<Label>) -> Vec<Node> {
        let mut nodes = Vec::new();
        if let Choice::Switch(_) = self.function.blocks[block].terminator.choice {
            self.pass(block, jump, &mut nodes);
        }
        let depth = self.depth;
        self.depth += 1;
        let next = self.edge(block, jump, tail, &mut nodes);
        self.go_on(next, tail, &mut nodes);
        self.depth = depth;
        nodes
    }

    fn pass(&self, block: BlockId, jump: usize, out: &mut Vec<Node>) {
        if !self.function.blocks[block].terminator.jumps[jump]
            .args
            .is_empty()
        {
            out.push(Node::Pass(block, jump));
        }
    }

    fn label(&self, block: BlockId, jump: usize) -> Option<Label> {
        let target = self.function.blocks[block].terminator.jumps[jump].target;
        match self.cfg.is_back_edge(block, target) {
            true => Some(Label::Repeat(target)),
            false => (!self.placement.is_inline[target]).then_some(Label::Forward(target)),
        }
    }

    fn edge(
        &mut self,
        block: BlockId,
        index: usize,
        tail: Option<Label>,
        out: &mut Vec<Node>,
    ) -> Option<BlockId> {
        let jump = &self.function.blocks[block].terminator.jumps[index];
        if let Some(level) = self.row_level(block, index) {
            out.push(Node::Choose(jump.target));
            out.extend(self.open.get(level).map(|open| Node::Break(open.id)));
            return None;
        }
        let Some(label) = self.label(block, index) else {
            return Some(jump.target);
        };
        if Some(label) != tail {
            let exit = self.open.iter_mut().rev().find_map(|open| {
                if open.header.map(Label::Repeat) == Some(label) {
                    return Some(Node::Continue(open.id));
                }
                open.is_left_by_break |= open.after == Some(label);
                (open.after == Some(label)).then_some(Node::Break(open.id))
            });
            out.push(exit.expect("a label's construct is open wherever a jump to it is"));
        }
        None
    }
}
