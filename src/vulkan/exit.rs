//! The exit guard: an exit handler that takes Vulkan down in order, before the Vulkan driver's own
//! handlers make that impossible.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::gate::Closed;
use super::{Device, instance};
use crate::process;

/// How long the guard waits for other threads and for submitted work, together.
const PATIENCE: Duration = Duration::from_secs(2);

static SUSPEND: OnceLock<fn(Instant)> = OnceLock::new();
/// The [`Milestone`]s that the present instance has passed.
static PASSED: AtomicU8 = AtomicU8::new(0);
static RUNNING: Mutex<()> = Mutex::new(());

/// Drivers register exit handlers lazily, at these points. Handlers run in reverse order, so the
/// guard registers itself again after each.
#[derive(Clone, Copy)]
pub(super) enum Milestone {
    Instance = 1,
    Device = 2,
    Pipeline = 4,
    Dispatch = 8,
    Submission = 16,
}

pub(super) fn passed(milestone: Milestone) {
    let bit = milestone as u8;
    if PASSED.load(Relaxed) & bit == 0 && PASSED.fetch_or(bit, Relaxed) & bit == 0 {
        // SAFETY: the library is never unloaded, so the handler stays callable.
        unsafe { libc::atexit(guard) };
    }
}

/// Names the function that finishes work and saves what must outlive the devices, by the deadline
/// that it is given. It runs with every other thread kept out of Vulkan.
pub fn on_suspend(suspend: fn(Instant)) {
    SUSPEND.get_or_init(|| suspend);
}

extern "C" fn guard() {
    if !process::is_forked_child() && std::panic::catch_unwind(take_down).is_err() {
        Device::all().iter().for_each(|device| device.abandon());
    }
}

fn take_down() {
    let _mode = process::DefaultFloatMode::enter();
    let Some(_running) = RUNNING.try_lock_for(2 * PATIENCE) else {
        return;
    };
    if PASSED.load(Relaxed) == 0 {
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
    }
    PASSED.store(0, Relaxed);
}
