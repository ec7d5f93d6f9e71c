//! Predicts how long a launch will take, so that batches and slices can be kept short.
//!
//! Each pipeline keeps the times of its latest launches. A new launch is expected to take as long
//! as one of those, times the factors by which it has more work-items and larger arguments. For
//! example, twice the work-items and an argument four times as large give eight times the time. The
//! lowest such figure is the estimate.
//!
//! Times are in nanoseconds, and measured by the host from a batch's start until it is seen to be
//! done. That costs the device nothing, and errs on the long side.

use std::sync::Arc;

use crate::lock::{Mutex, rank};

/// What a batch is meant to take at most. Other queues and the desktop get in between two.
pub const BATCH_TIME: u64 = 30_000_000;
/// What a launch may take whole, where cutting it would leave the device partly idle. The keenest
/// watchdog, Adreno's, looks every 500 ms. A launch that nothing is known of counts as this long.
pub const LONG_TIME: u64 = 125_000_000;

/// A time says nothing about over this many times as many work-items, which may do other work.
const MAX_GROWTH: u64 = 16;
/// A time falls by at most this factor at once, since a range's parts may differ.
const MAX_FALL: u64 = 4;
const MAX_TIMINGS: usize = 32;

/// What is known of a dispatch beforehand.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Load {
    /// Its work-items, counted as at least one group for each compute unit, since fewer take no
    /// less time.
    pub items: u64,
    pub magnitudes: Magnitudes,
}

/// The logarithm of each number among a launch's arguments, any of which may count a loop's rounds.
pub type Magnitudes = [u8; 32];

#[derive(Default)]
pub struct Cost(Mutex<Timings, rank::Cost>);

/// The latest is last.
#[derive(Clone, Default)]
pub struct Timings(Vec<(Load, u64)>);

impl Load {
    /// How many times as long it may take as `timed`.
    fn factor(self, timed: Self) -> Option<f64> {
        let pairs = self.magnitudes.iter().zip(&timed.magnitudes);
        let rises = pairs.map(|(ours, theirs)| u32::from(ours.saturating_sub(*theirs)));
        let doublings = rises.sum::<u32>().min(63);
        let growth = (self.items as f64 / timed.items.max(1) as f64).max(1.0);
        (growth <= MAX_GROWTH as f64).then_some(growth * (1u64 << doublings) as f64)
    }

    fn resembles(self, other: Self) -> bool {
        self.magnitudes == other.magnitudes
            && self.items.leading_zeros() == other.items.leading_zeros()
    }
}

impl Timings {
    pub fn estimate(&self, load: Load) -> Option<u64> {
        let bound = |&(timed, time): &(Load, u64)| Some((time as f64 * load.factor(timed)?) as u64);
        self.0.iter().filter_map(bound).min()
    }

    /// Whether such a load was itself timed.
    pub fn has(&self, load: Load) -> bool {
        self.0.iter().any(|(timed, _)| timed.resembles(load))
    }

    pub fn note(&mut self, load: Load, mut time: u64) {
        if let Some(index) = self.0.iter().rposition(|(timed, _)| timed.resembles(load)) {
            time = time.max(self.0.remove(index).1 / MAX_FALL);
        } else if self.0.len() == MAX_TIMINGS {
            self.0.remove(0);
        }
        // No older time may promise less for this load than it took.
        for (timed, theirs) in &mut self.0 {
            let least = load
                .factor(*timed)
                .map_or(0.0, |factor| time as f64 / factor);
            *theirs = (*theirs).max(least as u64);
        }
        self.0.push((load, time));
    }
}

impl Cost {
    pub fn timings(&self) -> impl std::ops::DerefMut<Target = Timings> {
        self.0.lock()
    }
}

/// Work that is about to be recorded, and the time that it is expected to take.
#[derive(Clone, Copy)]
pub struct Forecast<'a> {
    pub cost: &'a Arc<Cost>,
    pub load: Load,
    pub time: u64,
    /// It has work for every compute unit, so that little would be gained by running others beside it.
    pub is_wide: bool,
}

/// The part of a batch's `elapsed` time that is put down to the batch itself, if earlier batches of
/// other streams ended `waited` after its start. It may have run beside them and not behind them,
/// so some of the time always counts.
pub fn own_time(elapsed: u64, waited: u64) -> u64 {
    (elapsed.saturating_sub(waited.min(4 * LONG_TIME))).max(elapsed / 64)
}

/// The forecasts for the launches in some batches. Once those have ended, the measured time is
/// shared out among the launches' pipelines.
#[derive(Default)]
pub(super) struct Bill {
    /// Each with the time for one launch.
    items: Vec<(Arc<Cost>, Load, u64)>,
    total: u64,
    busy: u64,
}

impl Bill {
    pub fn total(&self) -> u64 {
        self.total
    }

    /// The part of the total that wide work takes.
    pub fn busy(&self) -> u64 {
        self.busy
    }

    pub fn add(&mut self, forecast: Forecast<'_>) {
        let (cost, load, time) = (forecast.cost, forecast.load, forecast.time.max(1));
        self.busy += if forecast.is_wide { time } else { 0 };
        self.total += time;
        let is_same = |last: &(Arc<Cost>, Load, u64)| Arc::ptr_eq(&last.0, cost) && last.1 == load;
        if !self.items.last().is_some_and(is_same) {
            self.items.push((cost.clone(), load, time));
        }
    }

    pub fn absorb(&mut self, other: &mut Self) {
        self.total += std::mem::take(&mut other.total);
        self.busy += std::mem::take(&mut other.busy);
        self.items.append(&mut other.items);
    }

    /// Shares out the time that it all took in proportion to the forecasts, and starts afresh.
    pub fn settle(&mut self, elapsed: u64) {
        let scale = elapsed as f64 / std::mem::take(&mut self.total) as f64;
        self.busy = 0;
        for (cost, load, time) in self.items.drain(..) {
            cost.timings().note(load, (time as f64 * scale) as u64);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn load(items: u64, magnitude: u8) -> Load {
        let mut magnitudes = Magnitudes::default();
        magnitudes[3] = magnitude;
        Load { items, magnitudes }
    }

    #[test]
    fn a_time_covers_smaller_loads_and_scales_to_somewhat_larger_ones() {
        let mut timings = Timings::default();
        assert_eq!(timings.estimate(load(100, 5)), None);
        timings.note(load(100, 5), 1000);
        let loads = [load(10, 0), load(400, 5), load(200, 8), load(1700, 5)];
        let expected = [Some(1000), Some(4000), Some(16000), None];
        assert_eq!(loads.map(|load| timings.estimate(load)), expected);
    }

    #[test]
    fn an_estimate_rises_at_once_and_falls_by_steps() {
        let mut timings = Timings::default();
        timings.note(load(100, 0), 10);
        timings.note(load(800, 0), 80);
        timings.note(load(200, 0), 6400);
        assert_eq!(timings.estimate(load(200, 0)), Some(6400));
        timings.note(load(200, 0), 20);
        assert_eq!(timings.estimate(load(200, 0)), Some(1600));
    }

    #[test]
    fn a_batchs_time_is_shared_out_as_it_was_forecast() {
        let (costs, load) = ([(); 2].map(|()| Arc::<Cost>::default()), load(1, 0));
        let mut bill = Bill::default();
        for (cost, time) in [(&costs[0], 10), (&costs[0], 10), (&costs[1], 30)] {
            bill.add(Forecast {
                cost,
                load,
                time,
                is_wide: true,
            });
        }
        bill.settle(100);
        let estimates = costs.map(|cost| cost.timings().estimate(load));
        assert_eq!((estimates, bill.total()), ([Some(20), Some(60)], 0));
    }
}
