//! Dispatches that are recorded once, into a secondary command buffer, and run many times.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use ash::vk;
use parking_lot::Mutex;

use super::batch::{Batch, Recorder};
use crate::vulkan::{Live, Result};

/// A sequence's own command pool takes about as much memory as this many commands in a batch.
const POOL_COMMANDS: usize = 64;

pub struct Sequence {
    /// The lock only makes it shareable: nothing changes a sequence once it has ended.
    batch: Mutex<Batch>,
    has_run: AtomicBool,
}

impl Sequence {
    /// Lets `fill` record the commands.
    pub fn new<E: From<crate::vulkan::Error>>(
        live: &Live,
        fill: impl FnOnce(&mut Self) -> std::result::Result<(), E>,
    ) -> std::result::Result<Arc<Self>, E> {
        let mut batch = Batch::new(
            live,
            live.adapter().compute_family,
            vk::CommandBufferLevel::SECONDARY,
        )?;
        // SAFETY: the batch is new.
        unsafe {
            batch
                .commands
                .begin(live, vk::CommandBufferUsageFlags::SIMULTANEOUS_USE)
        }?;
        let mut sequence = Self {
            batch: Mutex::new(batch),
            has_run: AtomicBool::new(false),
        };
        fill(&mut sequence)?;
        let batch = sequence.batch.get_mut();
        batch.close();
        batch.commands.end(live)?;
        Ok(Arc::new(sequence))
    }

    pub fn record(
        &mut self,
        live: &Live,
        record: impl FnOnce(&mut Recorder<'_>) -> Result<()>,
    ) -> Result<()> {
        let batch = self.batch.get_mut();
        record(&mut Recorder { live, batch })
    }
}

impl Recorder<'_> {
    /// Runs a sequence of this device after all earlier commands and before all later ones.
    pub fn execute(&mut self, sequence: &Arc<Sequence>) {
        let recorded = sequence.batch.lock();
        self.access_all();
        // SAFETY: the sequence has ended, may be pending several times, and is kept by the batch.
        unsafe { (self.live.raw()).cmd_execute_commands(self.raw(), &[recorded.commands.ended()]) };
        self.batch.commands.forget_bound();
        self.batch.count += recorded.count;
        if !sequence.has_run.swap(true, Relaxed) {
            self.batch.count += POOL_COMMANDS;
        }
        self.batch.work += recorded.work;
        self.keep(sequence.clone());
    }
}
