//! The part of a memory object that a command names.

use std::sync::Arc;

use clast_binary::signature::ImageShape;

use super::Memory;
use super::storage::{Area, Intent, Position};
use crate::cl::CL_INVALID_VALUE;
use crate::error::{Result, ensure};
use crate::geometry::{Extent, Layout, Origin};
use crate::vulkan::{Live, Place};

/// A box of bytes that lies within a memory object.
#[derive(Clone)]
pub struct Region {
    pub(super) memory: Arc<Memory>,
    pub(super) area: Area,
}

impl Region {
    pub fn whole(memory: Arc<Memory>) -> Self {
        let area = memory.area();
        Self { memory, area }
    }

    /// `None` if `size` is 0.
    pub fn bytes(buffer: Arc<Memory>, offset: u64, size: u64) -> Result<Option<Self>> {
        ensure!(
            offset <= buffer.size && size <= buffer.size - offset,
            CL_INVALID_VALUE,
            "{size} bytes at offset {offset} pass the end of the buffer of {}",
            buffer.size
        );
        let area = Area::linear(buffer.offset + offset, size);
        let memory = buffer;
        Ok((size > 0).then_some(Self { memory, area }))
    }

    pub fn rectangle(
        buffer: Arc<Memory>,
        pitches: Layout,
        origin: Origin,
        extent: Extent,
    ) -> Result<Self> {
        let size = buffer.size;
        ensure!(
            (pitches.checked_end(origin, extent)).is_some_and(|end| end <= size),
            CL_INVALID_VALUE,
            "a region of {:?} bytes at {origin:?} passes the end of the buffer of {size}",
            [extent.width, extent.rows, extent.slices]
        );
        let position = Position::Linear(pitches.at(origin).shifted(buffer.offset));
        Ok(Self {
            memory: buffer,
            area: Area { position, extent },
        })
    }

    /// `origin` and `size` count texels, rows and slices, and `size` has no 0.
    pub fn texels(memory: Arc<Memory>, mut origin: Origin, mut size: [u64; 3]) -> Result<Self> {
        let image = memory.image.as_ref().expect("the object is an image");
        let limits = image.description.size;
        ensure!(
            (0..3).all(|i| origin[i] <= limits[i] && size[i] <= limits[i] - origin[i]),
            CL_INVALID_VALUE,
            "a region of {size:?} texels at {origin:?} leaves the image of {limits:?}"
        );
        let texel = image.description.format.texel_bytes();
        (origin[0], size[0]) = (origin[0] * texel, size[0] * texel);
        let area = memory.image_area(image, origin, size.into());
        Ok(Self { memory, area })
    }

    pub fn memory(&self) -> &Arc<Memory> {
        &self.memory
    }

    pub fn extent(&self) -> Extent {
        self.area.extent
    }

    /// Whether the regions share a byte.
    pub fn overlaps(&self, other: &Self) -> bool {
        if !std::ptr::eq(self.memory.storage(), other.memory.storage()) {
            return false;
        }
        let (mine, theirs) = (self.area.extent, other.area.extent);
        match (self.area.position, other.area.position) {
            (Position::Linear(a), Position::Linear(b)) => a.overlaps(mine, b, theirs),
            (Position::Texels(a), Position::Texels(b)) => {
                let size = [mine.width, mine.rows, mine.slices];
                (0..3).all(|i| a[i].abs_diff(b[i]) < size[i])
            }
            _ => false,
        }
    }

    pub(super) fn acquire(&self, live: &Live, intent: Intent) -> Result<Place> {
        self.memory.storage().acquire(live, self.area, intent)
    }

    /// Lets `write` replace the region, and notes that only if it succeeds.
    pub(super) fn replace(
        &self,
        live: &Live,
        write: impl FnOnce(Place) -> Result<()>,
    ) -> Result<()> {
        write(self.acquire(live, Intent::Replace)?)?;
        self.memory.storage().commit(live, self.area);
        Ok(())
    }

    /// The shape of the Vulkan image that holds the region, if one does.
    pub(super) fn image_shape(&self) -> Option<ImageShape> {
        let tiled = matches!(self.area.position, Position::Texels(_));
        self.memory.image_shape().filter(|_| tiled)
    }
}
