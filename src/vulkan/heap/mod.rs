//! A device's memory, and the ownership of every buffer, image, view and sampler.
//!
//! The heap owns the Vulkan objects, and handles only name them. So suspension can destroy all of
//! them while handles live on, and dropping a handle after that does nothing.

mod binding;
mod buffer;
mod external;
mod loan;
mod mapping;
mod owners;
mod placed;
mod sampler;
mod scratch;
mod slabs;

use std::collections::{BTreeMap, VecDeque};
use std::ops::DerefMut;
use std::ops::Range;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Weak};

use ash::vk::{self, MemoryPropertyFlags as Flags};
use gpu_allocator::vulkan::{
    Allocation, AllocationCreateDesc, AllocationScheme, Allocator, AllocatorCreateDesc,
};
use gpu_allocator::{AllocationError, AllocationSizes, AllocatorDebugSettings, MemoryLocation};
use parking_lot::lock_api::MutexGuard;
use smallvec::SmallVec;

use self::buffer::Spare;
pub use self::buffer::{BUFFER_ALIGNMENT, BUFFER_PADDING, Buffer};
pub use self::external::{Exported, External};
pub use self::loan::Loan;
use self::owners::Ledger;
pub use self::owners::Owner;
pub(super) use self::owners::clear;
use self::placed::Placement;
pub use self::sampler::sampler_bits;
use self::scratch::Scratch;
use self::slabs::{LARGE_PAGE, Part, Slab};
use super::memory_types::{MemoryType, MemoryTypes};
use super::windows::Windows;
use super::{Adapter, Error, Result, Usage, gate};
use crate::lock::{Mutex, rank};

const MIB: u64 = 1 << 20;

/// Released buffers are kept for reuse, up to this many and this size in all.
const SPARE_COUNT: usize = 64;
const SPARE_DEVICE_BYTES: u64 = 512 * MIB;
const SPARE_HOST_BYTES: u64 = 48 * MIB;

const CACHED: Flags = Flags::from_raw(Flags::HOST_COHERENT.as_raw() | Flags::HOST_CACHED.as_raw());

pub struct Heap {
    shared: Arc<Shared>,
    /// The queue families that use buffers.
    queue_families: Vec<u32>,
    /// The extension's functions, and the alignment that it asks for.
    import: Option<(ash::ext::external_memory_host::Device, u64)>,
    /// The same for [placed maps](Self::placed).
    placing: Option<(ash::khr::map_memory2::Device, u64)>,
    /// To be called only if the adapter has such handles.
    descriptors: ash::khr::external_memory_fd::Device,
    types: &'static MemoryTypes,
    /// Whether the memory that kernels use is dedicated, for the sake of large pages.
    dedicates: bool,
    scratch: Scratch,
}

struct Shared {
    device: ash::Device,
    address_bias: u64,
    windows: Windows,
    /// Whether buffers can be [lent](Buffer::lend).
    lends: bool,
    /// `None` once the heap is destroyed.
    state: Mutex<Option<State>, rank::Heap>,
    /// Its memory is freed, and so no longer mapped.
    is_freed: AtomicBool,
}

struct State {
    allocator: Allocator,
    ledger: Ledger,
    /// The bytes that are allocated outside the device's own memory.
    elsewhere: u64,
    /// By identity, which is in the order of creation.
    resources: BTreeMap<u64, Resource>,
    /// The oldest first.
    spares: VecDeque<Spare>,
    /// By address.
    slabs: BTreeMap<u64, Slab>,
    samplers: BTreeMap<u32, vk::Sampler>,
}

/// Vulkan objects that are destroyed together. Those that it lacks are null.
#[derive(Default)]
pub(super) struct Resource {
    windows: SmallVec<[vk::Buffer; 1]>,
    pub buffer_view: vk::BufferView,
    pub image: vk::Image,
    pub image_views: [vk::ImageView; 2],
    pub allocation: Allocation,
    /// Whose bytes the allocation may hold.
    holds: Owner,
    /// Memory that the allocator does not manage.
    pub imported: vk::DeviceMemory,
    /// What keeps imported memory allocated.
    pub keeper: Option<Arc<dyn Send + Sync>>,
    placement: Option<Placement>,
    part: Option<Part>,
    /// Lives while a [`Loan`] of the buffer does.
    loan: Weak<()>,
}

/// The ownership of one of a heap's resources.
pub(super) struct Claim {
    shared: Arc<Shared>,
    pub id: u64,
    /// What to offer for reuse instead of destroying it.
    spare: Option<Spare>,
}

impl Heap {
    pub(super) fn new(
        instance: &ash::Instance,
        device: &ash::Device,
        physical: vk::PhysicalDevice,
        adapter: &'static Adapter,
        queue_families: Vec<u32>,
    ) -> Result<Self> {
        let mut debug_settings = AllocatorDebugSettings::default();
        debug_settings.log_leaks_on_shutdown = false;
        let allocator = Allocator::new(&AllocatorCreateDesc {
            instance: instance.clone(),
            device: device.clone(),
            physical_device: physical,
            debug_settings,
            buffer_device_address: true,
            allocation_sizes: AllocationSizes::new(32 * MIB, 8 * MIB)
                .with_max_device_memblock_size(256 * MIB)
                .with_max_host_memblock_size(64 * MIB),
        })?;
        Ok(Self {
            shared: Arc::new(Shared {
                device: device.clone(),
                address_bias: adapter.target.address_bias,
                windows: adapter.limits.windows,
                lends: adapter.lends(),
                state: Mutex::new(Some(State {
                    allocator,
                    ledger: Ledger::default(),
                    elsewhere: 0,
                    resources: BTreeMap::new(),
                    spares: VecDeque::new(),
                    slabs: BTreeMap::new(),
                    samplers: BTreeMap::new(),
                })),
                is_freed: AtomicBool::new(false),
            }),
            queue_families,
            import: adapter.limits.host_import_alignment.map(|alignment| {
                let functions = ash::ext::external_memory_host::Device::new(instance, device);
                (functions, alignment)
            }),
            placing: adapter.placed_alignment().map(|alignment| {
                let functions = ash::khr::map_memory2::Device::new(instance, device);
                (functions, alignment)
            }),
            descriptors: ash::khr::external_memory_fd::Device::new(instance, device),
            types: &adapter.memory_types,
            // A part of a slab cannot be lent.
            dedicates: adapter.target.quirks.slow_without_dedicated_memory && !adapter.lends(),
            scratch: Scratch::default(),
        })
    }

    /// Whether the host reads and writes the device's buffers directly.
    pub fn is_unified(&self) -> bool {
        self.types.is_unified
    }

    /// An allocation's bytes, if the host writes them as fast as its own.
    pub(super) fn reachable(&self, allocation: &Allocation) -> Option<NonNull<[u8]>> {
        let is_fast = self.is_unified() && allocation.memory_properties().contains(CACHED);
        let start = allocation.mapped_ptr().filter(|_| is_fast)?;
        Some(NonNull::slice_from_raw_parts(
            start.cast(),
            allocation.size() as usize,
        ))
    }

    /// Destroys every object and frees all memory.
    ///
    /// # Safety
    ///
    /// The device is idle, and no thread is using the heap or its memory.
    pub unsafe fn destroy(&self) {
        let Some(mut state) = self.shared.state.lock().take() else {
            return;
        };
        self.shared.is_freed.store(true, Ordering::Release);
        let device = &self.shared.device;
        while let Some((_, resource)) = state.resources.pop_last() {
            resource.honour_loan();
            state.destroy(device, resource);
        }
        while let Some((_, slab)) = state.slabs.pop_last() {
            state.destroy(device, slab.resource);
        }
        for &sampler in state.samplers.values() {
            // SAFETY: the device is idle, and the sampler has left the heap.
            unsafe { device.destroy_sampler(sampler, None) };
        }
    }

    /// Makes sure that the heap never calls Vulkan again. It does not wait for a thread that is
    /// stuck in it; the gate keeps later ones out.
    pub fn abandon(&self) {
        if let Some(mut state) = self.shared.state.try_lock() {
            std::mem::forget(state.take());
        }
    }

    fn state(&self) -> Result<impl DerefMut<Target = State>> {
        MutexGuard::try_map(self.shared.state.lock(), Option::as_mut).map_err(|_| Error::Lost)
    }

    /// Lets `build` fill a resource, and destroys what it has made if it fails.
    pub(super) fn create<T>(
        &self,
        build: impl FnOnce(&ash::Device, &mut Resource) -> Result<T>,
    ) -> Result<(Claim, T)> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(1);
        let mut resource = Resource::default();
        let built = build(&self.shared.device, &mut resource);
        let claim = self.claim(NEXT_ID.fetch_add(1, Ordering::Relaxed), None);
        self.state()?.resources.insert(claim.id, resource);
        Ok((claim, built?))
    }

    fn claim(&self, id: u64, spare: Option<Spare>) -> Claim {
        let shared = Arc::clone(&self.shared);
        Claim { shared, id, spare }
    }

    /// Gives a new resource to `owner`, and says whether it must be cleared first.
    pub(super) fn hand_over(&self, claim: &Claim, owner: Owner) -> Result<bool> {
        Ok(self.state()?.hand_over(claim.id, owner))
    }

    /// Notes that every byte of a resource's memory was cleared for `owner`.
    pub(super) fn cleared(&self, id: u64, owner: Owner) -> Result<()> {
        if let Some(resource) = self.state()?.resources.get_mut(&id) {
            resource.holds = owner;
        }
        Ok(())
    }

    /// Finds memory for the resource's buffer or image.
    pub(super) fn allocate(
        &self,
        resource: &mut Resource,
        requirements: vk::MemoryRequirements,
        usage: Usage,
    ) -> Result<MemoryType> {
        let (linear, dedicated) = match resource.windows[..] {
            [] => (false, AllocationScheme::DedicatedImage(resource.image)),
            [only] => (true, AllocationScheme::DedicatedBuffer(only)),
            _ => (true, AllocationScheme::GpuAllocatorManaged),
        };
        let kinds = self.types.ranked(usage, requirements.memory_type_bits);
        let is_staging = matches!(usage, Usage::Upload | Usage::Download);
        let attempt = |state: &mut State, allocation_scheme| {
            let has_room = state.elsewhere + requirements.size <= self.types.room_elsewhere;
            for &kind in (kinds.iter()).filter(|kind| kind.is_local || is_staging || has_room) {
                let allocated = state.allocate(&AllocationCreateDesc {
                    name: "",
                    requirements: requirements.memory_type_bits(1 << kind.index),
                    location: MemoryLocation::Unknown,
                    linear,
                    allocation_scheme,
                });
                if !matches!(allocated, Err(AllocationError::OutOfMemory)) {
                    return Ok((allocated?, kind));
                }
            }
            Err(AllocationError::OutOfMemory)
        };
        let preferred = match self.dedicates && !is_staging && requirements.size >= LARGE_PAGE {
            true => dedicated,
            false => AllocationScheme::GpuAllocatorManaged,
        };
        let mut state = self.state()?;
        let (allocation, kind) = match attempt(&mut state, preferred) {
            Err(AllocationError::OutOfMemory) => {
                while let Some(spare) = state.spares.pop_front() {
                    state.remove(&self.shared.device, spare.id);
                }
                // What is left may be less than a block.
                attempt(&mut state, preferred).or_else(|_| attempt(&mut state, dedicated))?
            }
            result => result?,
        };
        let (memory, range) = place_of(&allocation);
        state.elsewhere += bytes_elsewhere(&allocation);
        resource.holds = state.ledger.allocated(memory, range);
        resource.allocation = allocation;
        Ok(kind)
    }
}

impl Drop for Heap {
    fn drop(&mut self) {
        self.abandon();
    }
}

impl State {
    fn allocate(
        &mut self,
        request: &AllocationCreateDesc<'_>,
    ) -> gpu_allocator::Result<Allocation> {
        let allocation = self.allocator.allocate(request)?;
        // Out of address space, lavapipe reports success for memory that lies at `MAP_FAILED`.
        let start =
            |at: NonNull<libc::c_void>| at.as_ptr().wrapping_byte_sub(allocation.offset() as usize);
        if allocation.mapped_ptr().map(start) == Some(libc::MAP_FAILED) {
            self.allocator.free(allocation)?;
            return Err(AllocationError::OutOfMemory);
        }
        Ok(allocation)
    }

    /// Gives a resource to `owner`, and says whether it must be cleared first.
    fn hand_over(&mut self, id: u64, owner: Owner) -> bool {
        self.resources.get_mut(&id).is_some_and(|resource| {
            resource.holds = resource.holds.or(owner);
            resource.holds != owner
        })
    }

    fn remove(&mut self, device: &ash::Device, id: u64) {
        if let Some(resource) = self.resources.remove(&id) {
            self.destroy(device, resource);
        }
    }

    fn destroy(&mut self, device: &ash::Device, resource: Resource) {
        resource.unplace();
        // SAFETY: a batch keeps the claims of what it uses until it has finished, and the resource
        // has left the heap, so nothing refers to these objects. Null handles are ignored.
        unsafe {
            device.destroy_buffer_view(resource.buffer_view, None);
            for view in resource.image_views {
                device.destroy_image_view(view, None);
            }
            for &window in &resource.windows {
                device.destroy_buffer(window, None);
            }
            device.destroy_image(resource.image, None);
            device.free_memory(resource.imported, None);
        }
        if let Some(part) = resource.part {
            return self.give_back(device, part, resource.holds);
        }
        let (memory, range) = place_of(&resource.allocation);
        self.ledger.freeing(memory, range, resource.holds);
        self.elsewhere -= bytes_elsewhere(&resource.allocation);
        if let Err(error) = self.allocator.free(resource.allocation) {
            log::error!("cannot free device memory: {error}");
        }
    }

    /// Keeps a buffer for reuse, and destroys the oldest ones that pass the limits.
    fn recycle(&mut self, device: &ash::Device, mut spare: Spare) {
        let in_host_memory = spare.is_mapped();
        let limit = match in_host_memory {
            true => SPARE_HOST_BYTES,
            false => SPARE_DEVICE_BYTES,
        };
        if spare.capacity > limit / 2 {
            return self.remove(device, spare.id);
        }
        if let Some(resource) = self.resources.get_mut(&spare.id) {
            resource.holds = resource.holds.so_far();
            spare.holds = resource.holds;
        }
        self.spares.push_back(spare);
        let alike = |spare: &Spare| spare.is_mapped() == in_host_memory;
        loop {
            let sizes = self.spares.iter().filter(|spare| alike(spare));
            let oldest = if sizes.map(|spare| spare.capacity).sum::<u64>() > limit {
                self.spares.iter().position(alike)
            } else {
                (self.spares.len() > SPARE_COUNT).then_some(0)
            };
            match oldest.and_then(|index| self.spares.remove(index)) {
                Some(oldest) => self.remove(device, oldest.id),
                None => return,
            }
        }
    }
}

fn bytes_elsewhere(allocation: &Allocation) -> u64 {
    match allocation.memory_properties().contains(Flags::DEVICE_LOCAL) {
        true => 0,
        false => allocation.size(),
    }
}

fn place_of(allocation: &Allocation) -> (vk::DeviceMemory, Range<u64>) {
    let start = allocation.offset();
    // SAFETY: the handle serves only as a name.
    (
        unsafe { allocation.memory() },
        start..start + allocation.size(),
    )
}

impl Claim {
    /// Another device's objects, those of a destroyed one above all, would crash the driver.
    pub fn require_of(&self, heap: &Heap) {
        assert!(Arc::ptr_eq(&self.shared, &heap.shared));
    }

    fn is_freed(&self) -> bool {
        self.shared.is_freed.load(Ordering::Acquire)
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        // While the exit guard is at work, the resource is left to it.
        let Some(_pass) = gate::try_enter() else {
            return;
        };
        if let Some(state) = self.shared.state.lock().as_mut() {
            match self.spare.take() {
                Some(spare) => state.recycle(&self.shared.device, spare),
                None => state.remove(&self.shared.device, self.id),
            }
        }
    }
}

impl From<AllocationError> for Error {
    fn from(error: AllocationError) -> Self {
        if matches!(error, AllocationError::OutOfMemory) {
            return Self::OutOfDeviceMemory;
        }
        // The allocator tells other failures of allocating and mapping apart only in its text.
        log::warn!("cannot allocate memory: {error}");
        Self::OutOfHostMemory
    }
}
