//! A Vulkan queue as one sequence of batches, numbered by a timeline semaphore.
//!
//! Commands go into the open batch. Barriers go between those that collide, in one batch or in two,
//! so a stream behaves as if its commands ran in the order that they were recorded.

mod semaphore;
mod set;
mod spares;
mod submit;
mod timing;
mod wait;

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::atomic::{AtomicBool, AtomicU64};

use ash::vk;

use self::spares::Spares;
use super::batch::{Batch, MAX_STAMPS, Recorder};
use crate::lock::{Mutex, rank};
use crate::ticket::{MAX_STREAMS, Ticket};
use crate::vulkan::clock::{Mark, Stamp};
use crate::vulkan::cost::{BATCH_TIME, Bill, Forecast};
use crate::vulkan::hazards::Hazards;
use crate::vulkan::milestone::Milestone;
use crate::vulkan::{Error, Live, Result, check};
pub use semaphore::Semaphore;
pub(super) use set::Streams;
pub use wait::WAIT_SLICE;

/// A serial for each stream, the one for transfers included.
type Serials = [u64; MAX_STREAMS + 1];

/// What a device keeps of a stream.
struct Timeline {
    index: usize,
    /// Streams share one only if `CLAST_STREAMS` asks for more than Vulkan has.
    queue: Arc<Mutex<vk::Queue, rank::VulkanQueue>>,
    family: u32,
    semaphore: vk::Semaphore,
    /// The last batch that was opened, the last that was closed, and the last known to be over,
    /// having run or failed. They change under `state`'s lock.
    opened: AtomicU64,
    closed: AtomicU64,
    over: AtomicU64,
    /// The highest value that the semaphore was seen to have.
    signalled: AtomicU64,
    /// The last batch that was submitted for no command, such as one that clears a new buffer.
    /// Possibly no thread will wait for it, so those that finish a batch of any stream recycle it
    /// too.
    loose: AtomicU64,
    /// When the latest batches were seen to have ended, by their serials.
    ends: [AtomicU64; 8],
    has_failures: AtomicBool,
    state: Mutex<State, rank::Stream>,
}

#[derive(Default)]
struct State {
    open: Option<Box<Batch>>,
    /// `None` stands for a batch that could not be submitted.
    in_flight: VecDeque<(u64, Option<Box<Batch>>)>,
    /// How many commands the last flushed batch had, if the device was idle then. The next batch is
    /// submitted as soon as it has as many. So for a program that waits after every three commands,
    /// the device starts at the third, before the program begins to wait.
    last_flushed: Option<usize>,
    spares: Spares,
    /// What the batches in flight touch after their last barrier.
    hazards: Hazards,
    /// The other streams' batches that the next submission must wait for, and those that earlier
    /// ones have waited for.
    wanted: Serials,
    seen: Serials,
    /// When batches were last seen to have ended. `bill` gathers the forecasts of those that are
    /// seen together.
    last_end: u64,
    bill: Bill,
    /// The batches that could not be submitted, in order.
    failures: Vec<(u64, Error)>,
}

impl Timeline {
    fn new(
        device: &ash::Device,
        index: usize,
        family: u32,
        queue: Arc<Mutex<vk::Queue, rank::VulkanQueue>>,
    ) -> Result<Self> {
        let mut kind =
            vk::SemaphoreTypeCreateInfo::default().semaphore_type(vk::SemaphoreType::TIMELINE);
        let info = vk::SemaphoreCreateInfo::default().push_next(&mut kind);
        // SAFETY: the device has timeline semaphores.
        let semaphore = unsafe { device.create_semaphore(&info, None) };
        Ok(Self {
            index,
            queue,
            family,
            semaphore: check("vkCreateSemaphore", semaphore)?,
            opened: AtomicU64::new(0),
            closed: AtomicU64::new(0),
            over: AtomicU64::new(0),
            signalled: AtomicU64::new(0),
            loose: AtomicU64::new(0),
            ends: Default::default(),
            has_failures: AtomicBool::new(false),
            state: Mutex::default(),
        })
    }

    /// # Safety
    /// The stream belongs to `device`, which is idle, and is not used again.
    unsafe fn destroy(&self, device: &ash::Device) {
        let mut state = self.state.lock();
        state.open = None;
        state.in_flight.clear();
        state.spares = Spares::default();
        // SAFETY: as promised.
        unsafe { device.destroy_semaphore(self.semaphore, None) };
    }
}

/// A stream of a device that this thread has entered.
#[derive(Clone, Copy)]
pub struct Stream<'a> {
    live: &'a Live,
    timeline: &'a Timeline,
}

impl<'a> Stream<'a> {
    /// Runs `record` on the open batch, under the stream's lock.
    pub fn record(self, record: impl FnOnce(&mut Recorder<'_>) -> Result<()>) -> Result<Ticket> {
        self.catch_up();
        self.record_locked(&mut self.timeline.state.lock(), record)
    }

    /// The same for work whose time is to be measured. It begins a new batch if it would make the
    /// open one take too long, or if the host awaits that.
    pub fn record_timed(
        self,
        forecast: Forecast<'_>,
        record: impl FnOnce(&mut Recorder<'_>) -> Result<()>,
    ) -> Result<Ticket> {
        self.catch_up();
        let mut state = self.timeline.state.lock();
        let must_end = |batch: &Batch| {
            let earlier = batch.bill.total();
            batch.is_awaited || earlier > 0 && earlier + forecast.time > BATCH_TIME
        };
        if state.open.as_deref().is_some_and(must_end) {
            // A failure shows in its own ticket.
            let _ = self.submit(&mut state);
        }
        self.live.forecast.update(|sum| sum + forecast.time);
        self.record_locked(&mut state, |recorder| {
            recorder.batch.bill.add(forecast);
            record(recorder)
        })
    }

    /// The same for a copy or a fill of this many bytes. It begins a new batch if the open one would
    /// then move over `most`.
    pub fn record_move(
        self,
        (bytes, most): (u64, u64),
        record: impl FnOnce(&mut Recorder<'_>),
    ) -> Result<Ticket> {
        self.catch_up();
        let mut state = self.timeline.state.lock();
        if (state.open.as_ref()).is_some_and(|batch| batch.bytes + bytes > most) {
            self.submit(&mut state)?;
        }
        self.record_locked(&mut state, |recorder| {
            record(recorder);
            recorder.add_work(bytes);
            Ok(())
        })
    }

    /// Has the open batch wait for what the recording thread [follows](Live::follow).
    fn catch_up(self) {
        for ticket in self.live.followed.borrow().iter() {
            if ticket.stream == self.timeline.index || self.live.is_over(ticket) {
                continue;
            }
            let serial = self.live.stream_at(ticket.stream).signal_for(ticket.serial);
            let mut state = self.timeline.state.lock();
            if serial > state.wanted[ticket.stream] {
                // What is recorded so far need not wait. A failure shows in its own ticket.
                let _ = self.submit(&mut state);
                state.wanted[ticket.stream] = serial;
            }
        }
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
        if ticket.stream == live.stream {
            let first = live.recorded.get().map_or(ticket, |(first, _)| first);
            live.recorded.set(Some((first, ticket)));
        }
        let is_first = batch.count == 0;
        let recorded = record(&mut Recorder { live, batch });
        if is_first {
            Milestone::Progress.reached();
        }
        recorded.map(|()| ticket)
    }

    fn open(self, state: &mut State) -> Result<Box<Batch>> {
        if !state.in_flight.is_empty() {
            self.read_counter();
            self.reclaim(state);
        }
        let mut batch = state.spares.take(self)?;
        // Once the host has seen a batch finish, submitting the next is all the order they need.
        if state.in_flight.is_empty() {
            state.hazards.clear();
        }
        std::mem::swap(&mut state.hazards, &mut batch.hazards);
        self.timeline.opened.fetch_add(1, Release);
        Ok(batch)
    }

    /// Has `stamp` set to when the device reaches this point. It stays 0 where that is unknown.
    pub fn timestamp(self, stamp: Arc<Stamp>, mark: Mark) -> Result<()> {
        if self.live.adapter().timestamp_bits == 0 {
            return Ok(());
        }
        self.catch_up();
        let mut state = self.timeline.state.lock();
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
        Ticket {
            stream: self.timeline.index,
            serial: self.timeline.opened.load(Acquire),
        }
    }

    /// Whether its Vulkan queue can run shaders.
    pub(in crate::vulkan) fn computes(self) -> bool {
        self.timeline.family == self.live.adapter().compute_family
    }

    /// The earliest batch that is not known to be over.
    fn oldest(self) -> u64 {
        self.timeline.over.load(Acquire) + 1
    }

    fn is_submitted(self, serial: u64) -> bool {
        serial <= self.timeline.closed.load(Acquire)
    }

    /// Whether a submitted batch may be unfinished.
    fn is_busy(self) -> bool {
        self.is_submitted(self.oldest())
    }
}
