//! Runs commands once their dependencies allow, and completes them. It knows nothing of Vulkan or of
//! OpenCL's objects: a [`Device`] does all the real work.
//!
//! A command's [`Progress`] is in one of these stages, and a change of stage wakes whoever waits for
//! it:
//!
//! ```text
//!            ┌─ parked: behind a dependency, held for room on its stream, or ready ─┐
//!            ▲                                                                      ▼
//! start ──► in a thread's hands ◄───────────────────────────────────────────────────┘
//!            │          └──► in flight, on a stream ──► over
//!            └─────────────────────────────────────────► over
//! ```
//!
//! A long command runs in parts. When the flight of one lands, the command is ready again.
//!
//! Two rules keep every command moving without a timeout:
//!
//! - Whoever leaves work that somebody waits for calls a worker, under the same lock (`summon`).
//! - At most one thread *tends* a stream, that is, waits for its first flight and lands it. The
//!   others sleep until their own command moves, however many they are.
//!
//! Waiting threads do the work themselves where they can, which only saves time.

mod progress;
mod shift;
mod state;
#[cfg(test)]
mod tests;
mod wait;
mod workers;

use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Weak};
use std::time::Instant;

use self::progress::Cause;
use self::shift::Shift;
use self::state::State;
use super::sync::base::Condvar;
use super::sync::base::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use super::sync::{Mutex, Tally};
use crate::cl::{CL_COMPLETE, CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, cl_int};
use crate::error::{Error, Result};
use crate::lock::rank;
use crate::ticket::{Ticket, Tickets};
pub use progress::{Dependency, Progress, Task};

/// After this many commands of a source, the enqueuing thread lands what has finished. That is sooner
/// than a worker would, which is slower since their memory must move to its core.
const LAND_EVERY: u64 = 64;
/// With this many commands of a source unfinished, enqueueing waits for one that is held for
/// room or runs in parts, which bounds memory.
const MAX_BACKLOG: u64 = 8192;

/// What must have happened to a command's dependencies before it runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Needs {
    /// It only records, so they need only be recorded on the same device.
    Order,
    /// It also reads the application's memory, so those that affect the host must be complete.
    HostMemory,
    /// They must be complete.
    Completion,
}

/// Called with the status that it asked for, or with the error.
pub type Callback = Box<dyn FnOnce(cl_int) + Send>;

/// The first and the last batch that a command has recorded into.
pub type Batches = Option<(Ticket, Ticket)>;

/// What the scheduler asks of a command. `Command` describes the methods that both have.
pub trait Work<D: Device>: Send {
    fn needs(&self) -> Needs;
    fn on_turn(&mut self) -> Vec<Arc<Progress<D>>>;
    fn stay_on_host(&mut self) -> bool;
    fn is_lengthy(&self) -> bool;
    fn has_more(&self) -> bool;
    fn affects_host(&self) -> bool;
    /// Whether it is complete only after [`Device::run_epilogue`].
    fn has_epilogue(&self) -> bool;
}

/// Where and after what a command is to run.
pub struct Slot {
    pub stream: usize,
    /// The batches of its unfinished dependencies.
    pub after: Tickets,
    /// Its dependencies are over, and it leaves nothing in a batch that it has not waited for.
    pub on_host: bool,
}

/// What came of running a command.
pub struct Report {
    pub outcome: Result<()>,
    pub batches: Batches,
    /// How long the device is expected to take.
    pub nanoseconds: u64,
}

/// How a thread waits for a batch.
#[derive(Clone, Copy, Default)]
pub struct Urgency {
    /// When the application began to wait, if it does.
    pub since: Option<Instant>,
    pub deadline: Option<Instant>,
}

/// All that the scheduler needs from outside. Only `try_enter` and the methods from `announce` to
/// `now` are called under a lock.
pub trait Device: Sized + Send + Sync + 'static {
    type Work: Work<Self>;
    /// Kept with a command's progress.
    type Notes: Default + Send + Sync;
    /// Held while a thread has a command or a stream in its hands, and never while it sleeps or
    /// calls the application.
    type Pass;
    type Thread: Send;

    fn enter(&self) -> Self::Pass;
    fn try_enter(&self) -> Option<Self::Pass>;
    /// Whether `enter` blocks every thread but this one.
    fn is_only_thread(&self) -> bool;

    /// It may grow, but never shrinks.
    fn streams(&self) -> usize;
    /// Does the command's work on the host, and records the device's. If it is to follow an
    /// unfinished batch of another stream, it records into a batch of its own stream that does. It
    /// may submit the batch.
    fn run(&self, task: &mut Task<Self>, slot: &Slot) -> Report;
    /// Submits the stream's open batch. If that fails, so do its commands.
    fn flush(&self, stream: usize) -> Result<()>;
    /// Whether a batch has run or failed.
    fn is_done(&self, ticket: Ticket) -> bool;
    /// Waits for a submitted batch, and says whether it is done. After an error it may be running.
    fn wait(&self, ticket: Ticket, urgency: Urgency) -> Result<bool>;
    /// Does the host's work that follows the batches.
    fn finish(&self, pass: &mut Self::Pass, task: &mut Task<Self>, batches: Batches) -> Result<()>;
    /// The command is about to become complete.
    fn succeed(&self, task: &Task<Self>);
    /// Has [`Scheduler::complete`] called, by any thread.
    fn run_epilogue(&self, task: Box<Task<Self>>);
    /// Lets go of a command that is over, which can call the application.
    fn dispose(&self, task: Box<Task<Self>>);

    fn is_lost(&self) -> bool;
    /// Called once.
    fn report_loss(&self);

    /// A callback is about to be posted.
    fn announce(&self);
    /// Has a callback run later, on another thread.
    fn post(&self, callback: Callback, status: cl_int);
    fn spawn(&self, body: Box<dyn FnOnce() + Send>) -> Result<Self::Thread>;
    /// In nanoseconds.
    fn now(&self) -> u64;

    fn join(thread: Self::Thread);
}

pub struct Scheduler<D: Device> {
    device: D,
    this: Weak<Self>,
    state: Mutex<State<D>, rank::Scheduler>,
    /// Idle workers sleep on it.
    called: Condvar,
    /// The flights that affect the host.
    host_effects: AtomicUsize,
    /// The device's loss has been acted on. It changes under `state`'s lock.
    is_lost: AtomicBool,
}

/// Where commands come from. Those of one source share a stream while any of them is unfinished, and
/// sources that share a stream take turns.
pub struct Source<D: Device> {
    scheduler: Arc<Scheduler<D>>,
    seat: usize,
    started: AtomicU64,
    /// Counts the commands that are over, and those of them that were disposed of.
    disposals: Tally,
    /// The failure of a command that nobody watches, until a call has reported it.
    failure: Mutex<Option<Error>, rank::Failure>,
}

impl<D: Device> Scheduler<D> {
    pub fn new(device: D) -> Arc<Self> {
        Arc::new_cyclic(|this| Self {
            device,
            this: this.clone(),
            state: Mutex::default(),
            called: Condvar::new(),
            host_effects: AtomicUsize::new(0),
            is_lost: AtomicBool::new(false),
        })
    }

    pub fn device(&self) -> &D {
        &self.device
    }

    /// The stream for work that is no command's: one without commands, if there is any.
    pub fn free_stream(&self) -> usize {
        let count = self.device.streams();
        self.state.lock().free_stream(count)
    }

    pub fn is_lost(&self) -> bool {
        self.is_lost.load(SeqCst) || self.device.is_lost()
    }

    /// Completes a task whose epilogue has run. Hold no lock.
    pub fn complete(&self, task: Box<Task<D>>) {
        Shift::outside(self).conclude(task, &Ok(()));
    }

    /// Gives a command its final status, though it is not to be disposed of yet.
    pub fn conclude_early(&self, task: &Task<D>, outcome: &Result<()>) {
        match outcome {
            _ if task.progress().is_over() => {}
            Ok(()) => {
                self.device.succeed(task);
                task.progress().resolve(CL_COMPLETE);
            }
            Err(error) => task.progress().fail(error, task.is_watched),
        }
    }

    /// Has a worker act on a loss that no command may come to notice.
    pub fn notice_loss(&self) {
        let mut state = self.state.lock();
        state.may_be_lost = true;
        self.summon(&mut state);
    }

    /// Acts on the device's loss, if that is new. The commands in flight fail by themselves, and so
    /// in turn do those behind them. Only one that is parked behind something foreign, such as a
    /// user event, could wait for ever.
    fn check_loss(&self) {
        if self.is_lost.load(SeqCst) || !self.device.is_lost() {
            return;
        }
        let mut state = self.state.lock();
        if self.is_lost.swap(true, SeqCst) {
            return;
        }
        let stranded = std::mem::take(&mut state.behind_foreign);
        drop(state);
        stranded.into_live().for_each(|progress| progress.wake());
        self.device.report_loss();
    }

    /// Leaves a task that has no blocker to whichever thread comes first.
    fn leave_ready(&self, task: Box<Task<D>>) {
        let mut state = self.state.lock();
        let list = state.ready_list(task.work.is_lengthy());
        list.push_back(task.leave(Cause::Ready));
        self.summon(&mut state);
    }

    /// Has the flights of a stream up to this batch submitted and landed without delay.
    fn hurry(&self, ticket: Ticket) {
        let mut state = self.state.lock();
        state.streams[ticket.stream].expect(ticket.serial);
        self.summon(&mut state);
    }
}

impl<D: Device> Source<D> {
    /// It fails if there is no worker and none can start, since commands rely on there being one.
    pub fn new(scheduler: &Arc<Scheduler<D>>) -> Result<Arc<Self>> {
        let mut state = scheduler.state.lock();
        if state.pool.threads.is_empty() {
            scheduler.hire(&mut state)?;
        }
        Ok(Arc::new_cyclic(|this| Self {
            seat: state.add_seat(this),
            scheduler: scheduler.clone(),
            started: AtomicU64::new(0),
            disposals: Tally::default(),
            failure: Mutex::default(),
        }))
    }

    /// The first failure, since the last call, of a command that nobody watches.
    pub fn take_failure(&self) -> Option<Error> {
        self.failure.lock().take()
    }

    /// Runs a new command now if it can, and otherwise when it can. The caller of a `blocking` one
    /// goes on to wait for it. An error means that it could not be started.
    pub fn start(&self, task: Box<Task<D>>, blocking: bool) -> Result<()> {
        let scheduler = &*self.scheduler;
        let count = self.started.fetch_add(1, SeqCst) + 1;
        let outcome = match task.park(!blocking) {
            Some(task) if task.work.is_lengthy() && !blocking => {
                scheduler.leave_ready(task);
                Ok(())
            }
            Some(task) => Shift::new(scheduler).run_new(task),
            None => Ok(()),
        };
        if count.is_multiple_of(LAND_EVERY) {
            Shift::new(scheduler).sweep();
        }
        if self.unfinished() > MAX_BACKLOG {
            let obstacle = scheduler.state.lock().seats[self.seat].obstacle();
            obstacle.inspect(|obstacle| obstacle.await_end());
        }
        outcome.or_else(|error| match error.code() {
            CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST => Ok(()),
            _ => Err(error),
        })
    }

    /// How many of its commands have started and are not over.
    fn unfinished(&self) -> u64 {
        let over = self.disposals.begun();
        self.started.load(SeqCst) - over
    }

    /// Submits what has been recorded. Commands that are parked are submitted when they run.
    pub fn flush(&self) -> Result<()> {
        if self.unfinished() == 0 {
            return Ok(());
        }
        let stream = self.scheduler.state.lock().seats[self.seat].stream();
        let flushed = stream.map_or(Ok(()), |stream| self.scheduler.device.flush(stream));
        flushed.inspect_err(|_| self.hurry())
    }

    /// Has the commands that are in flight submitted and completed without delay.
    fn hurry(&self) {
        let mut state = self.scheduler.state.lock();
        if let Some(stream) = state.seats[self.seat].stream() {
            state.streams[stream].expect_all();
            self.scheduler.summon(&mut state);
        }
    }
}

impl<D: Device> Drop for Source<D> {
    fn drop(&mut self) {
        self.scheduler.state.lock().remove_seat(self.seat);
    }
}
