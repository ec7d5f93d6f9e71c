//! Decides when each command runs, on which stream and on which thread, and completes it
//! afterwards. It knows nothing of Vulkan or of OpenCL's objects: a [`Device`] does all the real
//! work.
//!
//! These words are used throughout:
//!
//! - A *source* is an OpenCL queue as the scheduler sees it.
//! - A *stream* is a queue of the device. It runs *batches* of recorded commands in order.
//! - A command that cannot run yet is *parked* on the host. It is *held* if the reason is that its
//!   source has too many commands on its stream.
//! - A *flight* is a command that has been recorded and is not complete. To *land* it is to
//!   complete it once its batch has ended.
//! - A command is *over* once it has completed or failed.
//! - A command is *watched* if the application will learn of its failure, from an event or from the
//!   call's result.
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
//! A long command runs in parts. When one part has landed, the command is ready to run the next.
//!
//! Two rules keep every command moving without a timeout:
//!
//! - A thread that leaves work undone which another waits for calls a worker (`summon`) before it
//!   gives up the lock.
//! - At most one thread *tends* a stream, that is, waits for its first flight and lands it. Any
//!   others sleep until their own command changes stage.
//!
//! A waiting thread does the work itself where it can. That saves a switch of threads, but nothing
//! depends on it.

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

/// Each time that a source has enqueued this many commands, the enqueuing thread lands those that
/// have finished. A worker would be slower at it, since their memory would have to move to its
/// core.
const LAND_EVERY: u64 = 64;
/// Bounds the memory of a queue that runs far ahead of the device. With more commands than this
/// unfinished, enqueueing waits for one that others may be parked behind.
const MAX_BACKLOG: u64 = if cfg!(test) { 12 } else { 8192 };

/// What must have happened to a command's dependencies before it runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Needs {
    /// The command only records work for the device, so it is enough that they are recorded on the
    /// same device.
    Order,
    /// The same, but the command reads the application's memory as it is recorded. So while any
    /// command in flight has yet to write to that memory, they must be complete.
    HostMemory,
    /// They must be complete.
    Completion,
}

/// An event's callback. It gets the status that it was registered for, or the command's error.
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
    /// The host carries the command out: its dependencies are over, and it waits itself for
    /// anything that it records.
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

/// All that the scheduler needs from outside. It holds a lock only when it calls `try_enter`,
/// `announce`, `post`, `spawn` or `now`.
pub trait Device: Sized + Send + Sync + 'static {
    type Work: Work<Self>;
    /// Kept with a command's progress.
    type Notes: Default + Send + Sync;
    /// Permission to use the device. A thread holds it while it runs a command or tends a stream,
    /// and never while it sleeps or calls the application.
    type Pass;
    type Thread: Send;

    fn enter(&self) -> Self::Pass;
    fn try_enter(&self) -> Option<Self::Pass>;
    /// Whether `enter` blocks every thread but this one.
    fn is_only_thread(&self) -> bool;

    /// How many streams there are. The number may grow, but never shrinks.
    fn streams(&self) -> usize;
    /// Does the command's work on the host, and records the device's. It may submit the batch. A
    /// command that must follow an unfinished batch of another stream always records into its own
    /// stream, so that the wait has a batch to go in.
    fn run(&self, task: &mut Task<Self>, slot: &Slot) -> Report;
    /// Submits the stream's open batch. If that fails, so do its commands.
    fn flush(&self, stream: usize) -> Result<()>;
    /// Whether a batch has run or failed.
    fn is_done(&self, pass: &mut Self::Pass, ticket: Ticket) -> bool;
    /// Submits the stream's open batch, waits for this one, and says whether it is done. After an
    /// error it may be running.
    fn wait(&self, pass: &mut Self::Pass, ticket: Ticket, urgency: Urgency) -> Result<bool>;
    /// Does the host's work that follows the batches.
    fn finish(&self, pass: &mut Self::Pass, task: &mut Task<Self>, batches: Batches) -> Result<()>;
    /// The command is about to become complete.
    fn succeed(&self, task: &Task<Self>);
    /// Runs the command's epilogue on any thread, and then calls [`Scheduler::complete`].
    fn run_epilogue(&self, task: Box<Task<Self>>);
    /// Lets go of a command that is over, which can call the application.
    fn dispose(&self, task: Box<Task<Self>>);

    fn is_lost(&self) -> bool;
    /// Tells the application that the device is lost. Called once.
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
    /// How many flights will write to the application's memory when they land.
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
    /// A command begins here when it is over, and ends once it has been dropped.
    disposals: Tally,
    /// The first failure of a command that is not watched. It is kept until a call reports it.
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

    /// If the device has just been lost, wakes the commands that would otherwise wait for ever:
    /// those parked behind a user event, a semaphore or another device's command. The commands in
    /// flight fail by themselves, and so in turn do those behind them.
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

    /// Puts a task that waits for nothing on a ready list, for whichever thread comes first.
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
