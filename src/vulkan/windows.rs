//! The Vulkan buffers behind one of clast's.
//!
//! A Vulkan buffer may have no more than about 4 GiB, but an allocation may be larger. Kernels reach
//! all of it by address. Copies, fills and views must name a Vulkan buffer, so several of those, the
//! *windows*, are bound to it. They overlap, so that any range that is not too long lies within one.

use std::ops::Range;

const MIB: u64 = 1 << 20;

/// How a device's windows lie in an allocation.
#[derive(Clone, Copy, Debug)]
pub struct Windows {
    size: u64,
    /// From the start of one to that of the next.
    pub step: u64,
}

impl Windows {
    pub fn new(size: u64) -> Self {
        let step = (size / 4).next_multiple_of(MIB);
        Self { size, step }
    }

    /// The longest range that lies within a window wherever it starts.
    pub fn reach(self) -> u64 {
        self.size - self.step
    }

    /// Those of an allocation of this many bytes.
    pub fn of(self, bytes: u64) -> impl Iterator<Item = Range<u64>> {
        let last = bytes.saturating_sub(self.size).div_ceil(self.step);
        (0..=last).map(move |index| index * self.step..bytes.min(index * self.step + self.size))
    }

    /// Which of `count` windows has the range, and where it starts in that one.
    pub fn find(self, count: usize, range: Range<u64>) -> (usize, u64) {
        let index = (range.start / self.step).min(count as u64 - 1);
        let start = index * self.step;
        assert!(range.end - start <= self.size, "a range fits no window");
        (index as usize, range.start - start)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_range_within_reach_lies_in_a_window() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..1000 {
            let windows = Windows::new(random.u64(1023..=4096) * MIB);
            let bytes = random.u64(1..40 << 30);
            let all: Vec<_> = windows.of(bytes).collect();
            assert_eq!(all.len() == 1, bytes <= windows.size);
            assert_eq!(all[all.len() - 1].end, bytes);
            assert!(all.iter().all(|one| one.end - one.start <= windows.size));

            let start = random.u64(..bytes);
            let end = bytes.min(start + windows.reach());
            let (index, offset) = windows.find(all.len(), start..end);
            assert_eq!(all[index].start + offset, start);
            assert!(end <= all[index].end);
        }
    }
}
