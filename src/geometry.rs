//! Boxes of bytes, and where they lie in linear memory.

use std::ops::Range;

/// The size of a box: bytes in a row, rows in a slice, and slices. None is 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Extent {
    pub width: u64,
    pub rows: u64,
    pub slices: u64,
}

/// A byte in a row, a row, and a slice.
pub type Origin = [u64; 3];

/// Where a box starts in linear memory, and how far apart its rows and slices are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout {
    pub offset: u64,
    pub row_pitch: u64,
    pub slice_pitch: u64,
}

impl Extent {
    /// One row.
    pub fn linear(width: u64) -> Self {
        Self::from([width, 1, 1])
    }

    pub fn bytes(self) -> u64 {
        self.width * self.rows * self.slices
    }

    /// The layout without gaps.
    pub fn packed(self) -> Layout {
        Layout {
            offset: 0,
            row_pitch: self.width,
            slice_pitch: self.width * self.rows,
        }
    }

    /// Cuts the box into boxes of at most `limit` bytes. Only rows longer than that are cut, at
    /// multiples of it.
    pub fn pieces(self, limit: u64) -> impl Iterator<Item = (Origin, Extent)> + Send {
        let width = self.width.min(limit);
        let rows = (limit / self.width).clamp(1, self.rows);
        let slices = (limit / (self.width * self.rows)).clamp(1, self.slices);
        let steps = |total: u64, step: u64| {
            (0..total)
                .step_by(step as usize)
                .map(move |at| (at, step.min(total - at)))
        };
        steps(self.slices, slices).flat_map(move |(z, slices)| {
            steps(self.rows, rows).flat_map(move |(y, rows)| {
                steps(self.width, width)
                    .map(move |(x, width)| ([x, y, z], Self::from([width, rows, slices])))
            })
        })
    }

    /// The runs of bytes that are contiguous in both layouts: each one's two offsets and its size.
    pub fn runs(self, from: Layout, to: Layout) -> impl Iterator<Item = (u64, u64, u64)> {
        let Self {
            mut width,
            mut rows,
            mut slices,
        } = self;
        if rows == 1 || (from.row_pitch == width && to.row_pitch == width) {
            (width, rows) = (width * rows, 1);
            if from.slice_pitch == width && to.slice_pitch == width {
                (width, slices) = (width * slices, 1);
            }
        }
        (0..slices).flat_map(move |z| {
            (0..rows).map(move |y| (from.at([0, y, z]).offset, to.at([0, y, z]).offset, width))
        })
    }
}

impl From<[u64; 3]> for Extent {
    fn from([width, rows, slices]: [u64; 3]) -> Self {
        Self {
            width,
            rows,
            slices,
        }
    }
}

impl Layout {
    /// The layout of a box that starts at `origin` of this one.
    pub fn at(self, [x, y, z]: Origin) -> Self {
        self.shifted(x + y * self.row_pitch + z * self.slice_pitch)
    }

    pub fn shifted(self, bytes: u64) -> Self {
        Self {
            offset: self.offset + bytes,
            ..self
        }
    }

    /// From the box's first byte to its last.
    pub fn span(self, extent: Extent) -> Range<u64> {
        let end = [extent.width, extent.rows - 1, extent.slices - 1];
        self.offset..self.at(end).offset
    }

    pub fn is_contiguous(self, extent: Extent) -> bool {
        self.span(extent).end - self.offset == extent.bytes()
    }

    /// The end of a box at `origin`, unless it is beyond what 64 bits can count.
    pub fn checked_end(self, [x, y, z]: Origin, extent: Extent) -> Option<u64> {
        let row = y.checked_add(extent.rows - 1)?;
        let slice = z.checked_add(extent.slices - 1)?;
        (self.offset.checked_add(x)?)
            .checked_add(extent.width)?
            .checked_add(row.checked_mul(self.row_pitch)?)?
            .checked_add(slice.checked_mul(self.slice_pitch)?)
    }

    /// Whether a box in this layout and one in `other` share a byte.
    pub fn overlaps(self, extent: Extent, other: Self, other_extent: Extent) -> bool {
        let (a, b) = (self.span(extent), other.span(other_extent));
        if a.end <= b.start || b.end <= a.start {
            return false;
        }
        // Both lists of runs ascend, so they can be merged.
        let mut theirs = other_extent.runs(other, other).peekable();
        extent.runs(self, self).any(|(start, _, size)| {
            while theirs.next_if(|run| run.0 + run.2 <= start).is_some() {}
            theirs.peek().is_some_and(|run| run.0 < start + size)
        })
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    fn random_box(random: &mut fastrand::Rng) -> (Extent, [Layout; 2]) {
        let extent = Extent::from([(); 3].map(|()| random.u64(1..6)));
        let layouts = [(); 2].map(|()| {
            let row_pitch = extent.width + random.u64(0..3) * random.u64(0..5);
            Layout {
                offset: random.u64(0..40),
                row_pitch,
                slice_pitch: row_pitch * (extent.rows + random.u64(0..2)),
            }
        });
        (extent, layouts)
    }

    fn offsets(layout: Layout, extent: Extent) -> Vec<u64> {
        let (width, rows) = (extent.width, extent.rows);
        (0..extent.bytes())
            .map(|n| layout.at([n % width, n / width % rows, n / width / rows]))
            .map(|layout| layout.offset)
            .collect()
    }

    #[test]
    fn pieces_and_runs_cover_each_byte_once() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let (extent, [from, to]) = random_box(&mut random);
            let limit = random.u64(1..60);
            let mut moved = Vec::new();
            for (origin, piece) in extent.pieces(limit) {
                assert!(piece.bytes() <= limit);
                for (from, to, size) in piece.runs(from.at(origin), to.at(origin)) {
                    moved.extend((from..from + size).zip(to..));
                }
            }
            let expected = offsets(from, extent).into_iter().zip(offsets(to, extent));
            assert_eq!(moved, expected.collect::<Vec<_>>());
        }
    }

    #[test]
    fn overlap_is_exact() {
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..2000 {
            let (extent, [a, b]) = random_box(&mut random);
            let [first, second] = [a, b].map(|at| BTreeSet::from_iter(offsets(at, extent)));
            assert_eq!(a.overlaps(extent, b, extent), !first.is_disjoint(&second));
        }
    }
}
