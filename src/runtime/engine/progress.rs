//! How far a command or a user event has come, and who waits to hear of it.

use std::cmp::Reverse;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::atomic::{AtomicBool, AtomicI32};
use std::time::Duration;

use parking_lot::{Condvar, Mutex};
use smallvec::SmallVec;

use super::{Engine, Scheduler, Task, epilogue};
use crate::cl::{CL_COMPLETE, CL_QUEUED, CL_SUBMITTED, cl_int};
use crate::vulkan::clock::{self, Stamp};
use crate::vulkan::{Ticket, gate};

/// How long a wait sleeps before it looks for work that no other thread is doing.
const DOZE: Duration = Duration::from_millis(50);

/// Called with the status that it asked for, or with the error.
pub type Callback = Box<dyn FnOnce(cl_int) + Send>;

pub struct Times {
    pub queued: u64,
    pub submitted: Stamp,
    pub started: Arc<Stamp>,
    pub ended: Arc<Stamp>,
}

pub struct Progress {
    /// An execution status. It changes under `state`'s lock, and only downwards.
    status: AtomicI32,
    /// It has failed, though its status stays until the commands before it are over.
    doomed: AtomicBool,
    /// The command's scheduler. For a user event, any of its context's, to run its callbacks.
    scheduler: Arc<Scheduler>,
    /// It is no command's.
    manual: bool,
    times: Option<Box<Times>>,
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    /// The batch with which the command ends, once it is recorded.
    ticket: Option<Ticket>,
    parked: SmallVec<[Box<Task>; 1]>,
    callbacks: Vec<(cl_int, Callback)>,
    /// What ends when it does.
    followers: Vec<Arc<Progress>>,
}

impl Progress {
    pub fn of_command(scheduler: &Arc<Scheduler>, timed: bool) -> Arc<Self> {
        let times = timed.then(|| {
            Box::new(Times {
                queued: clock::now(),
                submitted: Stamp::default(),
                started: Arc::default(),
                ended: Arc::default(),
            })
        });
        Self::new(CL_QUEUED, scheduler, times)
    }

    /// Progress that only [`resolve`](Self::resolve) advances.
    pub fn manual(scheduler: &Arc<Scheduler>) -> Arc<Self> {
        Self::new(CL_SUBMITTED, scheduler, None)
    }

    fn new(status: cl_int, scheduler: &Arc<Scheduler>, times: Option<Box<Times>>) -> Arc<Self> {
        Arc::new(Self {
            status: AtomicI32::new(status),
            doomed: AtomicBool::new(false),
            scheduler: scheduler.clone(),
            manual: status != CL_QUEUED,
            times,
            state: Mutex::default(),
            changed: Condvar::new(),
        })
    }

    pub fn scheduler(&self) -> &Arc<Scheduler> {
        &self.scheduler
    }

    pub fn status(&self) -> cl_int {
        self.status.load(Acquire)
    }

    /// Whether it has completed or failed.
    pub fn is_over(&self) -> bool {
        self.status() <= CL_COMPLETE
    }

    pub fn has_failed(&self) -> bool {
        self.status() < 0 || self.doomed.load(Acquire)
    }

    pub fn times(&self) -> Option<&Times> {
        self.times.as_deref()
    }

    /// The status, after moving along whatever can be without waiting.
    pub fn poll(&self) -> cl_int {
        if !self.is_over() && !epilogue::is_inside(self) {
            // The caller may be waiting by polling.
            epilogue::complete_early();
            // A batch that cannot be submitted fails its commands.
            let _ = self.scheduler.flush();
            self.scheduler.drive_until(|| self.is_over());
        }
        self.status()
    }

    /// Ends it with `CL_COMPLETE` or an error. False if it was over already.
    pub fn resolve(&self, status: cl_int) -> bool {
        self.advance(status, None)
    }

    pub(super) fn recorded(&self, ticket: Ticket, failed: bool) {
        self.doomed.store(failed, Release);
        self.advance(CL_SUBMITTED, Some(ticket));
    }

    /// It runs nothing itself, so chains of any length resolve without recursion.
    fn advance(&self, status: cl_int, ticket: Option<Ticket>) -> bool {
        let mut state = self.state.lock();
        if self.is_over() {
            return false;
        }
        state.ticket = ticket;
        // Posting comes first, so that whoever sees the status can wait for the callbacks.
        state.callbacks.sort_by_key(|&(wanted, _)| Reverse(wanted));
        for (wanted, callback) in state
            .callbacks
            .extract_if(.., |(wanted, _)| status <= *wanted)
        {
            let given = if status < 0 { status } else { wanted };
            self.scheduler
                .callbacks
                .post(Box::new(move || callback(given)));
        }
        self.status.store(status, Release);
        let parked = std::mem::take(&mut state.parked);
        let followers = (status <= CL_COMPLETE).then(|| std::mem::take(&mut state.followers));
        drop(state);
        self.changed.notify_all();
        parked.into_iter().for_each(wake);
        for follower in followers.into_iter().flatten() {
            follower.resolve(status);
        }
        true
    }

    /// Has `follower` end when and as this does. It must lead nothing itself, which bounds the
    /// recursion.
    pub fn lead(&self, follower: Arc<Self>) {
        let mut state = self.state.lock();
        if self.is_over() {
            drop(state);
            follower.resolve(self.status());
        } else {
            state.followers.push(follower);
        }
    }

    /// Has the commands that wait for it looked at again, though it has not moved.
    pub(super) fn wake_parked(&self) {
        let parked = std::mem::take(&mut self.state.lock().parked);
        parked.into_iter().for_each(wake);
    }

    /// Whether it is anything but a command of `scheduler`.
    pub(super) fn is_foreign_to(&self, scheduler: &Arc<Scheduler>) -> bool {
        self.manual || !Arc::ptr_eq(scheduler, &self.scheduler)
    }

    /// Whether it is over, or else recorded on `ordered_by`.
    pub(super) fn is_ahead(&self, ordered_by: Option<&Arc<Scheduler>>) -> bool {
        self.is_over() || self.is_ahead_in(&self.state.lock(), ordered_by)
    }

    fn is_ahead_in(&self, state: &State, ordered_by: Option<&Arc<Scheduler>>) -> bool {
        self.is_over()
            || state.ticket.is_some()
                && ordered_by.is_some_and(|one| Arc::ptr_eq(one, &self.scheduler))
    }

    /// Keeps `task` until the next change, unless it has no more reason to wait.
    pub(super) fn park(
        &self,
        task: Box<Task>,
        ordered_by: Option<&Arc<Scheduler>>,
    ) -> Option<Box<Task>> {
        let mut state = self.state.lock();
        if self.is_ahead_in(&state, ordered_by) || task.is_stranded_by(self) {
            return Some(task);
        }
        state.parked.push(task);
        let recorded = state.ticket.is_some();
        drop(state);
        if recorded {
            self.scheduler.hurry();
        }
        None
    }

    /// Calls `callback` once the status is `wanted` or beyond: at once if it is, and otherwise on
    /// the callbacks' thread.
    pub fn on_status(&self, wanted: cl_int, callback: Callback) -> crate::error::Result<()> {
        if self.status() > wanted {
            self.scheduler.callbacks.start()?;
        }
        let mut state = self.state.lock();
        let status = self.status();
        if status > wanted {
            state.callbacks.push((wanted, callback));
            drop(state);
            self.scheduler.hurry();
        } else {
            drop(state);
            callback(if status < 0 { status } else { wanted });
        }
        Ok(())
    }

    /// Waits until it is over, and returns its status. The waiting thread does the scheduler's work
    /// itself, which is quickest and depends on no other thread.
    pub fn wait(&self) -> cl_int {
        self.wait_unless(|| false)
    }

    /// The same, but it gives up soon after `futile` holds.
    pub(super) fn wait_unless(&self, futile: impl Fn() -> bool) -> cl_int {
        let scheduler = &self.scheduler;
        if !self.is_over() {
            epilogue::complete_early();
        }
        let mut first = true;
        while !self.is_over() && !futile() {
            let ticket = self.state.lock().ticket;
            let busy = scheduler.await_device(ticket, std::mem::take(&mut first));
            if !scheduler.drive_until(|| self.is_over()) && !busy && self.doze(ticket) {
                for engine in Engine::all() {
                    let _ = engine.scheduler.flush();
                    engine.scheduler.drive();
                    engine.scheduler.report_loss();
                }
            }
        }
        scheduler.settle();
        gate::linger();
        self.status()
    }

    /// Sleeps until something changes, and says whether nothing did.
    fn doze(&self, ticket: Option<Ticket>) -> bool {
        let mut state = self.state.lock();
        !self.is_over()
            && state.ticket == ticket
            && self.changed.wait_for(&mut state, DOZE).timed_out()
    }
}

fn wake(task: Box<Task>) {
    task.scheduler().clone().wake(task);
}
