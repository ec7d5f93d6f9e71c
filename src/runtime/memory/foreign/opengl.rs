//! Memory objects that are made from GL's, and the way that their contents take.

use std::cell::OnceCell;
use std::os::fd::AsFd;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use clast_binary::signature::ImageShape;

use super::{Foreign, Form, Origin, hand_over};
use crate::error::Result;
use crate::runtime::gl;
use crate::runtime::memory::staging::Ends;
use crate::runtime::memory::storage::{Intent, Storage};
use crate::runtime::memory::{BASE_ALIGNMENT, Memory, Request};
use crate::vulkan::{self, Direction, External, Live, MemoryHandle};

const RELEASED: u64 = u64::MAX;

pub struct GlObject {
    pub object: gl::Object,
    /// The storage's version when it was acquired, or [`RELEASED`].
    acquired: AtomicU64,
}

/// Makes a storage that GL can reach, unless the object or the device does not suit it.
type Path = fn(&Request, Form, &mut gl::Object, &Live) -> Result<Option<Storage>>;

/// With their names in the log, the best first.
const PATHS: [(&str, Path); 2] = [
    ("without a copy", in_place),
    ("by a copy on the device", bridged),
];

impl Memory {
    /// Takes the best path that works.
    pub fn of_gl(request: Request, mut object: gl::Object) -> Arc<Self> {
        let facts = object.facts;
        let form = match facts.image {
            None => Form::Buffer(facts.bytes()),
            Some(image) if image.shape == ImageShape::D1Buffer => {
                Form::Rows(image, image.extent().packed())
            }
            Some(image) => Form::Tiled(image),
        };
        let context = &request.context;
        let device = (context.devices().iter()).find(|one| object.link.is_on(one.adapter()));
        let shared = device.and_then(|device| {
            PATHS.into_iter().find_map(|(name, path)| {
                let attempt = |live: &Live| {
                    let storage = path(&request, form, &mut object, live)?;
                    Ok(storage.map(|storage| (storage, Some(live.device().clone()), name)))
                };
                let outcome = context.engine(device).with(attempt);
                outcome
                    .inspect_err(|error| log::debug!("cannot share {name}: {error}"))
                    .ok()?
            })
        });
        let (storage, home, path) =
            shared.unwrap_or_else(|| (form.storage(&request), None, "through the host"));
        log::info!("GL's object {} is shared {path}", facts.name.number);
        let origin = Origin::Gl(GlObject {
            object,
            acquired: AtomicU64::new(RELEASED),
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
    if !(live.adapter().handles.memory).contains(&MemoryHandle::Opaque)
        || !object.facts.suits_bridge()
    {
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
    object.attach(exported.into_inner().expect("the memory is exported"))?;
    Ok(Some(storage))
}

impl GlObject {
    /// The commands that use the storage must be complete.
    pub(super) fn hand_over(
        &self,
        storage: &Storage,
        home: Option<&Arc<vulkan::Device>>,
        live: &Live,
        direction: Direction,
    ) -> Result<()> {
        let acquired = self.acquired.load(Relaxed);
        let is_written = storage.version() != acquired;
        match (direction, home) {
            // A second acquire must not undo what OpenCL has written.
            (Direction::Acquire, _) if acquired != RELEASED && is_written => return Ok(()),
            (Direction::Release, _) if acquired == RELEASED => return Ok(()),
            (Direction::Release, None) if !is_written => {}
            (_, None) => self.copy_through_host(storage, live, direction)?,
            (Direction::Acquire, Some(home)) => {
                self.object.copy(direction)?;
                hand_over(storage, home, live, direction)?;
            }
            (Direction::Release, Some(home)) => {
                hand_over(storage, home, live, direction)?;
                live.wait_for_recorded()?;
                if is_written {
                    self.object.copy(direction)?;
                }
            }
        }
        let now = match direction {
            Direction::Acquire => storage.version(),
            Direction::Release => RELEASED,
        };
        self.acquired.store(now, Relaxed);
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
        let intent = match direction {
            Direction::Acquire => Intent::Replace,
            Direction::Release => Intent::Use,
        };
        let ends = Ends {
            host: storage.mapped(whole)?,
            device: storage.acquire(live, whole, intent)?,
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
