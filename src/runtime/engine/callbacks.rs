//! The thread that runs event callbacks. They cannot run on the thread that completes the event,
//! which may be one of the application's, holding a lock that the callback takes.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use crate::error::Result;
use crate::runtime::thread::{self, Thread};

/// How long a wait that is over stays for the callbacks.
const SETTLE: Duration = Duration::from_millis(50);

type Job = Box<dyn FnOnce() + Send>;

#[derive(Default)]
pub(super) struct Callbacks(Arc<Shared>);

/// The locks are the standard library's, which never need the dynamic loader's.
#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    changed: Condvar,
    busy: AtomicBool,
}

#[derive(Default)]
struct State {
    jobs: VecDeque<Job>,
    posted: u64,
    done: u64,
    /// What `done` was when a wait last gave up, so that one slow callback delays only one wait.
    stuck_at: Option<u64>,
    thread: Option<Thread>,
    stopped: bool,
}

impl Shared {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn serve(&self) {
        loop {
            let idle = |state: &mut State| state.jobs.is_empty() && !state.stopped;
            let waited = self.changed.wait_while(self.state(), idle);
            let Some(job) = waited
                .unwrap_or_else(PoisonError::into_inner)
                .jobs
                .pop_front()
            else {
                return;
            };
            job();
            let mut state = self.state();
            state.done += 1;
            self.busy.store(state.done < state.posted, SeqCst);
            self.changed.notify_all();
        }
    }
}

impl Callbacks {
    /// Must succeed before anything is posted.
    pub fn start(&self) -> Result<()> {
        let mut state = self.0.state();
        if state.thread.is_none() {
            let shared = self.0.clone();
            state.thread = Some(thread::spawn(c"clast-callbacks", move || shared.serve())?);
        }
        Ok(())
    }

    pub fn post(&self, job: Job) {
        let mut state = self.0.state();
        state.jobs.push_back(job);
        state.posted += 1;
        self.0.busy.store(true, SeqCst);
        self.0.changed.notify_all();
    }

    /// Waits a moment for the callbacks that are posted.
    pub fn settle(&self) {
        if !self.0.busy.load(SeqCst) {
            return;
        }
        let state = self.0.state();
        if state.stuck_at == Some(state.done)
            || state.thread.as_ref().is_none_or(Thread::is_current)
        {
            return;
        }
        let posted = state.posted;
        let waited = self
            .0
            .changed
            .wait_timeout_while(state, SETTLE, |state| state.done < posted);
        let (mut state, result) = waited.unwrap_or_else(PoisonError::into_inner);
        if result.timed_out() {
            state.stuck_at = Some(state.done);
        }
    }

    pub fn stop(&self) {
        let mut state = self.0.state();
        state.stopped = true;
        let thread = state.thread.take();
        drop(state);
        self.0.changed.notify_all();
        if let Some(thread) = thread {
            thread.join_briefly();
        }
    }
}
