//! When a stream's open batch is submitted, and what happens if that fails.

use std::sync::atomic::Ordering::{Acquire, Release};

use ash::vk;
use smallvec::SmallVec;

use super::{State, Stream};
use crate::ticket::MAX_STREAMS;
use crate::vulkan::cost::BATCH_TIME;
use crate::vulkan::device::batch::Batch;
use crate::vulkan::milestone::Milestone;
use crate::vulkan::{Result, clock};

/// What a batch holds before it is submitted unasked. An idle device gets a small one soon; each
/// batch that it has yet to finish doubles the amounts, up to `MAX_DOUBLINGS` times.
const BATCH_COMMANDS: usize = 16;
const BATCH_WORK: u64 = 1 << 22;
const MAX_DOUBLINGS: usize = 4;
/// The same in nanoseconds of launches that use the whole device. It doubles without a limit.
const BATCH_BUSY_TIME: u64 = 40_000;
/// Recording waits for the device once it is this many batches ahead, which bounds memory.
const MAX_IN_FLIGHT: usize = 96;

type Waits<T> = SmallVec<[T; MAX_STREAMS]>;

impl Stream<'_> {
    /// Submits the open batch.
    pub fn flush(self) -> Result<()> {
        if self.is_submitted(self.latest().serial) {
            return Ok(());
        }
        let mut state = self.timeline.state.lock();
        let count = state.open.as_ref().map(|batch| batch.count);
        state.last_flushed = count.filter(|_| state.in_flight.is_empty());
        self.submit(&mut state)
    }

    /// Keeps later launches out of the open batch, since the host is likely to wait for it. The device
    /// can then run those while the host goes on.
    pub fn mark_awaited(self) {
        if let Some(batch) = &mut self.timeline.state.lock().open {
            batch.is_awaited = true;
        }
    }

    /// Submits the open batch if it is full, and waits if the device is far behind. A failure
    /// shows in the batch's ticket.
    pub fn pace(self) {
        let mut state = self.timeline.state.lock();
        let ahead = state.in_flight.len();
        let doublings = ahead.min(MAX_DOUBLINGS);
        let habit = state.last_flushed.filter(|_| ahead == 0);
        let is_full = |batch: &Batch| {
            habit == Some(batch.count)
                || batch.count >= BATCH_COMMANDS << doublings
                || batch.work >= BATCH_WORK << doublings
                || batch.bill.busy() >> ahead.min(32) >= BATCH_BUSY_TIME
                || batch.bill.total() >= BATCH_TIME
        };
        if state.open.as_deref().is_some_and(is_full) {
            let _ = self.submit(&mut state);
        }
        let behind = state.in_flight.len() >= MAX_IN_FLIGHT;
        drop(state);
        if behind {
            let _ = self.wait(self.oldest());
        }
    }

    pub(super) fn submit(self, state: &mut State) -> Result<()> {
        let Some(mut batch) = state.open.take() else {
            return Ok(());
        };
        let serial = self.latest().serial;
        batch.ahead = self.batches_ahead();
        let ended = self
            .live
            .device()
            .working()
            .and_then(|()| state.spares.end(self.live, &mut batch));
        batch.submitted_at = clock::now();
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
                self.timeline.has_failures.store(true, Release);
                state.in_flight.push_back((serial, None));
                // Its barriers are lost with it.
                if self.idle(state).is_err() {
                    state.hazards.add_everything();
                }
            }
        }
        self.timeline.closed.store(serial, Release);
        submitted
    }

    fn queue(self, state: &mut State, batch: &Batch, serial: u64) -> Result<()> {
        // Also wait for the other streams' batches that are known to have finished. That never
        // stalls, and makes their writes visible to this batch and later ones.
        let mut seen = state.seen;
        let (mut semaphores, mut values) = (Waits::new(), Waits::new());
        for other in &self.live.device().streams.timelines {
            let value = state.wanted[other.index].max(other.signalled.load(Acquire));
            if other.index != self.timeline.index && value > seen[other.index] {
                seen[other.index] = value;
                semaphores.push(other.semaphore);
                values.push(value);
            }
        }
        let stages = [vk::PipelineStageFlags::ALL_COMMANDS; MAX_STREAMS];

        // Drivers and layers may start threads at the first submission.
        let _signals = (serial == 1).then(crate::process::BlockedSignals::enter);
        let (commands, own, serial) = (
            [batch.commands.ended()],
            [self.timeline.semaphore],
            [serial],
        );
        let mut values = vk::TimelineSemaphoreSubmitInfo::default()
            .wait_semaphore_values(&values)
            .signal_semaphore_values(&serial);
        let info = vk::SubmitInfo::default()
            .wait_semaphores(&semaphores)
            .wait_dst_stage_mask(&stages[..semaphores.len()])
            .command_buffers(&commands)
            .signal_semaphores(&own)
            .push_next(&mut values);
        // SAFETY: the queue is locked, the batch keeps what it uses, and all that it waits for was
        // submitted.
        let result = unsafe {
            let queue = self.timeline.queue.lock();
            (self.live.raw()).queue_submit(*queue, &[info], vk::Fence::null())
        };
        Milestone::Progress.reached();
        self.live.check("vkQueueSubmit", result)?;
        state.seen = seen;
        Ok(())
    }

    /// Submits the batch if it is still open. A failure shows in its ticket.
    pub(super) fn flush_through(self, serial: u64) {
        if !self.is_submitted(serial) {
            let _ = self.flush();
        }
    }

    /// The same for a batch that possibly no thread will wait for. It is marked so that it is
    /// recycled anyway.
    pub(super) fn submit_loose(self, serial: u64) {
        self.flush_through(serial);
        self.timeline.loose.fetch_max(serial, Release);
    }

    /// Submits the batch, and returns a value that the semaphore reaches once the batch is over. One
    /// that fails signals nothing, so the batch before it stands in.
    pub(super) fn signal_for(self, serial: u64) -> u64 {
        self.flush_through(serial);
        let state = self.timeline.state.lock();
        let mut submitted = state.in_flight.iter().filter(|(_, batch)| batch.is_some());
        (submitted.rfind(|&&(other, _)| other <= serial)).map_or(0, |&(serial, _)| serial)
    }
}
