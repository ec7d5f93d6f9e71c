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
use crate::geometry::Extent;
use crate::runtime::thread;

/// What a thread copies at a time.
const TASK_BYTES: u64 = 256 << 10;

/// A copy of this size would only push the application's data out of the caches.
const UNCACHED_BYTES: u64 = 4 << 20;

/// More threads than this find the memory bus full.
const MOST_THREADS: usize = 12;

const IDLE_LIMIT: Duration = Duration::from_millis(100);

struct Task {
    from: HostPlace,
    to: HostPlace,
    extent: Extent,
    uncached: bool,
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
    let uncached = extent.bytes() >= UNCACHED_BYTES;
    let mut pool = POOL.lock();
    for (origin, extent) in extent.pieces(TASK_BYTES) {
        left.fetch_add(1, Ordering::Relaxed);
        pool.tasks.push_back(Task {
            from: from.at(origin),
            to: to.at(origin),
            extent,
            uncached,
            left: Arc::clone(&left),
        });
    }
    drop(pool);
    TASK_ADDED.notify_all();
    recruit();
    Copying(left)
}

/// Starts a helper if there is work for one. That costs about as much as a task, so the helpers
/// start each other.
fn recruit() {
    let most = most_helpers();
    let mut pool = POOL.lock();
    if pool.helpers < (pool.tasks.len() / 3).min(most) {
        pool.helpers += 1;
        drop(pool);
        if thread::spawn(c"clast-copy", help).is_err() {
            POOL.lock().helpers -= 1;
        }
    }
}

fn most_helpers() -> usize {
    static CORES: OnceLock<usize> = OnceLock::new();
    let cores = CORES.get_or_init(|| std::thread::available_parallelism().map_or(1, Into::into));
    MOST_THREADS.min(*cores) - 1
}

fn help() {
    recruit();
    recruit();
    let mut pool = POOL.lock();
    while work(&mut pool) || !TASK_ADDED.wait_for(&mut pool, IDLE_LIMIT).timed_out() {}
    pool.helpers -= 1;
}

/// Does the oldest task, if there is one.
fn work(pool: &mut MutexGuard<'_, Pool>) -> bool {
    let Some(task) = pool.tasks.pop_front() else {
        return false;
    };
    let copy = if task.uncached {
        copy_uncached
    } else {
        std::ptr::copy
    };
    // SAFETY: the caller of `start` keeps both boxes valid until no task is left.
    MutexGuard::unlocked(pool, || unsafe {
        task.from.copy_with(task.to, task.extent, copy)
    });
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

#[cfg(not(target_arch = "x86_64"))]
use std::ptr::copy as copy_uncached;

/// Copies with stores that pass the caches by, and so need not first read the lines that they
/// replace. The C library does that only for far more bytes than a task has.
///
/// # Safety
///
/// As for [`std::ptr::copy`].
#[cfg(target_arch = "x86_64")]
unsafe fn copy_uncached(from: *const u8, to: *mut u8, size: usize) {
    const LINE: usize = 64;
    // SAFETY: the head, the lines and the tail make up `size` bytes, and the lines are aligned.
    // Every x86-64 processor has these instructions, and the fence orders them as usual stores.
    unsafe {
        if size < 16 * LINE || from.addr().abs_diff(to.addr()) < size {
            return std::ptr::copy(from, to, size);
        }
        let head = to.addr().wrapping_neg() % LINE;
        let tail = (size - head) % LINE;
        std::ptr::copy(from, to, head);
        std::ptr::copy(from.add(size - tail), to.add(size - tail), tail);
        std::arch::asm!(
            "2:",
            "movups {a}, [{from}]",
            "movups {b}, [{from} + 16]",
            "movups {c}, [{from} + 32]",
            "movups {d}, [{from} + 48]",
            "movntps [{to}], {a}",
            "movntps [{to} + 16], {b}",
            "movntps [{to} + 32], {c}",
            "movntps [{to} + 48], {d}",
            "add {from}, 64",
            "add {to}, 64",
            "sub {left}, 64",
            "jnz 2b",
            "sfence",
            from = inout(reg) from.add(head) => _,
            to = inout(reg) to.add(head) => _,
            left = inout(reg) size - head - tail => _,
            a = out(xmm_reg) _,
            b = out(xmm_reg) _,
            c = out(xmm_reg) _,
            d = out(xmm_reg) _,
            options(nostack),
        );
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn an_uncached_copy_moves_exactly_its_bytes() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut from = vec![0; 2200];
        random.fill(&mut from);
        for _ in 0..500 {
            let (skip, start, size) =
                (random.usize(..70), random.usize(..70), random.usize(..2100));
            let (mut to, mut expected) = (vec![0; 2200], vec![0; 2200]);
            expected[start..][..size].copy_from_slice(&from[skip..][..size]);
            // SAFETY: both ranges are in bounds, as the slices above show.
            unsafe { super::copy_uncached(from[skip..].as_ptr(), to[start..].as_mut_ptr(), size) };
            assert_eq!(to, expected);
        }
    }
}
