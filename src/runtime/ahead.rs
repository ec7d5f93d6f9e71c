//! Compiles a context's kernels for one device in the background, before they are launched.
//!
//! Nothing depends on this work. A launch does whatever is still missing, and reports any failure.
//!
//! Pipelines are postponed until a launch has made the device's first. For that one the Vulkan
//! driver may load libraries, which takes the dynamic loader's lock. An application that launches
//! from a plug-in's constructor holds that lock, and would wait for this thread for ever.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, LazyLock, Weak};
use std::time::Duration;

use parking_lot::{Mutex, RwLock};

use super::engine::Engine;
use super::thread;
use crate::vulkan::Live;

/// The other cores are left to the application, and to the compilations that it waits for.
static MAX_THREADS: LazyLock<usize> =
    LazyLock::new(|| (std::thread::available_parallelism().map_or(1, usize::from) / 2).clamp(1, 8));

/// False once the process is exiting. It is read-locked while a pipeline is made.
static IS_RUNNING: RwLock<bool> = RwLock::new(true);
/// Longer than a driver takes for a pipeline.
const EXIT_PATIENCE: Duration = Duration::from_secs(60);

pub type MakePipelines = Box<dyn FnOnce(&Live) + Send>;

enum Job {
    Compile(Box<dyn FnOnce() -> Option<MakePipelines> + Send>),
    Make(MakePipelines),
}

pub struct Ahead {
    /// It is read-locked while a pipeline is made.
    engine: RwLock<Weak<Engine>>,
    state: Mutex<State>,
    has_postponed: AtomicBool,
}

#[derive(Default)]
struct State {
    jobs: VecDeque<Job>,
    /// These wait for the device's first pipeline.
    postponed: Vec<MakePipelines>,
    threads: usize,
}

impl Ahead {
    pub fn new(engine: &Arc<Engine>) -> Arc<Self> {
        Arc::new(Self {
            engine: RwLock::new(Arc::downgrade(engine)),
            state: Mutex::default(),
            has_postponed: AtomicBool::new(false),
        })
    }

    /// `compile` must not call Vulkan. It may return work that does.
    pub fn add(self: &Arc<Self>, compile: impl FnOnce() -> Option<MakePipelines> + Send + 'static) {
        self.push(Job::Compile(Box::new(compile)));
    }

    /// To be called after each launch. Starts the postponed jobs once the device has made a
    /// pipeline.
    pub fn after_launch(self: &Arc<Self>) {
        if self.has_postponed.load(SeqCst)
            && self.with_device(|_| {})
            && self.has_postponed.swap(false, SeqCst)
        {
            let postponed = std::mem::take(&mut self.state.lock().postponed);
            (postponed.into_iter()).for_each(|make| self.push(Job::Make(make)));
        }
    }

    /// Drops the jobs that have not begun, and waits for those that are using the device.
    pub fn close(&self) {
        *self.engine.write() = Weak::new();
        let _jobs = std::mem::take(&mut self.state.lock().jobs);
    }

    fn push(self: &Arc<Self>, job: Job) {
        let mut state = self.state.lock();
        state.jobs.push_back(job);
        if state.threads < *MAX_THREADS {
            state.threads += 1;
            drop(state);
            let this = self.clone();
            if thread::spawn(c"clast-compile", move || this.work()).is_err() {
                self.state.lock().threads -= 1;
            }
        }
    }

    fn next(&self) -> Option<Job> {
        let is_running = *IS_RUNNING.read_recursive();
        let mut state = self.state.lock();
        let job = state.jobs.pop_front_if(|_| is_running);
        state.threads -= usize::from(job.is_none());
        job
    }

    fn work(&self) {
        while let Some(job) = self.next() {
            let mut make = match job {
                Job::Compile(compile) => compile(),
                Job::Make(make) => Some(make),
            };
            if make.is_some() {
                self.with_device(|live| make.take().into_iter().for_each(|make| make(live)));
            }
            if let Some(make) = make {
                self.state.lock().postponed.push(make);
                self.has_postponed.store(true, SeqCst);
            }
        }
    }

    /// Says whether `work` could run.
    fn with_device(&self, work: impl FnOnce(&Live)) -> bool {
        let (is_running, engine) = (IS_RUNNING.read_recursive(), self.engine.read());
        let engine = engine.upgrade().filter(|_| *is_running);
        engine.is_some_and(|engine| engine.with_compiling_device(work))
    }
}

/// Waits for the pipelines that are being made, and lets no others begin. Call it once the gate is
/// closed.
pub fn retire() {
    if let Some(mut is_running) = IS_RUNNING.try_write_for(EXIT_PATIENCE) {
        *is_running = false;
    }
}
