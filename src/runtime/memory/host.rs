//! Boxes of bytes in the host's memory.

use crate::geometry::{Extent, Layout};
use crate::runtime::pool;
use crate::vulkan::{Live, Place};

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

    /// The box as the device can reach it, if it lies in pinned memory or is worth pinning.
    pub fn pinned(self, live: &Live, extent: Extent) -> Option<Place> {
        let buffer = pool::pinned(live, self.0.span(extent), extent.bytes())?;
        Some(Place::Linear(
            buffer,
            Layout {
                offset: 0,
                ..self.0
            },
        ))
    }
}
