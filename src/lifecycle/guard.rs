//! The exit guard: an exit handler that takes Vulkan down in order, before the Vulkan driver's own
//! handlers make that impossible.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::libraries::{self, Drivers, Library};
use super::suspend::suspend;
use crate::process;
use crate::vulkan::gate::Closed;
use crate::vulkan::instance::{self, forbid};
use crate::vulkan::{Device, Milestone, WAIT_SLICE};

/// How long the guard waits for other threads and for submitted work, together.
const PATIENCE: Duration = Duration::from_secs(2);

/// What the process had loaded before the first instance.
static APPLICATION: OnceLock<Vec<Library>> = OnceLock::new();
/// How often the present instance has passed each [`Milestone`].
static PASSED: [AtomicU64; 7] = [const { AtomicU64::new(0) }; 7];
static RUNNING: Mutex<()> = Mutex::new(());

/// Drivers register exit handlers lazily. Handlers run in reverse order, so the guard registers
/// itself again after each milestone.
pub fn hear(milestone: Milestone) {
    match milestone {
        Milestone::Thread => watch_this_thread(),
        Milestone::Loading => _ = APPLICATION.get_or_init(libraries::loaded),
        _ => passed(milestone),
    }
    if milestone == Milestone::Instance {
        for compiler in &Drivers::find().compilers {
            if !is_applications(compiler) && libraries::avoid_loader_lock(compiler).is_none() {
                log::info!("{:?} needs the dynamic loader's lock", compiler.name);
            }
        }
    }
}

/// Counts the milestone, and registers the guard: each time at first, while the driver still meets
/// new kinds of work, and ever more seldom after that.
fn passed(milestone: Milestone) {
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
fn watch_this_thread() {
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
    let closed = Closed::close();
    if closed.wait_until_empty(deadline) && suspend(deadline) {
        Device::all().iter().for_each(|device| device.destroy());
        unload(&closed);
    } else {
        log::warn!("Vulkan is still busy at exit; its devices count as lost from here on");
        forbid("it was still busy when the process began to exit");
        Device::all().iter().for_each(|device| device.abandon());
        closed.wait_until_empty(Instant::now() + 2 * WAIT_SLICE);
        Drivers::find().skip_teardown();
    }
    PASSED.iter().for_each(|count| count.store(0, Relaxed));
}

fn unload(closed: &Closed) {
    let Drivers { compilers, .. } = Drivers::find();
    // SAFETY: the devices are destroyed, and the gate is empty.
    unsafe { instance::destroy(closed) };

    // Unloading a driver runs its exit handlers, and loading it again starts it afresh. One that
    // stays loaded is torn down at some later point of the exit, which cannot be observed. LLVM
    // always stays, and may keep its driver with it; their teardown can be left out, as long as the
    // application has no use for either.
    let staying = Drivers::find();
    if !staying.drivers.is_empty() && (staying.compilers.is_empty() || libraries::loader_stays()) {
        forbid("the process is exiting, and something else in it holds the Vulkan driver");
    } else if compilers.iter().any(is_applications)
        || !libraries::cancel_exit_handlers(&[compilers, staying.drivers].concat())
    {
        forbid("the process is exiting, and takes down the LLVM that the Vulkan driver uses");
    }
}

fn is_applications(library: &Library) -> bool {
    let mut loaded = APPLICATION.get().into_iter().flatten();
    loaded.any(|other| other.name == library.name)
}
