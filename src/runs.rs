//! A number for each byte of a range, kept as runs of bytes that have the same one.

use std::collections::BTreeMap;
use std::ops::Range;

pub struct Runs {
    /// By their starts. Neighbours differ.
    runs: BTreeMap<u64, u64>,
    size: u64,
}

impl Runs {
    pub fn new(size: u64, value: u64) -> Self {
        let runs = BTreeMap::from([(0, value)]);
        Self { runs, size }
    }

    /// The runs within `range`.
    pub fn runs(&self, range: Range<u64>) -> impl Iterator<Item = (Range<u64>, u64)> {
        let mut later = self.runs.range(range.start + 1..);
        let mut next = Some((range.start, self.at(range.start)));
        std::iter::from_fn(move || {
            let (start, value) = next.filter(|run| run.0 < range.end)?;
            next = later.next().map(|(&start, &value)| (start, value));
            Some((
                start..next.map_or(range.end, |run| run.0.min(range.end)),
                value,
            ))
        })
    }

    /// Whether every number within `range` passes the test.
    pub fn all(&self, range: Range<u64>, test: impl Fn(u64) -> bool) -> bool {
        match self.runs.first_key_value() {
            Some((_, &value)) if self.runs.len() == 1 => range.is_empty() || test(value),
            _ => self.runs(range).all(|run| test(run.1)),
        }
    }

    pub fn update(&mut self, range: Range<u64>, change: impl Fn(u64) -> u64) {
        if self.all(range.clone(), |value| change(value) == value) {
            return;
        }
        let mut changed: Vec<(u64, u64)> = (self.runs(range.clone()))
            .map(|(run, value)| (run.start, change(value)))
            .collect();
        if range.end < self.size {
            changed.push((range.end, self.at(range.end)));
        }
        for (start, value) in changed {
            if start > 0 && self.at(start - 1) == value {
                self.runs.remove(&start);
            } else {
                self.runs.insert(start, value);
            }
        }
    }

    fn at(&self, offset: u64) -> u64 {
        let run = self.runs.range(..=offset).next_back();
        run.map_or(0, |(_, &value)| value)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agrees_with_a_number_for_each_byte() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut model = [0; 24];
        let mut runs = Runs::new(24, 0);
        for _ in 0..3000 {
            let start = random.u64(..24);
            let range = start..random.u64(start + 1..=24);
            let (keep, add) = (random.u64(..4), random.u64(..4));
            runs.update(range.clone(), |value| value & keep | add);
            for byte in range {
                model[byte as usize] = model[byte as usize] & keep | add;
            }
            let start = random.u64(..24);
            let range = start..random.u64(start + 1..=24);
            let found: Vec<_> = (runs.runs(range.clone()))
                .flat_map(|(run, value)| run.map(move |_| value))
                .collect();
            assert_eq!(found, model[range.start as usize..range.end as usize]);
            assert_eq!(runs.runs.len(), model.chunk_by(|a, b| a == b).count());
        }
    }
}
