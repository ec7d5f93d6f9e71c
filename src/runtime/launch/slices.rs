//! Keeps each submission short, so that the GPU's watchdog does not reset it and other work gets a
//! turn. A long launch runs in *slices* of whole work-groups, each sized from the times of those
//! before it.

use std::sync::Arc;

use clast_binary::shader::Shader;

use crate::runtime::kernel::Value;
use crate::vulkan::cost::{BATCH_TIME, Cost, Forecast, LONG_TIME, Load, Magnitudes, Timings};

/// The most work-items and work-groups that any GPU's compute unit holds at once.
const ITEMS_PER_UNIT: u64 = 2048;
const GROUPS_PER_UNIT: u64 = 32;
/// The device falls partly idle at a slice's end. That costs little if the slice has filled it this
/// many times.
const FILLINGS: u64 = 8;

/// All sizes are in work-items.
#[derive(Clone, Copy, Debug)]
pub struct Slicer {
    /// One work-group for each compute unit. Less takes no less time.
    narrow: u64,
    /// What fills the device.
    full: u64,
    /// The smallest slice.
    least: u64,
    magnitudes: Magnitudes,
}

/// The logarithm of each number among the arguments, since any of them may be a loop's count. Types
/// are not known, so each 32-bit word counts as an integer, and an argument of eight bytes as a
/// `long` too. A float's bits hardly vary in length, so it changes little.
fn magnitudes(arguments: &[Value]) -> Magnitudes {
    let (mut magnitudes, mut count) = (Magnitudes::default(), 0);
    let mut note = |number: i64| {
        let magnitude = &mut magnitudes[count % size_of::<Magnitudes>()];
        let logarithm = number.unsigned_abs().checked_ilog2().unwrap_or(0);
        *magnitude = magnitude.saturating_add(logarithm as u8);
        count += 1;
    };
    for argument in arguments {
        let Value::Bytes(bytes) = argument else {
            continue;
        };
        if let Ok(long) = bytes[..].try_into() {
            note(i64::from_le_bytes(long));
        }
        let (words, rest) = bytes.as_chunks();
        for &word in words {
            note(i32::from_le_bytes(word).into());
        }
        if !rest.is_empty() {
            note((rest.iter()).rfold(0, |number, &byte| number << 8 | i64::from(byte)));
        }
    }
    magnitudes
}

impl Slicer {
    /// A processor's `units` run one group each at a time.
    pub fn new(shader: &Shader, arguments: &[Value], group: u64, units: u32, is_gpu: bool) -> Self {
        let narrow = group * u64::from(units);
        let full = match is_gpu {
            true => narrow * (ITEMS_PER_UNIT / group).clamp(1, GROUPS_PER_UNIT),
            false => narrow,
        };
        Self {
            narrow,
            full,
            // OpenCL does not promise that groups which fit on the device run together, but some
            // kernels rely on it.
            least: if shader.may_poll { full } else { narrow },
            magnitudes: magnitudes(arguments),
        }
    }

    pub fn load(&self, items: u64) -> Load {
        Load {
            items: items.max(self.narrow),
            magnitudes: self.magnitudes,
        }
    }

    /// The size of the next slice, and what to expect of it.
    pub fn forecast<'a>(&self, cost: &'a Arc<Cost>, remaining: u64) -> (u64, Forecast<'a>) {
        let (items, time) = self.next(&cost.timings(), remaining);
        let load = self.load(items);
        let forecast = Forecast {
            cost,
            load,
            time,
            is_wide: load.items == items,
        };
        (items, forecast)
    }

    /// The size of the next slice, and the time that it counts as.
    fn next(&self, timings: &Timings, remaining: u64) -> (u64, u64) {
        let time = |items: u64| timings.estimate(self.load(items));
        let fits = |items: u64| {
            let is_small = items <= FILLINGS * self.full;
            time(items).filter(|&time| time <= if is_small { LONG_TIME } else { BATCH_TIME })
        };
        if let Some(time) = fits(remaining) {
            return (remaining, time);
        }
        // While the device has room, twice as much may take no longer. Only a try tells.
        let is_free_to_double = |items: u64| {
            let [half, whole] = [items, 2 * items].map(|items| timings.has(self.load(items)));
            let is_flat =
                || time(2 * items) <= time(items).map(|time| time.saturating_add(time / 4));
            items < self.full && half && (!whole || is_flat())
        };
        let mut items = self.least;
        while items < remaining && (fits(2 * items).is_some() || is_free_to_double(items)) {
            items *= 2;
        }
        let items = items.min(remaining);
        (
            items,
            time(items).map_or(LONG_TIME, |time| time.min(LONG_TIME)),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::vulkan::cost::own_time;

    const MILLISECOND: u64 = 1_000_000;
    const UNITS: u64 = 100;

    fn slicer(rounds: u32, may_poll: bool) -> Slicer {
        let shader = Shader {
            may_poll,
            ..Shader::default()
        };
        let arguments = [Value::Bytes(rounds.to_ne_bytes()[..].into())];
        Slicer::new(&shader, &arguments, 256, UNITS as u32, true)
    }

    /// The times of a launch's slices on a device that takes `each` for every `width` groups.
    fn launch(
        slicer: Slicer,
        timings: &mut Timings,
        groups: u64,
        width: u64,
        each: u64,
    ) -> Vec<u64> {
        let (mut remaining, mut times) = (256 * groups, Vec::new());
        while remaining > 0 {
            let (items, _) = slicer.next(timings, remaining);
            times.push(20_000 + (items / 256).div_ceil(width) * each);
            timings.note(slicer.load(items), times[times.len() - 1]);
            remaining -= items;
        }
        times
    }

    #[test]
    fn no_slice_of_a_long_launch_is_long_and_together_they_lose_little() {
        for width in [UNITS, 4 * UNITS, 8 * UNITS] {
            for each in [10_000, MILLISECOND, 20 * MILLISECOND, 100 * MILLISECOND] {
                let groups = 20_000 * MILLISECOND / each * width;
                let times = launch(
                    slicer(1, false),
                    &mut Timings::default(),
                    groups,
                    width,
                    each,
                );
                assert!(times.iter().all(|&time| time < 250 * MILLISECOND));
                assert!(times.iter().sum::<u64>() < 20_400 * MILLISECOND);
            }
        }
    }

    #[test]
    fn a_short_launch_is_cut_only_the_first_time() {
        let mut timings = Timings::default();
        let mut slices = || launch(slicer(1, false), &mut timings, 1 << 20, 800, 1000).len();
        assert!((2..8).contains(&slices()));
        assert_eq!([slices(), slices()], [1, 1]);
    }

    #[test]
    fn a_slow_launch_that_just_fills_the_device_comes_to_run_whole() {
        let mut timings = Timings::default();
        let mut slices =
            || launch(slicer(1, false), &mut timings, 800, 800, 400 * MILLISECOND).len();
        assert_eq!([slices(), slices()], [4, 1]);
    }

    #[test]
    fn a_much_larger_argument_starts_small_again() {
        let mut timings = Timings::default();
        for rounds in [10, 10, 1_000_000, 10, 1_000_000] {
            let each = 20 * u64::from(rounds);
            let times = launch(slicer(rounds, false), &mut timings, 80_000, 800, each);
            assert!(times.iter().all(|&time| time < 250 * MILLISECOND));
        }
    }

    #[test]
    fn a_larger_argument_of_any_type_counts_whatever_the_others_do() {
        let slicer = |count: &[u8], other: f32| {
            let arguments = [count, &other.to_le_bytes()].map(|bytes| Value::Bytes(bytes.into()));
            Slicer::new(&Shader::default(), &arguments, 256, UNITS as u32, true)
        };
        for size in [1, 2, 4, 8, 12] {
            let (small, mut large) = (vec![0; size], vec![0; size]);
            large[size - 1] = 127;
            let mut timings = Timings::default();
            timings.note(slicer(&small, 1.0).load(1 << 24), 10 * MILLISECOND);
            assert_eq!(slicer(&small, 0.0).next(&timings, 1 << 24).0, 1 << 24);
            assert_eq!(slicer(&large, 0.0).next(&timings, 1 << 24).0, 256 * UNITS);
        }
    }

    #[test]
    fn slices_grow_though_each_waits_for_another_streams() {
        let (slicer, mut timings) = (slicer(1, false), Timings::default());
        let (mut remaining, mut count) = (1 << 30, 0);
        while remaining > 0 {
            let (items, _) = slicer.next(&timings, remaining);
            let time = own_time(LONG_TIME + items / 1000, LONG_TIME);
            timings.note(slicer.load(items), time);
            (remaining, count) = (remaining - items, count + 1);
        }
        assert!(count < 10, "{count} slices");
    }

    #[test]
    fn groups_that_may_wait_for_each_other_stay_together_if_they_fit_on_the_device() {
        let all = UNITS * ITEMS_PER_UNIT;
        assert_eq!(slicer(1, true).next(&Timings::default(), all).0, all);
    }
}
