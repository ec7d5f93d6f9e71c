//! A *bridge* lets GL and Vulkan exchange an object's contents on the GPU. It is a texture or
//! buffer that GL makes in memory imported from Vulkan. An acquire copies the application's object
//! into it, and a release copies back.

use std::os::fd::AsFd;

use clast_binary::quirks::Quirks;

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
    prefers_shader: bool,
    image_copy: ImageCopy,
    memory: u32,
    /// A texture like the application's, or a buffer with the object's packed bytes.
    stored: Stored,
}

impl Bridge {
    /// Makes it, and copies the object into it.
    pub fn new(
        gl: &Gl,
        facts: &Facts,
        exported: Exported,
        is_texture: bool,
        quirks: Quirks,
    ) -> Result<Self> {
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
        let stored = match facts.store {
            Store::Texels {
                size: [width, height, _],
                pixels,
                ..
            } if is_texture => {
                let texture = gl.new_texture();
                import.TexStorageMem2DEXT(TEXTURE_2D, 1, pixels.internal, width, height, memory, 0);
                let was_bound = facts.name.target == TEXTURE_2D;
                gl.BindTexture(TEXTURE_2D, if was_bound { facts.name.number } else { 0 });
                Stored::Texture(texture)
            }
            _ => {
                let buffer = gl.new_buffer(COPY_READ_BUFFER);
                import.BufferStorageMemEXT(COPY_READ_BUFFER, facts.bytes() as isize, memory, 0);
                gl.BindBuffer(COPY_READ_BUFFER, 0);
                Stored::Buffer(buffer)
            }
        };
        gl.must_delete_imported
            .set(quirks.crashes_on_leftover_imports);
        gl.imported.borrow_mut().push((memory, stored));
        let bridge = Self {
            prefers_shader: quirks.slow_at_copying_textures,
            image_copy,
            memory,
            stored,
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
        match (facts.store, self.stored) {
            (
                Store::Texels {
                    size: [width, height, _],
                    pixels,
                    ..
                },
                Stored::Texture(number),
            ) => {
                let own = Name {
                    target: TEXTURE_2D,
                    number,
                    level: 0,
                };
                let layer = facts.name.face().unwrap_or(0);
                let ends = ordered(direction, (facts.name, layer), (own, 0));
                let by_shader = self.prefers_shader
                    && facts.name.suits_shader(gl, pixels.format)
                    && gl
                        .copy_by_shader(ends, [width, height], pixels.format)
                        .is_some();
                if !by_shader {
                    self.image_copy.layer(ends, width, height);
                }
            }
            (_, Stored::Buffer(own)) => facts.copy_in_buffer(gl, direction, own),
            _ => unreachable!("it was made for this object"),
        }
    }

    pub fn delete(&self, gl: &Gl) {
        gl.delete_imported(|memory| memory == self.memory);
    }
}
