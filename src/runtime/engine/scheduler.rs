//! Runs commands once their dependencies allow, and completes them in the order that they ran.
//!
//! No thread owns this work. The enqueuing thread records its own command, a waiting thread
//! completes what it waits for, and the worker does whatever is left.

use std::cell::Cell;
use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use smallvec::SmallVec;

use super::callbacks::Callbacks;
use super::command::Epilogue;
use super::loss::Loss;
use super::worker::Worker;
use super::{Task, epilogue};
use crate::cl::CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
use crate::error::{Error, Result};
use crate::vulkan::{self, Adapter, Live, Ticket, gate};

/// How long a thread sleeps on the very batch that it needs, and on one that may be unrelated.
const LONG_SLEEP: Duration = Duration::from_millis(100);
const SHORT_SLEEP: Duration = Duration::from_millis(5);
/// How long a wait that is over stays for another thread to drop the finished commands.
const SETTLE: Duration = Duration::from_millis(100);
/// With this many more commands in flight, the enqueuing thread completes some itself.
const COMPLETE_EVERY: usize = 1024;

thread_local! {
    /// This thread is dropping finished commands, and may be inside a destructor callback.
    static DROPPING: Cell<bool> = const { Cell::new(false) };
}

pub struct Scheduler {
    adapter: &'static Adapter,
    /// Made at first need, and again if it is needed after the exit guard has destroyed it.
    device: Mutex<Option<Arc<vulkan::Device>>>,
    pub(super) loss: Loss,
    /// Tasks whose blocker has moved.
    woken: Mutex<VecDeque<Box<Task>>>,
    flights: Mutex<VecDeque<Flight>>,
    /// Held while completing flights, which keeps them in order.
    landing: Mutex<()>,
    /// How many flights there have been, and how many of them are complete.
    pub(super) departed: AtomicU64,
    pub(super) landed: AtomicU64,
    /// The flights that affect the host.
    host_effects: AtomicUsize,
    /// The threads that hold finished commands.
    dropping: AtomicUsize,
    pub(super) worker: Worker,
    pub(super) callbacks: Callbacks,
}

/// A command that has run, and waits for the device or for earlier flights.
struct Flight {
    task: Box<Task>,
    /// Its first and last batch.
    batches: Option<(Ticket, Ticket)>,
    outcome: Result<()>,
    affects_host: bool,
}

impl Flight {
    fn ticket(&self) -> Ticket {
        self.batches.map_or(
            Ticket {
                stream: 0,
                serial: 0,
            },
            |(_, last)| last,
        )
    }
}

/// Finished tasks. Dropping one can call the application or destroy the device, so this must be
/// dropped outside the gate and every lock.
struct Finished<'a> {
    scheduler: &'a Scheduler,
    tasks: SmallVec<[Box<Task>; 4]>,
    /// A task that is complete once its epilogue has run.
    last: Option<(Box<Task>, Epilogue)>,
}

impl<'a> Finished<'a> {
    fn new(scheduler: &'a Scheduler) -> Self {
        Self {
            scheduler,
            tasks: SmallVec::new(),
            last: None,
        }
    }

    fn conclude(&mut self, task: Box<Task>, outcome: &Result<()>) {
        if self.tasks.is_empty() {
            self.scheduler.dropping.fetch_add(1, SeqCst);
        }
        task.conclude(outcome);
        self.tasks.push(task);
    }

    /// The same for a task that was never in flight, of which there is at most one.
    fn conclude_last(&mut self, mut task: Box<Task>, outcome: &Result<()>) {
        match outcome.is_ok().then(|| task.take_epilogue()).flatten() {
            Some(epilogue) => self.last = Some((task, epilogue)),
            None => self.conclude(task, outcome),
        }
    }
}

impl Drop for Finished<'_> {
    fn drop(&mut self) {
        // This comes first, since the other tasks' destructor callbacks may wait for the command.
        if let Some((task, work)) = self.last.take().and_then(epilogue::hand_over) {
            self.conclude(epilogue::run(task, work), &Ok(()));
        }
        if self.tasks.is_empty() {
            return;
        }
        let was_dropping = DROPPING.replace(true);
        self.scheduler.report_loss();
        if self.scheduler.device_is(vulkan::Device::is_abandoned) {
            // It may still be using their memory.
            self.tasks.drain(..).for_each(std::mem::forget);
        }
        self.tasks.clear();
        DROPPING.set(was_dropping);
        self.scheduler.dropping.fetch_sub(1, SeqCst);
    }
}

impl Scheduler {
    pub(super) fn new(adapter: &'static Adapter) -> Self {
        Self {
            adapter,
            device: Mutex::default(),
            loss: Loss::default(),
            woken: Mutex::default(),
            flights: Mutex::default(),
            landing: Mutex::default(),
            departed: AtomicU64::new(0),
            landed: AtomicU64::new(0),
            host_effects: AtomicUsize::new(0),
            dropping: AtomicUsize::new(0),
            worker: Worker::default(),
            callbacks: Callbacks::default(),
        }
    }

    pub fn adapter(&self) -> &'static Adapter {
        self.adapter
    }

    pub fn is_lost(&self) -> bool {
        self.loss.is_reported() || self.device_is(vulkan::Device::is_lost)
    }

    fn device_is(&self, test: fn(&vulkan::Device) -> bool) -> bool {
        self.device.lock().as_deref().is_some_and(test)
    }

    pub(super) fn has_started(&self) -> bool {
        self.device_is(|_| true)
    }

    pub(super) fn is_affecting_host(&self) -> bool {
        self.host_effects.load(SeqCst) > 0
    }

    /// `None` before the device is made, and while it is suspended.
    pub(super) fn enter(&self) -> Result<Option<Live>> {
        let pass = gate::enter()?;
        let device = self.device.lock();
        let running = device.as_ref().filter(|device| !device.is_destroyed());
        Ok(running.map(|device| device.enter_with(pass)).transpose()?)
    }

    pub(super) fn resume(&self) -> Result<Live> {
        let pass = gate::enter()?;
        let mut current = self.device.lock();
        let device = match &*current {
            Some(device) if !device.is_destroyed() => return Ok(device.enter_with(pass)?),
            Some(_) if self.loss.is_reported() => return Err(vulkan::Error::Lost.into()),
            Some(device) => device.successor()?,
            None => vulkan::Device::new(self.adapter, 1)?,
        };
        Ok(current.insert(device).enter_with(pass)?)
    }

    /// Acts on the device's loss, if that is new. Hold no lock.
    pub(super) fn report_loss(&self) {
        if self.device_is(vulkan::Device::is_lost) {
            self.loss.report(self);
        }
    }

    /// Runs a new command now if it can, and otherwise when it can. A `blocking` one waits here for
    /// its dependencies. An error means that it could not be started.
    pub fn start(self: &Arc<Self>, mut task: Box<Task>, blocking: bool) -> Result<()> {
        while blocking && let Some((blocker, _)) = task.blocker() {
            blocker.wait_unless(|| task.is_stranded_by(&blocker));
        }
        let mut finished = Finished::new(self);
        let Some(task) = self.park(task) else {
            return Ok(());
        };
        if task.is_lengthy() && !blocking {
            self.clone().wake(task);
            return Ok(());
        }
        let outcome = self.run(task, &mut finished, true);
        drop(finished);
        if self.flights.lock().len() % COMPLETE_EVERY == COMPLETE_EVERY - 1 {
            self.drive();
        }
        outcome.or_else(|error| match error.code() {
            CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST => Ok(()),
            _ => Err(error),
        })
    }

    /// Leaves the task with its blocker, or gives it back if it has none.
    fn park(self: &Arc<Self>, mut task: Box<Task>) -> Option<Box<Task>> {
        while let Some((blocker, ordered)) = task.blocker() {
            if blocker.is_foreign_to(self) {
                self.loss.watch(&blocker);
            }
            task = blocker.park(task, ordered.then_some(self))?;
        }
        Some(task)
    }

    /// `reported` says that the caller tells the application of an error.
    fn run(
        self: &Arc<Self>,
        mut task: Box<Task>,
        finished: &mut Finished<'_>,
        reported: bool,
    ) -> Result<()> {
        let live = self.enter().and_then(|live| match live {
            Some(live) => Ok(Some(live)),
            None => match task.run_without_device() {
                Some(outcome) => outcome.map(|()| None),
                None => self.resume().map(Some),
            },
        });
        let mut outcome = match &live {
            Ok(Some(live)) => task.run(live),
            Ok(None) => Ok(()),
            Err(error) => Err(error.clone()),
        };
        task.watched |= reported && outcome.is_err();
        let Ok(Some(live)) = live else {
            finished.conclude_last(task, &outcome);
            return outcome;
        };

        let lane = live.stream();
        let batches = live.take_recorded();
        if batches.is_none_or(|(_, last)| live.is_over(last)) && task.dependencies_are_over() {
            outcome = outcome.and_then(|()| Self::land(&mut task, batches, &live));
            task.watched |= reported;
            finished.conclude_last(task, &outcome);
            return outcome;
        }

        let progress = task.progress.clone();
        let affects_host = task.affects_host();
        if affects_host {
            self.host_effects.fetch_add(1, SeqCst);
        }
        let flight = Flight {
            task,
            batches,
            outcome: outcome.clone(),
            affects_host,
        };
        let ticket = flight.ticket();
        let mut flights = self.flights.lock();
        flights.push_back(flight);
        self.departed.fetch_add(1, SeqCst);
        drop(flights);
        progress.recorded(ticket, outcome.is_err());
        lane.pace();
        self.worker.notice(self);
        outcome
    }

    fn land(task: &mut Task, batches: Option<(Ticket, Ticket)>, live: &Live) -> Result<()> {
        if let Some((first, last)) = batches {
            live.outcome(first, last)?;
        }
        task.finish(live)
    }

    /// Completes the flights whose batches are over.
    fn land_flights(&self, finished: &mut Finished<'_>) {
        if self.landed.load(SeqCst) == self.departed.load(SeqCst) {
            return;
        }
        let live = self
            .enter()
            .and_then(|live| Ok(live.ok_or(vulkan::Error::Lost)?));
        let _landing = self.landing.lock();
        while let Some(ticket) = self.first_ticket() {
            if let Ok(live) = &live {
                if live.device().is_lost() {
                    let _ = live.stream().flush();
                }
                if !live.is_done(ticket) {
                    return;
                }
            }
            let Some(Flight {
                mut task,
                batches,
                outcome,
                affects_host,
            }) = self.flights.lock().pop_front()
            else {
                return;
            };
            let outcome = outcome.and_then(|()| {
                Self::land(&mut task, batches, live.as_ref().map_err(Clone::clone)?)
            });
            if affects_host {
                self.host_effects.fetch_sub(1, SeqCst);
            }
            finished.conclude(task, &outcome);
            self.landed.fetch_add(1, SeqCst);
        }
    }

    fn first_ticket(&self) -> Option<Ticket> {
        self.flights.lock().front().map(Flight::ticket)
    }

    /// Completes a task whose epilogue has run. Hold no lock.
    pub(super) fn complete(&self, task: Box<Task>) {
        Finished::new(self).conclude(task, &Ok(()));
    }

    /// Has a task looked at again.
    pub(super) fn wake(self: Arc<Self>, task: Box<Task>) {
        self.woken.lock().push_back(task);
        self.worker.rouse(&self);
    }

    /// Has the worker report a loss that no command may come to notice.
    pub(super) fn notice_loss(self: &Arc<Self>) {
        self.worker.rouse(self);
    }

    fn has_woken(&self) -> bool {
        !self.woken.lock().is_empty()
    }

    /// Has the commands that are in flight submitted and completed without delay.
    pub fn hurry(self: &Arc<Self>) {
        self.worker.hurry(self);
    }

    /// Does what can be done without waiting for the device, and says whether there was any.
    pub(super) fn drive(self: &Arc<Self>) -> bool {
        self.drive_until(|| false)
    }

    /// The same, but it starts no further command once `enough` holds.
    pub(super) fn drive_until(self: &Arc<Self>, enough: impl Fn() -> bool) -> bool {
        let mut moved = false;
        let mut ran = false;
        loop {
            let mut finished = Finished::new(self);
            // Holding a pass from the moment that a task is taken lets the exit guard see it end.
            let Ok(_pass) = gate::enter() else {
                return false;
            };
            self.land_flights(&mut finished);
            if !finished.tasks.is_empty() && self.has_woken() {
                // Waits stay until these are dropped, and the next command may take long.
                moved = true;
                continue;
            }
            moved |= !finished.tasks.is_empty();
            let next = (!enough()).then(|| self.woken.lock().pop_front());
            let Some(task) = next.flatten() else {
                if ran {
                    // The application may have flushed while these commands were held back.
                    let _ = self.flush();
                    self.hurry();
                }
                return moved || ran;
            };
            ran = true;
            if let Some(task) = self.park(task) {
                let _ = self.run(task, &mut finished, false);
            }
        }
    }

    /// Submits what has been recorded.
    pub fn flush(&self) -> Result<()> {
        if self.landed.load(SeqCst) == self.departed.load(SeqCst) {
            return Ok(());
        }
        Ok(self.enter()?.map_or(Ok(()), |live| live.stream().flush())?)
    }

    /// Waits a while for `ticket`'s batch or else for the first flight's, if there is a flight.
    pub(super) fn await_device(&self, ticket: Option<Ticket>, spin: bool) -> bool {
        if self.first_ticket().is_none() || self.has_woken() {
            return false;
        }
        let Ok(Some(live)) = self.enter() else {
            return false;
        };
        let lane = live.stream();
        let (ticket, sleep) = match (
            ticket.filter(|&ticket| !live.is_over(ticket)),
            self.first_ticket(),
        ) {
            (_, None) => return false,
            (Some(ticket), _) => (ticket, LONG_SLEEP),
            (None, Some(first)) => (first, SHORT_SLEEP),
        };
        let _ = lane.flush();
        if spin {
            live.spin(ticket, Instant::now());
        }
        if let Err(error) = live.wait_until(ticket, Instant::now() + sleep) {
            self.fail_flights(&error.into());
        }
        true
    }

    /// Fails the commands whose end cannot be observed. They stay in flight, and so keep their
    /// memory, until it can.
    fn fail_flights(&self, error: &Error) {
        for flight in self
            .flights
            .lock()
            .iter_mut()
            .filter(|flight| !flight.task.progress.is_over())
        {
            flight.outcome = Err(error.clone());
            flight.task.conclude(&flight.outcome);
        }
    }

    /// Completes the commands that are in flight, and says whether there were any.
    pub(super) fn finish_flights(self: &Arc<Self>) -> bool {
        let last = self
            .flights
            .lock()
            .back()
            .map(|flight| flight.task.progress.clone());
        last.map(|last| last.wait()).is_some()
    }

    /// One round of finishing everything, for the exit guard. False once there is nothing left.
    pub(super) fn step(self: &Arc<Self>, deadline: Instant) -> bool {
        self.await_device(None, false) | self.drive_until(|| Instant::now() >= deadline)
    }

    /// Gives other threads a moment to drop the finished commands and to run their callbacks.
    /// Applications expect both by the end of a wait, though they may also hold a lock that the
    /// callbacks want.
    pub(super) fn settle(&self) {
        if self.dropping.load(SeqCst) > 0 && !DROPPING.get() {
            let start = Instant::now();
            while self.dropping.load(SeqCst) > 0 && start.elapsed() < SETTLE {
                std::thread::yield_now();
            }
        }
        self.callbacks.settle();
    }

    /// Ends the threads and destroys the device. No command is left.
    pub(super) fn shut_down(&self) {
        self.callbacks.stop();
        // If the worker is stuck in the device, that is left to the exit guard.
        if self.worker.stop()
            && let Some(device) = self.device.lock().take()
        {
            // SAFETY: the worker has stopped, and no context is left to use the device.
            unsafe { device.destroy() };
        }
    }
}
