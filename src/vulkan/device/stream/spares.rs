//! A stream's finished batches. They are kept to be recorded into again, or to run again as they are.

use std::collections::VecDeque;

use ash::vk;

use super::Stream;
use crate::vulkan::device::batch::Batch;
use crate::vulkan::{Live, Result};

const MAX_SPARE: usize = 16;
/// So many are left as they are, in case the application repeats one. A step of a simulation is
/// often several batches.
const REMEMBERED: usize = 8;

#[derive(Default)]
pub(super) struct Spares {
    /// One that has begun, and is empty.
    next: Option<Box<Batch>>,
    /// The latest is last.
    finished: VecDeque<Box<Batch>>,
}

impl Spares {
    /// An empty batch that has begun.
    pub fn take(&mut self, stream: Stream<'_>) -> Result<Box<Batch>> {
        self.next.take().map_or_else(|| self.begin(stream), Ok)
    }

    /// Takes the cost of beginning a batch off the next command's path.
    pub fn prepare(&mut self, stream: Stream<'_>) {
        if self.next.is_none() {
            self.next = self.begin(stream).ok();
        }
    }

    fn begin(&mut self, Stream { live, timeline }: Stream<'_>) -> Result<Box<Batch>> {
        let unwanted = (self.finished.iter()).position(|batch| !batch.commands.is_repeatable());
        let index = unwanted.or((self.finished.len() > REMEMBERED).then_some(0));
        let mut batch = match index.and_then(|index| self.finished.remove(index)) {
            Some(batch) => batch,
            None => Batch::new(live, timeline.family, vk::CommandBufferLevel::PRIMARY)
                .map(Box::new)
                .or_else(|error| self.finished.pop_front().ok_or(error))?,
        };
        // SAFETY: the batch is new or has finished.
        unsafe { (batch.commands).begin(live, vk::CommandBufferUsageFlags::empty()) }?;
        Ok(batch)
    }

    /// Ends a batch's recording, or gives it the command buffer of a finished one that does the same.
    pub fn end(&mut self, live: &Live, batch: &mut Batch) -> Result<()> {
        batch.close();
        let index = (self.finished.iter()).rposition(|it| it.commands.is_twin_of(&batch.commands));
        let Some(mut twin) = index.and_then(|index| self.finished.remove(index)) else {
            return batch.commands.end(live);
        };
        batch.commands.trade_with(&mut twin.commands);
        self.finished.extend(self.next.replace(twin));
        Ok(())
    }

    /// # Safety
    ///
    /// The batch has finished, and was recycled.
    pub unsafe fn put(&mut self, batch: Box<Batch>) {
        if self.finished.len() >= MAX_SPARE {
            self.finished.pop_front();
        }
        self.finished.push_back(batch);
    }
}
