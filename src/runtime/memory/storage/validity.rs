//! Which copies of a memory object hold each byte's current value.

use std::collections::BTreeMap;
use std::ops::Range;

/// A set of copies, one bit each. The empty set marks bytes that nothing has written.
pub type Holders = u64;

/// Runs of bytes with the same holders, by their starts. Neighbours differ, so an object that one
/// device uses is a run or two.
pub struct Validity {
    runs: BTreeMap<u64, Holders>,
    size: u64,
}

impl Validity {
    pub fn new(size: u64, holders: Holders) -> Self {
        let runs = BTreeMap::from([(0, holders)]);
        Self { runs, size }
    }

    /// The runs within `range`.
    pub fn runs(&self, range: Range<u64>) -> impl Iterator<Item = (Range<u64>, Holders)> {
        let mut later = self.runs.range(range.start + 1..);
        let mut next = Some((range.start, self.at(range.start)));
        std::iter::from_fn(move || {
            let (start, holders) = next.filter(|run| run.0 < range.end)?;
            next = later.next().map(|(&start, &holders)| (start, holders));
            Some((
                start..next.map_or(range.end, |run| run.0.min(range.end)),
                holders,
            ))
        })
    }

    pub fn update(&mut self, range: Range<u64>, change: impl Fn(Holders) -> Holders) {
        if self.runs(range.clone()).all(|run| change(run.1) == run.1) {
            return;
        }
        let mut changed: Vec<(u64, Holders)> = (self.runs(range.clone()))
            .map(|(run, holders)| (run.start, change(holders)))
            .collect();
        if range.end < self.size {
            changed.push((range.end, self.at(range.end)));
        }
        for (start, holders) in changed {
            if start > 0 && self.at(start - 1) == holders {
                self.runs.remove(&start);
            } else {
                self.runs.insert(start, holders);
            }
        }
    }

    fn at(&self, offset: u64) -> Holders {
        let run = self.runs.range(..=offset).next_back();
        run.map_or(0, |(_, &holders)| holders)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agrees_with_a_set_for_each_byte() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut model = [0; 24];
        let mut validity = Validity::new(24, 0);
        for _ in 0..3000 {
            let start = random.u64(..24);
            let range = start..random.u64(start + 1..=24);
            let (keep, add) = (random.u64(..4), random.u64(..4));
            validity.update(range.clone(), |holders| holders & keep | add);
            for byte in range {
                model[byte as usize] = model[byte as usize] & keep | add;
            }
            let start = random.u64(..24);
            let range = start..random.u64(start + 1..=24);
            let found: Vec<_> = (validity.runs(range.clone()))
                .flat_map(|(run, holders)| run.map(move |_| holders))
                .collect();
            assert_eq!(found, model[range.start as usize..range.end as usize]);
            assert_eq!(validity.runs.len(), model.chunk_by(|a, b| a == b).count());
        }
    }
}
