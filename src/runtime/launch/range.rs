//! A launch's index space, its work-group size, and the dispatches that cover it.

/// The work-group size that suits most kernels.
const PREFERRED_GROUP: u64 = 256;
/// Groups shrink down to this while some compute units would get none.
const SMALLEST_GROUP: u64 = 64;
/// A group is at most this wide while higher dimensions can fill it, which keeps it compact.
const COMPACT_WIDTH: u64 = 32;
/// The most work-items in a dispatch. It keeps IDs in 31 bits, and a submission short of a desktop
/// GPU's watchdog.
pub const MAX_DISPATCH_ITEMS: u64 = 1 << 30;

/// Dimensions beyond the launch's have a size of 1 and an offset of 0. No size is 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Range {
    pub dimensions: u32,
    pub offset: [u64; 3],
    pub global: [u64; 3],
    pub local: [u32; 3],
    /// The kernel cannot tell, so what is left after the full groups runs in groups of one. Every
    /// such range then shares a few pipelines.
    pub single_tails: bool,
    /// The most work-items in a dispatch, which still has at least one group.
    pub max_items: u64,
}

/// One dispatch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Piece {
    /// Its first work-item, without the global offset.
    pub first_item: [u64; 3],
    pub first_group: [u64; 3],
    pub groups: [u32; 3],
}

impl Range {
    pub fn group_count(&self, dimension: usize) -> u64 {
        self.global[dimension].div_ceil(self.local[dimension].into())
    }

    /// The boxes in which all groups have one size: that size, and the dispatches of the box.
    pub fn parts(
        &self,
        max_groups: [u32; 3],
    ) -> impl Iterator<Item = ([u32; 3], impl Iterator<Item = Piece>)> {
        let Self {
            global,
            local,
            single_tails,
            max_items,
            ..
        } = *self;
        let full: [u64; 3] = std::array::from_fn(|d| global[d] / u64::from(local[d]));
        let rest: [u64; 3] = std::array::from_fn(|d| global[d] % u64::from(local[d]));
        let tails = (0..3).map(|d| usize::from(rest[d] > 0) << d).sum::<usize>();
        (0..=tails)
            .filter(move |corner| corner & !tails == 0)
            .filter_map(move |corner| {
                let (mut size, mut count, mut start) = (local, full, [0; 3]);
                for d in (0..3).filter(|d| corner >> d & 1 == 1) {
                    (size[d], count[d]) = if single_tails {
                        (1, rest[d])
                    } else {
                        (rest[d] as u32, 1)
                    };
                    start[d] = full[d];
                }
                let place = move |group: [u64; 3], groups| Piece {
                    first_item: std::array::from_fn(|d| {
                        start[d] * u64::from(local[d]) + group[d] * u64::from(size[d])
                    }),
                    first_group: std::array::from_fn(|d| start[d] + group[d]),
                    groups,
                };
                (!count.contains(&0)).then(|| {
                    (
                        size,
                        split(count, size, max_groups, max_items)
                            .map(move |(at, groups)| place(at, groups)),
                    )
                })
            })
    }
}

/// Cuts `count` groups of `size` into boxes within the limits: each one's corner and extent.
fn split(
    count: [u64; 3],
    size: [u32; 3],
    max_groups: [u32; 3],
    max_items: u64,
) -> impl Iterator<Item = ([u64; 3], [u32; 3])> {
    let mut room = (max_items / size.iter().map(|&n| u64::from(n)).product::<u64>()).max(1);
    let step: [u64; 3] = std::array::from_fn(|d| {
        let step = count[d].min(max_groups[d].into()).min(room);
        room /= step;
        step
    });
    let next = move |corner: &[u64; 3]| {
        let d = (0..3).find(|&d| count[d] - corner[d] > step[d])?;
        let mut corner = *corner;
        corner[..d].fill(0);
        corner[d] += step[d];
        Some(corner)
    };
    std::iter::successors(Some([0; 3]), next).map(move |corner| {
        (
            corner,
            std::array::from_fn(|d| step[d].min(count[d] - corner[d]) as u32),
        )
    })
}

/// Chooses work-group sizes for one kernel on one device.
pub struct Chooser {
    pub simd_width: u32,
    pub max_sizes: [u32; 3],
    pub compute_units: u32,
    pub max_group: u64,
}

impl Chooser {
    /// A size that divides `global`.
    pub fn dividing(&self, global: [u64; 3]) -> [u32; 3] {
        let simd = u64::from(self.simd_width);
        self.choose(global, |size, cap| {
            if size <= cap || size.is_multiple_of(cap) {
                return size.min(cap);
            }
            let mut whole_waves = (1..=cap / simd).rev().map(|waves| waves * simd);
            (whole_waves.find(|&n| size.is_multiple_of(n) && 4 * n >= cap))
                .or_else(|| (1..=cap).rev().find(|&n| size.is_multiple_of(n)))
                .unwrap_or(1)
        })
    }

    /// Powers of two, for a kernel that cannot tell that they leave a remainder.
    pub fn regular(&self, global: [u64; 3]) -> [u32; 3] {
        self.choose(global, |size, cap| {
            let fitting = 1 << size.min(cap).ilog2();
            let dividing = fitting.min(1 << size.trailing_zeros());
            // A smaller group that needs no second dispatch is worth more, up to a point.
            if 4 * dividing >= fitting {
                dividing
            } else {
                fitting
            }
        })
    }

    /// `fit` gives one dimension's size from its global size and the most that it may be.
    fn choose(&self, global: [u64; 3], fit: impl Fn(u64, u64) -> u64) -> [u32; 3] {
        let items = global
            .iter()
            .fold(1, |all: u64, &size| all.saturating_mul(size));
        let share =
            (items / u64::from(self.compute_units.max(1))).clamp(SMALLEST_GROUP, PREFERRED_GROUP);
        let budget = (1 << share.ilog2()).min(self.max_group).max(1);
        let fit = |d: usize, cap: u64| fit(global[d], cap.min(self.max_sizes[d].into()));
        let (mut y, mut z) = (1, 1);
        if global[1] > 1 || global[2] > 1 {
            let rows = budget / fit(0, budget.min(COMPACT_WIDTH));
            y = fit(1, rows);
            z = fit(2, rows / y);
        }
        [fit(0, budget / (y * z)), y, z].map(|size| size as u32)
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
                single_tails: random.bool(),
                max_items: random.u64(1..500),
            };
            let max_groups = [(); 3].map(|()| random.u32(1..5));
            let mut seen = Vec::new();
            for (size, pieces) in range.parts(max_groups) {
                for piece in pieces {
                    let span = |d: usize| {
                        assert!(piece.groups[d] <= max_groups[d]);
                        assert!(
                            range.single_tails
                                || piece.first_group[d] * u64::from(range.local[d])
                                    == piece.first_item[d]
                        );
                        piece.first_item[d]
                            ..piece.first_item[d] + u64::from(piece.groups[d] * size[d])
                    };
                    for x in span(0) {
                        seen.extend(span(1).flat_map(|y| span(2).map(move |z| [x, y, z])));
                    }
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
    };

    #[test]
    fn chosen_groups_are_full_and_compact() {
        assert_eq!(GPU.dividing([1 << 20, 1, 1]), [256, 1, 1]);
        assert_eq!(GPU.dividing([1_000_000, 1, 1]), [160, 1, 1]);
        assert_eq!(GPU.dividing([1920, 1080, 1]), [32, 8, 1]);
        assert_eq!(GPU.dividing([1024, 1021, 1]), [256, 1, 1]);
        assert_eq!(GPU.dividing([1024, 1, 1]), [64, 1, 1]);
        assert_eq!(GPU.regular([1_000_003, 1, 1]), [256, 1, 1]);
        assert_eq!(GPU.regular([1921, 1081, 1]), [32, 8, 1]);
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
            let dividing = chooser.dividing(global);
            assert!((0..3).all(|d| global[d].is_multiple_of(dividing[d].into())));
            for local in [dividing, chooser.regular(global)] {
                assert!((1..=chooser.max_group).contains(&local.iter().product::<u32>().into()));
                assert!(local[2] <= GPU.max_sizes[2]);
            }
        }
    }

    #[test]
    fn a_huge_range_is_cut_into_bounded_dispatches() {
        let pieces: Vec<_> = split([1 << 24, 2, 1], [256, 1, 1], [u32::MAX; 3], 1 << 30).collect();
        assert_eq!(pieces.len(), 8);
        assert!(pieces.iter().all(|(_, groups)| *groups == [1 << 22, 1, 1]));
    }
}
