//! The commands that read, write, copy, fill and migrate buffers and images.

use super::staging::{Ends, Readback, Reservation, SMALL};
use super::storage::Intent;
use super::{HostPlace, Region, colour, copier};
use crate::error::Result;
use crate::geometry::Extent;
use crate::runtime::engine::command::{Addresses, Command, Needs};
use crate::vulkan::{self, Adapter, Live, Place, Usage};

/// A transfer of this many bytes takes much longer than handing it to another thread.
const LENGTHY: u64 = 2 << 20;

/// What reads and writes have in common.
struct Transfer {
    region: Region,
    host: HostPlace,
    reservation: Option<Reservation>,
    /// The host can reach the device's memory.
    mapped: bool,
}

impl Transfer {
    fn new(region: Region, host: HostPlace, adapter: &Adapter, blocking: bool) -> Self {
        let mapped =
            adapter.unified_memory && region.image_shape().is_none() || region.memory.is_coherent();
        let bytes = region.extent().bytes();
        let is_in_window = region.memory.storage().in_window(region.area, false) == Some(host);
        let batched = bytes <= SMALL && !(blocking && mapped) && !is_in_window;
        Self {
            reservation: batched.then(|| Reservation::new(bytes)).flatten(),
            region,
            host,
            mapped,
        }
    }

    /// A copy by the host is quicker than a batch, and waits for no other queue.
    fn stay_on_host(&mut self) -> bool {
        self.reservation.take_if(|_| self.mapped);
        self.is_direct()
    }

    fn is_lengthy(&self) -> bool {
        self.is_direct() && self.region.extent().bytes() >= LENGTHY
    }

    /// Whether it waits for its dependencies and then moves the bytes, instead of joining a batch.
    fn is_direct(&self) -> bool {
        self.reservation.is_none()
    }

    /// `None` if the two ends are the same memory.
    fn ends(&self, device: &Place) -> Option<Ends> {
        (HostPlace::of(device) != Some(self.host)).then(|| Ends {
            host: self.host,
            device: device.clone(),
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
    fn note_addresses(&self, addresses: &mut Addresses) {
        self.transfer.region.memory.note_address(addresses);
    }

    fn needs(&self) -> Needs {
        match self.transfer.is_direct() {
            true => Needs::Completion,
            false => Needs::Order,
        }
    }

    fn stay_on_host(&mut self) -> bool {
        self.transfer.stay_on_host()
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
        let place = region.acquire(live, Intent::Use)?;
        let Some(ends) = self.transfer.ends(&place) else {
            return Ok(place.invalidate(region.extent())?);
        };
        if self.transfer.is_direct() {
            storage.await_setup(live)?;
            // SAFETY: guaranteed to `new`, and the dependencies are complete.
            return unsafe { ends.read(live, ends.side_stream(live)) };
        }
        self.recorded = Some(ends.record_read(live)?);
        Ok(())
    }

    fn run_without_device(&mut self) -> Option<Result<()>> {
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
            unsafe { recorded.deliver() }?;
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
    fn note_addresses(&self, addresses: &mut Addresses) {
        self.0.region.memory.note_address(addresses);
    }

    fn needs(&self) -> Needs {
        match self.0.is_direct() {
            true => Needs::Completion,
            false => Needs::HostMemory,
        }
    }

    fn stay_on_host(&mut self) -> bool {
        self.0.stay_on_host()
    }

    fn is_lengthy(&self) -> bool {
        self.0.is_lengthy()
    }

    fn run(&mut self, live: &Live) -> Result<()> {
        let transfer = &self.0;
        (transfer.region).replace(live, |place| match transfer.ends(&place) {
            None => Ok(place.flush(transfer.region.extent())?),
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
    fn note_addresses(&self, addresses: &mut Addresses) {
        self.from.memory.note_address(addresses);
        self.to.memory.note_address(addresses);
    }

    fn needs(&self) -> Needs {
        Needs::Order
    }

    fn run(&mut self, live: &Live) -> Result<()> {
        let (source, target) = (self.from.extent(), self.to.extent());
        let shapes = self.from.image_shape().zip(self.to.image_shape());
        let from = self.from.acquire(live, Intent::Use)?;
        let copy = |from: &Place, to: &Place, extent| {
            vulkan::copy(live, live.stream(), from, to, extent).map(drop)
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

    fn run_without_device(&mut self) -> Option<Result<()>> {
        let Self { from, to } = self;
        let is_a_read = to.memory.is_coherent() && from.extent() == to.extent();
        let host = is_a_read
            .then(|| to.memory.storage().mapped(to.area))?
            .ok()?;
        // SAFETY: the place is that of a region, which this command holds.
        unsafe { from.memory.storage().read_offline(from.area, host) }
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
    fn note_addresses(&self, addresses: &mut Addresses) {
        self.region.memory.note_address(addresses);
    }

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
