//! Memory objects that belong to another API, and the commands that acquire and release them.
//!
//! The shared memory is the storage's replica on one device, its *home*. A context's other devices
//! get copies, as of any object. Acquiring makes those stale, and releasing brings what they have
//! written home.

mod opengl;

use std::os::fd::BorrowedFd;
use std::sync::Arc;

use self::opengl::GlObject;
use super::storage::{Addressing, Intent, Shape, Storage};
use super::{Backing, ImageInfo, Memory, Request};
use crate::error::Result;
use crate::format::ImageDescription;
use crate::geometry::Layout;
use crate::runtime::device::Device;
use crate::runtime::engine::command::{Command, Needs};
use crate::runtime::gl;
use crate::vulkan::{self, Direction, External, Image, Live, MemoryHandle};

pub(super) struct Foreign {
    /// `None` if the contents pass through the host instead.
    home: Option<Arc<vulkan::Device>>,
    origin: Origin,
}

#[allow(clippy::large_enum_variant, reason = "it is boxed")]
enum Origin {
    /// With the devices that may acquire it.
    Descriptor(Vec<Arc<Device>>),
    Gl(GlObject),
}

/// How an object's bytes lie in its memory.
#[derive(Clone, Copy)]
pub enum Form {
    Buffer(u64),
    /// An image with these pitches.
    Rows(ImageDescription, Layout),
    /// An image in the device's own layout, which Vulkan calls optimal tiling.
    Tiled(ImageDescription),
}

impl Form {
    /// The least size of its memory.
    pub fn bytes(self) -> u64 {
        match self {
            Self::Buffer(size) => size,
            Self::Rows(description, pitches) => pitches.span(description.extent()).end,
            Self::Tiled(description) => description.extent().bytes(),
        }
    }

    /// Storage for it, with no replica.
    fn storage(self, request: &Request) -> Storage {
        let shape = match self {
            Self::Tiled(description) => Shape::Image(description, description.extent().packed()),
            _ => Shape::Linear(self.bytes()),
        };
        let addressing = match request.exposed {
            true => Addressing::Exposed,
            false => Addressing::Hidden,
        };
        Storage::new(request.context.pool(), shape, None, addressing)
    }

    /// Storage for it whose contents are those of external memory on this device.
    fn share(self, request: &Request, live: &Live, memory: External<'_>) -> Result<Storage> {
        memory.screen(live.heap(), request.context.pool().owner())?;
        let storage = self.storage(request);
        match self {
            Self::Tiled(description) => {
                storage.adopt_image(live, Image::external(live, description, memory)?)?
            }
            _ => storage.adopt(live, memory.buffer(live.heap(), self.bytes())?)?,
        }
        storage.commit(live, storage.whole());
        Ok(storage)
    }
}

impl Memory {
    /// An object in the memory of a descriptor, which stays the caller's. Each of `devices` takes
    /// that kind.
    pub fn import(
        request: Request,
        form: Form,
        (handle, file): (MemoryHandle, BorrowedFd<'_>),
        devices: Vec<Arc<Device>>,
    ) -> Result<Arc<Self>> {
        let import = |device: &Arc<Device>| {
            request.context.engine(device).with(|live| {
                let storage = form.share(&request, live, External::Import(handle, file))?;
                Ok((storage, Some(live.device().clone())))
            })
        };
        let others = devices[1..].iter();
        let (storage, home) = others.fold(import(&devices[0]), |found, device| {
            found.or_else(|_| import(device))
        })?;
        Ok(Self::of_foreign(
            request,
            form,
            storage,
            Foreign {
                home,
                origin: Origin::Descriptor(devices),
            },
        ))
    }

    fn of_foreign(request: Request, form: Form, storage: Storage, foreign: Foreign) -> Arc<Self> {
        let image = match form {
            Form::Buffer(_) => None,
            Form::Rows(description, pitches) => Some(ImageInfo::new(description, pitches, true)),
            Form::Tiled(description) => Some(ImageInfo::new(
                description,
                description.extent().packed(),
                false,
            )),
        };
        let size = image.as_ref().map_or(form.bytes(), ImageInfo::bytes);
        let mut memory = Self::new(request, Backing::Own(storage), 0, size);
        (memory.image, memory.foreign) = (image, Some(Box::new(foreign)));
        Arc::new(memory)
    }

    /// The devices that it was imported for, if its memory is a descriptor's.
    pub fn importers(&self) -> Option<&[Arc<Device>]> {
        match &self.foreign()?.origin {
            Origin::Descriptor(devices) => Some(devices),
            Origin::Gl(_) => None,
        }
    }

    pub fn gl_object(&self) -> Option<&gl::Object> {
        match &self.foreign()?.origin {
            Origin::Descriptor(_) => None,
            Origin::Gl(shared) => Some(&shared.object),
        }
    }

    /// What it, or the object that it was made from, shares with another API.
    fn foreign(&self) -> Option<&Foreign> {
        match &self.backing {
            Backing::Own(_) => self.foreign.as_deref(),
            Backing::Shared(parent) => parent.foreign(),
        }
    }
}

/// What passing an object does to its replica.
fn intent(direction: Direction) -> Intent {
    match direction {
        Direction::Acquire => Intent::Replace,
        Direction::Release => Intent::Use,
    }
}

/// Records that the replica at `home` passes from or to the other API. `live` is the command's
/// device. If that is another, this waits for the work.
fn hand_over(
    storage: &Storage,
    home: &Arc<vulkan::Device>,
    live: &Live,
    direction: Direction,
) -> Result<()> {
    if !Arc::ptr_eq(home, live.device()) {
        let live = home.enter()?;
        hand_over(storage, home, &live, direction)?;
        return Ok(live.wait_for_recorded()?);
    }
    vulkan::hand_over(
        live,
        &storage.acquire(live, storage.whole(), intent(direction))?,
        direction,
    )?;
    if direction == Direction::Acquire {
        storage.commit(live, storage.whole());
    }
    Ok(())
}

/// Acquires or releases objects that were made from descriptors or from GL's.
pub struct Handover {
    objects: Vec<Arc<Memory>>,
    direction: Direction,
    needs: Needs,
}

impl Handover {
    /// For a queue of `device`.
    pub fn new(objects: Vec<Arc<Memory>>, direction: Direction, device: &Device) -> Self {
        let only_records = |memory: &Arc<Memory>| match memory.foreign() {
            Some(Foreign {
                home: Some(home),
                origin: Origin::Descriptor(_),
            }) => home.is_of(device.adapter()),
            _ => false,
        };
        let needs = match objects.iter().all(only_records) {
            true => Needs::Order,
            false => Needs::Completion,
        };
        Self {
            objects,
            direction,
            needs,
        }
    }
}

impl Command for Handover {
    fn needs(&self) -> Needs {
        self.needs
    }

    /// An object that fails does not hold the others back. Vulkan's part of a release comes before
    /// GL's for all objects together, since a GPU is slow to change between the two.
    fn run(&mut self, live: &Live) -> Result<()> {
        let mut outcome = Ok(());
        let mut leaving = Vec::new();
        for memory in &self.objects {
            let Foreign { home, origin } = memory.foreign().expect("the API has checked");
            let (storage, home, direction) = (memory.storage(), home.as_ref(), self.direction);
            let pass = || home.map_or(Ok(()), |home| hand_over(storage, home, live, direction));
            outcome = outcome.and(match (origin, direction) {
                (Origin::Descriptor(_), _) => pass(),
                (Origin::Gl(shared), Direction::Acquire) => shared.acquire(storage, home, live),
                (Origin::Gl(shared), Direction::Release) if shared.is_acquired() => {
                    pass().map(|()| leaving.push((shared, storage, home)))
                }
                (Origin::Gl(_), Direction::Release) => Ok(()),
            });
        }
        for (shared, storage, home) in leaving {
            outcome = outcome.and(shared.release(storage, home, live));
        }
        outcome
    }
}
