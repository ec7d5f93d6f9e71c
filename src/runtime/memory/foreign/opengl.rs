//! Memory objects that are made from GL's, and how their contents pass between the two APIs.
//!
//! An object takes the first path that works: Vulkan imports GL's memory, or GL imports Vulkan's
//! and copies to and from it, or the bytes go through the host. `docs/sharing.md` compares them.

use std::cell::OnceCell;
use std::os::fd::AsFd;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use clast_binary::signature::ImageShape;

use super::{Foreign, Form, Origin, hand_over, intent};
use crate::error::Result;
use crate::runtime::gl;
use crate::runtime::memory::staging::Ends;
use crate::runtime::memory::storage::Storage;
use crate::runtime::memory::{BASE_ALIGNMENT, Memory, Request};
use crate::vulkan::{self, Direction, External, Live, MemoryHandle};

const RELEASED: u64 = u64::MAX;

pub struct GlObject {
    pub object: gl::Object,
    /// The storage's version when it was acquired, or [`RELEASED`].
    acquired: AtomicU64,
    /// A release was tried since then. One that failed can be repeated until the next acquire.
    was_released: AtomicBool,
}

/// Makes a storage that GL can reach, unless the object or the device does not suit it.
type Path = fn(&Request, Form, &mut gl::Object, &Live) -> Result<Option<Storage>>;

impl Memory {
    /// Takes the best path that works.
    pub fn of_gl(request: Request, mut object: gl::Object) -> Arc<Self> {
        let facts = object.facts;
        let packed = (facts.image).map_or(Form::Buffer(facts.bytes()), |image| {
            Form::Rows(image, image.extent().packed())
        });
        let texture = facts
            .image
            .filter(|image| image.shape != ImageShape::D1Buffer);
        let usual = texture.map_or(packed, Form::Tiled);
        // With their names in the log, the best first.
        let paths: [(&str, Path, Option<Form>); 3] = [
            ("without a copy", in_place, Some(packed)),
            (
                "by a copy on the device",
                bridged,
                (texture.is_none() || facts.suits_texture()).then_some(usual),
            ),
            (
                "through a buffer on the device",
                bridged,
                texture.and(Some(packed)),
            ),
        ];
        let context = &request.context;
        let device = (context.devices().iter()).find(|one| object.link.is_on(one.adapter()));
        let shared = device.and_then(|device| {
            paths.into_iter().find_map(|(name, path, form)| {
                let form = form?;
                let attempt = |live: &Live| {
                    let storage = path(&request, form, &mut object, live)?;
                    Ok(storage.map(|storage| (storage, form, Some(live.device().clone()), name)))
                };
                let outcome = context.engine(device).with(attempt);
                outcome
                    .inspect_err(|error| log::debug!("cannot share {name}: {error}"))
                    .ok()?
            })
        });
        let (storage, form, home, path) =
            shared.unwrap_or_else(|| (usual.storage(&request), usual, None, "through the host"));
        log::info!("GL's object {} is shared {path}", facts.name.number);
        let origin = Origin::Gl(GlObject {
            object,
            acquired: AtomicU64::new(RELEASED),
            was_released: AtomicBool::new(false),
        });
        Self::of_foreign(request, form, storage, Foreign { home, origin })
    }
}

/// GL's own memory, if it exports that.
fn in_place(
    request: &Request,
    form: Form,
    object: &mut gl::Object,
    live: &Live,
) -> Result<Option<Storage>> {
    if !(live.adapter().handles.memory).contains(&MemoryHandle::DmaBuf) {
        return Ok(None);
    }
    let Some((file, offset)) = object
        .export()?
        .filter(|(_, offset)| offset.is_multiple_of(BASE_ALIGNMENT))
    else {
        return Ok(None);
    };
    let whole = External::Import(MemoryHandle::DmaBuf, file.as_fd())
        .buffer(live.heap(), offset + form.bytes())?;
    let storage = form.storage(request);
    storage.adopt(live, whole.slice(offset, form.bytes()))?;
    Ok(Some(storage))
}

/// New memory of Vulkan's, which GL imports.
fn bridged(
    request: &Request,
    form: Form,
    object: &mut gl::Object,
    live: &Live,
) -> Result<Option<Storage>> {
    if !(live.adapter().handles.memory).contains(&MemoryHandle::Opaque) {
        return Ok(None);
    }
    let exported = OnceCell::new();
    let storage = form.share(
        request,
        live,
        External::Export(request.context.pool().owner(), &exported),
    )?;
    hand_over(&storage, live.device(), live, Direction::Release)?;
    live.wait_for_recorded()?;
    let memory = exported.into_inner().expect("the memory is exported");
    let is_texture = matches!(form, Form::Tiled(_));
    object.attach(memory, is_texture, live.adapter().target.quirks)?;
    Ok(Some(storage))
}

/// The commands that use the storage must be complete when it is acquired or released.
impl GlObject {
    pub(super) fn is_acquired(&self) -> bool {
        self.acquired.load(Relaxed) != RELEASED
    }

    fn is_written(&self, storage: &Storage) -> bool {
        ![RELEASED, storage.version()].contains(&self.acquired.load(Relaxed))
    }

    pub(super) fn acquire(
        &self,
        storage: &Storage,
        home: Option<&Arc<vulkan::Device>>,
        live: &Live,
    ) -> Result<()> {
        // A second acquire must not undo what OpenCL has written.
        if self.is_written(storage) && !self.was_released.load(Relaxed) {
            return Ok(());
        }
        match home {
            None => self.copy_through_host(storage, live, Direction::Acquire)?,
            Some(home) => {
                self.object.copy(Direction::Acquire)?;
                hand_over(storage, home, live, Direction::Acquire)?;
            }
        }
        self.acquired.store(storage.version(), Relaxed);
        self.was_released.store(false, Relaxed);
        Ok(())
    }

    /// Vulkan's part must have been recorded.
    pub(super) fn release(
        &self,
        storage: &Storage,
        home: Option<&Arc<vulkan::Device>>,
        live: &Live,
    ) -> Result<()> {
        self.was_released.store(true, Relaxed);
        live.wait_for_recorded()?;
        match home {
            _ if !self.is_written(storage) => {}
            None => self.copy_through_host(storage, live, Direction::Release)?,
            Some(_) => self.object.copy(Direction::Release)?,
        }
        self.acquired.store(RELEASED, Relaxed);
        Ok(())
    }

    /// The bytes pass through the memory behind the object's maps.
    fn copy_through_host(
        &self,
        storage: &Storage,
        live: &Live,
        direction: Direction,
    ) -> Result<()> {
        let whole = storage.whole();
        let ends = Ends {
            host: storage.mapped(whole)?,
            device: storage.acquire(live, whole, intent(direction))?,
            extent: whole.extent,
        };
        storage.await_setup(live)?;
        // SAFETY: that memory holds the packed object, and no command is using either end.
        unsafe {
            if direction == Direction::Release {
                ends.read(live, ends.side_stream(live))?;
            }
            self.object.copy_on_host(direction, ends.host.pointer())?;
            if direction == Direction::Acquire {
                ends.write(live, ends.side_stream(live))?;
                storage.commit(live, whole);
            }
        }
        Ok(())
    }
}
