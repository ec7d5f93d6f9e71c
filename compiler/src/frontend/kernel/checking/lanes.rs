//! Which lanes of a vector an access is about. Clang reads one lane by loading all of them, and
//! writes one by loading all of them and storing them back with the new one.

use std::ops::Range;

use rustc_hash::FxHashSet;

use crate::llvm::{Opcode, Value};

/// How many shuffles and insertions are followed, one after the other.
const DEPTH: u32 = 4;

/// A bit for each lane.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Lanes(u64);

impl Lanes {
    pub const ALL: Self = Self(u64::MAX);

    /// Those whose values are used.
    pub fn read_by(load: Value) -> Self {
        Self::of(load, |lane| is_used(load, lane, DEPTH))
    }

    /// Those that do not get back what they held.
    pub fn written_by(store: Value) -> Self {
        let value = store.operand(0);
        let is_kept = |lane| {
            let (source, place) = source_of(value, lane, DEPTH);
            place == lane
                && source.is(Opcode::LLVMLoad)
                && source.operand(0) == store.operand(1)
                && source.location() == store.location()
        };
        Self::of(value, |lane| !is_kept(lane))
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

    /// From the first to the last.
    pub fn span(self) -> Range<u32> {
        self.0.trailing_zeros()..u64::BITS - self.0.leading_zeros()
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

/// The operand and its lane that a lane of a shuffle has.
fn shuffled(shuffle: Value, lane: u32) -> Option<(Value, u32)> {
    let count = shuffle.operand(0).ty().lanes().1 as usize;
    let from = shuffle.shuffle_mask()[lane as usize]?;
    Some((shuffle.operand(from / count), (from % count) as u32))
}

fn is_used(vector: Value, lane: u32, depth: u32) -> bool {
    vector.users().into_iter().any(|user| match user.opcode() {
        Some(Opcode::LLVMExtractElement) => {
            (user.operand(1).as_integer()).is_none_or(|index| index == u64::from(lane))
        }
        Some(Opcode::LLVMShuffleVector) if depth > 0 => (0..user.ty().lanes().1)
            .any(|to| shuffled(user, to) == Some((vector, lane)) && is_used(user, to, depth - 1)),
        _ => true,
    })
}

/// The vector and its lane that a lane was copied from.
fn source_of(vector: Value, lane: u32, depth: u32) -> (Value, u32) {
    let earlier = match vector.opcode().filter(|_| depth > 0) {
        Some(Opcode::LLVMShuffleVector) => shuffled(vector, lane),
        Some(Opcode::LLVMInsertElement) => (vector.operand(2).as_integer())
            .filter(|&index| index != u64::from(lane))
            .map(|_| (vector.operand(0), lane)),
        _ => None,
    };
    earlier.map_or((vector, lane), |(vector, lane)| {
        source_of(vector, lane, depth - 1)
    })
}

/// Whether all that a load gives is stored back, with some other lanes.
pub fn only_keeps_lanes(load: Value) -> bool {
    use Opcode::*;
    let (mut pending, mut is_stored) = (vec![load], false);
    let mut seen = FxHashSet::default();
    while let Some(value) = pending.pop() {
        for user in value.users().into_iter().filter(|user| seen.insert(*user)) {
            match user.opcode() {
                Some(LLVMInsertElement | LLVMShuffleVector) => pending.push(user),
                Some(LLVMSelect) if user.operand(0).ty().count() > 1 => pending.push(user),
                Some(LLVMStore) if value != load && user.operand(1) == load.operand(0) => {
                    is_stored = true;
                }
                _ => return false,
            }
        }
    }
    is_stored
}
