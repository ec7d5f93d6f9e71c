//! How far a command or a user event has come, what it waits for, and who waits for it.

use std::cmp::Reverse;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Release, SeqCst};

use smallvec::SmallVec;

use super::super::sync::base::atomic::{AtomicBool, AtomicI32, AtomicU64};
use super::super::sync::{Mutex, Signal};
use super::{Callback, Device, Needs, Scheduler, Source, Work};
use crate::cl::*;
use crate::error::{Error, Result, ensure};
use crate::lock::rank;
use crate::ticket::{MAX_STREAMS, Ticket, Tickets};

pub struct Progress<D: Device> {
    /// An execution status. It changes under `inner`'s lock, and only downwards.
    status: AtomicI32,
    /// It has failed, though its status stays until the commands before it are over.
    doomed: AtomicBool,
    /// The ticket of the batch with which its command ends, packed into a number and plus 1. It is
    /// 0 until the whole command is recorded.
    last_batch: AtomicU64,
    home: Home<D>,
    pub notes: D::Notes,
    pub(super) inner: Mutex<Inner<D>, rank::Progress>,
}

enum Home<D: Device> {
    Command(Arc<Source<D>>),
    /// For a user event, any scheduler of its context's, to run its callbacks.
    Manual(Arc<Scheduler<D>>),
}

pub(super) struct Inner<D: Device> {
    pub stage: Stage<D>,
    /// The commands that are parked behind it.
    behind: SmallVec<[Arc<Progress<D>>; 1]>,
    /// The stand-ins that end when it does; see [`Progress::lead`].
    followers: Vec<Arc<Progress<D>>>,
    callbacks: Vec<(cl_int, Callback)>,
    /// The threads to wake at each change of stage.
    pub waiters: SmallVec<[Arc<Signal>; 1]>,
}

pub(super) enum Stage<D: Device> {
    /// A thread is running the command, or there is no command, or it is over.
    Away,
    Parked(Box<Task<D>>, Cause<D>),
    InFlight(Ticket),
    /// It has no command of its own, and ends when this other one does.
    Following(Arc<Progress<D>>),
}

/// Why a command is parked.
pub(super) enum Cause<D: Device> {
    Behind(Arc<Progress<D>>),
    /// Its source has no more room on this stream.
    Held(usize),
    /// It waits only for a thread, and is on one of the scheduler's lists.
    Ready,
}

pub struct Dependency<D: Device> {
    pub progress: Arc<Progress<D>>,
    /// It is in the wait list, so its failure is passed on. The queue's own order passes on none.
    pub listed: bool,
}

/// A command on its way from its source to completion.
pub struct Task<D: Device> {
    pub work: D::Work,
    progress: Arc<Progress<D>>,
    needs: Needs,
    dependencies: SmallVec<[Dependency<D>; 2]>,
    /// How many of the dependencies are known to meet `needs`.
    met: usize,
    /// [`Work::on_turn`] has been called.
    had_turn: bool,
    /// All of its dependencies have been found to be far enough.
    is_clear: bool,
    /// It has stopped waiting for a dependency, because its device is lost.
    pub(super) is_stranded: bool,
    /// The application learns of a failure from an event or from the call's result.
    pub(super) is_watched: bool,
}

impl<D: Device> Dependency<D> {
    pub fn listed(progress: Arc<Progress<D>>) -> Self {
        Self {
            progress,
            listed: true,
        }
    }
}

impl<D: Device> Inner<D> {
    /// Returns the stage from before, which may only be dropped outside every lock.
    fn enter(&mut self, stage: Stage<D>) -> Stage<D> {
        self.waiters.iter().for_each(|waiter| waiter.raise());
        std::mem::replace(&mut self.stage, stage)
    }
}

impl<D: Device> Progress<D> {
    pub fn of_command(source: &Arc<Source<D>>, notes: D::Notes) -> Arc<Self> {
        Self::new(CL_QUEUED, Home::Command(source.clone()), notes)
    }

    /// Progress that only [`resolve`](Self::resolve) advances.
    pub fn manual(scheduler: &Arc<Scheduler<D>>) -> Arc<Self> {
        Self::new(
            CL_SUBMITTED,
            Home::Manual(scheduler.clone()),
            D::Notes::default(),
        )
    }

    fn new(status: cl_int, home: Home<D>, notes: D::Notes) -> Arc<Self> {
        Arc::new(Self {
            status: AtomicI32::new(status),
            doomed: AtomicBool::new(false),
            last_batch: AtomicU64::new(0),
            home,
            notes,
            inner: Mutex::new(Inner {
                stage: Stage::Away,
                behind: SmallVec::new(),
                followers: Vec::new(),
                callbacks: Vec::new(),
                waiters: SmallVec::new(),
            }),
        })
    }

    pub fn scheduler(&self) -> &Arc<Scheduler<D>> {
        match &self.home {
            Home::Command(source) => &source.scheduler,
            Home::Manual(scheduler) => scheduler,
        }
    }

    /// `None` if it is no command's.
    pub(super) fn source(&self) -> Option<&Arc<Source<D>>> {
        match &self.home {
            Home::Command(source) => Some(source),
            Home::Manual(_) => None,
        }
    }

    pub fn status(&self) -> cl_int {
        self.status.load(Acquire)
    }

    /// Whether it has completed or failed.
    pub fn is_over(&self) -> bool {
        self.status() <= CL_COMPLETE
    }

    fn has_failed(&self) -> bool {
        self.status() < 0 || self.doomed.load(Acquire)
    }

    /// The batch that it is in flight with.
    pub(super) fn ticket(&self) -> Option<Ticket> {
        match self.inner.lock().stage {
            Stage::InFlight(ticket) => Some(ticket),
            _ => None,
        }
    }

    /// Whether all of its command is in flight, or has been.
    pub(super) fn is_recorded(&self) -> bool {
        self.last_batch.load(Acquire) > 0
    }

    fn is_far_enough(&self, must_end: bool) -> bool {
        self.is_over() || !must_end && self.is_recorded()
    }

    /// The batch with which a recorded command ends.
    fn last_batch(&self) -> Ticket {
        let number = self.last_batch.load(Acquire) - 1;
        Ticket {
            stream: number as usize % MAX_STREAMS,
            serial: number / MAX_STREAMS as u64,
        }
    }

    /// If it is in flight, has it submitted and completed without delay.
    pub(super) fn hurry(&self) {
        if let Some(ticket) = self.ticket() {
            self.scheduler().hurry(ticket);
        }
    }

    /// Ends it with `CL_COMPLETE` or an error. False if it was over already.
    pub fn resolve(&self, status: cl_int) -> bool {
        self.advance(status, Stage::Away)
    }

    /// Ends a command with an error, which its source keeps unless the application watches it.
    pub(super) fn fail(&self, error: &Error, is_watched: bool) {
        if error.code() != CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST {
            log::warn!("a command has failed: {error}");
            if let Some(source) = self.source().filter(|_| !is_watched) {
                source.failure.lock().get_or_insert_with(|| error.clone());
            }
        }
        self.resolve(error.code());
    }

    /// A part of its command is in flight. The application sees it as submitted, but that is not far
    /// enough for any other command.
    pub(super) fn departed_in_part(&self, ticket: Ticket) {
        let mut inner = self.inner.lock();
        self.publish(&mut inner, CL_SUBMITTED);
        inner.enter(Stage::InFlight(ticket));
    }

    pub(super) fn departed(&self, ticket: Ticket, has_failed: bool) {
        self.doomed.store(has_failed, Release);
        let number = ticket.serial * MAX_STREAMS as u64 + ticket.stream as u64;
        self.last_batch.store(number + 1, Release);
        self.advance(CL_SUBMITTED, Stage::InFlight(ticket));
    }

    fn publish(&self, inner: &mut Inner<D>, status: cl_int) {
        if inner.callbacks.is_empty() {
            return self.status.store(status, Release);
        }
        // The callbacks are announced before the status changes, so that a thread which sees the
        // status can wait for them. They are posted after it, so that they see it too.
        let is_due = |(wanted, _): &(cl_int, Callback)| status <= *wanted;
        let device = &self.scheduler().device;
        (inner.callbacks.iter().filter(|one| is_due(one))).for_each(|_| device.announce());
        self.status.store(status, Release);
        inner.callbacks.sort_by_key(|&(wanted, _)| Reverse(wanted));
        for (wanted, callback) in inner.callbacks.extract_if(.., |one| is_due(one)) {
            device.post(callback, if status < 0 { status } else { wanted });
        }
    }

    /// Moves to a new status and stage; false if it was over. The commands behind it are only put
    /// on a ready list, so a chain of any length resolves without recursion.
    fn advance(&self, status: cl_int, stage: Stage<D>) -> bool {
        let mut inner = self.inner.lock();
        if self.is_over() {
            return false;
        }
        self.publish(&mut inner, status);
        let _earlier = inner.enter(stage);
        if inner.behind.is_empty() && inner.followers.is_empty() && inner.callbacks.is_empty() {
            drop(inner);
            return true;
        }
        let behind = std::mem::take(&mut inner.behind);
        let followers = (status <= CL_COMPLETE).then(|| std::mem::take(&mut inner.followers));
        let is_expected = !inner.callbacks.is_empty() || !inner.followers.is_empty();
        drop(inner);

        behind.iter().for_each(Self::wake);
        for follower in followers.into_iter().flatten() {
            follower.resolve(status);
        }
        if is_expected {
            self.hurry();
        }
        true
    }

    /// Makes `follower` end when this does, with the same status. The follower must have no
    /// followers of its own, which bounds the recursion.
    pub fn lead(self: &Arc<Self>, follower: Arc<Self>) {
        let mut inner = follower.inner.lock();
        if !follower.is_over() {
            inner.enter(Stage::Following(self.clone()));
        }
        drop(inner);
        let mut inner = self.inner.lock();
        if self.is_over() {
            drop(inner);
            follower.resolve(self.status());
        } else {
            inner.followers.push(follower);
            drop(inner);
            self.hurry();
        }
    }

    /// Calls `callback` once the status is `wanted` or beyond: at once if it is, and otherwise
    /// through [`Device::post`].
    pub fn subscribe(&self, wanted: cl_int, callback: Callback) {
        let mut inner = self.inner.lock();
        let status = self.status();
        if status > wanted {
            inner.callbacks.push((wanted, callback));
            drop(inner);
            self.hurry();
        } else {
            drop(inner);
            callback(if status < 0 { status } else { wanted });
        }
    }

    /// Has its command looked at again, if that is parked behind something.
    pub(super) fn wake(self: &Arc<Self>) {
        let mut state = self.scheduler().state.lock();
        let earlier = state.make_ready(self, |cause| matches!(cause, Cause::Behind(_)));
        self.scheduler().summon(&mut state);
        drop(state);
        drop(earlier);
    }

    /// Marks its parked command as ready, if `is_such` accepts the cause for which it is parked.
    /// Returns that cause, and whether the command is lengthy.
    pub(super) fn clear_cause(&self, is_such: fn(&Cause<D>) -> bool) -> Option<(Cause<D>, bool)> {
        let inner = &mut *self.inner.lock();
        let (task, cause) = match &mut inner.stage {
            Stage::Parked(task, cause) if is_such(cause) => (task, cause),
            _ => return None,
        };
        inner.waiters.iter().for_each(|waiter| waiter.raise());
        Some((
            std::mem::replace(cause, Cause::Ready),
            task.work.is_lengthy(),
        ))
    }

    /// Whether its command is parked, and will keep a thread for long.
    pub(super) fn is_lengthy(&self) -> bool {
        matches!(&self.inner.lock().stage, Stage::Parked(task, _) if task.work.is_lengthy())
    }

    /// Takes its parked command, if nothing holds that back any more.
    pub(super) fn take_task(&self) -> Option<Box<Task<D>>> {
        let mut inner = self.inner.lock();
        match &inner.stage {
            Stage::Parked(_, Cause::Ready) => {}
            Stage::Parked(_, Cause::Behind(blocker)) if blocker.is_over() => {}
            _ => return None,
        }
        let stage = std::mem::replace(&mut inner.stage, Stage::Away);
        drop(inner);
        match stage {
            Stage::Parked(task, _) => Some(task),
            _ => unreachable!("the lock was held"),
        }
    }
}

impl<D: Device> Task<D> {
    pub fn new(
        work: D::Work,
        progress: Arc<Progress<D>>,
        dependencies: SmallVec<[Dependency<D>; 2]>,
        is_watched: bool,
    ) -> Box<Self> {
        Box::new(Self {
            needs: work.needs(),
            work,
            progress,
            dependencies,
            met: 0,
            had_turn: false,
            is_clear: false,
            is_stranded: false,
            is_watched,
        })
    }

    pub fn progress(&self) -> &Arc<Progress<D>> {
        &self.progress
    }

    /// Whether the application can wait for it alone.
    pub fn is_watched(&self) -> bool {
        self.is_watched
    }

    pub fn work_and_notes(&mut self) -> (&mut D::Work, &D::Notes) {
        (&mut self.work, &self.progress.notes)
    }

    /// Fails if an event of its wait list has.
    pub fn check_dependencies(&self) -> Result<()> {
        let has_failed = |one: &Dependency<D>| one.listed && one.progress.has_failed();
        ensure!(
            !self.dependencies.iter().any(has_failed),
            CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST,
            "an event in the command's wait list has failed"
        );
        Ok(())
    }

    pub(super) fn source(&self) -> &Arc<Source<D>> {
        self.progress
            .source()
            .expect("a task's progress is a command's")
    }

    /// The dependencies that are in flight, for a task that has no blocker.
    fn unfinished(&self) -> impl Iterator<Item = &Arc<Progress<D>>> {
        let dependencies = self.dependencies.iter().map(|one| &one.progress);
        dependencies.filter(|progress| !progress.is_over())
    }

    /// Lets go of the dependencies that no longer matter, for a task that has run. Dropping them
    /// with the task would delay the end of the application's wait.
    pub(super) fn forget_finished(&mut self) {
        (self.dependencies).retain(|one| one.listed || !one.progress.is_over());
    }

    pub(super) fn has_unfinished(&self) -> bool {
        self.unfinished().next().is_some()
    }

    /// One of those that is on another stream, with its batch.
    pub(super) fn unfinished_beside(&self, stream: usize) -> Option<(Arc<Progress<D>>, Ticket)> {
        let other = (self.unfinished()).find(|one| one.last_batch().stream != stream)?;
        Some((other.clone(), other.last_batch()))
    }

    /// The batches of the dependencies that are in flight.
    pub(super) fn tickets(&self) -> Tickets {
        self.unfinished().map(|one| one.last_batch()).collect()
    }

    /// Whether `other` is anything but a command of the same device.
    fn is_foreign(&self, other: &Progress<D>) -> bool {
        other.source().is_none() || !Arc::ptr_eq(other.scheduler(), self.progress.scheduler())
    }

    /// Whether `dependency` must be over, and not just recorded.
    fn needs_end_of(&self, dependency: &Progress<D>) -> bool {
        self.needs == Needs::Completion || self.is_foreign(dependency)
    }

    /// The first dependency that is not far enough.
    fn blocker(&mut self) -> Option<Arc<Progress<D>>> {
        while !self.is_clear {
            let scheduler = self.progress.scheduler();
            if let Some(Dependency { progress, .. }) = self.dependencies.get(self.met) {
                if progress.is_far_enough(self.needs_end_of(progress)) {
                    self.met += 1;
                } else if self.is_foreign(progress) && scheduler.is_lost.load(SeqCst) {
                    self.dependencies.swap_remove(self.met);
                    if !std::mem::replace(&mut self.is_stranded, true) {
                        (self.needs, self.met) = (Needs::Completion, 0);
                    }
                } else {
                    return Some(progress.clone());
                }
            } else if self.needs == Needs::HostMemory && scheduler.host_effects.load(SeqCst) > 0 {
                (self.needs, self.met) = (Needs::Completion, 0);
            } else if !std::mem::replace(&mut self.had_turn, true) {
                let more = self.work.on_turn().into_iter();
                self.dependencies.extend(more.map(Dependency::listed));
            } else {
                self.is_clear = true;
            }
        }
        None
    }

    /// Parks the task behind the first dependency that is not far enough, or gives it back if there
    /// is none. With `hurry`, that dependency is submitted and completed without delay. Without it,
    /// the caller is about to wait, and sees to that itself.
    pub(super) fn park(mut self: Box<Self>, hurry: bool) -> Option<Box<Self>> {
        let Some(blocker) = self.blocker() else {
            return Some(self);
        };
        let (must_end, is_foreign) = (self.needs_end_of(&blocker), self.is_foreign(&blocker));
        let progress = self.leave(Cause::Behind(blocker.clone()));

        let mut inner = blocker.inner.lock();
        let mut is_blocked = !blocker.is_far_enough(must_end);
        if is_blocked {
            inner.behind.push(progress.clone());
        }
        let is_in_flight = matches!(inner.stage, Stage::InFlight(_));
        drop(inner);
        if is_foreign {
            let mut state = progress.scheduler().state.lock();
            state.behind_foreign.push(&progress);
            is_blocked &= !progress.scheduler().is_lost.load(SeqCst);
        }
        if !is_blocked {
            progress.wake();
        } else if hurry && is_in_flight {
            blocker.hurry();
        }
        None
    }

    pub(super) fn leave(self: Box<Self>, cause: Cause<D>) -> Arc<Progress<D>> {
        let progress = self.progress.clone();
        progress.inner.lock().enter(Stage::Parked(self, cause));
        progress
    }
}
