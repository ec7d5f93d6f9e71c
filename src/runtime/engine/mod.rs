//! The running side of an OpenCL device, which its contexts share. `docs/runtime.md` describes how
//! a command moves through it, and the order of the locks.

mod callbacks;
pub mod command;
mod epilogue;
mod exit;
mod loss;
mod progress;
mod scheduler;
mod task;
mod worker;

use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use crate::cl::{CL_MEM_OBJECT_ALLOCATION_FAILURE, CL_OUT_OF_HOST_MEMORY};
use crate::error::{Error, Result};
use crate::vulkan::{Adapter, Live, gate};
pub use exit::finish_all;
pub use progress::{Progress, Times};
pub use scheduler::Scheduler;
pub use task::{Dependency, Task};

static ENGINES: Mutex<Vec<Weak<Engine>>> = Mutex::new(Vec::new());

/// Keeps a Vulkan device and its threads. Every unfinished command holds one through its queue.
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
        let suits = |engine: &&Arc<Self>| {
            std::ptr::eq(engine.adapter(), adapter) && !engine.scheduler.is_lost()
        };
        if let Some(engine) = running.iter().find(suits) {
            return engine.clone();
        }
        let scheduler = Arc::new(Scheduler::new(adapter));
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
        for engine in engines
            .iter()
            .filter(|engine| !engine.scheduler.has_started())
        {
            // The first call that needs the device tries again, and reports a failure.
            let _ = engine.scheduler.resume();
        }
    }

    fn all() -> Vec<Arc<Self>> {
        ENGINES.lock().iter().filter_map(Weak::upgrade).collect()
    }

    pub fn adapter(&self) -> &'static Adapter {
        self.scheduler.adapter()
    }

    pub fn scheduler(&self) -> &Arc<Scheduler> {
        &self.scheduler
    }

    /// Enters the Vulkan device for `work`, making it first if need be.
    pub fn with<T>(&self, work: impl FnOnce(&Live) -> Result<T>) -> Result<T> {
        let live = self.scheduler.resume()?;
        let outcome = work(&live);
        if live.device().is_lost() {
            self.scheduler.notice_loss();
        }
        outcome
    }

    /// [`with`](Self::with) for work that allocates. If memory is short, it tries again once the
    /// commands in flight have let go of theirs. Hold no lock.
    pub fn allocating<T>(&self, work: impl Fn(&Live) -> Result<T>) -> Result<T> {
        let is_short = |error: &Error| {
            matches!(
                error.code(),
                CL_MEM_OBJECT_ALLOCATION_FAILURE | CL_OUT_OF_HOST_MEMORY
            )
        };
        match self.with(&work) {
            Err(error) if is_short(&error) && self.scheduler.finish_flights() => self.with(work),
            outcome => outcome,
        }
    }
}

impl Drop for Engine {
    fn drop(&mut self) {
        self.scheduler.shut_down();
    }
}
