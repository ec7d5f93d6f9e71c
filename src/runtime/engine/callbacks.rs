//! The thread that runs event callbacks. They cannot run on the thread that completes the event,
//! which may be one of the application's, holding a lock that the callback takes.

use std::collections::VecDeque;
use std::sync::Arc;

use super::scheduler::Callback;
use super::sync::base::Condvar;
use super::sync::{Mutex, Tally};
use crate::cl::cl_int;
use crate::error::Result;
use crate::lock::rank;
use crate::runtime::thread::{self, Thread};

#[derive(Default)]
pub(super) struct Callbacks(Arc<Shared>);

#[derive(Default)]
struct Shared {
    state: Mutex<State, rank::Callbacks>,
    changed: Condvar,
    tally: Tally,
}

#[derive(Default)]
struct State {
    posted: VecDeque<(Callback, cl_int)>,
    thread: Option<Thread>,
    is_stopped: bool,
}

impl Shared {
    fn next(&self) -> Option<(Callback, cl_int)> {
        let mut state = self.state.lock();
        while state.posted.is_empty() && !state.is_stopped {
            (state, _) = state.wait(&self.changed, None);
        }
        state.posted.pop_front()
    }

    fn serve(&self) {
        while let Some((callback, status)) = self.next() {
            callback(status);
            self.tally.end(1);
        }
    }
}

impl Callbacks {
    /// Must succeed before anything is posted.
    pub fn start(&self) -> Result<()> {
        let mut state = self.0.state.lock();
        if state.thread.is_none() {
            let shared = self.0.clone();
            state.thread = Some(thread::spawn(c"clast-callbacks", move || shared.serve())?);
        }
        Ok(())
    }

    /// From here on, [`settle`](Self::settle) waits for one more callback.
    pub fn announce(&self) {
        self.0.tally.begin();
    }

    /// It has been announced.
    pub fn post(&self, callback: Callback, status: cl_int) {
        self.0.state.lock().posted.push_back((callback, status));
        self.0.changed.notify_one();
    }

    /// Waits a moment for the callbacks that are announced.
    pub fn settle(&self) {
        let is_other = |thread: &Thread| !thread.is_current();
        let may_wait = || self.0.state.lock().thread.as_ref().is_some_and(is_other);
        if !self.0.tally.is_settled() && may_wait() {
            self.0.tally.settle();
        }
    }

    pub fn stop(&self) {
        let mut state = self.0.state.lock();
        state.is_stopped = true;
        let thread = state.thread.take();
        drop(state);
        self.0.changed.notify_one();
        if let Some(thread) = thread {
            thread.join_briefly();
        }
    }
}
