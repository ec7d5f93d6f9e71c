//! Pages of the host, and how devices reach them.
//!
//! What the application may point into is never Vulkan's, so that it outlives a suspension. A
//! device imports it instead, or has memory of its own at the same address.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Weak};

use parking_lot::RwLock;

use super::pages::{Pages, page_size};
use crate::cl::CL_OUT_OF_RESOURCES;
use crate::error::{Error, Result, bail};
use crate::vulkan::{self, Buffer, Live, Owner, PerDevice};

/// How many of a device's addresses are tried before the host is taken to have none of them free.
const ATTEMPTS: usize = 4;

/// Every block, by address. Applications pass mapped pointers to reads and writes of other buffers,
/// which is how OpenCL asks for pinned memory.
static BLOCKS: RwLock<BTreeMap<u64, Weak<Block>>> = RwLock::new(BTreeMap::new());

pub struct Block {
    pages: Arc<Pages>,
    /// What has the pages' address on the device that the block was made for.
    twin: Option<Buffer>,
    /// `None` where the device cannot import it.
    imported: PerDevice<Option<Buffer>>,
    /// A transfer has been large enough to pay for importing it.
    pinned: AtomicBool,
}

impl Block {
    /// `size` is a multiple of the page size.
    pub fn on_host(size: u64) -> Result<Arc<Self>> {
        Ok(Self::new(Pages::new(size)?, None).listed())
    }

    /// The same with one address on the host and on this device. That is the host's memory if the
    /// device's address for it is the host's own, and otherwise memory on each side.
    pub fn shared(live: &Live, owner: Owner, size: u64) -> Result<Arc<Self>> {
        if live.heap().is_unified() {
            let mut block = Self::new(Pages::new(size)?, None);
            block.twin = (block.import(live)).filter(|twin| twin.address() == block.address());
            if block.twin.is_some() {
                return Ok(block.listed());
            }
        }
        let mut taken = Vec::new();
        while taken.len() < ATTEMPTS {
            let (buffer, clearing) = vulkan::owned_buffer(live, owner, size, page_size())?;
            if let Some(pages) = Pages::at(buffer.address(), size) {
                // A kernel that follows a stored pointer would not wait for it.
                clearing.map_or(Ok(()), |ticket| live.wait(ticket))?;
                return Ok(Self::new(pages, Some(buffer)).listed());
            }
            taken.push(buffer);
        }
        bail!(
            CL_OUT_OF_RESOURCES,
            "the host cannot map memory at the device's addresses"
        )
    }

    fn new(pages: Pages, twin: Option<Buffer>) -> Self {
        Self {
            pages: Arc::new(pages),
            twin,
            imported: PerDevice::default(),
            pinned: AtomicBool::new(false),
        }
    }

    fn listed(self) -> Arc<Self> {
        let block = Arc::new(self);
        (BLOCKS.write()).insert(block.address(), Arc::downgrade(&block));
        block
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
        let import = || {
            let keeper = Arc::clone(&self.pages);
            // SAFETY: `keeper` keeps the pages allocated.
            let imported = unsafe {
                live.heap()
                    .import(keeper.start(), self.size(), Some(keeper))
            };
            Ok::<_, Error>(imported)
        };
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
    let block = (BLOCKS.read().range(..=addresses.start).next_back())?
        .1
        .upgrade()?;
    if addresses.end - block.address() > block.size() {
        return None;
    }
    if bytes >= block.size() / 8 {
        block.pinned.store(true, Relaxed);
    }
    let buffer = block.pinned.load(Relaxed).then(|| block.import(live))??;
    let offset = addresses.start - block.address();
    Some(buffer.slice(offset, addresses.end - addresses.start))
}
