//! Makes an access to some lanes of a vector in shared memory touch only those lanes.
//!
//! For `v[i].x = 1`, Clang loads all of `v[i]`, replaces one lane and stores all of it. That could
//! undo another work-item's write to `v[i].y`. In code that came from SPIR-V, the vector is also
//! taken apart and put together again on the way.

use std::iter::successors;

use crate::llvm::{Builder, Module, Opcode, Space, Value};

/// How many copies of a lane are followed.
pub const MOST_COPIES: usize = 256;
/// How many instructions may lie between a load and what it is for.
const REACH: usize = 128;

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

/// With `narrows_loads`, `v[i][n]` also loads only its lane. A needless load does no harm, but
/// `clast check` would take it for a race.
pub fn narrow_accesses(module: &Module<'_>, narrows_loads: bool) {
    let mut loads =
        Vec::from_iter((module.definitions().into_iter()).flat_map(Value::instructions));
    loads.retain(|each| {
        each.is(Opcode::LLVMLoad)
            && each.ty().lanes().1 > 1
            && each.ty().lane().bits() >= 8
            && each.operand(0).ty().space() != Some(Space::Private)
    });
    // In reverse, since splitting a block takes time in proportion to what follows the split.
    for load in loads.into_iter().rev() {
        let next = |each: &Value| keeps_memory(*each, load).then(|| each.next());
        let following = Vec::from_iter(successors(Some(load.next()), next).take(REACH));
        let vector = Vector { module, load };
        let narrows =
            |&each: &Value| vector.narrow_store(each) || narrows_loads && vector.narrow_load(each);
        let Some(replaced) = following.iter().position(narrows) else {
            continue;
        };
        following[replaced].erase();
        let moves = following[..replaced]
            .iter()
            .filter(|each| moves_lanes(**each));
        for each in Vec::from_iter(moves.rev().chain([&load])) {
            if each.users().is_empty() {
                each.erase();
            }
        }
    }
}

fn moves_lanes(instruction: Value) -> bool {
    use Opcode::*;
    matches!(
        instruction.opcode(),
        Some(LLVMExtractElement | LLVMInsertElement | LLVMShuffleVector)
    )
}

/// Whether the block goes on after this instruction, with what `load` read still in memory.
fn keeps_memory(instruction: Value, load: Value) -> bool {
    use Opcode::*;
    let space = |pointer: Value| pointer.ty().space();
    match instruction.opcode() {
        Some(LLVMLoad) => !instruction.is_atomic(),
        Some(LLVMStore) => {
            space(instruction.operand(1)) == Some(Space::Private)
                && space(load.operand(0)) != Some(Space::Generic)
        }
        Some(LLVMCall) => (instruction.callee()).is_some_and(|to| to.is_function() && to.is_pure()),
        Some(LLVMAtomicRMW | LLVMAtomicCmpXchg | LLVMFence) => false,
        Some(LLVMBr | LLVMSwitch | LLVMIndirectBr | LLVMRet | LLVMUnreachable) => false,
        _ => true,
    }
}

/// A vector in memory, and the load of all its lanes.
struct Vector<'a> {
    module: &'a Module<'a>,
    load: Value,
}

impl Vector<'_> {
    /// Whether `access` has this opcode, and takes or replaces a lane that is chosen at run time.
    fn is_chosen(&self, access: Value, opcode: Opcode, index: usize) -> bool {
        access.is(opcode)
            && access.operand(0) == self.load
            && access.operand(index).as_integer().is_none()
    }

    /// Adds a load of one lane that makes `user` needless, if there is one.
    fn narrow_load(&self, user: Value) -> bool {
        let applies =
            self.is_chosen(user, Opcode::LLVMExtractElement, 1) && self.load.has_one_use();
        if applies {
            let (index, is_inside) = self.choice(user, user.operand(1));
            let (place, alignment) = self.lane_at(user, index, self.load);
            let lane = Builder::before(user).load(user.ty(), place, alignment);
            lane.set_volatile(self.load.is_volatile());
            user.replace_uses(lane);
            lane.run_only_if(is_inside, None);
        }
        applies
    }

    /// Adds stores of fewer lanes that make `user` needless, if there are any.
    fn narrow_store(&self, user: Value) -> bool {
        let stores_back = user.is(Opcode::LLVMStore)
            && user.operand(1) == self.load.operand(0)
            && user.operand(0).ty() == self.load.ty();
        if stores_back && self.is_chosen(user.operand(0), Opcode::LLVMInsertElement, 2) {
            let (index, is_inside) = self.choice(user, user.operand(0).operand(2));
            (self.store(user, user.operand(0).operand(1), index)).run_only_if(is_inside, None);
            return true;
        }
        stores_back && self.store_changed_lanes(user)
    }

    /// The `n` of `v[i][n]` as a `long`, and whether there is such a lane.
    fn choice(&self, place: Value, index: Value) -> (Value, Value) {
        let (builder, long) = (Builder::before(place), self.module.context().integer(64));
        let index = builder.resize(index, long, false);
        let count = long.constant(self.load.ty().lanes().1.into());
        (index, builder.below(index, count))
    }

    /// For `v[i].x = 1` and `v[i].xyw = w`. Neighbouring lanes stay one store.
    fn store_changed_lanes(&self, whole: Value) -> bool {
        let (builder, (lane, count)) = (Builder::before(whole), self.load.ty().lanes());
        let source = |at: u32| {
            let copies = successors(Some((whole.operand(0), at)), |&it| copied_from(it));
            let first = copies.take(MOST_COPIES).last();
            Some((at, first.filter(|&it| it != (self.load, at))?))
        };
        let changed = Vec::from_iter((0..count).filter_map(source));
        if !(1..count as usize).contains(&changed.len()) {
            return false;
        }
        let scalar = |(source, from): Lane| match source.ty() == lane {
            true => source,
            false => builder.lane(source, from),
        };
        for run in changed.chunk_by(|a, b| a.0 + 1 == b.0) {
            let (first, empty) = (run[0].0, lane.vector(run.len() as u32).zero());
            let value = match run {
                [(_, only)] => scalar(*only),
                _ => run.iter().fold(empty, |all, &(at, source)| {
                    builder.with_lane(all, at - first, scalar(source))
                }),
            };
            let index = self.module.context().integer(64).constant(first.into());
            self.store(whole, value, index);
        }
        true
    }

    /// Stores lanes from `index` on, before the store of the `whole`.
    fn store(&self, whole: Value, value: Value, index: Value) -> Value {
        let (place, alignment) = self.lane_at(whole, index, whole);
        let store = Builder::before(whole).store(value, place, alignment);
        store.set_volatile(whole.is_volatile());
        store
    }

    /// Computes a lane's address before `place`. Its alignment follows from that of `access`.
    fn lane_at(&self, place: Value, index: Value, access: Value) -> (Value, u32) {
        let lane = self.load.ty().lane();
        let offset = self.module.size_of(lane) * index.as_integer().unwrap_or(1);
        let address = Builder::before(place).element(self.load.operand(0), lane, index);
        (
            address,
            1 << (offset | u64::from(access.alignment())).trailing_zeros(),
        )
    }
}
