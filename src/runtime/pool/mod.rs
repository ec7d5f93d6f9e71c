//! A context's memory on the host: what is behind its maps, its copies between devices, and its
//! shared virtual memory. Nothing passes from one pool to another but through the kernel, which
//! clears it.

mod block;
mod pages;
mod private;
mod shelf;

use std::sync::Arc;

use self::block::Block;
pub use self::block::pinned;
pub use self::pages::can_be_pinned;
use self::private::PrivateBuffers;
use self::shelf::Shelf;
pub use self::shelf::{BASE_ALIGNMENT, MAX_ALIGNMENT, Piece};
use crate::error::{Error, Result};
use crate::vulkan::{Buffer, Live, Owner, PerDevice};

pub struct Pool {
    owner: Owner,
    host: Arc<Shelf>,
    shared: PerDevice<Arc<Shelf>>,
    private: PrivateBuffers,
}

impl Pool {
    pub fn new() -> Arc<Self> {
        Arc::new(Self {
            owner: Owner::unique(),
            host: Arc::default(),
            shared: PerDevice::default(),
            private: PrivateBuffers::default(),
        })
    }

    /// Whom the context's memory on devices is for.
    pub fn owner(&self) -> Owner {
        self.owner
    }

    /// At least `bytes` for kernels' private arrays, on the stream at hand.
    pub fn private(&self, live: &Live, bytes: u64) -> Result<Arc<Buffer>> {
        Ok(self.private.get(live, self.owner, bytes)?)
    }

    pub fn on_host(&self, bytes: u64) -> Result<Piece> {
        self.host.take(bytes, 0, Block::on_host)
    }

    /// A piece that has a [twin](Piece::twin) on this device.
    pub fn shared(&self, live: &Live, bytes: u64, alignment: u64) -> Result<Piece> {
        let shelf = (self.shared).get_or_try_init(live, || Ok::<_, Error>(Arc::default()))?;
        shelf.take(bytes, alignment, |size| {
            Block::shared(live, self.owner, size)
        })
    }
}

/// Tries whether the device can share addresses with the host, and says whether the two then see the
/// same bytes there.
pub fn try_sharing(live: &Live) -> Result<bool> {
    let block = Block::shared(live, Owner::ANYONE, pages::page_size())?;
    Ok((block.twin()).is_some_and(|twin| twin.mapped() == Some(block.start())))
}
