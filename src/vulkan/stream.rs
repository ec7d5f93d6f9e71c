//! A Vulkan queue as one sequence of batches, numbered by a timeline semaphore.
//!
//! Commands go into the open batch. Barriers go between those that collide, in one batch or in two,
//! so a stream behaves as if its commands ran in the order that they were recorded.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::{Duration, Instant};

use ash::vk;
use parking_lot::Mutex;

use super::batch::{Batch, MAX_STAMPS, Recorder};
use super::clock::{DeviceClock, Mark, Stamp};
use super::exit::{self, Milestone};
use super::hazards::Hazards;
use super::{Adapter, AdapterKind, Error, Live, Result};

/// How long a wait for a GPU polls before it sleeps. Waking up costs about 30 µs.
const SPIN: Duration = Duration::from_micros(600);
/// How often a sleeping wait looks whether its device was abandoned.
pub(super) const WAIT_SLICE: Duration = Duration::from_millis(100);
/// Waits that may fail in a row, for want of memory, before their error is passed on.
const WAIT_ATTEMPTS: u32 = 100;

/// What a batch holds before it is submitted unasked. An idle device gets a small one soon; each
/// batch that it has yet to finish doubles the amounts, up to `MAX_DOUBLINGS` times.
const BATCH_COMMANDS: usize = 16;
const BATCH_WORK: u64 = 1 << 22;
const MAX_DOUBLINGS: usize = 4;
/// Recording waits for the device once it is this many batches ahead, which bounds memory.
const MAX_IN_FLIGHT: usize = 96;
const MAX_SPARE: usize = 16;

/// A batch's place in its stream. The default comes before every batch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Ticket(u64);

pub(super) struct Stream {
    queue: vk::Queue,
    family: u32,
    timeline: vk::Semaphore,
    /// The last batch that was opened, the last that was closed, and the last known to be over,
    /// having run or failed. They change under `state`'s lock.
    opened: AtomicU64,
    closed: AtomicU64,
    over: AtomicU64,
    /// The highest value that the semaphore was seen to have.
    signalled: AtomicU64,
    has_failures: AtomicBool,
    state: Mutex<State>,
}

struct State {
    open: Option<Batch>,
    /// `None` stands for a batch that could not be submitted.
    in_flight: VecDeque<(u64, Option<Batch>)>,
    /// The next batch, begun while a thread had nothing to do but wait.
    next: Option<Batch>,
    spare: Vec<Batch>,
    /// What the batches in flight touch after their last barrier.
    hazards: Hazards,
    /// The value of the other stream's semaphore that this one has waited for.
    seen: u64,
    /// The batches that could not be submitted, in order.
    failures: Vec<(u64, Error)>,
    clock: DeviceClock,
}

impl Stream {
    pub fn new(device: &ash::Device, adapter: &Adapter, family: u32) -> Result<Self> {
        let mut kind =
            vk::SemaphoreTypeCreateInfo::default().semaphore_type(vk::SemaphoreType::TIMELINE);
        let info = vk::SemaphoreCreateInfo::default().push_next(&mut kind);
        // SAFETY: the device has timeline semaphores, and a queue of this family.
        let (timeline, queue) = unsafe {
            (
                device.create_semaphore(&info, None),
                device.get_device_queue(family, 0),
            )
        };
        Ok(Self {
            queue,
            family,
            timeline: timeline.map_err(|result| Error::new("vkCreateSemaphore", result))?,
            opened: AtomicU64::new(0),
            closed: AtomicU64::new(0),
            over: AtomicU64::new(0),
            signalled: AtomicU64::new(0),
            has_failures: AtomicBool::new(false),
            state: Mutex::new(State {
                open: None,
                in_flight: VecDeque::new(),
                next: None,
                spare: Vec::new(),
                hazards: Hazards::default(),
                seen: 0,
                failures: Vec::new(),
                clock: DeviceClock::new(
                    adapter.limits.nanoseconds_per_tick,
                    adapter.timestamp_bits,
                ),
            }),
        })
    }

    /// # Safety
    /// The stream belongs to `device`, which is idle, and is not used again.
    pub unsafe fn destroy(&self, device: &ash::Device) {
        let mut state = self.state.lock();
        (state.open, state.next) = (None, None);
        state.in_flight.clear();
        state.spare.clear();
        // SAFETY: as promised.
        unsafe { device.destroy_semaphore(self.timeline, None) };
    }
}

/// A stream of a device that this thread has entered.
#[derive(Clone, Copy)]
pub struct Lane<'a> {
    live: &'a Live,
    stream: &'a Stream,
}

impl<'a> Lane<'a> {
    pub(super) fn new(live: &'a Live, stream: &'a Stream) -> Self {
        Self { live, stream }
    }

    /// Runs `record` on the open batch, under the stream's lock.
    pub fn record(self, record: impl FnOnce(&mut Recorder<'_>) -> Result<()>) -> Result<Ticket> {
        self.record_locked(&mut self.stream.state.lock(), record)
    }

    fn record_locked(
        self,
        state: &mut State,
        record: impl FnOnce(&mut Recorder<'_>) -> Result<()>,
    ) -> Result<Ticket> {
        self.live.device().working()?;
        let batch = match &mut state.open {
            Some(batch) => batch,
            None => {
                let batch = self.open(state)?;
                state.open.insert(batch)
            }
        };
        let (live, ticket) = (self.live, self.latest());
        if std::ptr::eq(self.stream, &live.device().compute) {
            let first = live.recorded.get().map_or(ticket, |(first, _)| first);
            live.recorded.set(Some((first, ticket)));
        }
        let is_first = batch.count == 0;
        let recorded = record(&mut Recorder { live, batch });
        if is_first {
            exit::passed(Milestone::Submission);
        }
        recorded.map(|()| ticket)
    }

    fn open(self, state: &mut State) -> Result<Batch> {
        if !state.in_flight.is_empty() {
            self.read_counter();
            self.reclaim(state);
        }
        let mut batch = state.next.take().map_or_else(|| self.begin(state), Ok)?;
        // Once the host has seen a batch finish, submitting the next is all the order they need.
        if state.in_flight.is_empty() {
            state.hazards.clear();
        }
        std::mem::swap(&mut state.hazards, &mut batch.hazards);
        self.stream.opened.fetch_add(1, Release);
        Ok(batch)
    }

    fn begin(self, state: &mut State) -> Result<Batch> {
        let mut batch = match state.spare.pop() {
            Some(batch) => batch,
            None => Batch::new(
                self.live,
                self.stream.family,
                vk::CommandBufferLevel::PRIMARY,
            )?,
        };
        batch.begin(self.live, vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT)?;
        Ok(batch)
    }

    /// Takes the cost of beginning a batch off the next command's path.
    fn begin_next(self) {
        let mut state = self.stream.state.lock();
        if state.next.is_none() {
            state.next = self.begin(&mut state).ok();
        }
    }

    /// Has `stamp` set to when the device reaches this point. It stays 0 where that is unknown.
    pub fn timestamp(self, stamp: Arc<Stamp>, mark: Mark) -> Result<()> {
        if self.live.adapter().timestamp_bits == 0 {
            return Ok(());
        }
        let mut state = self.stream.state.lock();
        if state
            .open
            .as_ref()
            .is_some_and(|batch| batch.stamps.len() == MAX_STAMPS)
        {
            self.submit(&mut state)?;
        }
        self.record_locked(&mut state, |recorder| recorder.timestamp(stamp, mark))
            .map(drop)
    }

    /// The ticket of the last command recorded.
    pub fn latest(self) -> Ticket {
        Ticket(self.stream.opened.load(Acquire))
    }

    /// The earliest batch that is not known to be over.
    pub fn oldest(self) -> Ticket {
        Ticket(self.stream.over.load(Acquire) + 1)
    }

    pub fn is_submitted(self, ticket: Ticket) -> bool {
        ticket.0 <= self.stream.closed.load(Acquire)
    }

    /// Whether a submitted batch may be unfinished.
    pub(super) fn is_busy(self) -> bool {
        self.is_submitted(self.oldest())
    }

    /// Submits the open batch.
    pub fn flush(self) -> Result<()> {
        if self.is_submitted(self.latest()) {
            return Ok(());
        }
        self.submit(&mut self.stream.state.lock())
    }

    /// Submits the open batch if it is full, and waits if the device is far behind. A failure
    /// shows in the batch's ticket.
    pub fn pace(self) {
        let mut state = self.stream.state.lock();
        let doublings = state.in_flight.len().min(MAX_DOUBLINGS);
        let full = |batch: &Batch| {
            batch.count >= BATCH_COMMANDS << doublings || batch.work >= BATCH_WORK << doublings
        };
        if state.open.as_ref().is_some_and(full) {
            let _ = self.submit(&mut state);
        }
        let behind = state.in_flight.len() >= MAX_IN_FLIGHT;
        drop(state);
        if behind {
            let _ = self.wait(self.oldest());
        }
    }

    fn submit(self, state: &mut State) -> Result<()> {
        let Some(mut batch) = state.open.take() else {
            return Ok(());
        };
        let serial = self.latest().0;
        let ended = self
            .live
            .device()
            .working()
            .and_then(|()| batch.end(self.live));
        let submitted = ended.and_then(|()| {
            // A submission that fails for want of memory changes nothing, and finished batches
            // give memory back.
            self.queue(state, &batch, serial).or_else(|_| {
                self.idle(state)?;
                self.live.device().working()?;
                self.queue(state, &batch, serial)
            })
        });
        match submitted {
            Ok(()) => {
                std::mem::swap(&mut state.hazards, &mut batch.hazards);
                state.in_flight.push_back((serial, Some(batch)));
            }
            Err(error) => {
                state.failures.push((serial, error));
                self.stream.has_failures.store(true, Release);
                state.in_flight.push_back((serial, None));
                // Its barriers are lost with it.
                if self.idle(state).is_err() {
                    state.hazards.add_everything();
                }
            }
        }
        self.stream.closed.store(serial, Release);
        submitted
    }

    fn queue(self, state: &mut State, batch: &Batch, serial: u64) -> Result<()> {
        let device = self.live.device();
        let other = if std::ptr::eq(self.stream, &device.compute) {
            device.transfer.as_ref()
        } else {
            Some(&device.compute)
        };
        // This never stalls; it shows the other queue's finished writes to this batch and later ones.
        let seen = other.map(|other| (other.timeline, other.signalled.load(Acquire)));
        let (semaphore, value) = seen.filter(|&(_, value)| value > state.seen).unzip();
        let stage = semaphore.map(|_| vk::PipelineStageFlags::ALL_COMMANDS);

        // Drivers and layers may start threads at the first submission.
        let _signals = (serial == 1).then(crate::process::BlockedSignals::enter);
        let (commands, timeline, serial) = ([batch.commands], [self.stream.timeline], [serial]);
        let mut values = vk::TimelineSemaphoreSubmitInfo::default()
            .wait_semaphore_values(value.as_slice())
            .signal_semaphore_values(&serial);
        let info = vk::SubmitInfo::default()
            .wait_semaphores(semaphore.as_slice())
            .wait_dst_stage_mask(stage.as_slice())
            .command_buffers(&commands)
            .signal_semaphores(&timeline)
            .push_next(&mut values);
        // SAFETY: the caller holds the stream's lock, and the batch keeps what it uses.
        let result = unsafe {
            self.live
                .raw()
                .queue_submit(self.stream.queue, &[info], vk::Fence::null())
        };
        exit::passed(Milestone::Submission);
        self.live.check("vkQueueSubmit", result)?;
        state.seen = value.unwrap_or(state.seen);
        Ok(())
    }

    /// Waits, under the lock, until nothing runs. On a lost device that takes a finite time too.
    fn idle(self, state: &mut State) -> Result<()> {
        let last = state.in_flight.iter().rfind(|(_, batch)| batch.is_some());
        let last = last.map_or(0, |&(serial, _)| serial);
        while self.stream.signalled.load(Acquire) < last && self.live.device().working().is_ok() {
            self.sleep(last, WAIT_SLICE)?;
        }
        self.reclaim(state);
        Ok(())
    }

    /// Drops the open batch and waits for the others, before the device is destroyed.
    pub(super) fn settle(self) -> Result<()> {
        let mut state = self.stream.state.lock();
        state.open = None;
        self.idle(&mut state)
    }

    fn read_counter(self) -> u64 {
        // SAFETY: the semaphore lives as long as the device.
        let read = unsafe {
            self.live
                .raw()
                .get_semaphore_counter_value(self.stream.timeline)
        };
        let value = self
            .live
            .check("vkGetSemaphoreCounterValue", read)
            .unwrap_or(0);
        if value == u64::MAX {
            // Some drivers report a loss by signalling everything.
            self.live.device().lose();
            return 0;
        }
        if value > self.stream.signalled.load(Acquire) {
            self.stream.signalled.fetch_max(value, Release);
        }
        value
    }

    fn sleep(self, serial: u64, timeout: Duration) -> Result<()> {
        let (timeline, serials) = ([self.stream.timeline], [serial]);
        let info = vk::SemaphoreWaitInfo::default()
            .semaphores(&timeline)
            .values(&serials);
        let mut attempts = 1;
        loop {
            // SAFETY: the semaphore lives as long as the device.
            let waited = unsafe {
                self.live
                    .raw()
                    .wait_semaphores(&info, timeout.as_nanos() as u64)
            };
            if waited == Err(vk::Result::TIMEOUT) {
                return Ok(());
            }
            match self.live.check("vkWaitSemaphores", waited) {
                Ok(()) => break,
                Err(Error::Lost) => return Ok(()),
                Err(_) if self.read_counter() >= serial => break,
                Err(error) if attempts == WAIT_ATTEMPTS => return Err(error),
                Err(_) => std::thread::sleep(Duration::from_millis(1)),
            }
            attempts += 1;
        }
        self.stream.signalled.fetch_max(serial, Release);
        Ok(())
    }

    /// Recycles the batches that have finished. On a lost device the others fail.
    fn reclaim(self, state: &mut State) {
        let device = self.live.device();
        let signalled = self.stream.signalled.load(Acquire);
        let finished = |(serial, batch): &mut (u64, Option<Batch>)| {
            (*serial <= signalled || batch.is_none()) && !device.is_lost()
        };
        while let Some((serial, batch)) = state.in_flight.pop_front_if(finished) {
            if let Some(mut batch) = batch {
                if !batch.pipelines.is_empty() {
                    exit::passed(Milestone::Dispatch);
                }
                if batch.recycle(self.live, &mut state.clock).is_ok()
                    && state.spare.len() < MAX_SPARE
                {
                    state.spare.push(batch);
                }
            }
            self.stream.over.fetch_max(serial, Release);
        }
        if state.in_flight.is_empty() && std::ptr::eq(self.stream, &device.compute) {
            device.objects.lock().destroy_postponed(self.live);
        }
        if let Some(&(last, _)) = state.in_flight.back()
            && device.is_lost()
            && !device.is_abandoned()
        {
            // SAFETY: the caller holds the stream's lock. Whatever this returns, nothing runs after.
            let _ = unsafe { self.live.raw().queue_wait_idle(self.stream.queue) };
            let lost = state
                .in_flight
                .drain(..)
                .map(|(serial, _)| (serial, Error::Lost));
            state.failures.extend(lost);
            state.failures.sort_unstable_by_key(|&(serial, _)| serial);
            self.stream.has_failures.store(true, Release);
            self.stream.over.fetch_max(last, Release);
        }
    }

    /// Whether the batch is already known to have run or failed.
    pub fn is_over(self, ticket: Ticket) -> bool {
        ticket.0 <= self.stream.over.load(Acquire)
    }

    /// Whether the batch has run or failed. It asks the device, and does not submit.
    pub fn is_done(self, ticket: Ticket) -> bool {
        // No semaphore marks the end of a batch that failed.
        let may_be_done = || self.signalled(ticket) || self.stream.has_failures.load(Acquire);
        if !self.is_over(ticket) && self.is_submitted(ticket) && may_be_done() {
            self.reclaim(&mut self.stream.state.lock());
        }
        self.is_over(ticket)
    }

    /// Whether there is nothing more to wait for.
    fn signalled(self, ticket: Ticket) -> bool {
        ticket.0 <= self.stream.signalled.load(Acquire)
            || self.is_over(ticket)
            || self.live.device().is_lost()
            || ticket.0 <= self.read_counter()
    }

    /// The first failure among the batches from `first` to `last`, so far.
    pub fn outcome(self, first: Ticket, last: Ticket) -> Result<()> {
        if !self.stream.has_failures.load(Acquire) {
            return Ok(());
        }
        let failures = &self.stream.state.lock().failures;
        match failures.get(failures.partition_point(|&(serial, _)| serial < first.0)) {
            Some(&(serial, error)) if serial <= last.0 => Err(error),
            _ => Ok(()),
        }
    }

    /// Submits the batch if need be, and waits for it. Its writes are then visible to the host.
    pub fn wait(self, ticket: Ticket) -> Result<()> {
        self.spin(ticket);
        while !self.wait_until(ticket, Instant::now() + WAIT_SLICE)? {
            if self.live.device().is_abandoned() {
                return Err(Error::Lost);
            }
        }
        self.outcome(ticket, ticket)
    }

    /// Submits the batch if need be, and polls briefly for its end. A device that runs on the
    /// host's processors has better use for them.
    pub fn spin(self, ticket: Ticket) {
        self.flush_through(ticket);
        if self.live.adapter().kind != AdapterKind::Cpu {
            self.begin_next();
            let start = Instant::now();
            while !self.signalled(ticket) && start.elapsed() < SPIN {
                std::hint::spin_loop();
            }
        }
    }

    /// Submits the batch if need be, sleeps until it is over or `deadline`, and says which it was.
    /// An error means that Vulkan lacks the memory even to wait; the batch may still be running.
    pub fn wait_until(self, ticket: Ticket, deadline: Instant) -> Result<bool> {
        let ticket = ticket.min(self.latest());
        self.flush_through(ticket);
        if !self.signalled(ticket) {
            self.sleep(ticket.0, deadline.saturating_duration_since(Instant::now()))?;
        }
        Ok(self.is_done(ticket))
    }

    /// Submits the batch if it is still open. A failure shows in the ticket.
    pub(super) fn flush_through(self, ticket: Ticket) {
        if !self.is_submitted(ticket) {
            let _ = self.flush();
        }
    }
}
