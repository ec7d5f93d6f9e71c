//! Puts the segments of all merged functions together, with the dispatch loop around them.

use clast_binary::target::Target;
use rspirv::spirv::{GroupOperation, Scope};
use rustc_hash::{FxHashMap, FxHashSet};

use super::choice;
use super::segments::{Segments, Stop};
use super::slots::{Counts, Frame, Slots, passing};
use crate::id::{Id, Table};
use crate::ir::{
    Block, BlockId, Choice, Function, FunctionId, Jump, Module, Op, Scalar, Spv, Temp, TempId,
    Terminator, Unroll, Value,
};
use crate::passes::edit::Editor;

/// Added to a segment's number while a work-item waits at a barrier.
const WAITS: u32 = 1 << 31;
/// In place of a segment's number once a work-item has returned from the kernel.
const DONE: u32 = u32::MAX;

/// Gives the new kernel.
pub fn merge(module: &mut Module, choice: &choice::Choice, target: &Target) -> Function {
    let mut kernel = Function::new(module.functions[FunctionId::KERNEL].name.clone(), vec![]);
    let mut parts: Vec<(FunctionId, Segments)> = Vec::new();
    for &id in choice.order.iter().filter(|&&id| choice.is_merged[id]) {
        let empty = Function::new(String::new(), Vec::new());
        let function = std::mem::replace(&mut module.functions[id], empty);
        let mut segments = Segments::new(function, choice, target);
        adopt_temps(&mut segments.function, &mut kernel);
        parts.push((id, segments));
    }
    // The kernel's first block runs before the loop.
    let first = &parts[0].1.function.blocks[BlockId::ENTRY];
    let everywhere: FxHashSet<Temp> = first.definitions().collect();
    drop_fixed_parameters(&mut parts, &everywhere);

    let mut editor = Editor::new(&mut kernel, BlockId::ENTRY);
    let [_, start, latch] = [0, 1, 1].map(|params| new_block(&mut editor, params));
    let mut merger = Merger {
        editor,
        slots: Slots::new(module),
        everywhere,
        start,
        latch,
        entries: Vec::new(),
        merged: FxHashMap::default(),
        barrier: None,
    };
    for (id, segments) in parts.into_iter().rev() {
        merger.function(id, segments);
    }
    merger.close_loop(target.sub_group_size.is_some());
    kernel
}

/// Renumbers the temporaries of `function` as new ones of `kernel`.
fn adopt_temps(function: &mut Function, kernel: &mut Function) {
    let shift = |temp: &mut Temp| temp.id = TempId::new(temp.id.index() + kernel.temp_count);
    for block in &mut function.blocks {
        let results = (block.instructions.iter_mut()).flat_map(|each| &mut each.results);
        block.params.iter_mut().chain(results).for_each(shift);
        for operand in block.operands_mut() {
            if let Value::Temp(temp) = operand {
                shift(temp);
            }
        }
    }
    kernel.temp_count += function.temp_count;
}

/// Removes each parameter to which all calls pass the same constant, or the same value of
/// `everywhere`, which are those computed before the dispatch loop. Programs hand their buffers
/// down through many calls, and each level would otherwise take slots for them.
fn drop_fixed_parameters(parts: &mut [(FunctionId, Segments)], everywhere: &FxHashSet<Temp>) {
    let is_fixed = |value: &Value| value.temp().is_none_or(|temp| everywhere.contains(&temp));
    let mut fixed: FxHashMap<FunctionId, Vec<Option<Value>>> = FxHashMap::default();
    for (
        id,
        Segments {
            function, stops, ..
        },
    ) in &mut *parts
    {
        let params = &mut function.blocks[BlockId::ENTRY].params;
        let values = params.iter().zip(fixed.get(id).into_iter().flatten());
        let values: FxHashMap<Value, Value> = values
            .filter_map(|(&param, &value)| Some((param.into(), value?)))
            .collect();
        params.retain(|&param| !values.contains_key(&param.into()));
        for operand in function.blocks.iter_mut().flat_map(Block::operands_mut) {
            *operand = *values.get(operand).unwrap_or(operand);
        }
        for (&block, &stop) in &*stops {
            let Stop::Call(callee) = stop else { continue };
            let args = &function.blocks[block].terminator.jumps[0].args;
            let first = || args.iter().map(|&arg| Some(arg).filter(is_fixed)).collect();
            for (common, arg) in fixed
                .entry(callee)
                .or_insert_with(first)
                .iter_mut()
                .zip(args)
            {
                common.take_if(|common| common != arg);
            }
        }
    }
    for (
        _,
        Segments {
            function, stops, ..
        },
    ) in parts
    {
        for (&block, &stop) in &*stops {
            let Stop::Call(callee) = stop else { continue };
            let mut values = fixed[&callee].iter();
            let args = &mut function.blocks[block].terminator.jumps[0].args;
            args.retain(|_| values.next() == Some(&None));
        }
    }
}

/// Adds a block that takes so many words, and returns until it is given another terminator.
fn new_block(editor: &mut Editor<'_>, words: usize) -> BlockId {
    let function = &mut *editor.function;
    let params = (0..words).map(|_| function.temp(Scalar::I32)).collect();
    let end = Terminator::new(Choice::Return, &[], Vec::new());
    function.blocks.push(Block::new(params, end))
}

struct Merger<'a> {
    editor: Editor<'a>,
    slots: Slots<'a>,
    everywhere: FxHashSet<Temp>,
    /// The blocks that lead to the next segment, whose number they take: `start` from outside the
    /// dispatch loop, and `latch` from within it.
    start: BlockId,
    latch: BlockId,
    /// The number and the first block of each segment that the loop runs.
    entries: Vec<(u32, BlockId)>,
    /// The number of each function's first segment, and where its frame ends.
    merged: FxHashMap<FunctionId, (u32, Counts)>,
    /// The memory scope and the semantics that cover all barriers so far.
    barrier: Option<(Scope, u32)>,
}

/// A function that is being merged.
struct Part {
    segments: Segments,
    frame: Frame,
    /// The number of its first segment.
    first: u32,
    /// What its blocks become.
    blocks: Table<BlockId, BlockId>,
    /// The parameters of its blocks.
    params: Table<BlockId, Vec<Temp>>,
}

impl Part {
    fn number(&self, head: BlockId) -> u32 {
        self.first + self.segments.of[head] as u32
    }
}

impl Merger<'_> {
    /// Merges one function. The merged functions that it calls must come first.
    fn function(&mut self, id: FunctionId, mut segments: Segments) {
        // A new last parameter holds the segment to come back to, and each return hands it on.
        let mut back = Value::u32(DONE);
        if id != FunctionId::KERNEL {
            let param = self.editor.function.temp(Scalar::I32);
            segments.function.blocks[BlockId::ENTRY].params.push(param);
            back = param.into();
        }
        for block in &mut segments.function.blocks {
            if let Choice::Return = block.terminator.choice {
                block.terminator.args.push(back);
            }
        }
        let mut base = Counts::default();
        for stop in segments.stops.values() {
            if let Stop::Call(callee) = stop {
                base = std::array::from_fn(|kind| base[kind].max(self.merged[callee].1[kind]));
            }
        }
        let old = &segments.function.blocks;
        let mut part = Part {
            frame: Frame::new(&segments, base, |temp| self.everywhere.contains(&temp)),
            first: self.entries.len() as u32,
            blocks: (old.iter().map(|_| new_block(&mut self.editor, 0))).collect(),
            params: old.iter().map(|block| block.params.clone()).collect(),
            segments,
        };
        self.merged.insert(id, (part.first, part.frame.top));
        for index in 0..part.segments.blocks.len() {
            self.segment(&mut part, index, id == FunctionId::KERNEL && index == 0);
        }
    }

    fn segment(&mut self, part: &mut Part, index: usize, is_before_loop: bool) {
        let members = std::mem::take(&mut part.segments.blocks[index]);
        let (mut entry, mut onward) = (BlockId::ENTRY, self.start);
        if !is_before_loop {
            (entry, onward) = (new_block(&mut self.editor, 0), self.latch);
            self.entries.push((part.first + index as u32, entry));
        }
        // All ways out of the segment meet in one block. No break then leaves the segment, and the
        // driver needs few phis.
        let exit = new_block(&mut self.editor, 1);
        let next = self.enter(exit);
        self.jump(onward, &[next]);

        self.editor.block = entry;
        let types = part.params[members[0]].iter().map(|param| param.ty);
        let args: Vec<Value> = (passing(types.clone()).zip(types))
            .map(|(lanes, ty)| self.slots.load(&mut self.editor, &lanes, ty))
            .collect();
        self.jump(part.blocks[members[0]], &args);

        let mut loaded: FxHashMap<Temp, Value> = FxHashMap::default();
        for id in members {
            let hollow = Block::new(Vec::new(), Terminator::new(Choice::Return, &[], Vec::new()));
            let mut block = std::mem::replace(&mut part.segments.function.blocks[id], hollow);
            self.editor.block = entry;
            for operand in block.operands_mut() {
                if let Some(temp) = operand.temp()
                    && let Some((maker, lanes)) = part.frame.kept.get(&temp)
                    && *maker != index
                {
                    let load = || self.slots.load(&mut self.editor, lanes, temp.ty);
                    *operand = *loaded.entry(temp).or_insert_with(load);
                }
            }
            let made: Vec<Temp> = block.definitions().collect();
            let end = block.terminator.clone();
            self.editor.block = part.blocks[id];
            self.editor.function.blocks[part.blocks[id]] = block;
            for temp in made {
                if let Some((_, lanes)) = part.frame.kept.get(&temp) {
                    self.slots.store(&mut self.editor, lanes, temp.into());
                }
            }
            self.terminator(part, id, end, exit);
        }
    }

    fn terminator(&mut self, part: &Part, id: BlockId, mut end: Terminator, exit: BlockId) {
        if let Choice::Return = end.choice {
            let back = end.args.pop().expect("each return has been given this");
            return self.leave(&end.args, back, exit);
        }
        match (part.segments.stops.get(&id), &mut end.jumps[..]) {
            (Some(Stop::Call(callee)), [Jump { target, args }]) => {
                args.push(Value::u32(part.number(*target)));
                self.leave(args, Value::u32(self.merged[callee].0), exit);
            }
            (Some(Stop::Barrier), [Jump { target, args }]) => {
                self.cover_barrier(args[1], args[2]);
                self.leave(&[], Value::u32(WAITS + part.number(*target)), exit);
            }
            (_, jumps) => {
                for jump in jumps {
                    if part.segments.is_dispatched(id, jump.target) {
                        self.editor.block = new_block(&mut self.editor, 0);
                        self.leave(&jump.args, Value::u32(part.number(jump.target)), exit);
                        *jump = Jump::new(self.editor.block, &[]);
                    } else {
                        jump.target = part.blocks[jump.target];
                    }
                }
                self.editor.function.blocks[part.blocks[id]].terminator = end;
            }
        }
    }

    fn leave(&mut self, passed: &[Value], next: Value, exit: BlockId) {
        for (lanes, &value) in passing(passed.iter().map(|value| value.ty())).zip(passed) {
            self.slots.store(&mut self.editor, &lanes, value);
        }
        self.jump(exit, &[next]);
    }

    fn cover_barrier(&mut self, scope: Value, semantics: Value) {
        let (widest, all) = self.barrier.get_or_insert((Scope::Workgroup, 0));
        let narrow = [Scope::Invocation, Scope::Subgroup, Scope::Workgroup];
        if !narrow.iter().any(|&each| scope == Value::u32(each as u32)) {
            *widest = Scope::Device;
        }
        *all |= semantics.constant().map_or(u32::MAX, |bits| bits as u32);
    }

    fn close_loop(&mut self, has_sub_groups: bool) {
        let header = new_block(&mut self.editor, 1);
        self.editor.function.blocks[header].unroll = Unroll::Never;
        for from in [self.start, self.latch] {
            let next = self.enter(from);
            self.jump(header, &[next]);
        }
        let [body, after] = [0, 0].map(|params| new_block(&mut self.editor, params));
        let next = self.enter(header);
        self.branch(Spv::ULessThan, [next, Value::u32(WAITS)], [body, after]);

        self.editor.block = body;
        let mut chosen = next;
        if has_sub_groups {
            let how = [Scope::Subgroup as u32, GroupOperation::Reduce as u32].map(Value::u32);
            let lowest = Op::Effect(Spv::GroupNonUniformUMin);
            chosen = (self.editor).compute(lowest, &[how[0], how[1], next], Scalar::I32);
            let [runs, waits] = [0, 0].map(|params| new_block(&mut self.editor, params));
            self.branch(Spv::IEqual, [next, chosen], [runs, waits]);
            self.editor.block = waits;
            self.jump(self.latch, &[next]);
            self.editor.block = runs;
        }
        let entries = std::mem::take(&mut self.entries);
        self.choose(chosen, &entries);

        if let Some((scope, semantics)) = self.barrier {
            let [done, waits] = [0, 0].map(|params| new_block(&mut self.editor, params));
            self.editor.block = after;
            self.branch(Spv::IEqual, [next, Value::u32(DONE)], [done, waits]);
            self.editor.block = waits;
            let operands = [Scope::Workgroup as u32, scope as u32, semantics].map(Value::u32);
            (self.editor).add(Op::Effect(Spv::ControlBarrier), &operands, &[]);
            let operands = [next, Value::u32(WAITS)];
            let next = (self.editor).compute(Op::Core(Spv::ISub), &operands, Scalar::I32);
            self.jump(self.start, &[next]);
        }
    }

    /// Jumps to the segment with this number, by a binary search. Mesa would test the cases of a
    /// switch one by one.
    fn choose(&mut self, number: Value, entries: &[(u32, BlockId)]) {
        if let &[(_, only)] = entries {
            return self.jump(only, &[]);
        }
        let halves: [_; 2] = entries.split_at(entries.len() / 2).into();
        let blocks = halves.map(|_| new_block(&mut self.editor, 0));
        self.branch(Spv::ULessThan, [number, Value::u32(halves[1][0].0)], blocks);
        for (block, half) in blocks.into_iter().zip(halves) {
            self.editor.block = block;
            self.choose(number, half);
        }
    }

    /// Goes on in a block that takes a word, and gives that.
    fn enter(&mut self, block: BlockId) -> Value {
        self.editor.block = block;
        self.editor.function.blocks[block].params[0].into()
    }

    fn jump(&mut self, target: BlockId, args: &[Value]) {
        (self.editor).terminate(Choice::Jump, &[], vec![Jump::new(target, args)]);
    }

    fn branch(&mut self, test: Spv, operands: [Value; 2], targets: [BlockId; 2]) {
        let holds = self.editor.compute(Op::Core(test), &operands, Scalar::Bool);
        let jumps = targets.map(|target| Jump::new(target, &[])).into();
        self.editor.terminate(Choice::Branch, &[holds], jumps);
    }
}
