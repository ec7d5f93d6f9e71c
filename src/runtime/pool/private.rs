//! The buffers in which a context's kernels keep their large private arrays.

use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use crate::ticket::MAX_STREAMS;
use crate::vulkan::{self, Buffer, Live, Owner, PerDevice};

/// A buffer for each stream, which that stream's launches use one after another. It is freed when
/// no batch holds it.
#[derive(Default)]
pub struct PrivateBuffers(PerDevice<Arc<Mutex<[Weak<Buffer>; MAX_STREAMS]>>>);

impl PrivateBuffers {
    pub fn get(&self, live: &Live, owner: Owner, bytes: u64) -> vulkan::Result<Arc<Buffer>> {
        let streams = (self.0).get_or_try_init(live, || vulkan::Result::Ok(Arc::default()))?;
        let stream = live.stream().latest().stream;
        let held = streams.lock()[stream].upgrade();
        if let Some(buffer) = held.filter(|buffer| buffer.size() >= bytes) {
            return Ok(buffer);
        }
        // If it must be cleared, that happens on this stream too.
        let allocate = || vulkan::owned_buffer(live, owner, bytes, 1);
        let (buffer, _) = allocate().or_else(|error| {
            // Batches hold the earlier buffers, and memory that the application has released.
            live.wait_for_all().map_err(|_| error)?;
            allocate()
        })?;
        let buffer = Arc::new(buffer);
        streams.lock()[stream] = Arc::downgrade(&buffer);
        Ok(buffer)
    }
}
