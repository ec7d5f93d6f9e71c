//! Vulkan's memory as an object of GL's, which the application's object is copied to and from.

use std::os::fd::AsFd;

use super::api::*;
use super::describe::{Facts, Name, Store};
use super::transfer::ordered;
use crate::cl::CL_OUT_OF_RESOURCES;
use crate::error::{Error, Result, bail};
use crate::process::descriptor;
use crate::vulkan::{Direction, Exported};

const DEDICATED_MEMORY: u32 = 0x9581;
const OPAQUE_FD: u32 = 0x9586;

#[derive(Clone, Copy)]
pub(super) struct Bridge {
    import: Import,
    image_copy: ImageCopy,
    memory: u32,
    /// A texture like the application's, or else a buffer of packed bytes.
    is_texture: bool,
    number: u32,
}

impl Bridge {
    /// Makes it, and copies the object into it. That must be bound, and may not be afterwards.
    pub fn new(gl: &Gl, facts: &Facts, exported: Exported, is_texture: bool) -> Result<Self> {
        let Some((import, image_copy)) = gl.import.zip(gl.image_copy) else {
            bail!(CL_OUT_OF_RESOURCES, "GL cannot import memory");
        };
        // SAFETY: there is room for one name.
        let memory = answer(|name| unsafe { import.CreateMemoryObjectsEXT(1, name) });
        import.MemoryObjectParameterivEXT(memory, DEDICATED_MEMORY, &exported.is_dedicated.into());
        let imported = descriptor::give(exported.file.as_fd(), |number| {
            // SAFETY: the descriptor is GL's from here on, and has memory of this size.
            unsafe { import.ImportMemoryFdEXT(memory, exported.size, OPAQUE_FD, number) };
            gl.check(CL_OUT_OF_RESOURCES, "import Vulkan's memory")
        });
        let number = match facts.store {
            Store::Texels {
                size: [width, height, _],
                pixels,
                ..
            } if is_texture => {
                let texture = gl.new_texture();
                import.TexStorageMem2DEXT(TEXTURE_2D, 1, pixels.internal, width, height, memory, 0);
                gl.BindTexture(TEXTURE_2D, 0);
                texture
            }
            _ => {
                let buffer = gl.new_buffer(COPY_READ_BUFFER);
                import.BufferStorageMemEXT(COPY_READ_BUFFER, facts.bytes() as isize, memory, 0);
                gl.BindBuffer(COPY_READ_BUFFER, 0);
                buffer
            }
        };
        let bridge = Self {
            import,
            image_copy,
            memory,
            is_texture,
            number,
        };
        let imported = imported.map_err(|error| Error::new(CL_OUT_OF_RESOURCES, error.to_string()));
        let filled = imported.flatten().and_then(|()| {
            bridge.copy(gl, facts, Direction::Acquire);
            gl.Finish();
            gl.check(CL_OUT_OF_RESOURCES, "copy to Vulkan's memory")
        });
        filled.inspect_err(|_| bridge.delete(gl)).map(|()| bridge)
    }

    /// The object must be bound.
    pub fn copy(&self, gl: &Gl, facts: &Facts, direction: Direction) {
        let (
            Store::Texels {
                size: [width, height, _],
                ..
            },
            true,
        ) = (facts.store, self.is_texture)
        else {
            return facts.copy_in_buffer(gl, direction, self.number);
        };
        let own = Name {
            target: TEXTURE_2D,
            number: self.number,
            level: 0,
        };
        let layer = facts.name.face().unwrap_or(0);
        (self.image_copy).layer(
            ordered(direction, (facts.name, layer), (own, 0)),
            width,
            height,
        );
    }

    pub fn delete(&self, gl: &Gl) {
        match self.is_texture {
            true => gl.delete_texture(self.number),
            false => gl.delete_buffer(self.number),
        }
        // SAFETY: there is one name.
        unsafe { self.import.DeleteMemoryObjectsEXT(1, &self.memory) };
        // A driver may keep the memory until then.
        gl.Finish();
    }
}
