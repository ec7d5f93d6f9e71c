//! Waiting for a stream's batches, and recycling those that are over.

use std::sync::atomic::Ordering::{Acquire, Release};
use std::time::{Duration, Instant};

use ash::vk;

use super::{State, Stream, Ticket};
use crate::vulkan::batch::Batch;
use crate::vulkan::milestone::Milestone;
use crate::vulkan::{AdapterKind, Error, Result};

/// How long a wait for a GPU polls before it sleeps. Waking up costs about 30 µs.
const SPIN: Duration = Duration::from_micros(600);
/// How often a sleeping wait looks whether its device was abandoned.
pub const WAIT_SLICE: Duration = Duration::from_millis(100);
/// Waits that may fail in a row, for want of memory, before their error is passed on.
const WAIT_ATTEMPTS: u32 = 100;
/// How many finished batches are kept for reuse.
const MAX_SPARE: usize = 16;

impl Stream<'_> {
    /// Waits, under the lock, until nothing runs. On a lost device that takes a finite time too.
    pub(super) fn idle(self, state: &mut State) -> Result<()> {
        let last = state.in_flight.iter().rfind(|(_, batch)| batch.is_some());
        let last = last.map_or(0, |&(serial, _)| serial);
        while self.stream.signalled.load(Acquire) < last && self.live.device().working().is_ok() {
            self.sleep(last, WAIT_SLICE)?;
        }
        self.reclaim(state);
        Ok(())
    }

    /// Drops the open batch and waits for the others, before the device is destroyed.
    pub(in crate::vulkan) fn settle(self) -> Result<()> {
        let mut state = self.stream.state.lock();
        state.open = None;
        self.idle(&mut state)
    }

    pub(super) fn read_counter(self) -> u64 {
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
    pub(super) fn reclaim(self, state: &mut State) {
        let device = self.live.device();
        let signalled = self.stream.signalled.load(Acquire);
        let finished = |(serial, batch): &mut (u64, Option<Batch>)| {
            (*serial <= signalled || batch.is_none()) && !device.is_lost()
        };
        while let Some((serial, batch)) = state.in_flight.pop_front_if(finished) {
            if let Some(mut batch) = batch {
                if !batch.pipelines.is_empty() {
                    Milestone::Dispatch.reached();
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
}
