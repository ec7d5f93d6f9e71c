//! A storage's copy on one device.

use std::ops::Range;
use std::ptr::NonNull;
use std::sync::Arc;

use super::{Addressing, Area, HOST, Holders, Host, Position, Shape, State, Storage};
use crate::cl::CL_OUT_OF_RESOURCES;
use crate::error::{Result, ensure};
use crate::runtime::memory::HostPlace;
use crate::runtime::memory::staging::{Ends, SMALL};
use crate::runtime::pool::{self, BASE_ALIGNMENT};
use crate::vulkan::{self, AdapterKind, Buffer, Device, Image, Live, Place, Ticket};

pub(super) struct Replica {
    pub content: Content,
    pub device: Arc<Device>,
    pub holder: Holders,
    /// The last batch that clears, prepares or fills the replica. No queue orders it, so each use
    /// must follow it. It is submitted at once: a batch can fail until it is, and that must be
    /// known before a command makes the other copies stale.
    pub setup: Option<Ticket>,
}

pub(super) enum Content {
    Buffer(Buffer),
    Image { image: Image, prepared: bool },
}

impl Storage {
    /// The position of the replica on this device, which is made if there is none.
    pub(super) fn replica(&self, state: &mut State, live: &Live) -> Result<usize> {
        if let Some(index) = state.position(live) {
            return Ok(index);
        }
        let (content, setup) = self.allocate(live).or_else(|error| {
            // Batches hold memory that the application has released.
            live.wait_for_all().map_err(|_| error)?;
            self.allocate(live)
        })?;
        self.add(state, live, content, setup)
    }

    /// The memory, and the batch that clears it if one has to.
    fn allocate(&self, live: &Live) -> vulkan::Result<(Content, Option<Ticket>)> {
        let owner = self.pool.owner();
        let size = match self.shape {
            Shape::Linear(size) => size,
            Shape::Image(description, _) => {
                let image = Image::new(live, owner, description)?;
                let prepared = false;
                return Ok((Content::Image { image, prepared }, None));
            }
        };
        let host = self.host.get();
        let imports = live.heap().is_unified() || self.addressing == Addressing::Coherent;
        let imported = match host.filter(|_| self.in_place && imports) {
            Some(Host::Own(piece)) => piece.import(live, size),
            Some(Host::Application(_)) => (self.host_start().and_then(NonNull::new))
                .filter(|start| (start.addr().get() as u64).is_multiple_of(BASE_ALIGNMENT))
                .filter(|&start| {
                    live.adapter().kind == AdapterKind::Cpu || pool::can_be_pinned(start, size)
                })
                // SAFETY: the application keeps its memory while the object exists, and commands
                // hold the object until they are complete.
                .and_then(|start| unsafe { live.heap().import(start, size, None) }),
            Some(Host::Device(_)) | None => None,
        };
        let (buffer, clearing) = match imported {
            Some(buffer) => (buffer, None),
            None => vulkan::owned_buffer(live, owner, size, BASE_ALIGNMENT)?,
        };
        if let Some(ticket) = clearing.filter(|_| self.addressing != Addressing::Hidden) {
            // A kernel that reaches it through a stored address would not wait for the clearing.
            live.wait(ticket)?;
        }
        Ok((Content::Buffer(buffer), clearing))
    }

    pub(super) fn add(
        &self,
        state: &mut State,
        live: &Live,
        content: Content,
        setup: Option<Ticket>,
    ) -> Result<usize> {
        let host = self.host_start();
        let mut holder = state.unused_holder()?;
        if matches!(&content, Content::Buffer(buffer) if host.is_some() && buffer.mapped() == host)
        {
            holder = HOST;
        }
        ensure!(
            self.addressing != Addressing::Coherent || holder == HOST,
            CL_OUT_OF_RESOURCES,
            "{} cannot use this allocation of the host's memory",
            live.adapter().name
        );
        if self.addressing != Addressing::Hidden {
            // A kernel that follows a stored address writes without saying so.
            let unwritten = |holders| if holders == 0 { holder } else { holders };
            state.validity.update(self.range(self.whole()), unwritten);
        }
        state.replicas.push(Replica {
            content,
            device: Arc::clone(live.device()),
            holder,
            setup,
        });
        Ok(state.replicas.len() - 1)
    }
}

impl Replica {
    pub(super) fn place(&mut self, live: &Live, area: Area) -> Result<Place> {
        if let Some(ticket) = self.setup {
            live.follow(ticket);
        }
        match (&mut self.content, area.position) {
            (Content::Buffer(buffer), Position::Linear(layout)) => {
                Ok(Place::Linear(buffer.clone(), layout))
            }
            (Content::Image { image, prepared }, Position::Texels(origin)) => {
                if !*prepared {
                    let ticket = image.prepare(live)?;
                    live.submit_recorded()?;
                    self.setup = Some(ticket);
                    *prepared = true;
                }
                Ok(Place::Texels(image.clone(), origin))
            }
            _ => unreachable!("an area has its storage's shape"),
        }
    }

    /// [`Self::place`] for a range of a linear storage.
    pub(super) fn bytes(&self, live: &Live, range: Range<u64>) -> Buffer {
        if let Some(ticket) = self.setup {
            live.follow(ticket);
        }
        match &self.content {
            Content::Buffer(buffer) => buffer.slice(range.start, range.end - range.start),
            Content::Image { .. } => unreachable!("the storage is linear"),
        }
    }

    /// # Safety
    ///
    /// A box of the area's size is readable at `from`, and no unfinished work uses the area.
    pub(super) unsafe fn upload(&mut self, live: &Live, from: HostPlace, area: Area) -> Result<()> {
        let ends = Ends {
            host: from,
            device: self.place(live, area)?,
            extent: area.extent,
        };
        if area.extent.bytes() > SMALL || ends.device.is_writable(area.extent) {
            // SAFETY: the caller's guarantee.
            return unsafe { ends.write(live, live.stream()) };
        }
        // SAFETY: the caller's guarantee.
        let ticket = unsafe { ends.record_write(live) }?;
        live.submit_recorded()?;
        self.setup = Some(ticket);
        live.stream().pace();
        Ok(())
    }
}
