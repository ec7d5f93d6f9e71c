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

/// Where a timestamp goes among a stream's commands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mark {
    /// After every earlier command has ended, and before any later one starts.
    Between,
    /// When the next command can start, beside earlier ones.
    Start,
    /// When every earlier command has ended, beside later ones.
    End,
}

/// Places the device's ticks on the host's clock.
///
/// A batch runs after it was submitted and before it was seen to be done. The last placed tick
/// anchors the next batch, which is moved only as far as those two bounds demand. That follows the
/// clocks' drift, keeps durations exact, and needs no extension.
pub(super) struct DeviceClock {
    nanoseconds_per_tick: f64,
    unused_bits: u32,
    /// A tick and its time.
    anchor: Option<(u64, u64)>,
}

impl DeviceClock {
    pub fn new(nanoseconds_per_tick: f64, valid_bits: u32) -> Self {
        Self {
            nanoseconds_per_tick,
            unused_bits: 64 - valid_bits.max(1),
            anchor: None,
        }
    }

    /// Turns one batch's `ticks` into times.
    pub fn place(&mut self, ticks: &mut [u64], submitted: u64, seen_done: u64) {
        let Some(&first) = ticks.first() else {
            return;
        };
        // Commands that overlap, in one batch or two, give ticks that are out of order.
        let since = |from: u64, to: u64| {
            let ticks = (to.wrapping_sub(from) << self.unused_bits) as i64 >> self.unused_bits;
            (ticks as f64 * self.nanoseconds_per_tick) as i64
        };
        let offsets = || ticks.iter().map(|&tick| since(first, tick));
        let (earliest, latest) = (offsets().min().unwrap_or(0), offsets().max().unwrap_or(0));
        let mut lowest = submitted.saturating_add_signed(-earliest);
        let mut expected = lowest;
        if let Some((tick, time)) = self.anchor {
            let gap = since(tick, first);
            expected = time.saturating_add_signed(gap);
            if gap >= 0 {
                lowest = lowest.max(time);
            }
        }
        let start = expected
            .min(seen_done.saturating_add_signed(-latest))
            .max(lowest);
        let last = ticks[ticks.len() - 1];
        for tick in ticks.iter_mut() {
            *tick = start
                .saturating_add_signed(since(first, *tick))
                .min(seen_done.max(start));
        }
        self.anchor = Some((last, ticks[ticks.len() - 1]));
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
    fn ticks_may_be_out_of_order() {
        let mut clock = DeviceClock::new(1.0, 64);
        assert_eq!(
            placed(&mut clock, [50, 20, 90], [100, 900]),
            [130, 100, 170]
        );
        assert_eq!(placed(&mut clock, [60, 95], [110, 900]), [140, 175]);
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
