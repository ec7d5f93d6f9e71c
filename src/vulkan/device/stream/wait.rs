//! Waiting for a stream's batches, and recycling those that are over.

use std::sync::atomic::Ordering::{Acquire, Release};
use std::time::{Duration, Instant};

use ash::vk;

use super::{State, Stream};
use crate::ticket::Ticket;
use crate::vulkan::device::batch::Batch;
use crate::vulkan::milestone::Milestone;
use crate::vulkan::{Error, Live, Result};

/// Nothing can interrupt a wait in Vulkan, so it comes out this often to look whether its device
/// was abandoned at exit.
pub const WAIT_SLICE: Duration = Duration::from_millis(100);
/// Waits that may fail in a row, for want of memory, before their error is passed on.
const WAIT_ATTEMPTS: u32 = 100;
/// How often the semaphore is read between two looks at the clock, which take as long as a read.
const POLLS: u32 = 32;

impl Stream<'_> {
    /// Waits, under the lock, until nothing runs. On a lost device that takes a finite time too.
    pub(super) fn idle(self, state: &mut State) -> Result<()> {
        let last = state.in_flight.iter().rfind(|(_, batch)| batch.is_some());
        let last = last.map_or(0, |&(serial, _)| serial);
        while self.timeline.signalled.load(Acquire) < last && self.live.device().working().is_ok() {
            self.sleep(last, WAIT_SLICE)?;
        }
        self.reclaim(state);
        Ok(())
    }

    /// Drops the open batch and waits for the others, before the device is destroyed.
    pub(in crate::vulkan) fn settle(self) -> Result<()> {
        let mut state = self.timeline.state.lock();
        state.open = None;
        self.idle(&mut state)
    }

    pub(super) fn read_counter(self) -> u64 {
        // SAFETY: the semaphore lives as long as the device.
        let read = unsafe {
            self.live
                .raw()
                .get_semaphore_counter_value(self.timeline.semaphore)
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
        if value > self.timeline.signalled.load(Acquire) {
            self.timeline.signalled.fetch_max(value, Release);
        }
        value
    }

    fn sleep(self, serial: u64, timeout: Duration) -> Result<()> {
        let (timeline, serials) = ([self.timeline.semaphore], [serial]);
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
        self.timeline.signalled.fetch_max(serial, Release);
        Ok(())
    }

    /// Recycles the batches that have finished. On a lost device the others fail.
    pub(super) fn reclaim(self, state: &mut State) {
        let device = self.live.device();
        let signalled = self.timeline.signalled.load(Acquire);
        self.note_times(state, signalled);
        let finished = |(serial, batch): &mut (u64, Option<Box<Batch>>)| {
            (*serial <= signalled || batch.is_none()) && !device.is_lost()
        };
        while let Some((serial, batch)) = state.in_flight.pop_front_if(finished) {
            if let Some(mut batch) = batch
                // SAFETY: the batch has signalled.
                && unsafe { batch.recycle(self.live) }.is_ok()
            {
                // SAFETY: as above.
                unsafe { state.spares.put(batch) };
            }
            Milestone::Progress.reached();
            self.timeline.over.fetch_max(serial, Release);
        }
        if state.in_flight.is_empty() && !self.live.is_busy() {
            device.objects.lock().destroy_postponed(self.live);
        }
        if let Some(&(last, _)) = state.in_flight.back()
            && device.is_lost()
            && !device.is_abandoned()
        {
            // SAFETY: the queue is locked. Whatever this returns, nothing runs after.
            let _ = unsafe { self.live.raw().queue_wait_idle(*self.timeline.queue.lock()) };
            let lost = state
                .in_flight
                .drain(..)
                .map(|(serial, _)| (serial, Error::Lost));
            state.failures.extend(lost);
            state.failures.sort_unstable_by_key(|&(serial, _)| serial);
            self.timeline.has_failures.store(true, Release);
            self.timeline.over.fetch_max(last, Release);
        }
    }

    fn is_over(self, serial: u64) -> bool {
        serial <= self.timeline.over.load(Acquire)
    }

    fn is_done(self, serial: u64) -> bool {
        // No semaphore marks the end of a batch that failed.
        let may_be_done = || self.signalled(serial) || self.timeline.has_failures.load(Acquire);
        if !self.is_over(serial) && self.is_submitted(serial) && may_be_done() {
            self.reclaim(&mut self.timeline.state.lock());
            for other in self.live.streams() {
                let loose = other.timeline.loose.load(Acquire);
                if !other.is_over(loose) && other.signalled(loose) {
                    other.reclaim(&mut other.timeline.state.lock());
                }
            }
        }
        self.is_over(serial)
    }

    /// Whether there is nothing more to wait for.
    fn signalled(self, serial: u64) -> bool {
        serial <= self.timeline.signalled.load(Acquire)
            || self.is_over(serial)
            || self.live.device().is_lost()
            || serial <= self.read_counter()
    }

    pub(super) fn wait(self, serial: u64) -> Result<()> {
        if self.spin(serial, Instant::now()) {
            return Ok(());
        }
        while !self.wait_until(serial, Instant::now() + WAIT_SLICE)? {
            if self.live.device().is_abandoned() {
                return Err(Error::Lost);
            }
        }
        Ok(())
    }

    fn spin(self, serial: u64, since: Instant) -> bool {
        self.flush_through(serial);
        let limit = self.live.adapter().kind.polling_time();
        if since.elapsed() < limit {
            self.timeline.state.lock().spares.prepare(self);
        }
        while since.elapsed() < limit {
            if (0..POLLS).any(|_| self.signalled(serial)) {
                return self.is_done(serial);
            }
        }
        false
    }

    fn wait_until(self, serial: u64, deadline: Instant) -> Result<bool> {
        let serial = serial.min(self.latest().serial);
        self.flush_through(serial);
        if !self.signalled(serial) {
            self.sleep(serial, deadline.saturating_duration_since(Instant::now()))?;
        }
        Ok(self.is_done(serial))
    }
}

impl Live {
    /// Whether the batch is already known to have run or failed.
    pub fn is_over(&self, ticket: Ticket) -> bool {
        self.stream_at(ticket.stream).is_over(ticket.serial)
    }

    /// Whether the batch has run or failed. It asks the device, and does not submit.
    pub fn is_done(&self, ticket: Ticket) -> bool {
        self.stream_at(ticket.stream).is_done(ticket.serial)
    }

    /// The first failure among a stream's batches from `first` to `last`, so far.
    pub fn outcome(&self, first: Ticket, last: Ticket) -> Result<()> {
        let timeline = self.stream_at(last.stream).timeline;
        if !timeline.has_failures.load(Acquire) {
            return Ok(());
        }
        let failures = &timeline.state.lock().failures;
        match failures.get(failures.partition_point(|&(serial, _)| serial < first.serial)) {
            Some(&(serial, error)) if serial <= last.serial => Err(error),
            _ => Ok(()),
        }
    }

    /// Submits the batch if need be, and waits for it. Its writes are then visible to the host.
    pub fn wait(&self, ticket: Ticket) -> Result<()> {
        self.stream_at(ticket.stream).wait(ticket.serial)?;
        self.outcome(ticket, ticket)
    }

    /// Submits the batch if need be, and polls for its end until the device's polling time has
    /// passed since `since`. Says whether it is over.
    pub fn spin(&self, ticket: Ticket, since: Instant) -> bool {
        self.stream_at(ticket.stream).spin(ticket.serial, since)
    }

    /// Submits the batch if need be, sleeps until it is over or `deadline`, and says which it was.
    /// An error means that Vulkan lacks the memory even to wait; the batch may still be running.
    pub fn wait_until(&self, ticket: Ticket, deadline: Instant) -> Result<bool> {
        (self.stream_at(ticket.stream)).wait_until(ticket.serial, deadline)
    }
}
