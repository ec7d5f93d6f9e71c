//! A block: a range of the host's pages, and the buffers through which devices reach it.
//!
//! The application points into these pages, and may do so after Vulkan is taken down at exit. So
//! they come from Linux and not from Vulkan, unless they are [placed](Way::Placed). A device either
//! imports them, or has memory of its own at the same address.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Weak};

use parking_lot::RwLock;

use super::pages::Pages;
use super::sharing::{Way, import};
use crate::error::{Error, Result};
use crate::vulkan::{Buffer, Live, Owner, PerDevice};

/// Every block, by address. Applications pass mapped pointers to reads and writes of other buffers,
/// which is how OpenCL asks for pinned memory.
static BLOCKS: RwLock<BTreeMap<u64, Weak<Block>>> = RwLock::new(BTreeMap::new());

pub struct Block {
    pages: Arc<Pages>,
    /// For shared virtual memory, the buffer that has the pages' address on the device that the
    /// block was made for. It is the same bytes, unless the two lie [apart](Way::Apart).
    twin: Option<Buffer>,
    /// `None` where the device cannot import it.
    imported: PerDevice<Option<Buffer>>,
    /// A transfer has been large enough to pay for importing it.
    pinned: AtomicBool,
}

impl Block {
    /// `size` is a multiple of the page size.
    pub fn on_host(size: u64) -> Result<Arc<Self>> {
        Ok(Self::new(Arc::new(Pages::new(size)?), None))
    }

    /// The same with one address on the host and on this device.
    pub fn shared(live: &Live, way: Way, owner: Owner, size: u64) -> Result<Arc<Self>> {
        let (pages, twin) = way.allocate(live, owner, size)?;
        let block = Self::new(pages, Some(twin));
        if way != Way::Apart {
            (block.imported).get_or_try_init(live, || Ok::<_, Error>(block.twin.clone()))?;
        }
        Ok(block)
    }

    fn new(pages: Arc<Pages>, twin: Option<Buffer>) -> Arc<Self> {
        let block = Arc::new(Self {
            pages,
            twin,
            imported: PerDevice::default(),
            pinned: AtomicBool::new(false),
        });
        (BLOCKS.write()).insert(block.address(), Arc::downgrade(&block));
        block
    }

    /// The one that has all of these addresses.
    fn with(addresses: &Range<u64>) -> Option<Arc<Self>> {
        let block = (BLOCKS.read().range(..=addresses.start).next_back())?
            .1
            .upgrade()?;
        (addresses.end - block.address() <= block.size()).then_some(block)
    }

    pub fn start(&self) -> *mut u8 {
        self.pages.start().as_ptr()
    }

    pub fn address(&self) -> u64 {
        self.pages.address()
    }

    pub fn size(&self) -> u64 {
        self.pages.size()
    }

    pub fn twin(&self) -> Option<&Buffer> {
        self.twin.as_ref()
    }

    /// The pages as a buffer of the device.
    pub fn import(&self, live: &Live) -> Option<Buffer> {
        let import = || Ok::<_, Error>(import(live, &self.pages));
        self.imported.get_or_try_init(live, import).ok().flatten()
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        BLOCKS.write().remove(&self.address());
    }
}

/// The host's `addresses` as a buffer of the device, if they lie in a block that is pinned or, for a
/// transfer of this many bytes, worth pinning.
pub fn pinned(live: &Live, addresses: Range<u64>, bytes: u64) -> Option<Buffer> {
    let block = Block::with(&addresses)?;
    if bytes >= block.size() / 8 {
        block.pinned.store(true, Relaxed);
    }
    let buffer = block.pinned.load(Relaxed).then(|| block.import(live))??;
    let offset = addresses.start - block.address();
    Some(buffer.slice(offset, addresses.end - addresses.start))
}

/// Whether `address` is in a block for shared virtual memory.
pub fn is_shared(address: u64) -> bool {
    Block::with(&(address..address.saturating_add(1))).is_some_and(|block| block.twin.is_some())
}
