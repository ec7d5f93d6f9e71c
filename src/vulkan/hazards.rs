//! Decides where barriers go: only between commands whose accesses collide.

use std::ops::Range;

use clast_binary::signature::Access;

/// How many ranges are told apart between two barriers. It bounds the cost of a check.
const CAPACITY: usize = 256;

/// A command's access to some bytes of a buffer's allocation, or to an image.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Use {
    pub id: u64,
    pub range: Range<u64>,
    pub access: Access,
    /// The host can reach these bytes.
    pub mapped: bool,
}

impl Use {
    fn overlaps(&self, other: &Self) -> bool {
        self.id == other.id
            && self.range.start < other.range.end
            && other.range.start < self.range.end
    }
}

/// What the commands since the last barrier touch.
#[derive(Default)]
pub(super) struct Hazards {
    reads: Vec<Use>,
    writes: Vec<Use>,
    /// One of them may touch anything.
    everything: bool,
    /// One of them may touch memory that it has not declared. A command with unfinished
    /// dependencies then needs a barrier.
    unknown: bool,
    any_command: bool,
}

impl Hazards {
    /// Notes a command, and says whether a barrier must come before it. A *free* command depends on
    /// no unfinished one, so the application expects no order of it. It needs a barrier only where
    /// its declared accesses collide.
    pub fn add(&mut self, uses: &[Use], is_free: bool) -> bool {
        let hits = |earlier: &[Use], new: &Use| earlier.iter().any(|old| old.overlaps(new));
        let barrier = self.everything
            || self.unknown && !is_free
            || self.reads.len() + self.writes.len() >= CAPACITY
            || uses.iter().any(|new| {
                hits(&self.writes, new) || new.access != Access::Read && hits(&self.reads, new)
            });
        if barrier {
            self.clear();
        }
        for new in uses {
            if new.access != Access::Read {
                self.writes.push(new.clone());
            } else if !self.reads.contains(new) {
                self.reads.push(new.clone());
            }
        }
        self.any_command = true;
        barrier
    }

    /// The same for a command that may touch more of the application's memory than `uses`.
    pub fn add_unknown(&mut self, uses: &[Use], is_free: bool) -> bool {
        let barrier = (!is_free && self.clear()) | self.add(uses, is_free);
        self.unknown = true;
        barrier
    }

    /// The same for a command that may touch anything.
    pub fn add_everything(&mut self) -> bool {
        let barrier = self.clear();
        self.everything = true;
        self.any_command = true;
        barrier
    }

    /// Notes a barrier, and says whether any command came since the last one.
    pub fn clear(&mut self) -> bool {
        self.reads.clear();
        self.writes.clear();
        self.everything = false;
        self.unknown = false;
        std::mem::take(&mut self.any_command)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use Access::{Read, ReadWrite, Write};

    fn barriers(commands: &[(u64, Range<u64>, Access)]) -> Vec<bool> {
        let mut hazards = Hazards::default();
        let uses = commands.iter().cloned().map(|(id, range, access)| Use {
            id,
            range,
            access,
            mapped: false,
        });
        uses.map(|one| hazards.add(&[one], false)).collect()
    }

    #[test]
    fn only_a_write_collides() {
        let accesses = [Read, Read, Write, ReadWrite, Read, Read];
        let commands = accesses.map(|access| (1, 0..8, access));
        assert_eq!(barriers(&commands), [false, false, true, true, true, false]);
    }

    #[test]
    fn other_allocations_and_ranges_do_not_collide() {
        let commands = [
            (1, 0..8, Write),
            (2, 0..8, Write),
            (1, 8..16, Write),
            (1, 7..8, Read),
        ];
        assert_eq!(barriers(&commands), [false, false, false, true]);
    }

    #[test]
    fn a_command_that_may_touch_anything_stands_alone() {
        let mut hazards = Hazards::default();
        assert!(!hazards.add_everything());
        assert!(hazards.add(&[], true));
        assert!(hazards.add_everything());
    }

    #[test]
    fn unknown_memory_orders_only_commands_with_dependencies() {
        let mut hazards = Hazards::default();
        assert!(!hazards.add_unknown(&[], false));
        assert!(!hazards.add_unknown(&[], true));
        assert!(!hazards.add(&[], true));
        assert!(hazards.add(&[], false));
        assert!(!hazards.add(&[], false));
        assert!(hazards.add_unknown(&[], false));
    }
}
