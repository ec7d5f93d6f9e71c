//! Memory on the host.
//!
//! What the application may point into is never Vulkan's, so that it outlives a suspension. A
//! device imports it instead.

use std::alloc;
use std::collections::BTreeMap;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Weak};

use parking_lot::RwLock;

use crate::cl::CL_OUT_OF_HOST_MEMORY;
use crate::error::{Error, Result};
use crate::geometry::{Extent, Layout};
use crate::vulkan::{BUFFER_PADDING, Buffer, Live, PerDevice, Place};

/// Memory of this size gains from huge pages, in faults and in pinning.
const HUGE: usize = 4 << 20;

/// Where a box of bytes starts in the host's memory. The layout's offset is the address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct HostPlace(pub Layout);

impl HostPlace {
    pub fn new(start: *const u8, layout: Layout) -> Self {
        Self(layout.shifted(start.expose_provenance() as u64))
    }

    /// The place of `size` bytes in a row.
    pub fn linear(start: *const u8, size: u64) -> Self {
        Self::new(start, Extent::linear(size).packed())
    }

    /// Where the host finds a device's place, if it can reach it.
    pub fn of(place: &Place) -> Option<Self> {
        match place {
            Place::Linear(buffer, layout) => Some(Self::new(buffer.mapped()?, *layout)),
            Place::Texels(..) => None,
        }
    }

    pub fn at(self, origin: [u64; 3]) -> Self {
        Self(self.0.at(origin))
    }

    pub fn pointer(self) -> *mut u8 {
        std::ptr::with_exposed_provenance_mut(self.0.offset as usize)
    }

    /// # Safety
    ///
    /// A box of `extent` is readable here and writable at `to`.
    pub unsafe fn copy_to(self, to: Self, extent: Extent) {
        // SAFETY: the caller's guarantee.
        unsafe { self.copy_with(to, extent, std::ptr::copy) };
    }

    /// # Safety
    ///
    /// As for [`Self::copy_to`], and `copy` asks no more than [`std::ptr::copy`].
    pub unsafe fn copy_with(
        self,
        to: Self,
        extent: Extent,
        copy: unsafe fn(*const u8, *mut u8, usize),
    ) {
        for (from, to, size) in extent.runs(self.0, to.0) {
            let [from, to] = [from, to].map(|at| std::ptr::with_exposed_provenance_mut(at as _));
            // SAFETY: the caller's guarantee.
            unsafe { copy(from, to, size as usize) };
        }
    }
}

pub fn page_size() -> usize {
    // SAFETY: the call has no precondition.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

/// Whole pages with undefined contents.
pub struct Pages {
    start: NonNull<u8>,
    layout: alloc::Layout,
    /// They are a mapping of their own, and not the allocator's.
    placed: bool,
}

// SAFETY: the pages are plain memory, which is only reached through raw pointers.
unsafe impl Send for Pages {}
// SAFETY: as for `Send`.
unsafe impl Sync for Pages {}

impl Pages {
    /// At least `size` bytes, and the padding that a buffer has.
    pub fn new(size: u64) -> Result<Self> {
        let layout = Self::layout(size)?;
        // SAFETY: the layout's size is not 0.
        let start = NonNull::new(unsafe { alloc::alloc(layout) });
        let start = start.ok_or_else(|| exhausted(size))?;
        Ok(Self::adopt(start, layout, false))
    }

    /// The same at `address`; `None` if anything else is there.
    pub fn at(address: u64, size: u64) -> Option<Self> {
        let layout = Self::layout(size).ok()?;
        let wanted = std::ptr::without_provenance_mut(address as usize);
        let access = libc::PROT_READ | libc::PROT_WRITE;
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_FIXED_NOREPLACE;
        // SAFETY: the mapping replaces nothing.
        let start = unsafe { libc::mmap(wanted, layout.size(), access, flags, -1, 0) };
        let start = NonNull::new(start.cast()).filter(|_| start != libc::MAP_FAILED)?;
        // A kernel that does not know the flag takes the address as a hint.
        Some(Self::adopt(start, layout, true)).filter(|pages| pages.start() == wanted.cast())
    }

    /// The room that `size` bytes take.
    pub fn layout(size: u64) -> Result<alloc::Layout> {
        let padded = size.saturating_add(BUFFER_PADDING) as usize;
        let layout = alloc::Layout::from_size_align(padded, page_size());
        Ok(layout.map_err(|_| exhausted(size))?.pad_to_align())
    }

    fn adopt(start: NonNull<u8>, layout: alloc::Layout, placed: bool) -> Self {
        if layout.size() >= HUGE {
            // SAFETY: the advice changes no contents, and may fail harmlessly.
            unsafe { libc::madvise(start.as_ptr().cast(), layout.size(), libc::MADV_HUGEPAGE) };
        }
        Self {
            start,
            layout,
            placed,
        }
    }

    pub fn start(&self) -> *mut u8 {
        self.start.as_ptr()
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        // SAFETY: the pages are returned to where they came from, and a device that has imported
        // them holds them.
        unsafe {
            if self.placed {
                libc::munmap(self.start().cast(), self.layout.size());
            } else {
                alloc::dealloc(self.start(), self.layout);
            }
        }
    }
}

fn exhausted(size: u64) -> Error {
    let cause = format!("cannot allocate {size} bytes on the host");
    Error::new(CL_OUT_OF_HOST_MEMORY, cause)
}

/// Every shadow, by address. Applications pass pointers into them to reads and writes of other
/// buffers, which is how OpenCL asks for pinned memory.
static SHADOWS: RwLock<BTreeMap<u64, Weak<Shadow>>> = RwLock::new(BTreeMap::new());

/// The driver's own memory behind a map.
pub struct Shadow {
    pages: Arc<Pages>,
    /// `None` where the device cannot import it.
    imported: PerDevice<Option<Buffer>>,
    /// A transfer has been large enough to pay for importing it.
    pinned: AtomicBool,
}

impl Shadow {
    pub fn new(pages: Pages) -> Arc<Self> {
        let shadow = Arc::new(Self {
            pages: Arc::new(pages),
            imported: PerDevice::default(),
            pinned: AtomicBool::new(false),
        });
        (SHADOWS.write()).insert(shadow.address(), Arc::downgrade(&shadow));
        shadow
    }

    pub fn start(&self) -> *mut u8 {
        self.pages.start()
    }

    fn address(&self) -> u64 {
        self.start().addr() as u64
    }

    fn size(&self) -> u64 {
        self.pages.layout.size() as u64
    }

    /// All of the shadow as a buffer of the device.
    pub fn import(&self, live: &Live) -> Option<Buffer> {
        let import = || {
            let owner = Arc::clone(&self.pages);
            // SAFETY: `owner` keeps the pages allocated.
            Ok::<_, Error>(unsafe { (live.heap()).import(owner.start, self.size(), Some(owner)) })
        };
        self.imported.get_or_try_init(live, import).ok().flatten()
    }
}

impl Drop for Shadow {
    fn drop(&mut self) {
        SHADOWS.write().remove(&self.address());
    }
}

/// The box at `host` as the device can reach it, if it lies in a shadow that is pinned or, for a
/// transfer of this size, worth pinning.
pub fn pinned(live: &Live, host: HostPlace, extent: Extent) -> Option<Place> {
    let span = host.0.span(extent);
    let shadow = (SHADOWS.read().range(..=span.start).next_back())?
        .1
        .upgrade()?;
    let offset = span.start - shadow.address();
    if span.end - shadow.address() > shadow.size() {
        return None;
    }
    if extent.bytes() >= shadow.size() / 8 {
        shadow.pinned.store(true, Relaxed);
    }
    let buffer = shadow.pinned.load(Relaxed).then(|| shadow.import(live))??;
    Some(Place::Linear(buffer, Layout { offset, ..host.0 }))
}
