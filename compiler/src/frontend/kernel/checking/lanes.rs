//! Finds which lanes of a vector an access really reads or writes, so that the others cause no
//! false report.
//!
//! Clang reads one lane by loading all of them, and writes one by loading all of them and storing
//! them back with the new one. In code that came from SPIR-V, the vector is also taken apart and
//! put together again on the way.

use std::iter::successors;
use std::ops::Range;

use rustc_hash::FxHashSet;

use crate::llvm::{Opcode, Value};

/// How many copies of a lane are followed.
const MOST_COPIES: usize = 256;

/// A vector and one of its lanes, or a scalar and 0.
type Lane = (Value, u32);

/// A bit for each lane.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Lanes(u64);

impl Lanes {
    pub const ALL: Self = Self(u64::MAX);

    /// Those whose values are used. `None` if the load only keeps lanes for a store.
    pub fn read_by(load: Value) -> Option<Self> {
        let count = load.ty().lanes().1;
        if count == 1 {
            return Some(Self::ALL);
        }
        let fates: Vec<Fate> = (0..count).map(|lane| fate(load, lane)).collect();
        (fates.iter().max() != Some(&Fate::StoredBack))
            .then(|| Self::of(load, |lane| fates[lane as usize] == Fate::Used))
    }

    /// The lanes that a store changes, without those that it only puts back as they were loaded.
    pub fn written_by(store: Value) -> Self {
        let is_kept = |lane| {
            let copies = successors(Some((store.operand(0), lane)), |&it| copied_from(it));
            let source = copies.take(MOST_COPIES).last();
            source.is_some_and(|(load, from)| from == lane && stores_back(store, load))
        };
        Self::of(store.operand(0), |lane| !is_kept(lane))
    }

    fn of(vector: Value, has: impl Fn(u32) -> bool) -> Self {
        let count = vector.ty().lanes().1;
        if !(2..u64::BITS).contains(&count) {
            return Self::ALL;
        }
        let bits: u64 = (0..count).map(|lane| u64::from(has(lane)) << lane).sum();
        match bits == 0 || bits.count_ones() == count {
            true => Self::ALL,
            false => Self(bits),
        }
    }

    /// Divides `count` lanes into runs of those that it has, and of those that it has not.
    pub fn runs(self, count: u32) -> Vec<(Range<u32>, bool)> {
        let has = |lane: u32| self.0 >> lane & 1 == 1;
        let lanes: Vec<u32> = (0..count).collect();
        let runs = lanes.chunk_by(|&a, &b| has(a) == has(b));
        runs.map(|run| (run[0]..run[0] + run.len() as u32, has(run[0])))
            .collect()
    }
}

/// Whether they are the two halves of one assignment.
fn stores_back(store: Value, load: Value) -> bool {
    store.is(Opcode::LLVMStore)
        && load.is(Opcode::LLVMLoad)
        && (load.operand(0), load.location()) == (store.operand(1), store.location())
}

/// The lane that this one is a copy of. `None` unless its instruction only moves lanes, by constant
/// indices.
fn copied_from((value, lane): Lane) -> Option<Lane> {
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

/// What becomes of a lane that was loaded.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fate {
    Dropped,
    StoredBack,
    Used,
}

fn fate(load: Value, lane: u32) -> Fate {
    use Opcode::*;
    let (mut pending, mut seen, mut fate) =
        (vec![(load, lane)], FxHashSet::default(), Fate::Dropped);
    while let Some(copy @ (value, at)) = pending.pop() {
        if !seen.insert(copy) {
            continue;
        } else if seen.len() > MOST_COPIES {
            return Fate::Used;
        }
        for user in value.users() {
            let is_known = |index| user.operand(index).as_integer().is_some();
            let is_moved = user.is(LLVMShuffleVector)
                || user.is(LLVMExtractElement) && is_known(1)
                || user.is(LLVMInsertElement) && is_known(2);
            // These replace a lane that is chosen at run time, so this one may pass through.
            let is_passed = user.is(LLVMInsertElement) && user.operand(0) == value
                || user.is(LLVMSelect) && user.operand(0) != value && user.ty().lanes().1 > 1;
            if is_moved {
                let lanes = (0..user.ty().lanes().1).map(|to| (user, to));
                pending.extend(lanes.filter(|&to| copied_from(to) == Some(copy)));
            } else if is_passed {
                pending.push((user, at));
            } else if at == lane && value.ty() == load.ty() && stores_back(user, load) {
                fate = Fate::StoredBack;
            } else {
                return Fate::Used;
            }
        }
    }
    fate
}
