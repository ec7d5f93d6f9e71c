//! A device's streams: how many there are, which one a thread records into, and order between them.
//!
//! A batch always sees what the host has seen other streams finish. Beyond that, only
//! [`Live::follow`] orders two streams.

use std::sync::Arc;

use ash::vk;

use super::{Stream, Timeline};
use crate::lock::Mutex;
use crate::ticket::{MAX_STREAMS, Ticket};
use crate::vulkan::{Adapter, Live, Result};

pub(in crate::vulkan) struct Streams {
    /// Those for commands, and then any for transfers.
    pub(super) timelines: Vec<Timeline>,
    for_commands: usize,
}

/// The streams that a device is to have, and the Vulkan queues under them.
pub(in crate::vulkan) struct Layout {
    streams: usize,
    compute_family: u32,
    /// Fewer than the streams only if `CLAST_STREAMS` says so.
    compute_queues: usize,
    transfer_family: Option<u32>,
}

impl Layout {
    pub fn families(&self) -> Vec<u32> {
        (self
            .queue_infos()
            .iter()
            .map(|info| info.queue_family_index))
        .collect()
    }

    pub fn queue_infos(&self) -> Vec<vk::DeviceQueueCreateInfo<'static>> {
        let info = |family, count| {
            vk::DeviceQueueCreateInfo::default()
                .queue_family_index(family)
                .queue_priorities(&[0.5; MAX_STREAMS][..count])
        };
        let mut infos = vec![info(self.compute_family, self.compute_queues)];
        infos.extend(self.transfer_family.map(|family| info(family, 1)));
        infos
    }
}

impl Streams {
    /// For a device that `queues` of the application's queues are known to use.
    pub fn lay_out(adapter: &Adapter, queues: usize) -> Layout {
        let is_thrifty = adapter.target.quirks.slow_to_make_queues;
        let wanted = match is_thrifty {
            true => queues.clamp(2, MAX_STREAMS),
            false => MAX_STREAMS,
        };
        let streams =
            (crate::settings::get().streams).unwrap_or(wanted.min(adapter.compute_queues));
        Layout {
            streams,
            compute_family: adapter.compute_family,
            compute_queues: streams.min(adapter.compute_queues),
            transfer_family: (adapter.transfer_family).filter(|_| !is_thrifty || streams == 1),
        }
    }

    /// `device` was made with the layout's queues.
    pub fn new(device: &ash::Device, layout: &Layout) -> Result<Self> {
        let queue = |family, index: usize| {
            // SAFETY: the device has this queue.
            let raw = unsafe { device.get_device_queue(family, index as u32) };
            (family, Arc::new(Mutex::new(raw)))
        };
        let compute = (0..layout.compute_queues).map(|index| queue(layout.compute_family, index));
        let compute: Vec<_> = compute.collect();
        let transfer = layout.transfer_family.map(|family| queue(family, 0));
        let queues = compute.into_iter().cycle().take(layout.streams);

        let mut streams = Self {
            timelines: Vec::new(),
            for_commands: layout.streams,
        };
        for (index, (family, queue)) in queues.chain(transfer).enumerate() {
            let timeline = Timeline::new(device, index, family, queue);
            // SAFETY: nothing has used the earlier ones.
            let timeline = timeline.inspect_err(|_| unsafe { streams.destroy(device) })?;
            streams.timelines.push(timeline);
        }
        Ok(streams)
    }

    pub fn for_commands(&self) -> usize {
        self.for_commands
    }

    /// # Safety
    /// The streams belong to `device`, which is idle, and are not used again.
    pub unsafe fn destroy(&self, device: &ash::Device) {
        for timeline in &self.timelines {
            // SAFETY: as promised.
            unsafe { timeline.destroy(device) };
        }
    }
}

impl Live {
    /// Chooses the stream to record into, before anything is recorded. It is the first otherwise.
    pub fn select(&mut self, stream: usize) {
        debug_assert!(self.recorded.get().is_none());
        self.stream = stream.min(self.device().stream_count() - 1);
    }

    /// Says that the command about to be recorded has no unfinished dependency.
    pub fn set_free(&self) {
        self.is_free.set(true);
    }

    /// The stream to record into.
    pub fn stream(&self) -> Stream<'_> {
        self.stream_at(self.stream)
    }

    pub fn stream_at(&self, index: usize) -> Stream<'_> {
        Stream {
            live: self,
            timeline: &self.device().streams.timelines[index],
        }
    }

    pub(in crate::vulkan) fn streams(&self) -> impl Iterator<Item = Stream<'_>> {
        (0..self.device().streams.timelines.len()).map(|index| self.stream_at(index))
    }

    /// A stream for buffer copies that run beside kernels, and that the caller waits for: the
    /// transfer queue's, or else one that is idle.
    pub fn transfer(&self) -> Stream<'_> {
        let own = self.stream();
        let is_idle = |stream: &Stream<'_>| self.is_over(stream.latest());
        (self.streams().nth(self.device().stream_count()))
            .or_else(|| std::iter::once(own).chain(self.streams()).find(is_idle))
            .unwrap_or(own)
    }

    /// Has whatever is recorded through this from now on run after a batch of any stream. That
    /// costs nothing if the batch is over, or is of the stream that is recorded into.
    pub fn follow(&self, ticket: Ticket) {
        if !self.is_over(ticket) {
            self.followed.borrow_mut().add(ticket);
        }
    }

    /// Whether any stream may be running a batch.
    pub(in crate::vulkan) fn is_busy(&self) -> bool {
        self.streams().any(Stream::is_busy)
    }

    /// The first and last batch of [`Self::stream`] that this has recorded into, if any.
    pub fn take_recorded(&self) -> Option<(Ticket, Ticket)> {
        self.recorded.take()
    }

    /// The nanoseconds that were forecast for what this has recorded.
    pub fn forecast(&self) -> u64 {
        self.forecast.get()
    }

    /// Submits what this has recorded. A batch can only fail up to then, so this is for work that
    /// will not be recorded again, such as an object's first contents. Whoever uses its result must
    /// [follow](Self::follow) it.
    pub fn submit_recorded(&self) -> Result<()> {
        self.recorded.get().map_or(Ok(()), |(first, last)| {
            self.stream().submit_loose(last.serial);
            self.outcome(first, last)
        })
    }

    /// Waits for what this has recorded.
    pub fn wait_for_recorded(&self) -> Result<()> {
        self.submit_recorded()?;
        (self.recorded.get()).map_or(Ok(()), |(_, last)| self.wait(last))
    }

    /// Waits for what all threads have recorded, whose batches then let go of their memory.
    pub fn wait_for_all(&self) -> Result<()> {
        (self.streams()).try_for_each(|stream| self.wait(stream.latest()))
    }
}
