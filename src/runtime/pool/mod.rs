//! A context's memory on the host: what its maps return, the copies that pass between its devices,
//! and its shared virtual memory.
//!
//! A pool takes *blocks* of pages from Linux, and a *shelf* cuts them into *pieces*. Each context
//! has a pool of its own, so that one never sees another's old bytes: Linux clears pages before it
//! gives them out again.

mod block;
mod pages;
mod private;
mod sharing;
mod shelf;

use std::sync::Arc;

use self::block::Block;
pub use self::block::{is_shared, pinned};
pub use self::pages::can_be_pinned;
use self::private::PrivateBuffers;
pub use self::sharing::{Way, Ways};
use self::shelf::Shelf;
pub use self::shelf::{BASE_ALIGNMENT, MAX_ALIGNMENT, Piece};
use crate::error::{Error, Result};
use crate::vulkan::{Buffer, Live, Owner, PerDevice};

pub struct Pool {
    owner: Owner,
    host: Arc<Shelf>,
    /// The shelves for shared virtual memory: the coherent kind, and the kind that lies
    /// [apart](Way::Apart).
    shared: [PerDevice<Arc<Shelf>>; 2],
    private: PrivateBuffers,
    shadows: PrivateBuffers,
}

impl Pool {
    pub fn new() -> Arc<Self> {
        Arc::new(Self {
            owner: Owner::unique(),
            host: Arc::default(),
            shared: Default::default(),
            private: PrivateBuffers::default(),
            shadows: PrivateBuffers::default(),
        })
    }

    /// The name under which the context allocates on devices. Memory that had another owner is
    /// cleared.
    pub fn owner(&self) -> Owner {
        self.owner
    }

    /// At least `bytes` for kernels' private arrays, on the stream at hand.
    pub fn private(&self, live: &Live, bytes: u64) -> Result<Arc<Buffer>> {
        Ok(self.private.get(live, self.owner, bytes)?)
    }

    /// The same for the shadows of local memory that `clast check` keeps.
    pub fn shadow(&self, live: &Live, bytes: u64) -> Result<Arc<Buffer>> {
        Ok(self.shadows.get(live, self.owner, bytes)?)
    }

    pub fn on_host(&self, bytes: u64) -> Result<Piece> {
        self.host.take(bytes, 0, Block::on_host)
    }

    /// A piece that has a [twin](Piece::twin) on this device.
    pub fn shared(&self, live: &Live, way: Way, bytes: u64, alignment: u64) -> Result<Piece> {
        let shelves = &self.shared[usize::from(way == Way::Apart)];
        let shelf = shelves.get_or_try_init(live, || Ok::<_, Error>(Arc::default()))?;
        shelf.take(bytes, alignment, |size| {
            Block::shared(live, way, self.owner, size)
        })
    }
}
