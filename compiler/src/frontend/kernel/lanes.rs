//! Makes an assignment to some lanes of a vector store only those lanes.
//!
//! For `v[i].x = 1`, Clang loads all of `v[i]`, replaces one lane and stores all of it. That could
//! undo another work-item's write to `v[i].y`. In code that came from SPIR-V, the vector is also
//! taken apart and put together again on the way.

use std::iter::successors;

use crate::llvm::{Builder, Module, Opcode, Space, Value};

/// How many copies of a lane are followed.
pub const MOST_COPIES: usize = 256;

/// A vector and one of its lanes, or a scalar and 0.
pub type Lane = (Value, u32);

/// The lane that this one is a copy of. `None` unless its instruction only moves lanes, by constant
/// indices.
pub fn copied_from((value, lane): Lane) -> Option<Lane> {
    let index = |operand| u32::try_from(value.operand(operand).as_integer()?).ok();
    match value.opcode().filter(|_| value.is_instruction())? {
        Opcode::LLVMExtractElement => Some((value.operand(0), index(1)?)),
        Opcode::LLVMInsertElement if index(2)? == lane => Some((value.operand(1), 0)),
        Opcode::LLVMInsertElement => Some((value.operand(0), lane)),
        Opcode::LLVMShuffleVector => {
            let count = value.operand(0).ty().lanes().1 as usize;
            let from = (*value.shuffle_mask().get(lane as usize)?)?;
            Some((value.operand(from / count), (from % count) as u32))
        }
        _ => None,
    }
}

pub fn narrow_stores(module: &Module<'_>) {
    let instructions = (module.definitions().into_iter()).flat_map(Value::instructions);
    for assignment in Vec::from_iter(instructions.filter_map(Assignment::starting_at)) {
        if assignment.store_chosen_lane(module) || assignment.store_changed_lanes(module) {
            assignment.erase();
        }
    }
}

/// A load of a vector, and a store to the same place. Only moves of lanes lie between the two.
struct Assignment {
    load: Value,
    moves: Vec<Value>,
    store: Value,
}

impl Assignment {
    fn starting_at(load: Value) -> Option<Self> {
        use Opcode::*;
        let is_shared_vector = load.is(LLVMLoad)
            && load.ty().lanes().1 > 1
            && load.ty().lane().bits() >= 8
            && load.operand(0).ty().space() != Some(Space::Private);
        let moves_lanes = |each: &Value| {
            matches!(
                each.opcode(),
                Some(LLVMExtractElement | LLVMInsertElement | LLVMShuffleVector)
            )
        };
        let first = is_shared_vector.then(|| load.next())?;
        let next = |each: &Value| moves_lanes(each).then(|| each.next());
        let mut moves = Vec::from_iter(successors(Some(first), next));
        let store = moves.pop().filter(|last| last.is(LLVMStore))?;
        (store.operand(1) == load.operand(0) && store.operand(0).ty() == load.ty())
            .then_some(Self { load, moves, store })
    }

    /// For `v[i][n] = 1`, where nothing is written if `n` is out of range.
    fn store_chosen_lane(&self, module: &Module<'_>) -> bool {
        let stored = self.store.operand(0);
        let applies = stored.is(Opcode::LLVMInsertElement)
            && stored.operand(0) == self.load
            && stored.operand(2).as_integer().is_none();
        if applies {
            let (builder, long) = (Builder::before(self.store), module.context().integer(64));
            let index = builder.resize(stored.operand(2), long, false);
            let is_inside = builder.below(index, long.constant(stored.ty().lanes().1.into()));
            (self.store_lane(module, stored.operand(1), index)).run_only_if(is_inside, None);
        }
        applies
    }

    /// For `v[i].x = 1` and `v[i].xz = w`.
    fn store_changed_lanes(&self, module: &Module<'_>) -> bool {
        let (stored, count) = (self.store.operand(0), self.load.ty().lanes().1);
        let source = |lane: u32| {
            let copies = successors(Some((stored, lane)), |&it| copied_from(it));
            let first = copies.take(MOST_COPIES).last();
            first.filter(|&it| it != (self.load, lane))
        };
        let changed = Vec::from_iter((0..count).filter_map(|lane| Some((lane, source(lane)?))));
        if !(1..count as usize).contains(&changed.len()) {
            return false;
        }
        for (lane, (source, from)) in changed {
            let value = match source.ty() == stored.ty().lane() {
                true => source,
                false => Builder::before(self.store).lane(source, from),
            };
            let index = module.context().integer(64).constant(lane.into());
            self.store_lane(module, value, index);
        }
        true
    }

    fn store_lane(&self, module: &Module<'_>, value: Value, index: Value) -> Value {
        let offset = module.size_of(value.ty()) * index.as_integer().unwrap_or(1);
        let alignment = 1 << (offset | u64::from(self.store.alignment())).trailing_zeros();
        let builder = Builder::before(self.store);
        let place = builder.element(self.store.operand(1), value.ty(), index);
        let store = builder.store(value, place, alignment);
        store.set_volatile(self.store.is_volatile());
        store
    }

    fn erase(self) {
        self.store.erase();
        for each in self.moves.into_iter().rev().chain([self.load]) {
            if each.users().is_empty() {
                each.erase();
            }
        }
    }
}
