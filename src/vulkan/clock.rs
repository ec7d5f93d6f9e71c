//! One time base, the host's monotonic clock, and the device's timestamps brought onto it.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

pub use crate::trace::now;

/// A time by [`now`] that is filled in later; 0 until then.
#[derive(Debug, Default)]
pub struct Stamp(AtomicU64);

impl Stamp {
    pub fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }

    pub fn set(&self, time: u64) {
        self.0.store(time, Relaxed);
    }
}

/// Places the device's ticks on the host's clock.
///
/// A batch runs after it was submitted and before it was seen to be done. The last placed tick
/// anchors the next batch, which is moved only as far as those two bounds demand. That follows the
/// clocks' drift, keeps durations exact, and needs no extension.
pub(super) struct DeviceClock {
    nanoseconds_per_tick: f64,
    tick_mask: u64,
    /// A tick and its time.
    anchor: Option<(u64, u64)>,
}

impl DeviceClock {
    pub fn new(nanoseconds_per_tick: f64, valid_bits: u32) -> Self {
        Self {
            nanoseconds_per_tick,
            tick_mask: u64::MAX.unbounded_shr(64 - valid_bits),
            anchor: None,
        }
    }

    /// Turns one batch's `ticks`, in order, into times.
    pub fn place(&mut self, ticks: &mut [u64], submitted: u64, seen_done: u64) {
        let (Some(&first), Some(&last)) = (ticks.first(), ticks.last()) else {
            return;
        };
        let between = |from: u64, to: u64| {
            ((to.wrapping_sub(from) & self.tick_mask) as f64 * self.nanoseconds_per_tick) as u64
        };
        let (expected, floor) = match self.anchor {
            Some((tick, time)) => (
                time.saturating_add(between(tick, first)),
                time.max(submitted),
            ),
            None => (submitted, submitted),
        };
        let start = expected
            .min(seen_done.saturating_sub(between(first, last)))
            .max(floor);
        for tick in ticks.iter_mut() {
            *tick = start
                .saturating_add(between(first, *tick))
                .min(seen_done.max(start));
        }
        self.anchor = ticks.last().map(|&time| (last, time));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn placed<const N: usize>(
        clock: &mut DeviceClock,
        mut ticks: [u64; N],
        bounds: [u64; 2],
    ) -> [u64; N] {
        clock.place(&mut ticks, bounds[0], bounds[1]);
        ticks
    }

    #[test]
    fn distances_are_kept_across_batches() {
        let mut clock = DeviceClock::new(2.0, 64);
        assert_eq!(placed(&mut clock, [10, 20], [1000, 2000]), [1000, 1020]);
        assert_eq!(placed(&mut clock, [100, 150], [1010, 2000]), [1180, 1280]);
    }

    #[test]
    fn a_batch_stays_between_its_submission_and_its_end() {
        let mut clock = DeviceClock::new(1.0, 64);
        placed(&mut clock, [0, 10], [1000, 2000]);
        assert_eq!(placed(&mut clock, [20, 30], [3000, 4000]), [3000, 3010]);
        assert_eq!(placed(&mut clock, [9000, 9050], [5000, 6000]), [5950, 6000]);
    }

    #[test]
    fn ticks_may_wrap() {
        let mut clock = DeviceClock::new(1.0, 36);
        assert_eq!(
            placed(&mut clock, [(1 << 36) - 5, 5], [100, 200]),
            [100, 110]
        );
    }
}
