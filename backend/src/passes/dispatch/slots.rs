//! Assigns slots, which are the variables that carry values from one segment to another.
//!
//! To a driver any segment may follow any other, so every slot takes a register all the time. Slots
//! are therefore reused wherever they can be. A function's *frame* is the slots for its own values,
//! and is numbered after the frames of the functions that it calls. The arguments of a jump, a call
//! or a return go through other slots, which all functions share, and the next segment reads them
//! as soon as it starts.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::segments::Segments;
use crate::ir::{
    Access, Array, ArrayId, FunctionId, Home, Layout, Module, Op, Place, Scalar, Spv, Temp, Type,
    Value,
};
use crate::passes::edit::Editor;

/// What slots hold. Anything narrower than 64 bits takes a word.
const KINDS: [Scalar; 2] = [Scalar::I32, Scalar::I64];

/// So many slots of each kind.
pub type Counts = [usize; KINDS.len()];

/// One slot for each lane of a value.
pub type Lanes = SmallVec<[Slot; 1]>;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Slot {
    is_in_frame: bool,
    kind: usize,
    index: usize,
}

fn kind(ty: Type) -> usize {
    usize::from(ty.scalar.bits() == 64)
}

fn next_slot(counts: &mut Counts, kind: usize, is_in_frame: bool) -> Slot {
    counts[kind] += 1;
    Slot {
        is_in_frame,
        kind,
        index: counts[kind] - 1,
    }
}

/// The slots through which values of these types are passed.
pub fn passing(types: impl Iterator<Item = Type>) -> impl Iterator<Item = Lanes> {
    let mut counts = Counts::default();
    types.map(move |ty| {
        let lanes = (0..ty.lanes).map(|_| next_slot(&mut counts, kind(ty), false));
        lanes.collect()
    })
}

pub struct Frame {
    /// Each value that is used outside its own segment, with the segment that computes it and its
    /// slots.
    pub kept: FxHashMap<Temp, (usize, Lanes)>,
    pub top: Counts,
}

impl Frame {
    /// Values that `is_everywhere` holds for need no slot.
    pub fn new(segments: &Segments, base: Counts, is_everywhere: impl Fn(Temp) -> bool) -> Self {
        let mut made = Vec::new();
        let mut last_use: FxHashMap<Temp, usize> = FxHashMap::default();
        for (segment, blocks) in segments.blocks.iter().enumerate() {
            for block in blocks.iter().map(|&id| &segments.function.blocks[id]) {
                made.extend(block.definitions().map(|temp| (temp, segment)));
                let used = block.operands().filter_map(Value::temp);
                last_use.extend(used.map(|temp| (temp, segment)));
            }
        }
        let mut frame = Self {
            kept: FxHashMap::default(),
            top: base,
        };
        // The slots so far, each with the first segment that may reuse it. That can be the segment
        // of its last use, since a segment reads all its slots before it writes any.
        let mut taken = KINDS.map(|_| BinaryHeap::<Reverse<(usize, Slot)>>::new());
        for (temp, maker) in made {
            let user = last_use.get(&temp).copied().unwrap_or(maker);
            if user == maker || is_everywhere(temp) {
                continue;
            }
            let free_from = (segments.repeats_until(maker, user)).map_or(user, |last| last + 1);
            let taken = &mut taken[kind(temp.ty)];
            let lanes = (0..temp.ty.lanes).map(|_| {
                let slot = match taken.peek() {
                    Some(&Reverse((from, slot))) if from <= maker => {
                        taken.pop();
                        slot
                    }
                    _ => next_slot(&mut frame.top, kind(temp.ty), true),
                };
                taken.push(Reverse((free_from, slot)));
                slot
            });
            let lanes = lanes.collect();
            frame.kept.insert(temp, (maker, lanes));
        }
        frame
    }
}

/// Makes each slot an array of one element.
pub struct Slots<'a> {
    module: &'a mut Module,
    arrays: FxHashMap<Slot, ArrayId>,
}

impl<'a> Slots<'a> {
    pub fn new(module: &'a mut Module) -> Self {
        Self {
            module,
            arrays: FxHashMap::default(),
        }
    }

    fn access(&mut self, slot: Slot) -> Access {
        let element = KINDS[slot.kind];
        let array = *self.arrays.entry(slot).or_insert_with(|| {
            let layout = self.module.layouts.push(Layout {
                fixed_bytes: element.bytes(),
                ..Layout::default()
            });
            self.module.arrays.push(Array {
                home: Home::Function(FunctionId::KERNEL),
                layout,
                element: element.into(),
            })
        });
        Access {
            place: Place::Element(array),
            align: element.bytes(),
            volatile: false,
            untyped: false,
        }
    }

    pub fn store(&mut self, editor: &mut Editor<'_>, lanes: &[Slot], value: Value) {
        for (lane, &slot) in (0..).zip(lanes) {
            let value = match lanes.len() {
                1 => value,
                _ => editor.compute(Op::Extract(lane), &[value], value.scalar()),
            };
            let bits = convert(editor, value, KINDS[slot.kind]);
            editor.add(Op::Store(self.access(slot)), &[Value::u32(0), bits], &[]);
        }
    }

    pub fn load(&mut self, editor: &mut Editor<'_>, lanes: &[Slot], ty: Type) -> Value {
        let load = |&slot: &Slot| {
            let op = Op::Load(self.access(slot));
            let bits = editor.compute(op, &[Value::u32(0)], KINDS[slot.kind]);
            convert(editor, bits, ty.scalar)
        };
        match &lanes.iter().map(load).collect::<Vec<Value>>()[..] {
            &[only] => only,
            all => editor.compute(Op::Construct, all, ty),
        }
    }
}

/// Turns a scalar into what a slot holds, or back.
fn convert(editor: &mut Editor<'_>, value: Value, to: Scalar) -> Value {
    let from = value.scalar();
    let (op, operands): (Spv, &[Value]) = match value {
        _ if from == to => return value,
        Value::Const(_, bits) => return Value::int(to, bits),
        _ if from == Scalar::Bool => (Spv::Select, &[value, Value::u32(1), Value::u32(0)]),
        _ if to == Scalar::Bool => (Spv::INotEqual, &[value, Value::u32(0)]),
        _ if from.bits() == to.bits() => (Spv::Bitcast, &[value]),
        _ if from == Scalar::F16 || to == Scalar::F16 => {
            let bits = convert(editor, value, Scalar::I16);
            return convert(editor, bits, to);
        }
        _ => (Spv::UConvert, &[value]),
    };
    editor.compute(Op::Core(op), operands, to)
}
