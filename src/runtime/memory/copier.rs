//! Large copies on the host, split over threads: one thread cannot keep up with a PCIe link.
//!
//! Helpers start on demand and end when idle. Whoever waits for a copy works on it too, so it
//! finishes even if no helper could be started.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use parking_lot::{Condvar, Mutex, MutexGuard};

use super::host::HostPlace;
use crate::runtime::thread;
use crate::vulkan::Extent;

/// What a thread copies at a time.
const TASK_BYTES: u64 = 256 << 10;

/// More threads than this find the memory bus full.
const MOST_THREADS: usize = 8;

const IDLE_LIMIT: Duration = Duration::from_millis(50);

struct Task {
    from: HostPlace,
    to: HostPlace,
    extent: Extent,
    /// The copy's unfinished tasks.
    left: Arc<AtomicUsize>,
}

struct Pool {
    tasks: VecDeque<Task>,
    helpers: usize,
}

static POOL: Mutex<Pool> = Mutex::new(Pool {
    tasks: VecDeque::new(),
    helpers: 0,
});
static TASK_ADDED: Condvar = Condvar::new();
static COPY_FINISHED: Condvar = Condvar::new();

/// A copy under way. Dropping this waits for it.
pub struct Copying(Arc<AtomicUsize>);

/// # Safety
///
/// A box of `extent` is readable at `from` and writable at `to` until the result is dropped.
pub unsafe fn start(from: HostPlace, to: HostPlace, extent: Extent) -> Copying {
    let left = Arc::new(AtomicUsize::new(0));
    if extent.bytes() <= TASK_BYTES {
        // SAFETY: the caller's guarantee.
        unsafe { from.copy_to(to, extent) };
        return Copying(left);
    }
    let mut pool = POOL.lock();
    for (origin, extent) in extent.pieces(TASK_BYTES) {
        left.fetch_add(1, Ordering::Relaxed);
        pool.tasks.push_back(Task {
            from: from.at(origin),
            to: to.at(origin),
            extent,
            left: Arc::clone(&left),
        });
    }
    // Starting a thread costs about as much as a task.
    let wanted = (pool.tasks.len() / 4).min(most_helpers());
    let missing = wanted.saturating_sub(pool.helpers);
    pool.helpers += missing;
    drop(pool);
    TASK_ADDED.notify_all();
    for _ in 0..missing {
        if thread::spawn(c"clast-copy", help).is_err() {
            POOL.lock().helpers -= 1;
        }
    }
    Copying(left)
}

fn most_helpers() -> usize {
    static THREADS: OnceLock<usize> = OnceLock::new();
    let threads =
        THREADS.get_or_init(|| std::thread::available_parallelism().map_or(1, Into::into));
    MOST_THREADS.min(*threads) - 1
}

fn help() {
    let mut pool = POOL.lock();
    while work(&mut pool) || !TASK_ADDED.wait_for(&mut pool, IDLE_LIMIT).timed_out() {}
    pool.helpers -= 1;
}

/// Does the oldest task, if there is one.
fn work(pool: &mut MutexGuard<'_, Pool>) -> bool {
    let Some(task) = pool.tasks.pop_front() else {
        return false;
    };
    // SAFETY: the caller of `start` keeps both boxes valid until no task is left.
    MutexGuard::unlocked(pool, || unsafe { task.from.copy_to(task.to, task.extent) });
    if task.left.fetch_sub(1, Ordering::Release) == 1 {
        COPY_FINISHED.notify_all();
    }
    true
}

impl Drop for Copying {
    fn drop(&mut self) {
        let unfinished = || self.0.load(Ordering::Acquire) > 0;
        if unfinished() {
            let mut pool = POOL.lock();
            while unfinished() {
                if !work(&mut pool) {
                    COPY_FINISHED.wait(&mut pool);
                }
            }
        }
    }
}
