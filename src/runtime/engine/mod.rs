//! The running side of an OpenCL device, which its contexts share. It knows commands and their
//! progress, and none of OpenCL's objects. `docs/runtime.md` describes a command's way through it.
//!
//! The `scheduler` decides what happens when, and the `executor` does it with Vulkan.

mod callbacks;
pub mod command;
mod epilogue;
mod executor;
mod job;
mod scheduler;
mod sync;
mod weak_list;

use std::sync::{Arc, Weak};
use std::time::Instant;

use self::executor::Executor;
use crate::cl::{CL_MEM_OBJECT_ALLOCATION_FAILURE, CL_OUT_OF_HOST_MEMORY, cl_int};
use crate::error::{Error, Result};
use crate::lock::{Mutex, rank};
use crate::vulkan::{Adapter, Live, gate};
pub use executor::Listener;
pub use job::{Job, Times};

type Scheduler = scheduler::Scheduler<Executor>;
pub type Dependency = scheduler::Dependency<Executor>;
pub type Progress = scheduler::Progress<Executor>;
pub type Source = scheduler::Source<Executor>;
pub type Task = scheduler::Task<Executor>;

static ENGINES: Mutex<Vec<Weak<Engine>>, rank::Engines> = Mutex::new(Vec::new());

/// Keeps a Vulkan device and its threads. Every unfinished command holds one through its owner.
pub struct Engine {
    scheduler: Arc<Scheduler>,
}

impl Engine {
    /// The adapter's engine, which is new if there was none or its device is lost.
    pub fn acquire(adapter: &'static Adapter) -> Arc<Self> {
        // These are dropped after the lock, since dropping an engine waits for its threads.
        let running: Vec<_>;
        let mut engines = ENGINES.lock();
        engines.retain(|engine| engine.strong_count() > 0);
        running = engines.iter().filter_map(Weak::upgrade).collect();
        let suits =
            |engine: &&Arc<Self>| std::ptr::eq(engine.adapter(), adapter) && !engine.is_lost();
        if let Some(engine) = running.iter().find(suits) {
            return engine.clone();
        }
        let scheduler = Scheduler::new(Executor::new(adapter));
        let engine = Arc::new(Self { scheduler });
        engines.push(Arc::downgrade(&engine));
        engine
    }

    /// Makes the Vulkan devices that no call has needed yet. That takes about as long as a first
    /// compilation, so a thread does it while it waits for the compiler.
    pub fn warm_up() {
        // The engines are dropped after the pass, since dropping one waits for its threads.
        let engines = Self::all();
        let Some(_pass) = gate::try_enter() else {
            return;
        };
        let executors = engines.iter().map(|engine| engine.executor());
        for executor in executors.filter(|executor| !executor.has_started()) {
            // The first call that needs the device tries again, and reports a failure.
            let _ = executor.resume();
        }
    }

    fn all() -> Vec<Arc<Self>> {
        ENGINES.lock().iter().filter_map(Weak::upgrade).collect()
    }

    fn executor(&self) -> &Executor {
        self.scheduler.device()
    }

    pub fn adapter(&self) -> &'static Adapter {
        self.executor().adapter
    }

    pub fn is_lost(&self) -> bool {
        self.scheduler.is_lost()
    }

    /// Tells `listener` of the device's loss, if it is still there by then.
    pub fn listen(&self, listener: &Arc<dyn Listener>) {
        self.executor().listeners.lock().push(listener);
    }

    /// A source of commands, whose owner must keep the engine.
    pub fn new_source(&self) -> Result<Arc<Source>> {
        self.executor().expect_source();
        Source::new(&self.scheduler)
    }

    /// Progress that is no command's, and that only [`Progress::resolve`] advances.
    pub fn manual_progress(&self) -> Arc<Progress> {
        Progress::manual(&self.scheduler)
    }

    /// Enters the Vulkan device for `work`, making it first if need be. Hold no lock.
    pub fn with<T>(self: &Arc<Self>, work: impl FnOnce(&Live) -> Result<T>) -> Result<T> {
        let mut live = self.executor().resume()?;
        // Each context and queue holds the engine once. With just one of each, the work can only be
        // for that queue's commands, and is best on their stream, the first.
        if Arc::strong_count(self) > 2 {
            live.select(self.scheduler.free_stream());
        }
        let outcome = work(&live);
        if live.device().is_lost() {
            self.scheduler.notice_loss();
        }
        outcome
    }

    /// Enters the Vulkan device for `work` if it has made a pipeline before, and says whether it did.
    pub fn with_compiling_device(&self, work: impl FnOnce(&Live)) -> bool {
        let Some(_pass) = gate::try_enter() else {
            return false;
        };
        let live = self.executor().running().ok().flatten();
        let live = live.filter(|live| live.device().has_made_pipeline());
        live.map(|live| work(&live)).is_some()
    }

    /// [`with`](Self::with) for work that allocates. If memory is short, it tries again once the
    /// commands that wait only for the device have let go of theirs.
    pub fn allocating<T>(self: &Arc<Self>, work: impl Fn(&Live) -> Result<T>) -> Result<T> {
        let is_short = |error: &Error| {
            matches!(
                error.code(),
                CL_MEM_OBJECT_ALLOCATION_FAILURE | CL_OUT_OF_HOST_MEMORY
            )
        };
        match self.with(&work) {
            Err(error) if is_short(&error) && self.scheduler.drain() => self.with(work),
            outcome => outcome,
        }
    }
}

impl Drop for Engine {
    fn drop(&mut self) {
        self.scheduler.stop();
        self.executor().shut_down();
    }
}

/// Finishes the commands that can be finished, while every other thread is kept out of Vulkan.
/// Says whether that was done by `deadline`.
pub fn finish_all(deadline: Instant) -> bool {
    epilogue::complete_early();
    let engines = Engine::all();
    let moves = |engine: &&Arc<Engine>| engine.scheduler.work_off(Some(deadline));
    // Finishing one device's commands can release another's.
    while engines.iter().filter(moves).count() > 0 {
        if Instant::now() >= deadline {
            return false;
        }
    }
    true
}

impl Progress {
    pub fn times(&self) -> Option<&Times> {
        self.notes.as_deref()
    }

    /// The status, after moving along whatever can be without waiting.
    pub fn poll(&self) -> cl_int {
        if !self.is_over() && !epilogue::is_inside(self) {
            // The caller may be waiting by polling.
            epilogue::complete_early();
            self.nudge();
        }
        self.status()
    }

    /// Waits until it is over, and returns its status. It then waits briefly for what applications
    /// expect to be done too: the command's callbacks, and the release of what it held.
    pub fn wait(self: &Arc<Self>) -> cl_int {
        if !self.is_over() {
            epilogue::complete_early();
            self.await_end();
        }
        self.await_disposal();
        self.scheduler().device().callbacks.settle();
        gate::linger();
        self.status()
    }

    /// Calls `callback` once the status is `wanted` or beyond: at once if it is, and otherwise on
    /// the callbacks' thread.
    pub fn on_status(&self, wanted: cl_int, callback: scheduler::Callback) -> Result<()> {
        if self.status() > wanted {
            self.scheduler().device().callbacks.start()?;
        }
        self.subscribe(wanted, callback);
        Ok(())
    }
}
