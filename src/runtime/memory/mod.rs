//! Memory objects: buffers and images, and the commands that move their contents.

mod address;
mod colour;
mod commands;
mod copier;
mod exchange;
mod flags;
mod foreign;
mod freed;
mod host;
mod image;
mod map;
mod region;
mod staging;
mod storage;
pub mod svm;

use std::sync::{Arc, OnceLock};

use clast_binary::signature::Access;

pub use self::address::{addressed, at_device_address};
pub use self::commands::{Copy, Fill, HostCopy, Migrate, Read, Write};
pub use self::exchange::{Exchange, Peer};
pub use self::flags::Flags;
use self::foreign::Foreign;
pub use self::foreign::{Form, Handover};
pub use self::freed::freed_at;
pub use self::host::HostPlace;
pub use self::image::{ImageInfo, channel_order_code, channel_type_code};
use self::map::Maps;
pub use self::map::{MapAccess, Mapping};
pub use self::region::Region;
pub use self::staging::{Reservation, download};
use self::storage::{Addressing, Area, Host, Intent, Lent, Shape, Storage};
use crate::callback::Destructors;
use crate::cl::*;
use crate::error::Result;
use crate::registry::{self, Handle, Object, object};
use crate::runtime::context::Context;
use crate::runtime::engine::command::Addresses;
pub use crate::runtime::pool::BASE_ALIGNMENT;
use crate::runtime::resident::Resident;
use crate::vulkan::{Adapter, Buffer, Image, Live, Place, TexelView};

/// Below this size, copying for a map costs less than importing the host's memory.
const IMPORT_THRESHOLD: u64 = 64 << 10;

pub struct Memory {
    handle: Handle,
    flags: Flags,
    properties: Vec<cl_mem_properties>,
    /// Where the object starts in its storage, and its size there.
    offset: u64,
    size: u64,
    image: Option<ImageInfo>,
    maps: Maps,
    /// On each device, once the application has asked.
    addresses: OnceLock<Vec<u64>>,
    destructors: Destructors,
    foreign: Option<Box<Foreign>>,
    backing: Backing,
    context: Arc<Context>,
}

#[allow(clippy::large_enum_variant, reason = "the large one is the usual one")]
enum Backing {
    Own(Storage),
    /// The parent of a sub-buffer or an image, or the shared virtual memory under a buffer.
    Shared(Arc<Memory>),
}

/// What buffers and images are both created from.
pub struct Request {
    pub context: Arc<Context>,
    pub flags: Flags,
    pub properties: Vec<cl_mem_properties>,
    /// The memory that the flags say to use or copy, or null.
    pub host_pointer: *mut u8,
    /// The application may ask for the buffer's device addresses.
    pub exposed: bool,
}

/// A kernel's argument as a device sees it.
pub enum Bound {
    Buffer(Buffer),
    Image(Image),
    Texels(TexelView),
}

object!(Memory, Memory);

impl Memory {
    /// # Safety
    ///
    /// The request's pointer is valid for `size` bytes, for as long as its flags ask.
    pub unsafe fn buffer(request: Request, size: u64) -> Result<Arc<Self>> {
        if request.flags.has(CL_MEM_USE_HOST_PTR)
            && let Some((allocation, offset)) =
                svm::containing(&request.context, request.host_pointer, size)
                    .map_err(|error| error.with_code(CL_INVALID_BUFFER_SIZE))?
        {
            let backing = Backing::Shared(allocation);
            return Ok(Arc::new(Self::new(request, backing, offset, size)));
        }
        let contents = HostPlace::linear(request.host_pointer, size);
        // SAFETY: the caller's guarantee.
        let storage = unsafe { request.storage(Shape::Linear(size), contents) }?;
        Ok(Arc::new(Self::new(request, Backing::Own(storage), 0, size)))
    }

    /// The range must lie within this buffer.
    pub fn sub_buffer(self: Arc<Self>, flags: Flags, offset: u64, size: u64) -> Arc<Self> {
        assert!(offset <= self.size && size <= self.size - offset);
        let request = Request::plain(Arc::clone(&self.context), flags);
        let offset = self.offset + offset;
        Arc::new(Self::new(request, Backing::Shared(self), offset, size))
    }

    fn new(request: Request, backing: Backing, offset: u64, size: u64) -> Self {
        Self {
            handle: Handle::default(),
            flags: request.flags,
            properties: request.properties,
            offset,
            size,
            image: None,
            maps: Maps::default(),
            addresses: OnceLock::new(),
            destructors: Destructors::default(),
            foreign: None,
            backing,
            context: request.context,
        }
    }

    pub fn context(&self) -> &Arc<Context> {
        &self.context
    }

    pub fn flags(&self) -> Flags {
        self.flags
    }

    pub fn kernel_access(&self) -> Access {
        self.flags.kernel_access()
    }

    pub fn properties(&self) -> &[cl_mem_properties] {
        &self.properties
    }

    pub fn size(&self) -> u64 {
        self.size
    }

    pub fn is_buffer(&self) -> bool {
        self.image.is_none()
    }

    pub fn destructors(&self) -> &Destructors {
        &self.destructors
    }

    /// The memory object that this one was made from.
    pub fn parent(&self) -> Option<&Arc<Self>> {
        match &self.backing {
            Backing::Shared(parent) if !parent.is_svm_allocation() => Some(parent),
            _ => None,
        }
    }

    /// Where the object starts in its parent.
    pub fn origin(&self) -> u64 {
        self.parent()
            .map_or(0, |parent| self.offset - parent.offset)
    }

    fn is_svm_allocation(&self) -> bool {
        matches!(self.backing, Backing::Own(_)) && self.uses_svm()
    }

    pub fn uses_svm(&self) -> bool {
        let addressing = self.storage().addressing();
        matches!(addressing, Addressing::Shared | Addressing::Coherent)
    }

    /// Whether it is shared virtual memory whose bytes are always the host's.
    fn is_coherent(&self) -> bool {
        self.storage().addressing() == Addressing::Coherent
    }

    /// If it is shared virtual memory or a buffer over some, the start of that allocation.
    fn svm_start(&self) -> Option<usize> {
        let start = self.uses_svm().then(|| self.storage().host_start())??;
        Some(start.addr())
    }

    pub fn note_address(&self, addresses: &mut Addresses) {
        if let Some(start) = self.svm_start() {
            addresses.named.push(start);
        }
    }

    /// Whether it is shared virtual memory, and `buffer`, its copy on some device, lies at another
    /// address than the application's. That happens on a second GPU, and on a device that is made
    /// again during exit.
    pub fn is_displaced(&self, buffer: &Buffer) -> bool {
        (self.svm_start()).is_some_and(|start| start as u64 + self.offset != buffer.address())
    }

    /// The application's memory under the object, or null.
    pub fn host_pointer(&self) -> Result<*mut u8> {
        match self.flags.has(CL_MEM_USE_HOST_PTR) {
            true => Ok(self.storage().mapped(self.area())?.pointer()),
            false => Ok(std::ptr::null_mut()),
        }
    }

    fn storage(&self) -> &Storage {
        let mut memory = self;
        loop {
            match &memory.backing {
                Backing::Own(storage) => return storage,
                Backing::Shared(parent) => memory = parent,
            }
        }
    }

    /// All of the object in its storage.
    fn area(&self) -> Area {
        match &self.image {
            None => Area::linear(self.offset, self.size),
            Some(image) => self.image_area(image, [0; 3], image.description.extent()),
        }
    }

    /// The object's range of a linear storage on a device.
    fn linear(&self, live: &Live, intent: Intent) -> Result<Buffer> {
        let area = self.area();
        match self.storage().acquire(live, area, intent)? {
            Place::Linear(buffer, layout) => {
                let span = layout.span(area.extent);
                Ok(buffer.into_slice(span.start, span.end - span.start))
            }
            Place::Texels(..) => unreachable!("the storage is linear"),
        }
    }

    /// How a kernel with this access uses the object, and whether it changes it.
    fn usage(&self, access: Option<Access>) -> (Intent, bool) {
        let writes = access.is_some_and(|access| access != Access::Read);
        let intent = access.map_or(Intent::Replace, |_| Intent::Use);
        (intent, writes && !self.flags.is_immutable())
    }

    /// Makes the object ready for a kernel that has `access` to it, which may record copies.
    pub fn bind(&self, live: &Live, access: Option<Access>) -> Result<Bound> {
        let Some(image) = &self.image else {
            return self.bind_buffer(live, access).map(Bound::Buffer);
        };
        let (intent, writes) = self.usage(access);
        let bound = self.bind_image(image, live, intent)?;
        if writes {
            self.storage().commit(live, self.area());
        }
        Ok(bound)
    }

    /// The same for an object that is known to be a buffer.
    pub fn bind_buffer(&self, live: &Live, access: Option<Access>) -> Result<Buffer> {
        let (intent, writes) = self.usage(access);
        (self.storage()).bind(live, self.offset..self.offset + self.size, intent, writes)
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        self.forget_addresses();
        // A callback may free the host's memory, which a device must have let go of by then.
        self.image = None;
        if let Backing::Own(storage) = &mut self.backing {
            storage.release();
        }
        let handle = self.handle();
        self.destructors.run(handle);
    }
}

impl Request {
    pub fn plain(context: Arc<Context>, flags: Flags) -> Self {
        Self {
            context,
            flags,
            properties: Vec::new(),
            host_pointer: std::ptr::null_mut(),
            exposed: false,
        }
    }

    /// With one device, memory is allocated now, so that a lack of it is reported by the call that
    /// asked. With several, it waits for each one's first use.
    ///
    /// # Safety
    ///
    /// `contents`, the request's pointer, is valid for the shape as long as the flags ask.
    unsafe fn storage(&self, shape: Shape, contents: HostPlace) -> Result<Storage> {
        svm::check_ordinary(self.host_pointer)
            .map_err(|error| error.with_code(CL_INVALID_HOST_PTR))?;
        let (devices, pool) = (self.context.devices(), self.context.pool());
        // With one device whose own memory a map can return, importing the host's gains nothing.
        let imports = |adapter: &Adapter| {
            let can = adapter.unified_memory && adapter.limits.host_import_alignment.is_some();
            can && !(devices.len() == 1 && adapter.lends_cached_memory())
        };
        let host = match shape {
            _ if self.flags.has(CL_MEM_USE_HOST_PTR) => {
                // SAFETY: the caller's guarantee.
                Some(Host::Application(unsafe { Lent::new(self.host_pointer) }))
            }
            Shape::Linear(size @ IMPORT_THRESHOLD..)
                if self.flags.has(CL_MEM_ALLOC_HOST_PTR)
                    && devices.iter().any(|one| imports(one.adapter())) =>
            {
                Some(Host::Own(pool.on_host(size)?))
            }
            _ => None,
        };
        let addressing = match self.exposed {
            true => Addressing::Exposed,
            false => Addressing::Hidden,
        };
        let storage = Storage::new(pool, shape, host, addressing);
        let contents = self.flags.has(CL_MEM_COPY_HOST_PTR).then_some(contents);
        if devices.len() == 1 || self.exposed {
            self.context.engine(&devices[0]).allocating(|live| {
                // SAFETY: the caller's guarantee.
                unsafe { storage.establish(live, contents) }?;
                if self.exposed {
                    // A kernel may reach it without naming it.
                    storage.acquire(live, storage.whole(), Intent::Use)?;
                    storage.commit(live, storage.whole());
                    storage.await_setup(live)?;
                }
                Ok(())
            })?;
        } else if let Some(contents) = contents {
            // SAFETY: the caller's guarantee.
            unsafe { storage.keep(contents) }?;
        }
        Ok(storage)
    }
}

impl Resident for Memory {
    fn bytes(&self) -> u64 {
        self.size
    }

    fn evict(&self, live: &Live, budget: &mut u64) {
        if let Backing::Own(storage) = &self.backing {
            storage.evict(live, budget);
        }
    }
}

/// Every memory object and SVM allocation.
pub fn residents() -> Vec<Arc<dyn Resident>> {
    let objects = registry::live::<Memory>().into_iter();
    (objects.chain(svm::allocations()).map(|memory| memory as _)).collect()
}
