//! A launch's index space, its work-group size, and the dispatches that cover it.

use smallvec::SmallVec;

use crate::runtime::program::USUAL_GROUP;

/// A group is at most this wide while higher dimensions can fill it, which keeps it compact.
const COMPACT_WIDTH: u64 = 32;
/// The most work-items in a dispatch. It keeps IDs in 31 bits.
pub const MAX_DISPATCH_ITEMS: u64 = 1 << 30;

/// Dimensions beyond the launch's have a size of 1 and an offset of 0. No size is 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Range {
    pub dimensions: u32,
    pub offset: [u64; 3],
    pub global: [u64; 3],
    pub local: [u32; 3],
    /// In this many dimensions the range is rounded up to whole groups. The shader turns away the
    /// work-items that are too many.
    pub guarded: u8,
    /// The most work-items in a dispatch, which still has at least one group.
    pub max_items: u64,
}

/// One dispatch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Piece {
    /// The index of its part.
    pub part: usize,
    /// Its first work-item, without the global offset.
    pub first_item: [u64; 3],
    pub first_group: [u64; 3],
    pub groups: [u32; 3],
    /// Its size in work-items, without those that fill up its last groups.
    pub extent: [u32; 3],
    pub items: u64,
}

/// A box of a range in which all groups have one size.
#[derive(Clone, Copy)]
pub struct Part {
    pub size: [u32; 3],
    /// In groups, as is where it starts.
    count: [u64; 3],
    start: [u64; 3],
}

/// Most ranges have one.
pub type Parts = SmallVec<[Part; 1]>;

/// How far the dispatches have come, part by part and row by row.
#[derive(Clone, Copy, Default)]
pub struct Cursor {
    part: usize,
    group: [u64; 3],
    /// The work-items before it.
    pub items: u64,
}

impl Cursor {
    /// The work-items of the next group. `parts` are the range's own.
    pub fn group_items(&self, parts: &[Part]) -> u64 {
        parts[self.part].size.into_iter().map(u64::from).product()
    }
}

impl Range {
    pub fn group_count(&self, dimension: usize) -> u64 {
        self.global[dimension].div_ceil(self.local[dimension].into())
    }

    fn rounded(&self) -> [u64; 3] {
        std::array::from_fn(|d| match d < self.guarded.into() {
            true => self.group_count(d).saturating_mul(self.local[d].into()),
            false => self.global[d],
        })
    }

    /// Those that fill up the last groups count too.
    pub fn items(&self) -> u64 {
        self.rounded().into_iter().fold(1, u64::saturating_mul)
    }

    /// The full groups come first.
    pub fn parts(&self) -> Parts {
        let global = self.rounded();
        let full: [u64; 3] = std::array::from_fn(|d| global[d] / u64::from(self.local[d]));
        let rest: [u64; 3] = std::array::from_fn(|d| global[d] % u64::from(self.local[d]));
        let tails = (0..3).map(|d| usize::from(rest[d] > 0) << d).sum::<usize>();
        let mut parts = Parts::new();
        for corner in (0..tails + 1).filter(|corner| corner & !tails == 0) {
            let (mut size, mut count, mut start) = (self.local, full, [0; 3]);
            for d in (0..3).filter(|d| corner >> d & 1 == 1) {
                (size[d], count[d], start[d]) = (rest[d] as u32, 1, full[d]);
            }
            if !count.contains(&0) {
                parts.push(Part { size, count, start });
            }
        }
        parts
    }

    /// The largest dispatch at the cursor that has at most `items` work-items, or else one group.
    /// `parts` are the range's own, and the cursor is not at their end.
    pub fn cut(&self, parts: &[Part], at: &mut Cursor, items: u64, max_groups: [u32; 3]) -> Piece {
        let (Part { size, count, start }, first) = (parts[at.part], at.group);
        let group: u64 = size.into_iter().map(u64::from).product();
        let mut room = (items.min(self.max_items) / group).max(1);
        let mut groups = [1; 3];
        // Only whole rows stack up, and whole planes.
        for d in 0..3 {
            groups[d] = (count[d] - first[d]).min(max_groups[d].into()).min(room);
            room /= groups[d];
            at.group[d] += groups[d];
            if groups[d] < count[d] {
                break;
            }
        }
        let first_group = std::array::from_fn(|d| start[d] + first[d]);
        let first_item = std::array::from_fn(|d| first_group[d] * u64::from(self.local[d]));
        let piece = Piece {
            part: at.part,
            first_item,
            first_group,
            groups: groups.map(|count| count as u32),
            extent: std::array::from_fn(|d| {
                (groups[d] * u64::from(size[d])).min(self.global[d] - first_item[d]) as u32
            }),
            items: group * groups.iter().product::<u64>(),
        };
        for d in 0..3 {
            if at.group[d] < count[d] {
                break;
            }
            at.group[d] = 0;
            match at.group.get_mut(d + 1) {
                Some(next) => *next = first[d + 1] + groups[d + 1],
                None => at.part += 1,
            }
        }
        at.items += piece.items;
        piece
    }
}

/// Chooses work-group sizes for one kernel on one device.
pub struct Chooser {
    pub simd_width: u32,
    pub max_sizes: [u32; 3],
    pub compute_units: u32,
    pub max_group: u64,
    /// Groups shrink down to this while some compute units would get none.
    pub small_group: u64,
}

impl Chooser {
    /// A size that divides `global`. In the first `guarded` dimensions it need not, and is a power
    /// of two.
    pub fn choose(&self, global: [u64; 3], guarded: u8) -> [u32; 3] {
        let items = global.into_iter().fold(1, u64::saturating_mul);
        let share = (items / u64::from(self.compute_units.max(1)))
            .min(USUAL_GROUP.into())
            .max(self.small_group);
        let budget = (1 << share.ilog2()).min(self.max_group).max(1);
        let fit = |d: usize, cap: u64| {
            let cap = cap.min(self.max_sizes[d].into());
            match d < guarded.into() {
                true => 1 << global[d].min(cap).ilog2(),
                false => self.divisor(global[d], cap),
            }
        };
        let (mut y, mut z) = (1, 1);
        if global[1] > 1 || global[2] > 1 {
            let rows = budget / fit(0, budget.min(COMPACT_WIDTH));
            y = fit(1, rows);
            z = fit(2, rows / y);
        }
        [fit(0, budget / (y * z)), y, z].map(|size| size as u32)
    }

    /// The best divisor of `size` up to `cap`.
    fn divisor(&self, size: u64, cap: u64) -> u64 {
        if size <= cap || size.is_multiple_of(cap) {
            return size.min(cap);
        }
        let simd = u64::from(self.simd_width);
        let mut whole_waves = (1..=cap / simd).rev().map(|waves| waves * simd);
        (whole_waves.find(|&n| size.is_multiple_of(n) && 4 * n >= cap))
            .or_else(|| (1..=cap).rev().find(|&n| size.is_multiple_of(n)))
            .unwrap_or(1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_pieces_cover_each_work_item_once() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..300 {
            let range = Range {
                dimensions: 3,
                offset: [0; 3],
                global: [(); 3].map(|()| random.u64(1..12)),
                local: [(); 3].map(|()| random.u32(1..6)),
                guarded: random.u8(0..4),
                max_items: random.u64(1..500),
            };
            let max_groups = [(); 3].map(|()| random.u32(1..5));
            let mut seen = Vec::new();
            let (parts, mut cursor) = (range.parts(), Cursor::default());
            while cursor.items < range.items() {
                let piece = range.cut(&parts, &mut cursor, random.u64(1..600), max_groups);
                let size = parts[piece.part].size;
                assert!(piece.items <= range.max_items || piece.groups == [1; 3]);
                let span = |d: usize| {
                    assert!(piece.groups[d] <= max_groups[d]);
                    assert_eq!(piece.extent[d].div_ceil(size[d]), piece.groups[d]);
                    assert!(d < range.guarded.into() || piece.extent[d].is_multiple_of(size[d]));
                    piece.first_item[d]..piece.first_item[d] + u64::from(piece.extent[d])
                };
                for x in span(0) {
                    seen.extend(span(1).flat_map(|y| span(2).map(move |z| [x, y, z])));
                }
            }
            seen.sort();
            let [width, height, depth] = range.global;
            let rows = (0..width).flat_map(|x| (0..height).map(move |y| (x, y)));
            let all: Vec<_> = rows
                .flat_map(|(x, y)| (0..depth).map(move |z| [x, y, z]))
                .collect();
            assert_eq!(seen, all, "{range:?}");
        }
    }

    const GPU: Chooser = Chooser {
        simd_width: 32,
        max_sizes: [1024, 1024, 64],
        compute_units: 132,
        max_group: 1024,
        small_group: 64,
    };

    #[test]
    fn chosen_groups_are_full_and_compact() {
        assert_eq!(GPU.choose([1 << 20, 1, 1], 0), [256, 1, 1]);
        assert_eq!(GPU.choose([1_000_000, 1, 1], 0), [160, 1, 1]);
        assert_eq!(GPU.choose([1920, 1080, 1], 0), [32, 8, 1]);
        assert_eq!(GPU.choose([1024, 1021, 1], 0), [256, 1, 1]);
        assert_eq!(GPU.choose([1024, 1, 1], 0), [64, 1, 1]);
        assert_eq!(GPU.choose([1_000_003, 1, 1], 3), [256, 1, 1]);
        assert_eq!(GPU.choose([1921, 1081, 1], 3), [32, 8, 1]);
    }

    #[test]
    fn a_chosen_group_fills_a_wide_wave() {
        let adreno = Chooser {
            simd_width: 128,
            compute_units: 6,
            small_group: 128,
            ..GPU
        };
        assert_eq!(adreno.choose([512, 1, 1], 0), [128, 1, 1]);
        assert_eq!(adreno.choose([700, 1, 1], 3), [128, 1, 1]);
        assert_eq!(adreno.choose([1 << 20, 1, 1], 0), [256, 1, 1]);
    }

    #[test]
    fn chosen_groups_keep_to_the_limits() {
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..2000 {
            let chooser = Chooser {
                max_group: random.u64(1..300),
                ..GPU
            };
            let global = [(); 3].map(|()| {
                if random.bool() {
                    1
                } else {
                    random.u64(1..3000)
                }
            });
            let dividing = chooser.choose(global, 0);
            assert!((0..3).all(|d| global[d].is_multiple_of(dividing[d].into())));
            for local in [dividing, chooser.choose(global, 3)] {
                assert!((1..=chooser.max_group).contains(&local.iter().product::<u32>().into()));
                assert!(local[2] <= GPU.max_sizes[2]);
            }
        }
    }

    #[test]
    fn a_huge_range_is_cut_into_bounded_dispatches() {
        let range = Range {
            dimensions: 2,
            offset: [0; 3],
            global: [1 << 32, 2, 1],
            local: [256, 1, 1],
            guarded: 0,
            max_items: MAX_DISPATCH_ITEMS,
        };
        let (parts, mut cursor) = (range.parts(), Cursor::default());
        for _ in 0..8 {
            let piece = range.cut(&parts, &mut cursor, u64::MAX, [u32::MAX; 3]);
            assert_eq!(piece.groups, [1 << 22, 1, 1]);
        }
        assert_eq!(cursor.items, range.items());
    }
}
