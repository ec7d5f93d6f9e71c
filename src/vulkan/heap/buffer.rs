//! Linear device memory.

use std::ops::Range;
use std::ptr::NonNull;
use std::sync::Arc;

use ash::vk;
use clast_binary::signature::Access;
use smallvec::SmallVec;

use super::{Claim, Heap, Owner, Resource, Shared};
use crate::vulkan::{Error, Result, Usage, Use, check};

/// What every allocated buffer's address is a multiple of.
pub const BUFFER_ALIGNMENT: u64 = 256;

/// A kernel that loads a vector of three may touch the fourth lane, beyond its buffer's end.
pub const BUFFER_PADDING: u64 = 8;

/// A range of an allocation, which lives as long as any range of it.
#[derive(Clone)]
pub struct Buffer {
    whole: Arc<Whole>,
    offset: u64,
    size: u64,
}

struct Whole {
    claim: Claim,
    handles: Handles,
}

#[derive(Clone)]
pub(super) struct Handles {
    pub windows: SmallVec<[vk::Buffer; 1]>,
    /// Where it starts in the first of them, which other buffers may share.
    pub start: u64,
    pub address: u64,
    pub mapped: Option<Mapping>,
}

#[derive(Clone, Copy)]
pub(super) struct Mapping {
    pub start: NonNull<u8>,
    pub is_cached: bool,
    pub is_quick_to_read: bool,
    /// Where it starts in memory that is not coherent.
    pub incoherent: Option<(vk::DeviceMemory, u64)>,
}

// SAFETY: the pointer is to mapped memory, which belongs to no thread.
unsafe impl Send for Mapping {}
// SAFETY: as for `Send`.
unsafe impl Sync for Mapping {}

/// A released buffer that the heap keeps for reuse.
#[derive(Clone)]
pub(super) struct Spare {
    pub id: u64,
    pub capacity: u64,
    pub holds: Owner,
    usage: Usage,
    handles: Handles,
}

impl Spare {
    pub fn is_mapped(&self) -> bool {
        self.handles.mapped.is_some()
    }
}

impl Heap {
    /// A buffer that may hold anyone's bytes, for a user that reads only what it has written.
    pub fn buffer(&self, size: u64, usage: Usage) -> Result<Buffer> {
        let (padded, _) = self.padded_buffer(Owner::ANYONE, size, usage)?;
        Ok(Buffer { size, ..padded })
    }

    /// All of an allocation for `size` bytes, and whether it must be cleared before `owner` sees it.
    pub(in crate::vulkan) fn padded_buffer(
        &self,
        owner: Owner,
        size: u64,
        usage: Usage,
    ) -> Result<(Buffer, bool)> {
        let capacity = (size.checked_add(BUFFER_PADDING))
            .and_then(|size| size.checked_next_multiple_of(BUFFER_ALIGNMENT))
            .ok_or(Error::OutOfDeviceMemory)?;
        let fits = |spare: &Spare| {
            spare.usage == usage
                && spare.capacity >= capacity
                && spare.capacity - capacity <= capacity / 8
        };
        let wanted = owner.so_far();
        let mut state = self.state()?;
        let own = (state.spares.iter()).rposition(|spare| spare.holds == wanted && fits(spare));
        let index = own.or_else(|| state.spares.iter().rposition(fits));
        if let Some(spare) = index.and_then(|index| state.spares.remove(index)) {
            let is_foreign = state.hand_over(spare.id, owner);
            drop(state);
            let claim = self.claim(spare.id, Some(spare.clone()));
            return Ok((
                Buffer::new(claim, spare.handles, spare.capacity),
                is_foreign,
            ));
        }
        drop(state);
        let (mut claim, handles) = self.allocate_buffer(capacity, usage)?;
        claim.spare = Some(Spare {
            id: claim.id,
            capacity,
            holds: Owner::ANYONE,
            usage,
            handles: handles.clone(),
        });
        let is_foreign = self.hand_over(&claim, owner)?;
        Ok((Buffer::new(claim, handles, capacity), is_foreign))
    }

    fn allocate_buffer(&self, size: u64, usage: Usage) -> Result<(Claim, Handles)> {
        // A slab is one window.
        let is_carved =
            self.dedicates && usage == Usage::Device && size <= self.shared.windows.reach();
        self.create(|_, resource| match is_carved {
            true => self.carve(resource, size),
            false => self.back(resource, size, usage),
        })
    }

    /// Gives the resource windows, and an allocation behind them.
    pub(super) fn back(&self, resource: &mut Resource, size: u64, usage: Usage) -> Result<Handles> {
        let mut requirements = self.make_windows(resource, self.buffer_info(size))?;
        requirements.alignment = requirements.alignment.max(BUFFER_ALIGNMENT);
        let kind = self.allocate(resource, requirements, usage)?;
        let allocation = &resource.allocation;
        // SAFETY: the handle is used only while the buffer has its place there.
        let (memory, offset) = (unsafe { allocation.memory() }, allocation.offset());
        let is_for_host = kind.is_visible && (usage != Usage::Device || self.is_unified());
        let mapped = (allocation.mapped_ptr().filter(|_| is_for_host)).map(|start| Mapping {
            start: start.cast(),
            is_cached: kind.is_cached,
            is_quick_to_read: self.types.is_quick_to_read(kind),
            incoherent: (!kind.is_coherent).then_some((memory, offset)),
        });
        // SAFETY: the memory meets the buffer's requirements, and nothing else is bound there.
        unsafe { self.bind(resource, memory, offset, mapped) }
    }

    /// Lets the device use the host's memory in place, which also pins it. `None` if it cannot.
    ///
    /// # Safety
    ///
    /// The `size` bytes at `start` stay allocated while `keeper` exists or, if there is none, while
    /// the device or the host uses the buffer.
    pub unsafe fn import(
        &self,
        start: NonNull<u8>,
        size: u64,
        keeper: Option<Arc<dyn Send + Sync>>,
    ) -> Option<Buffer> {
        const KIND: vk::ExternalMemoryHandleTypeFlags =
            vk::ExternalMemoryHandleTypeFlags::HOST_ALLOCATION_EXT;
        let (functions, alignment) = self.import.as_ref()?;
        let skipped = start.addr().get() as u64 % alignment;
        let first = start.as_ptr().wrapping_sub(skipped as usize);
        let capacity = (skipped + size).next_multiple_of(*alignment);
        let imported = self.create(|device, resource| {
            resource.keeper = keeper;
            let mut external = vk::ExternalMemoryBufferCreateInfo::default().handle_types(KIND);
            let info = self.buffer_info(capacity).push_next(&mut external);
            let requirements = self.make_windows(resource, info)?;
            let mut properties = vk::MemoryHostPointerPropertiesEXT::default();
            let query = functions.fp().get_memory_host_pointer_properties_ext;
            // SAFETY: the pointer has the alignment that the extension asks for.
            let result = unsafe { query(device.handle(), KIND, first.cast(), &mut properties) };
            check("vkGetMemoryHostPointerPropertiesEXT", result.result())?;
            let allowed = properties.memory_type_bits & requirements.memory_type_bits;
            let kind = (self.types.for_import(allowed))
                .filter(|_| requirements.size <= capacity)
                .ok_or(Error::Unavailable("no memory type suits it"))?;
            let mapped = NonNull::new(first).map(|start| Mapping {
                start,
                is_cached: true,
                is_quick_to_read: true,
                incoherent: None,
            });
            let mut import = vk::ImportMemoryHostPointerInfoEXT::default()
                .handle_type(KIND)
                .host_pointer(first.cast());
            let mut flags = vk::MemoryAllocateFlagsInfo::default()
                .flags(vk::MemoryAllocateFlags::DEVICE_ADDRESS);
            let info = vk::MemoryAllocateInfo::default()
                .allocation_size(capacity)
                .memory_type_index(kind)
                .push_next(&mut import)
                .push_next(&mut flags);
            // SAFETY: the caller keeps these pages allocated, and the memory meets the buffer's
            // requirements.
            unsafe {
                resource.imported = check("vkAllocateMemory", device.allocate_memory(&info, None))?;
                self.bind(resource, resource.imported, 0, mapped)
            }
        });
        let (claim, handles) = imported
            .inspect_err(|error| log::debug!("host memory at {start:p} is not imported: {error}"))
            .ok()?;
        Some(Buffer::new(claim, handles, capacity).slice(skipped, size))
    }

    pub(super) fn buffer_info(&self, size: u64) -> vk::BufferCreateInfo<'_> {
        use vk::BufferUsageFlags as U;
        let texels = U::UNIFORM_TEXEL_BUFFER | U::STORAGE_TEXEL_BUFFER;
        let kernels = U::STORAGE_BUFFER | U::SHADER_DEVICE_ADDRESS | texels;
        let info = vk::BufferCreateInfo::default()
            .size(size)
            .usage(U::TRANSFER_SRC | U::TRANSFER_DST | kernels);
        match self.queue_families.len() {
            0 | 1 => info,
            _ => info
                .sharing_mode(vk::SharingMode::CONCURRENT)
                .queue_family_indices(&self.queue_families),
        }
    }
}

impl Buffer {
    pub(super) fn new(claim: Claim, handles: Handles, size: u64) -> Self {
        Self {
            whole: Arc::new(Whole { claim, handles }),
            offset: 0,
            size,
        }
    }

    /// Changes where the host finds a new import's bytes to `start`, a second mapping of the same
    /// pages.
    pub fn seen_at(mut self, start: NonNull<u8>) -> Self {
        let whole = Arc::get_mut(&mut self.whole).expect("the buffer is new");
        let first = NonNull::new(start.as_ptr().wrapping_sub(self.offset as usize));
        let moved = whole.handles.mapped.zip(first);
        whole.handles.mapped = moved.map(|(mapping, start)| Mapping { start, ..mapping });
        self
    }

    pub fn slice(&self, offset: u64, size: u64) -> Self {
        self.clone().into_slice(offset, size)
    }

    pub fn into_slice(self, offset: u64, size: u64) -> Self {
        assert!(offset <= self.size && size <= self.size - offset);
        Self {
            whole: self.whole,
            offset: self.offset + offset,
            size,
        }
    }

    /// The first `size` bytes of its allocation if no other range of that exists, and otherwise
    /// itself. The allocation must have so many.
    pub(super) fn widened_if_alone(mut self, size: u64) -> Self {
        if Arc::get_mut(&mut self.whole).is_some() {
            (self.offset, self.size) = (0, size);
        }
        self
    }

    pub fn size(&self) -> u64 {
        self.size
    }

    /// The address that the application knows it by, and that stored pointers have.
    pub fn address(&self) -> u64 {
        (self.device_address()).wrapping_sub(self.whole.claim.shared.address_bias)
    }

    pub fn device_address(&self) -> u64 {
        self.whole.handles.address + self.offset
    }

    /// The identity of the whole buffer, for hazards.
    pub fn id(&self) -> u64 {
        self.whole.claim.id
    }

    /// What to declare for an access to all of this range.
    pub fn used(&self, access: Access) -> Use {
        Use {
            id: self.id(),
            range: self.offset..self.offset + self.size,
            access,
            mapped: self.whole.handles.mapped.is_some(),
        }
    }

    /// That of the whole buffer, until its heap is freed.
    pub(super) fn mapping(&self) -> Option<Mapping> {
        (self.whole.handles.mapped).filter(|_| !self.whole.claim.is_freed())
    }

    pub(super) fn shared(&self) -> &Shared {
        &self.whole.claim.shared
    }

    pub(super) fn device(&self) -> &ash::Device {
        &self.shared().device
    }

    pub(in crate::vulkan) fn windows(&self, heap: &Heap) -> &[vk::Buffer] {
        self.whole.claim.require_of(heap);
        &self.whole.handles.windows
    }

    /// A Vulkan buffer that has these of its bytes, and where they start there. They must be no
    /// more than its [reach](crate::vulkan::windows::Windows::reach), unless it has only one.
    pub(in crate::vulkan) fn window(&self, heap: &Heap, bytes: Range<u64>) -> (vk::Buffer, u64) {
        let windows = self.windows(heap);
        let start = self.whole.handles.start + self.offset;
        let bytes = start + bytes.start..start + bytes.end;
        let (index, offset) = self.shared().windows.find(windows.len(), bytes);
        (windows[index], offset)
    }

    /// Where this range starts in the whole buffer.
    pub fn offset(&self) -> u64 {
        self.offset
    }
}
