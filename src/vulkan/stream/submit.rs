//! When a stream's open batch is submitted, and what happens if that fails.

use std::sync::atomic::Ordering::{Acquire, Release};

use ash::vk;

use super::{State, Stream, Ticket};
use crate::vulkan::Result;
use crate::vulkan::batch::Batch;
use crate::vulkan::milestone::Milestone;

/// What a batch holds before it is submitted unasked. An idle device gets a small one soon; each
/// batch that it has yet to finish doubles the amounts, up to `MAX_DOUBLINGS` times.
const BATCH_COMMANDS: usize = 16;
const BATCH_WORK: u64 = 1 << 22;
const MAX_DOUBLINGS: usize = 4;
/// Recording waits for the device once it is this many batches ahead, which bounds memory.
const MAX_IN_FLIGHT: usize = 96;

impl Stream<'_> {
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

    pub(super) fn submit(self, state: &mut State) -> Result<()> {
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
        Milestone::Submission.reached();
        self.live.check("vkQueueSubmit", result)?;
        state.seen = value.unwrap_or(state.seen);
        Ok(())
    }

    /// Submits the batch if it is still open. A failure shows in the ticket.
    pub(in crate::vulkan) fn flush_through(self, ticket: Ticket) {
        if !self.is_submitted(ticket) {
            let _ = self.flush();
        }
    }
}
