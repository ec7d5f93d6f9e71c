//! The exit guard: an exit handler that takes Vulkan down in order, before the Vulkan driver's own
//! handlers make that impossible.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::gate::Closed;
use super::libraries::Drivers;
use super::{Device, instance};
use crate::process;

/// How long the guard waits for other threads and for submitted work, together.
const PATIENCE: Duration = Duration::from_secs(2);

static SUSPEND: OnceLock<fn(Instant)> = OnceLock::new();
/// How often the present instance has passed each [`Milestone`].
static PASSED: [AtomicU64; 5] = [const { AtomicU64::new(0) }; 5];
static RUNNING: Mutex<()> = Mutex::new(());

/// Drivers register exit handlers lazily, at these points. Handlers run in reverse order, so the
/// guard registers itself again after each.
#[derive(Clone, Copy)]
pub(super) enum Milestone {
    Instance,
    Device,
    Pipeline,
    Dispatch,
    Submission,
}

/// Counts the milestone, and registers the guard: each time at first, while the driver still meets
/// new kinds of work, and ever more seldom after that.
pub(super) fn passed(milestone: Milestone) {
    const EACH_TIME: u64 = 256;
    let count = PASSED[milestone as usize].fetch_add(1, Relaxed) + 1;
    if count <= EACH_TIME || count.is_power_of_two() {
        process::at_exit(guard);
    }
}

/// Makes sure that the guard is the very first handler if this is the main thread and calls `exit`.
///
/// A driver's own threads register handlers too, at times that no milestone marks. But `exit` runs
/// its thread's thread-local destructors before any handler, and one of those can register the
/// guard last. Other threads do without: registering the destructor takes the dynamic loader's
/// lock, and a plug-in's destructor that holds it may be waiting for them.
pub(super) fn watch_this_thread() {
    struct RegisterLast;
    impl Drop for RegisterLast {
        fn drop(&mut self) {
            process::at_exit(guard);
        }
    }
    thread_local!(static REGISTER_LAST: RegisterLast = const { RegisterLast });
    // SAFETY: neither call has a precondition.
    if unsafe { libc::gettid() == libc::getpid() } {
        let _ = REGISTER_LAST.try_with(|_| ());
    }
}

/// Names the function that finishes work and saves what must outlive the devices, by the deadline
/// that it is given. It runs with every other thread kept out of Vulkan.
pub fn on_suspend(suspend: fn(Instant)) {
    SUSPEND.get_or_init(|| suspend);
}

extern "C" fn guard() {
    if process::is_forked_child() {
        static DONE: AtomicBool = AtomicBool::new(false);
        if !DONE.swap(true, Relaxed) {
            Drivers::find().skip_teardown();
        }
    } else if std::panic::catch_unwind(take_down).is_err() {
        Device::all().iter().for_each(|device| device.abandon());
    }
}

fn take_down() {
    let _mode = process::DefaultFloatMode::enter();
    let Some(_running) = RUNNING.try_lock_for(2 * PATIENCE) else {
        return;
    };
    if PASSED[Milestone::Instance as usize].load(Relaxed) == 0 {
        return;
    }
    let deadline = Instant::now() + PATIENCE;
    let closed = Closed::new();
    let mut clean = closed.wait_until_empty(deadline);
    if clean {
        if let Some(suspend) = SUSPEND.get() {
            suspend(deadline);
        }
        clean = Device::all().iter().all(|device| device.drain(deadline));
    }
    if clean {
        Device::all().iter().for_each(|device| device.destroy());
        instance::destroy();
    } else {
        log::warn!("Vulkan is still busy at exit; its devices count as lost from here on");
        instance::forbid("it was still busy when the process began to exit");
        Device::all().iter().for_each(|device| device.abandon());
        closed.wait_until_empty(Instant::now() + 2 * super::stream::WAIT_SLICE);
        Drivers::find().skip_teardown();
    }
    PASSED.iter().for_each(|count| count.store(0, Relaxed));
}
