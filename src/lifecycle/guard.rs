//! The exit guard: an exit handler that takes Vulkan down in order, before the Vulkan driver's own
//! handlers make that impossible.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::driver::{self, Survey};
use super::suspend::suspend;
use super::{patch, precedence};
use crate::process;
use crate::runtime::{ahead, gl};
use crate::vulkan::gate::Closed;
use crate::vulkan::instance::{self, forbid};
use crate::vulkan::{Device, Milestone, WAIT_SLICE};

/// How long the guard waits for other threads and for submitted work, together.
const PATIENCE: Duration = Duration::from_secs(2);
/// How long it waits for a thread that is loading the drivers, which may have a GPU to wake.
const LOADING_PATIENCE: Duration = Duration::from_secs(10);
/// With less heap than this the driver is left alone, since NVIDIA's crashes without any.
const TEARDOWN_BYTES: usize = 1 << 20;

/// Vulkan has been loaded since the guard last took it down.
static IS_UP: AtomicBool = AtomicBool::new(false);
/// The drivers are being loaded, and their constructors' handlers may lie above the guard.
static IS_LOADING: AtomicBool = AtomicBool::new(false);
/// This instance has had a device.
static HAS_DEVICE: AtomicBool = AtomicBool::new(false);

pub fn hear(milestone: Milestone) {
    match milestone {
        Milestone::Progress if IS_UP.load(SeqCst) => precedence::renew(guard),
        _ => hear_seldom(milestone),
    }
}

/// The rare milestones. They are kept out of [`hear`], which each launch calls several times.
#[cold]
#[inline(never)]
fn hear_seldom(milestone: Milestone) {
    match milestone {
        Milestone::Thread => watch_this_thread(),
        Milestone::Starting => precedence::begin_watch(guard, !HAS_DEVICE.load(SeqCst)),
        Milestone::Started => precedence::end_watch(),
        Milestone::Loading => {
            IS_UP.store(true, SeqCst);
            IS_LOADING.store(true, SeqCst);
            precedence::register(guard);
            driver::before_loading();
        }
        Milestone::Loaded | Milestone::Instance => {
            precedence::renew(guard);
            driver::after_loading();
            IS_LOADING.store(milestone == Milestone::Loaded, SeqCst);
        }
        Milestone::Device if !HAS_DEVICE.swap(true, SeqCst) => prepare_compilers(),
        Milestone::Device | Milestone::Progress => {}
    }
}

/// Lets the drivers compile while a plug-in's constructor or destructor waits for them.
fn prepare_compilers() {
    for compiler in Survey::take().own.iter().filter(|one| one.is_llvm) {
        // SAFETY: this thread is inside the gate, so the instance keeps its drivers loaded.
        if unsafe { patch::avoid_loader_lock(compiler) }.is_none() {
            log::info!("{:?} needs the dynamic loader's lock", compiler.path);
        }
    }
}

/// Makes sure that the guard is the very first handler if this is the main thread and calls `exit`.
///
/// A driver's own threads register handlers too, at times that no milestone marks. But `exit` runs
/// its thread's thread-local destructors before any handler, and one of those can register the
/// guard last. Other threads do without: registering the destructor takes the dynamic loader's
/// lock, and a plug-in's destructor that holds it may be waiting for them.
fn watch_this_thread() {
    extern "C" fn register_last(_: *mut libc::c_void) {
        process::at_exit(guard);
    }
    // SAFETY: neither call has a precondition.
    if unsafe { libc::gettid() == libc::getpid() } {
        process::thread::before_exit_handlers(register_last);
    }
}

extern "C" fn guard() {
    // Only the newest of the guard's registrations has work to do.
    if !IS_UP.load(SeqCst) {
        return;
    }
    if process::is_forked_child() || !process::thread::prepare() {
        IS_UP.store(false, SeqCst);
        // SAFETY: this is an exit handler, and only the guard unloads Vulkan.
        return unsafe { skip_teardown() };
    }
    // SAFETY: this is an exit handler.
    if std::panic::catch_unwind(|| unsafe { take_down() }).is_err() {
        Device::all().iter().for_each(|device| device.abandon());
    }
}

/// # Safety
///
/// The caller is an exit handler.
unsafe fn take_down() {
    static RUNNING: Mutex<()> = Mutex::new(());
    let _mode = process::DefaultFloatMode::enter();
    let running = RUNNING.try_lock_for(2 * PATIENCE);
    if running.is_none() || !IS_UP.load(SeqCst) {
        return;
    }
    let closed = Closed::close();
    ahead::retire();
    let mut deadline = Instant::now() + PATIENCE;
    let was_loading = IS_LOADING.load(SeqCst);
    if was_loading {
        deadline = Instant::now() + LOADING_PATIENCE;
        // That also stops the thread that is loading them, at its next step.
        forbid("the process began to exit while the Vulkan driver was being loaded");
    }
    let is_empty = closed.wait_until_empty(deadline);
    let has_heap = process::reserve::heap_has(TEARDOWN_BYTES);
    if !has_heap {
        forbid("the heap was exhausted when the process began to exit");
    }
    let is_idle = is_empty && !was_loading && has_heap && suspend(deadline);
    gl::retire();
    if is_idle {
        // SAFETY: the gate is closed and empty.
        Device::all()
            .iter()
            .for_each(|one| unsafe { one.destroy() });
    }
    if is_idle && Device::all().is_empty() {
        // SAFETY: the caller's guarantee. The devices are destroyed, and the gate is empty.
        unsafe { unload(&closed) };
    } else {
        if !was_loading && has_heap {
            log::warn!("Vulkan is still busy at exit; its devices count as lost from here on");
        }
        forbid("it was still busy when the process began to exit");
        Device::all().iter().for_each(|device| device.abandon());
        closed.wait_until_empty(Instant::now() + 2 * WAIT_SLICE);
        // SAFETY: the caller's guarantee, and nothing unloads Vulkan any more.
        unsafe { skip_teardown() };
    }
    HAS_DEVICE.store(false, SeqCst);
    IS_UP.store(false, SeqCst);
}

/// Unloading a driver runs its exit handlers, and loading it again starts it afresh. But glibc
/// never unloads some libraries, LLVM among them, and would tear them down at some later point of
/// the exit that cannot be observed. Their teardown is left out, so that a late call can load Vulkan
/// again, unless the application has a use for them too.
///
/// # Safety
///
/// The caller is an exit handler, no device is left, and the gate is empty.
unsafe fn unload(closed: &Closed) {
    let mut survey = Survey::take();
    // SAFETY: the caller's guarantee.
    unsafe { instance::destroy(closed) };
    survey.forget_unloaded();
    if survey
        .own
        .iter()
        .any(|one| survey.held_elsewhere.contains(&one.path))
    {
        return forbid("the process is exiting, and something else in it holds the Vulkan driver");
    }
    (survey.own).retain(|one| one.is_vulkan_driver || one.is_llvm);
    // SAFETY: this is an exit handler. The libraries cannot be unloaded, and have no instance left.
    if survey.shares_llvm || unsafe { patch::cancel_exit_handlers(&survey.own) }.is_none() {
        forbid("the process is exiting, and takes down a library that the Vulkan driver uses");
    }
}

/// For when the drivers are left as they are. In a forked child their teardown would join threads
/// that are not there, and while they are busy it would free what their threads are using.
///
/// # Safety
///
/// The caller is an exit handler, and nothing will unload Vulkan.
unsafe fn skip_teardown() {
    let own = Survey::take().own;
    // SAFETY: the caller's guarantee. All that the libraries hold ends with the process.
    unsafe {
        patch::cancel_exit_handlers(&own);
        for library in &own {
            patch::cancel_destructors(library);
        }
    }
}
