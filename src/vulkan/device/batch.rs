//! One command buffer with everything that must last as long as it runs, and recording into it.

use std::sync::Arc;

use ash::vk;
use clast_binary::signature::Access;

use super::commands::Commands;
use super::descriptor::DescriptorPools;
use super::owned::Owned;
use super::pipeline::Pipeline;
use crate::ticket::Tickets;
use crate::vulkan::clock::{self, Mark, Stamp};
use crate::vulkan::cost::Bill;
use crate::vulkan::hazards::{Hazards, Use};
use crate::vulkan::{Live, Result};

/// A batch's room for timestamps.
pub(super) const MAX_STAMPS: usize = 512;
/// The bytes of a copy that take about as long as one small work-item.
const BYTES_PER_WORK_ITEM: u64 = 16;

pub(super) struct Batch {
    pub commands: Commands,
    /// Copies and dispatches so far.
    pub count: usize,
    /// A rough measure of their cost, in work-items.
    pub work: u64,
    /// What its copies and fills move.
    pub bytes: u64,
    pub descriptors: DescriptorPools,
    pub pipelines: Vec<Arc<Pipeline>>,
    pub stamps: Vec<Arc<Stamp>>,
    pub bill: Bill,
    /// The host is likely to wait for one of its commands.
    pub is_awaited: bool,
    pub submitted_at: u64,
    /// The last unfinished batch of each other stream at that time.
    pub ahead: Tickets,
    /// The accesses since the last barrier. The next batch inherits them while this one is
    /// unfinished.
    pub hazards: Hazards,
    /// It writes memory that the host can reach.
    writes_mapped: bool,
    kept: Vec<Box<dyn Send>>,
    queries: Option<Owned<vk::QueryPool>>,
}

impl Batch {
    pub fn new(live: &Live, family: u32, level: vk::CommandBufferLevel) -> Result<Self> {
        Ok(Self {
            commands: Commands::new(live, family, level)?,
            count: 0,
            work: 0,
            bytes: 0,
            descriptors: DescriptorPools::default(),
            pipelines: Vec::new(),
            stamps: Vec::new(),
            bill: Bill::default(),
            is_awaited: false,
            submitted_at: 0,
            ahead: Tickets::default(),
            hazards: Hazards::default(),
            writes_mapped: false,
            kept: Vec::new(),
            queries: None,
        })
    }

    /// Notes the last command, which is a barrier if the host can see the batch's writes.
    pub fn close(&mut self) {
        if std::mem::take(&mut self.writes_mapped) {
            self.hazards.clear();
            self.commands.barrier(true);
        }
    }

    /// Fills in the batch's stamps, and lets go of what it kept.
    ///
    /// # Safety
    ///
    /// The batch has finished.
    pub unsafe fn recycle(&mut self, live: &Live) -> Result<()> {
        self.count = 0;
        (self.work, self.bytes) = (0, 0);
        self.is_awaited = false;
        self.kept.clear();
        self.pipelines.clear();
        if let Some(queries) = self.queries.as_ref().filter(|_| !self.stamps.is_empty()) {
            let mut ticks = vec![0u64; self.stamps.len()];
            let flags = vk::QueryResultFlags::TYPE_64 | vk::QueryResultFlags::WAIT;
            // SAFETY: the batch wrote these queries and has finished.
            let read = unsafe {
                live.raw()
                    .get_query_pool_results(queries.raw(), 0, &mut ticks, flags)
            };
            live.check("vkGetQueryPoolResults", read)?;
            (live.device().clock.lock()).place(&mut ticks, self.submitted_at, clock::now());
            self.stamps
                .drain(..)
                .zip(ticks)
                .for_each(|(stamp, time)| stamp.set(time));
        }
        self.descriptors.reset(live)
    }
}

/// Records into a batch. Before each copy or dispatch, declare what it touches.
pub struct Recorder<'a> {
    pub(super) live: &'a Live,
    pub(super) batch: &'a mut Batch,
}

impl<'a> Recorder<'a> {
    pub fn live(&self) -> &'a Live {
        self.live
    }

    /// The command buffer, with all that was declared or dispatched so far written into it. So ask
    /// for it after declaring a command's accesses, or their barrier would follow the command.
    pub(in crate::vulkan) fn raw(&mut self) -> vk::CommandBuffer {
        self.batch.commands.unscripted(self.live)
    }

    /// Orders the next command after the earlier ones that it collides with.
    pub fn access(&mut self, uses: &[Use]) {
        self.batch.count += 1;
        self.batch.writes_mapped |= uses
            .iter()
            .any(|one| one.mapped && one.access != Access::Read);
        let collides = self.batch.hazards.add(uses, self.live.is_free.take());
        self.barrier_if(collides);
    }

    /// The same for a command that may also touch any memory whose address the application knows.
    pub fn access_unknown(&mut self, uses: &[Use]) {
        self.batch.count += 1;
        self.batch.writes_mapped = true;
        let collides = (self.batch.hazards).add_unknown(uses, self.live.is_free.take());
        self.barrier_if(collides);
    }

    /// Orders the next command after all earlier ones and before all later ones.
    pub fn access_all(&mut self) {
        self.batch.count += 1;
        self.batch.writes_mapped = true;
        self.live.is_free.set(false);
        let collides = self.batch.hazards.add_everything();
        self.barrier_if(collides);
    }

    fn barrier_if(&mut self, needed: bool) {
        if needed {
            self.batch.commands.barrier(false);
        }
    }

    /// Holds `object` until the batch has finished. It is dropped under the stream's lock, so it
    /// must not own anything of the runtime's.
    pub fn keep(&mut self, object: impl Send + 'static) {
        self.batch.kept.push(Box::new(object));
    }

    /// Counts a copy of `bytes` towards the work that a batch may hold.
    pub fn add_work(&mut self, bytes: u64) {
        self.batch.work += bytes / BYTES_PER_WORK_ITEM;
        self.batch.bytes += bytes;
    }

    pub(super) fn timestamp(&mut self, stamp: Arc<Stamp>, mark: Mark) -> Result<()> {
        let live = self.live;
        let queries = match &self.batch.queries {
            Some(queries) => queries.raw(),
            None => {
                let info = vk::QueryPoolCreateInfo::default()
                    .query_type(vk::QueryType::TIMESTAMP)
                    .query_count(MAX_STAMPS as u32);
                // SAFETY: `info` is complete.
                let pool = unsafe {
                    live.own(
                        "vkCreateQueryPool",
                        live.raw().create_query_pool(&info, None),
                    )
                }?;
                self.batch.queries.insert(pool).raw()
            }
        };
        let busy = mark == Mark::Between && self.batch.hazards.clear();
        self.barrier_if(busy);
        let stage = match mark {
            Mark::Start => vk::PipelineStageFlags::TOP_OF_PIPE,
            Mark::Between | Mark::End => vk::PipelineStageFlags::BOTTOM_OF_PIPE,
        };
        let index = self.batch.stamps.len() as u32;
        // SAFETY: the batch is not running, and has not used this query; the stream starts a new
        // batch before they run out.
        unsafe {
            match live.adapter().resets_queries_on_host() {
                true => live.raw().reset_query_pool(queries, index, 1),
                false => (live.raw()).cmd_reset_query_pool(self.raw(), queries, index, 1),
            }
            live.raw()
                .cmd_write_timestamp(self.raw(), stage, queries, index);
        }
        self.batch.stamps.push(stamp);
        Ok(())
    }
}
