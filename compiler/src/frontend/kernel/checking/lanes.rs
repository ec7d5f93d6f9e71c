//! Finds which lanes of a vector a load really reads, so that the others cause no false report.
//! Clang reads one lane by loading all of them.

use std::ops::Range;

use rustc_hash::FxHashSet;

use crate::frontend::kernel::lanes::{MOST_COPIES, copied_from};
use crate::llvm::{Opcode, Value};

/// A bit for each lane.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Lanes(u64);

impl Lanes {
    pub const ALL: Self = Self(u64::MAX);

    /// Those whose values are used.
    pub fn read_by(load: Value) -> Self {
        let count = load.ty().lanes().1;
        if !(2..u64::BITS).contains(&count) {
            return Self::ALL;
        }
        let bit = |lane| u64::from(is_used(load, lane)) << lane;
        let bits: u64 = (0..count).map(bit).sum();
        match bits == 0 || bits.count_ones() == count {
            true => Self::ALL,
            false => Self(bits),
        }
    }

    /// The runs of neighbouring lanes that it has.
    pub fn runs(self) -> Vec<Range<u32>> {
        let lanes = Vec::from_iter((0..u64::BITS).filter(|lane| self.0 >> lane & 1 == 1));
        let runs = lanes.chunk_by(|a, b| a + 1 == *b);
        runs.map(|run| run[0]..run[0] + run.len() as u32).collect()
    }
}

fn is_used(load: Value, lane: u32) -> bool {
    use Opcode::*;
    let (mut pending, mut seen) = (vec![(load, lane)], FxHashSet::default());
    while let Some(copy @ (value, at)) = pending.pop() {
        if !seen.insert(copy) {
            continue;
        } else if seen.len() > MOST_COPIES {
            return true;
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
            } else {
                return true;
            }
        }
    }
    false
}
