//! Carries out what the scheduler decides. It implements the scheduler's `Device` with Vulkan, real
//! threads and the application's callbacks.

use std::ops::{Deref, DerefMut};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::time::Instant;

use super::callbacks::Callbacks;
use super::job::{Job, Times, contained};
use super::scheduler::{self, Batches, Callback, Needs, Report, Slot, Urgency, Work};
use super::weak_list::WeakList;
use super::{Progress, Task, epilogue};
use crate::cl::cl_int;
use crate::error::Result;
use crate::lock::{Mutex, rank};
use crate::runtime::thread::{self, Thread};
use crate::ticket::Ticket;
use crate::vulkan::{self, Adapter, Live, WAIT_SLICE, clock, gate};

/// Hears of a device's loss, outside every lock.
pub trait Listener: Send + Sync {
    fn device_is_lost(&self, name: &str);
}

pub struct Executor {
    pub(super) adapter: &'static Adapter,
    /// Made at first need, and again if it is needed after the exit guard has destroyed it.
    device: Mutex<Option<Arc<Keeper>>, rank::Device>,
    /// How many sources there have been, and how many streams the device has for them.
    sources: AtomicUsize,
    streams: AtomicUsize,
    /// A device that was lost gets no successor.
    was_lost: AtomicBool,
    pub(super) callbacks: Callbacks,
    pub(super) listeners: parking_lot::Mutex<WeakList<dyn Listener>>,
}

/// Destroys the Vulkan device when the last reference goes. That may be a worker's, since one can
/// still be leaving the device when the engine ends.
struct Keeper(Arc<vulkan::Device>);

impl Drop for Keeper {
    fn drop(&mut self) {
        // SAFETY: the engine's threads enter the device only through a keeper, and so does every
        // call that holds the engine.
        unsafe { self.0.destroy() };
    }
}

pub(super) struct Entered {
    live: Live,
    _keeper: Arc<Keeper>,
}

pub struct Pass {
    /// The device, once the holder has waited for it or finished a command.
    entered: Option<Entered>,
    /// `None` in a forked child, where all that needs the device fails.
    _gate: Option<gate::Pass>,
}

impl Entered {
    fn new(keeper: &Arc<Keeper>, pass: gate::Pass) -> Result<Self> {
        Ok(Self {
            live: keeper.0.enter_with(pass)?,
            _keeper: keeper.clone(),
        })
    }
}

impl Deref for Entered {
    type Target = Live;

    fn deref(&self) -> &Live {
        &self.live
    }
}

impl DerefMut for Entered {
    fn deref_mut(&mut self) -> &mut Live {
        &mut self.live
    }
}

impl Executor {
    pub(super) fn new(adapter: &'static Adapter) -> Self {
        Self {
            adapter,
            device: Mutex::default(),
            sources: AtomicUsize::new(0),
            streams: AtomicUsize::new(1),
            was_lost: AtomicBool::new(false),
            callbacks: Callbacks::default(),
            listeners: parking_lot::Mutex::default(),
        }
    }

    pub(super) fn expect_source(&self) {
        self.sources.fetch_add(1, Relaxed);
    }

    fn device_is(&self, test: fn(&vulkan::Device) -> bool) -> bool {
        (self.device.lock().as_ref()).is_some_and(|keeper| test(&keeper.0))
    }

    pub(super) fn has_started(&self) -> bool {
        self.device_is(|_| true)
    }

    /// `None` before the device is made, and while it is suspended.
    pub(super) fn running(&self) -> Result<Option<Entered>> {
        let pass = gate::enter()?;
        let device = self.device.lock();
        let running = device.as_ref().filter(|keeper| !keeper.0.is_destroyed());
        running.map(|keeper| Entered::new(keeper, pass)).transpose()
    }

    /// The same as [`Self::running`], but it enters only once for each pass.
    fn running_for<'a>(&self, pass: &'a mut Pass) -> Result<Option<&'a Live>> {
        let is_there =
            |live: &Entered| !live.device().is_abandoned() && !live.device().is_destroyed();
        if !pass.entered.as_ref().is_some_and(is_there) {
            pass.entered = self.running()?;
        }
        Ok(pass.entered.as_deref())
    }

    /// The device that flights are on. If that has gone, they have failed.
    fn in_flight<'a>(&self, pass: &'a mut Pass) -> Result<&'a Live> {
        Ok(self.running_for(pass)?.ok_or(vulkan::Error::Lost)?)
    }

    pub(super) fn resume(&self) -> Result<Entered> {
        let pass = gate::enter()?;
        let mut current = self.device.lock();
        let device = match &*current {
            Some(keeper) if !keeper.0.is_destroyed() => return Entered::new(keeper, pass),
            Some(_) if self.was_lost.load(Relaxed) => return Err(vulkan::Error::Lost.into()),
            Some(keeper) => keeper.0.successor()?,
            None => vulkan::Device::new(self.adapter, self.sources.load(Relaxed))?,
        };
        self.streams.store(device.stream_count(), Relaxed);
        Entered::new(current.insert(Arc::new(Keeper(device))), pass)
    }

    /// Ends the callbacks' thread and destroys the device. No command is left.
    pub(super) fn shut_down(&self) {
        self.callbacks.stop();
        let device = self.device.lock().take();
        drop(device);
    }

    /// The device for a command, or `None` if the command has run without one.
    fn enter_for(&self, task: &mut Task) -> Result<Option<Entered>> {
        if let Some(live) = self.running()? {
            return Ok(Some(live));
        }
        task.check_dependencies()?;
        match contained(|| task.work.command.run_without_device().transpose())? {
            Some(()) => Ok(None),
            None => self.resume().map(Some),
        }
    }
}

impl Work<Executor> for Job {
    fn needs(&self) -> Needs {
        self.command.needs()
    }

    fn on_turn(&mut self) -> Vec<Arc<Progress>> {
        self.command.on_turn()
    }

    fn stay_on_host(&mut self) -> bool {
        self.command.stay_on_host()
    }

    fn is_lengthy(&self) -> bool {
        self.command.is_lengthy()
    }

    fn has_more(&self) -> bool {
        self.command.has_more()
    }

    fn affects_host(&self) -> bool {
        self.command.affects_host()
    }

    fn has_epilogue(&self) -> bool {
        self.epilogue.is_some()
    }
}

impl scheduler::Device for Executor {
    type Work = Job;
    type Notes = Option<Box<Times>>;
    type Pass = Pass;
    type Thread = Thread;

    fn enter(&self) -> Self::Pass {
        Pass {
            entered: None,
            _gate: gate::enter().ok(),
        }
    }

    fn try_enter(&self) -> Option<Self::Pass> {
        Some(Pass {
            entered: None,
            _gate: Some(gate::try_enter()?),
        })
    }

    fn is_only_thread(&self) -> bool {
        gate::is_exiting_thread()
    }

    fn streams(&self) -> usize {
        self.streams.load(Relaxed)
    }

    fn run(&self, task: &mut Task, slot: &Slot) -> Report {
        if let Some(times) = (task.progress().times()).filter(|times| times.submitted.get() == 0) {
            times.submitted.set(clock::now());
        }
        let mut live = match self.enter_for(task) {
            Ok(Some(live)) => live,
            outcome => {
                return Report {
                    outcome: outcome.map(drop),
                    batches: None,
                    nanoseconds: 0,
                };
            }
        };
        live.select(slot.stream);
        if slot.after.is_empty() {
            live.set_free();
        }
        let mut must_record = false;
        for ticket in slot.after.iter().filter(|one| one.stream != slot.stream) {
            must_record |= !live.is_over(ticket);
            live.follow(ticket);
        }
        let mut outcome = task.check_dependencies().and_then(|()| {
            let (job, notes) = task.work_and_notes();
            job.run(&live, slot, notes.as_deref())
        });
        let mut batches = live.take_recorded();
        if batches.is_none() && must_record {
            let recorded = live.stream().record(|_| Ok(()));
            outcome = outcome.and(recorded.map(drop).map_err(Into::into));
            batches = live.take_recorded();
        }
        if let Some((first, last)) = batches.take_if(|(_, last)| live.is_over(*last)) {
            outcome = outcome.and_then(|()| Ok(live.outcome(first, last)?));
        }
        if batches.is_some() {
            if task.is_watched() && task.work.affects_host() {
                live.stream().mark_awaited();
            }
            live.stream().pace();
        }
        Report {
            outcome,
            batches,
            nanoseconds: live.forecast(),
        }
    }

    fn flush(&self, stream: usize) -> Result<()> {
        let flush = |live: Entered| live.stream_at(stream).flush();
        Ok(self.running()?.map_or(Ok(()), flush)?)
    }

    fn is_done(&self, pass: &mut Pass, ticket: Ticket) -> bool {
        let Ok(live) = self.in_flight(pass) else {
            return true;
        };
        if live.device().is_lost() {
            // That fails the open batch.
            let _ = live.stream_at(ticket.stream).flush();
        }
        live.is_done(ticket)
    }

    fn wait(&self, pass: &mut Pass, ticket: Ticket, urgency: Urgency) -> Result<bool> {
        let (live, Urgency { since, deadline }) = (self.in_flight(pass)?, urgency);
        // A failure shows in the batch's ticket.
        let _ = live.stream_at(ticket.stream).flush();
        if since.is_some_and(|since| live.spin(ticket, since)) {
            return Ok(true);
        }
        loop {
            let slice = Instant::now() + WAIT_SLICE;
            let until = deadline.map_or(slice, |deadline| deadline.min(slice));
            let is_done = live.wait_until(ticket, until)?;
            if is_done || until < slice || live.device().is_abandoned() {
                return Ok(is_done);
            }
        }
    }

    fn finish(&self, pass: &mut Pass, task: &mut Task, batches: Batches) -> Result<()> {
        task.check_dependencies()?;
        let live = self.running_for(pass)?;
        if let Some((first, last)) = batches {
            live.ok_or(vulkan::Error::Lost)?.outcome(first, last)?;
        }
        live.map_or(Ok(()), |live| contained(|| task.work.command.finish(live)))
    }

    fn succeed(&self, task: &Task) {
        if let Some(times) = task.progress().times() {
            task.work.close_times(times, &self.adapter.name);
        }
    }

    fn run_epilogue(&self, task: Box<Task>) {
        epilogue::start(task);
    }

    fn dispose(&self, task: Box<Task>) {
        if task.progress().status() < 0 && self.device_is(vulkan::Device::is_abandoned) {
            // The device may still be using its memory.
            std::mem::forget(task);
        }
    }

    fn is_lost(&self) -> bool {
        vulkan::Device::any_was_lost() && self.device_is(vulkan::Device::is_lost)
    }

    fn report_loss(&self) {
        self.was_lost.store(true, Relaxed);
        let listeners = std::mem::take(&mut *self.listeners.lock());
        (listeners.into_live()).for_each(|listener| listener.device_is_lost(&self.adapter.name));
    }

    fn announce(&self) {
        self.callbacks.announce();
    }

    fn post(&self, callback: Callback, status: cl_int) {
        self.callbacks.post(callback, status);
    }

    fn spawn(&self, body: Box<dyn FnOnce() + Send>) -> Result<Thread> {
        thread::spawn(c"clast-worker", body)
    }

    fn join(thread: Thread) {
        thread.join_briefly();
    }

    fn now(&self) -> u64 {
        clock::now()
    }
}
