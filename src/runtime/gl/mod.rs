//! The only part of the driver that calls OpenGL.
//!
//! All its work is done in a context of its own, which shares the application's objects and is current
//! on a thread of its own. So the application's state is never touched, and any thread can call. In
//! the application's context it only flushes and finishes.

mod api;
mod binding;
mod bridge;
mod describe;
mod format;
mod link;
mod mesa;
mod shader;
mod transfer;

use std::os::fd::OwnedFd;
use std::sync::Arc;

use clast_binary::quirks::Quirks;
use clast_binary::signature::ImageShape;
use parking_lot::Mutex;

pub use self::api::{ARRAY_BUFFER, RENDERBUFFER};
use self::api::{Gl, TEXTURE_2D};
pub use self::binding::Target;
use self::bridge::Bridge;
use self::describe::Store;
pub use self::describe::{Facts, Name};
pub use self::link::{Link, retire};
use crate::cl::cl_egl::CL_INVALID_EGL_OBJECT_KHR;
use crate::cl::*;
use crate::error::{Result, bail, ensure};
use crate::format::{ChannelOrder, ImageDescription};
use crate::vulkan::{Adapter, Direction, Exported};

/// An OpenCL context's [links](Link), each of which is a GL context of clast's with its thread.
#[derive(Default)]
pub struct Links {
    /// To the GL context that it was created from.
    pub shared: Option<Arc<Link>>,
    /// To each EGL display whose images it has used.
    displays: Mutex<Vec<(usize, Arc<Link>)>>,
}

impl Links {
    pub fn new(shared: Option<Arc<Link>>) -> Self {
        Self {
            shared,
            ..Self::default()
        }
    }

    pub fn to_egl_display(&self, display: *mut c_void, adapter: &Adapter) -> Result<Arc<Link>> {
        let mut displays = self.displays.lock();
        // A display that was terminated can be initialized again, under the same handle.
        displays
            .retain(|(known, link)| *known != display.addr() || link.run(|_, _| Ok(())).is_ok());
        if let Some((_, link)) = displays.iter().find(|one| one.0 == display.addr()) {
            return Ok(link.clone());
        }
        let target = Target {
            is_glx: false,
            display,
            context: std::ptr::null_mut(),
        };
        // SAFETY: it is no X display.
        let link = unsafe { Link::open(target, adapter) }?;
        displays.push((display.addr(), link.clone()));
        Ok(link)
    }
}

/// One of the application's objects.
pub struct Object {
    pub link: Arc<Link>,
    pub facts: Facts,
    /// It is a texture of clast's over the application's EGL image.
    pub is_egl_image: bool,
    bridge: Option<Bridge>,
}

impl Facts {
    pub fn bytes(&self) -> u64 {
        match self.store {
            Store::Bytes { size, .. } => size as u64,
            Store::Texels { .. } => self.image.map_or(0, |image| image.extent().bytes()),
        }
    }

    /// Whether GL can copy it bit for bit to a texture that is a Vulkan image too.
    pub fn suits_texture(&self) -> bool {
        use ChannelOrder::{Bgra, Depth};
        let is_flat_colour = |image: ImageDescription| {
            image.shape == ImageShape::D2 && ![Bgra, Depth].contains(&image.format.order)
        };
        matches!(self.store, Store::Texels { is_exact: true, .. })
            && self.image.is_some_and(is_flat_colour)
    }

    fn of(gl: &Gl, name: Name, is_written: bool) -> Result<Self> {
        name.bound(gl, || {
            name.check_levels(gl)?;
            let facts = name.facts(gl)?;
            if is_written {
                facts.rehearse(gl, Direction::Release);
            }
            // This comes last, since it may unbind the object.
            facts.rehearse(gl, Direction::Acquire);
            gl.check(
                CL_INVALID_IMAGE_FORMAT_DESCRIPTOR,
                "transfer pixels of the object's format",
            )?;
            Ok(facts)
        })
    }

    /// Does `work` with the object bound, if it is still as it was.
    fn checked<T>(&self, gl: &Gl, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.name.bound(gl, || {
            ensure!(
                self.name.facts(gl).is_ok_and(|now| now == *self),
                CL_INVALID_GL_OBJECT,
                "the size or format of GL's object {} has changed",
                self.name.number
            );
            work()
        })
    }
}

impl Object {
    pub fn new(link: Arc<Link>, name: Name, is_written: bool) -> Result<Self> {
        link.finish_caller()?;
        let facts = link.run(move |gl, _| Facts::of(gl, name, is_written))?;
        Ok(Self {
            link,
            facts,
            is_egl_image: false,
            bridge: None,
        })
    }

    pub fn of_egl_image(link: Arc<Link>, image: usize, is_written: bool) -> Result<Self> {
        let facts = link.run(move |gl, _| {
            let Some(functions) = gl.egl_image else {
                bail!(
                    CL_IMAGE_FORMAT_NOT_SUPPORTED,
                    "the display's GL lacks GL_OES_EGL_image"
                );
            };
            let name = Name {
                target: TEXTURE_2D,
                number: gl.new_texture(),
                level: 0,
            };
            functions.EGLImageTargetTexture2DOES(
                TEXTURE_2D,
                std::ptr::with_exposed_provenance_mut(image),
            );
            let facts = || match gl.take_error() {
                0 => Facts::of(gl, name, is_written)
                    .map_err(|error| error.with_code(CL_IMAGE_FORMAT_NOT_SUPPORTED)),
                // Drivers' errors do not tell a wrong handle from an image of another kind.
                _ => bail!(
                    CL_INVALID_EGL_OBJECT_KHR,
                    "{image:#x} is no image that the display's GL takes as a 2D texture"
                ),
            };
            facts().inspect_err(|_| gl.delete_texture(name.number))
        })?;
        Ok(Self {
            link,
            facts,
            is_egl_image: true,
            bridge: None,
        })
    }

    /// The dma-buf that holds a buffer's bytes, and their offset there, if the GL gives one.
    pub fn export(&self) -> Result<Option<(OwnedFd, u64)>> {
        let Store::Bytes { buffer, offset, .. } = self.facts.store else {
            return Ok(None);
        };
        let exported = self.link.run(move |gl, current| {
            let exported = mesa::export(current, buffer);
            // The driver may be moving the bytes to memory that it can export.
            gl.Finish();
            Ok(exported)
        })?;
        Ok(exported.map(|(file, start)| (file, start + offset as u64)))
    }

    /// Imports Vulkan's memory into GL as the other end of later [copies](Self::copy), and copies
    /// the object into it. With `is_texture` the memory is an image that
    /// [suits](Facts::suits_texture) the object. Otherwise it holds packed bytes.
    pub fn attach(&mut self, memory: Exported, is_texture: bool, quirks: Quirks) -> Result<()> {
        let facts = self.facts;
        let make = move |gl: &Gl| {
            facts.checked(gl, || Bridge::new(gl, &facts, memory, is_texture, quirks))
        };
        self.bridge = Some(self.link.run(move |gl, _| make(gl))?);
        Ok(())
    }

    /// Copies to or from the memory that is [attached](Self::attach), and waits for that. Without any,
    /// it only checks the object.
    pub fn copy(&self, direction: Direction) -> Result<()> {
        let bridge = self.bridge;
        self.transfer(move |gl, facts| bridge.iter().for_each(|one| one.copy(gl, facts, direction)))
    }

    /// The same with the host's memory.
    ///
    /// # Safety
    ///
    /// `host` has room for the object's [bytes](Facts::bytes).
    pub unsafe fn copy_on_host(&self, direction: Direction, host: *mut u8) -> Result<()> {
        let address = host.expose_provenance();
        self.transfer(move |gl, facts| {
            // SAFETY: the caller's guarantee, and it waits. The facts have just been checked.
            unsafe {
                facts.copy_on_host(
                    gl,
                    direction,
                    std::ptr::with_exposed_provenance_mut(address),
                )
            }
        })
    }

    fn transfer(&self, copy: impl FnOnce(&Gl, &Facts) + Send + 'static) -> Result<()> {
        let facts = self.facts;
        self.link.run(move |gl, _| {
            facts.checked(gl, || {
                copy(gl, &facts);
                gl.Finish();
                gl.check(CL_INVALID_GL_OBJECT, "copy the object's contents")
            })
        })
    }
}

impl Drop for Object {
    fn drop(&mut self) {
        let (bridge, own) = (
            self.bridge,
            self.is_egl_image.then_some(self.facts.name.number),
        );
        self.link.post(move |gl, _| {
            own.inspect(|&texture| gl.delete_texture(texture));
            bridge.inspect(|bridge| bridge.delete(gl));
        });
    }
}
