//! The commands that read, write, copy, fill and migrate buffers and images.

use std::sync::Arc;

use clast_binary::signature::ImageShape;

use super::staging::{Ends, Readback, Reservation, SMALL};
use super::storage::{Area, Intent, Position};
use super::{HostPlace, Memory, colour, copier, svm};
use crate::cl::CL_INVALID_VALUE;
use crate::error::{Result, ensure};
use crate::runtime::command::{Command, Needs};
use crate::vulkan::{self, Adapter, Extent, Layout, Live, Origin, Place, Usage};

/// A transfer of this many bytes takes much longer than handing it to another thread.
const LENGTHY: u64 = 2 << 20;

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

    fn acquire(&self, live: &Live, intent: Intent) -> Result<Place> {
        self.memory.storage().acquire(live, self.area, intent)
    }

    /// Lets `write` replace the region, and notes that only if it succeeds.
    fn replace(&self, live: &Live, write: impl FnOnce(Place) -> Result<()>) -> Result<()> {
        write(self.acquire(live, Intent::Replace)?)?;
        self.memory.storage().commit(live, self.area);
        Ok(())
    }

    /// The shape of the Vulkan image that holds the region, if one does.
    fn image_shape(&self) -> Option<ImageShape> {
        let tiled = matches!(self.area.position, Position::Texels(_));
        self.memory.image_shape().filter(|_| tiled)
    }
}

/// What reads and writes have in common.
struct Transfer {
    region: Region,
    host: HostPlace,
    reservation: Option<Reservation>,
}

impl Transfer {
    fn new(region: Region, host: HostPlace, adapter: &Adapter, blocking: bool) -> Self {
        let mapped = adapter.unified_memory && region.image_shape().is_none();
        let bytes = region.extent().bytes();
        // A batched transfer touches the host's memory out of turn, which commands would notice
        // where they use that memory in place.
        let is_shared = || {
            adapter.unified_memory
                && svm::find(host.pointer()).is_some_and(|(shared, _)| {
                    !std::ptr::eq(shared.storage(), region.memory.storage())
                })
        };
        let batched = bytes <= SMALL && !(blocking && mapped) && !is_shared();
        Self {
            reservation: batched.then(|| Reservation::new(bytes)).flatten(),
            region,
            host,
        }
    }

    fn is_lengthy(&self) -> bool {
        self.is_direct() && self.region.extent().bytes() >= LENGTHY
    }

    /// Whether it waits for its dependencies and then moves the bytes, instead of joining a batch.
    fn is_direct(&self) -> bool {
        self.reservation.is_none()
    }

    /// `None` if the two ends are the same memory.
    fn ends(&self, device: Place) -> Option<Ends> {
        (HostPlace::of(&device) != Some(self.host)).then_some(Ends {
            host: self.host,
            device,
            extent: self.region.extent(),
        })
    }
}

pub struct Read {
    transfer: Transfer,
    recorded: Option<Readback>,
}

impl Read {
    /// # Safety
    ///
    /// A box of the region's size is writable at `host` until the command is complete.
    pub unsafe fn new(region: Region, host: HostPlace, adapter: &Adapter, blocking: bool) -> Self {
        Self {
            transfer: Transfer::new(region, host, adapter, blocking),
            recorded: None,
        }
    }
}

impl Command for Read {
    fn needs(&self) -> Needs {
        match self.transfer.is_direct() {
            true => Needs::Completion,
            false => Needs::Order,
        }
    }

    fn is_lengthy(&self) -> bool {
        self.transfer.is_lengthy()
    }

    fn run(&mut self, live: &Live) -> Result<()> {
        let Transfer { region, host, .. } = &self.transfer;
        let storage = region.memory.storage();
        if storage.is_current_at(region.area, *host) {
            return Ok(());
        }
        let Some(ends) = self.transfer.ends(region.acquire(live, Intent::Use)?) else {
            return Ok(());
        };
        if self.transfer.is_direct() {
            storage.await_setup(live)?;
            // SAFETY: guaranteed to `new`, and the dependencies are complete.
            return unsafe { ends.read(live, ends.side_stream(live)) };
        }
        self.recorded = Some(ends.record_read(live)?);
        Ok(())
    }

    fn run_suspended(&mut self) -> Option<Result<()>> {
        let Transfer { region, host, .. } = &self.transfer;
        // SAFETY: guaranteed to `new`.
        unsafe { region.memory.storage().read_offline(region.area, *host) }
    }

    fn affects_host(&self) -> bool {
        true
    }

    fn finish(&mut self, _: &Live) -> Result<()> {
        if let Some(recorded) = self.recorded.take() {
            // SAFETY: guaranteed to `new`; the device is live and has done what was recorded.
            unsafe { recorded.deliver() };
        }
        Ok(())
    }
}

pub struct Write(Transfer);

impl Write {
    /// # Safety
    ///
    /// A box of the region's size is readable at `host` until the command is complete.
    pub unsafe fn new(region: Region, host: HostPlace, adapter: &Adapter, blocking: bool) -> Self {
        Self(Transfer::new(region, host, adapter, blocking))
    }
}

impl Command for Write {
    fn needs(&self) -> Needs {
        match self.0.is_direct() {
            true => Needs::Completion,
            false => Needs::HostMemory,
        }
    }

    fn is_lengthy(&self) -> bool {
        self.0.is_lengthy()
    }

    fn run(&mut self, live: &Live) -> Result<()> {
        let transfer = &self.0;
        (transfer.region).replace(live, |place| match transfer.ends(place) {
            None => Ok(()),
            Some(ends) if transfer.is_direct() => {
                transfer.region.memory.storage().await_setup(live)?;
                // SAFETY: guaranteed to `new`, and the dependencies are complete.
                unsafe { ends.write(live, ends.side_stream(live)) }
            }
            // SAFETY: guaranteed to `new`.
            Some(ends) => unsafe { ends.record_write(live) }.map(drop),
        })
    }
}

/// A copy between regions that have as many bytes and do not overlap.
#[derive(Clone)]
pub struct Copy {
    pub from: Region,
    pub to: Region,
}

impl Command for Copy {
    fn needs(&self) -> Needs {
        Needs::Order
    }

    fn run(&mut self, live: &Live) -> Result<()> {
        let (source, target) = (self.from.extent(), self.to.extent());
        let shapes = self.from.image_shape().zip(self.to.image_shape());
        let from = self.from.acquire(live, Intent::Use)?;
        let copy = |from: &Place, to: &Place, extent| {
            vulkan::copy(live, live.compute(), from, to, extent).map(drop)
        };
        self.to.replace(live, |to| {
            if source == target && shapes.is_none_or(|(a, b)| a == b) {
                return Ok(copy(&from, &to, source)?);
            }
            let between = live.heap().buffer(source.bytes(), Usage::Device)?;
            let packed = |extent: Extent| Place::Linear(between.clone(), extent.packed());
            copy(&from, &packed(source), source)?;
            Ok(copy(&packed(target), &to, target)?)
        })
    }
}

#[derive(Clone)]
pub struct Fill {
    region: Region,
    pattern: Vec<u8>,
}

impl Fill {
    /// The pattern's size is a power of two that divides the region's.
    pub fn pattern(region: Region, pattern: &[u8]) -> Self {
        let pattern = pattern.to_vec();
        Self { region, pattern }
    }

    /// `colour` is the bits of four floats or integers, and the region is an image's.
    pub fn colour(region: Region, colour: [u32; 4]) -> Self {
        let image = region
            .memory
            .image
            .as_ref()
            .expect("the object is an image");
        let pattern = colour::pack(image.description.format, colour);
        Self { region, pattern }
    }
}

impl Command for Fill {
    fn needs(&self) -> Needs {
        Needs::Order
    }

    fn run(&mut self, live: &Live) -> Result<()> {
        let (extent, pattern) = (self.region.extent(), &self.pattern);
        (self.region).replace(live, |to| Ok(vulkan::fill_box(live, &to, extent, pattern)?))
    }
}

/// A copy between two places in the host's ordinary memory.
pub struct HostCopy {
    from: HostPlace,
    to: HostPlace,
    extent: Extent,
}

impl HostCopy {
    /// # Safety
    ///
    /// The box is readable at `from` and writable at `to` until the command is complete.
    pub unsafe fn new(from: HostPlace, to: HostPlace, extent: Extent) -> Self {
        Self { from, to, extent }
    }
}

impl Command for HostCopy {
    fn needs(&self) -> Needs {
        Needs::Completion
    }

    fn run(&mut self, _: &Live) -> Result<()> {
        // SAFETY: guaranteed to `new`.
        drop(unsafe { copier::start(self.from, self.to, self.extent) });
        Ok(())
    }

    fn affects_host(&self) -> bool {
        true
    }
}

/// Brings regions to the queue's device ahead of their use.
pub struct Migrate {
    pub regions: Vec<Region>,
    pub keep_contents: bool,
}

impl Command for Migrate {
    fn needs(&self) -> Needs {
        Needs::Order
    }

    fn run(&mut self, live: &Live) -> Result<()> {
        (self.regions.iter()).try_for_each(|region| match self.keep_contents {
            true => region.acquire(live, Intent::Use).map(drop),
            false => region.replace(live, |_| Ok(())),
        })
    }
}
