//! Makes the exit guard run before all other exit handlers, so that it finds the Vulkan driver
//! intact.
//!
//! Handlers run in reverse order, and Vulkan drivers register theirs lazily. So the handler is
//! registered again whenever anything else has been. glibc counts registrations, which tells when.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};

use std::time::Duration;

use super::libraries::{self, CWord};
use crate::process;
use crate::runtime::thread;

/// The C library's variables that rise with each registration. glibc does not export its count, so
/// it is found by registering a handler and seeing what rises. The largest is the count, and
/// another may be a position in its list.
static COUNTERS: OnceLock<Vec<CWord>> = OnceLock::new();
/// They failed to rise, so this C library has no such count.
static IS_BLIND: AtomicBool = AtomicBool::new(false);
/// The count just after the handler's latest registration.
static LATEST: AtomicU64 = AtomicU64::new(0);

fn counts() -> impl Iterator<Item = u64> {
    let counters = COUNTERS.get().map_or(&[][..], Vec::as_slice);
    counters.iter().map(|word| word.read() as u64)
}

fn count() -> u64 {
    counts().max().unwrap_or(0)
}

#[cold]
pub fn register(handler: extern "C" fn()) {
    COUNTERS.get_or_init(|| {
        let words = libraries::c_library_words().map(|word| (word, 0));
        let mut words: Vec<_> = words.collect();
        // Twice, since another thread may raise a word too, or register a few handlers.
        for _ in 0..2 {
            words.iter_mut().for_each(|(word, old)| *old = word.read());
            process::at_exit(handler);
            words.retain(|(word, old)| (1..8).contains(&word.read().wrapping_sub(*old)));
        }
        words.iter().map(|one| one.0).collect()
    });
    let before = count();
    process::at_exit(handler);
    IS_BLIND.fetch_or(count() <= before, Relaxed);
    LATEST.store(before + 1, Relaxed);
}

/// Registers the handler again if another may have come since.
pub fn renew(handler: extern "C" fn()) {
    /// Without a count, the handler is registered at each of the first so many calls, and after
    /// that only when the number of calls has doubled.
    const EACH_TIME: u64 = 1024;
    static CHANCES: AtomicU64 = AtomicU64::new(1);
    let is_due = if IS_BLIND.load(Relaxed) {
        let chance = CHANCES.fetch_add(1, Relaxed);
        chance <= EACH_TIME || chance.is_power_of_two()
    } else {
        let latest = LATEST.load(Relaxed);
        counts().any(|count| count > latest)
    };
    if is_due {
        register(handler);
    }
}

/// How many calls of [`begin_watch`] have not had their [`end_watch`].
static WATCHED: AtomicUsize = AtomicUsize::new(0);

/// A driver that is starting registers handlers in the middle of long calls, and crashes if another
/// thread's `exit` runs them then. So where that `may_happen`, a thread keeps the handler ahead
/// until [`end_watch`].
pub fn begin_watch(handler: extern "C" fn(), may_happen: bool) {
    const PAUSE: Duration = Duration::from_micros(20);
    WATCHED.fetch_add(1, Relaxed);
    if may_happen && !process::thread::is_the_only_one() {
        // Without it, the handler still comes ahead after each call.
        let _ = thread::spawn(c"clast-watch", move || {
            // SAFETY: this only makes the thread's sleep exact.
            unsafe { libc::prctl(libc::PR_SET_TIMERSLACK, 1u64) };
            while WATCHED.load(Relaxed) > 0 && !IS_BLIND.load(Relaxed) {
                renew(handler);
                std::thread::sleep(PAUSE);
            }
        });
    }
}

pub fn end_watch() {
    WATCHED.fetch_sub(1, Relaxed);
}
