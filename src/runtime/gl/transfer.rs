//! Copies between a GL object and packed bytes, which lie on the host or in a buffer of GL's.

use std::ptr::null_mut;

use super::api::*;
use super::describe::{Facts, Name, Store};
use super::format::Pixels;
use crate::format::ChannelOrder;
use crate::vulkan::Direction;

const STREAM_DRAW: u32 = 0x88E0;
const STREAM_READ: u32 = 0x88E1;
const STREAM_COPY: u32 = 0x88E2;
const PIXEL_PACK_BUFFER: u32 = 0x88EB;
const PIXEL_UNPACK_BUFFER: u32 = 0x88EC;
const RGBA8: u32 = 0x8058;
const MAP_READ: u32 = 1;
const READ_FRAMEBUFFER: u32 = 0x8CA8;
const DRAW_FRAMEBUFFER: u32 = 0x8CA9;
const FRAMEBUFFER_COMPLETE: u32 = 0x8CD5;
/// An attachment, and its bit in a blit's mask.
const COLOUR: (u32, u32) = (0x8CE0, 0x4000);
const DEPTH: (u32, u32) = (0x8D00, 0x100);

/// Each of these wants the object bound, and leaves any error to GL's flag.
impl Facts {
    /// Copies all of the object to the host for an acquire, and back for a release.
    ///
    /// # Safety
    ///
    /// The facts are current, and `host` has room for the object.
    pub(super) unsafe fn copy_on_host(&self, gl: &Gl, direction: Direction, host: Pointer) {
        if let Store::Texels { size, pixels, .. } = self.store {
            // SAFETY: the caller's guarantee.
            return unsafe { self.name.copy(gl, direction, size, pixels, host) };
        }
        let size = self.bytes() as isize;
        // The application's buffer may be one that can be neither mapped nor updated.
        let between = gl.new_buffer(ARRAY_BUFFER);
        // SAFETY: the caller's guarantee, and a mapping has the size that was asked for.
        unsafe {
            match direction {
                Direction::Acquire => gl.BufferData(ARRAY_BUFFER, size, null_mut(), STREAM_READ),
                Direction::Release => gl.BufferData(ARRAY_BUFFER, size, host, STREAM_DRAW),
            }
            self.copy_in_buffer(gl, direction, between);
            if direction == Direction::Acquire {
                let mapped = gl.MapBufferRange(ARRAY_BUFFER, 0, size, MAP_READ);
                if !mapped.is_null() {
                    host.copy_from_nonoverlapping(mapped, size as usize);
                }
            }
        }
        gl.delete_buffer(between);
    }

    /// The same with a buffer of GL's in place of the host.
    pub(super) fn copy_in_buffer(&self, gl: &Gl, direction: Direction, other: u32) {
        let (size, pixels) = match self.store {
            Store::Bytes {
                buffer,
                offset,
                size,
            } => {
                return copy_bytes(gl, ordered(direction, (buffer, offset), (other, 0)), size);
            }
            Store::Texels { size, pixels, .. } => (size, pixels),
        };
        // NVIDIA's GL can keep a copy of a pixel buffer, and then misses what Vulkan writes to it.
        let [target, _] = ordered(direction, PIXEL_PACK_BUFFER, PIXEL_UNPACK_BUFFER);
        let (between, bytes) = (gl.new_buffer(target), self.bytes() as isize);
        // SAFETY: the buffer gets no data. While it is bound a pointer is an offset, which GL checks.
        unsafe {
            gl.BufferData(target, bytes, null_mut(), STREAM_COPY);
            if direction == Direction::Release {
                copy_bytes(gl, [(other, 0), (between, 0)], bytes);
            }
            self.name.copy(gl, direction, size, pixels, null_mut());
            if direction == Direction::Acquire {
                copy_bytes(gl, [(between, 0), (other, 0)], bytes);
            }
        }
        gl.delete_buffer(between);
    }

    /// Tries a copy of no texels, so that GL raises an error now if it cannot transfer the format.
    /// OpenGL ES can transfer only some of its formats.
    pub(super) fn rehearse(&self, gl: &Gl, direction: Direction) {
        if let Store::Texels { pixels, .. } = self.store
            && (gl.desktop.is_none() || self.name.target == RENDERBUFFER)
        {
            let mut unused = 0_u128;
            // SAFETY: there are no texels.
            unsafe {
                self.name
                    .copy(gl, direction, [0, 0, 1], pixels, (&raw mut unused).cast())
            };
        }
    }
}

/// The source and the target of a copy between the application's object and another.
pub(super) fn ordered<T>(direction: Direction, object: T, other: T) -> [T; 2] {
    match direction {
        Direction::Acquire => [object, other],
        Direction::Release => [other, object],
    }
}

impl Name {
    /// # Safety
    ///
    /// `data` has room for `size`. That is the image's, or else [`Facts::rehearse`] is the caller.
    unsafe fn copy(
        self,
        gl: &Gl,
        direction: Direction,
        size: [i32; 3],
        pixels: Pixels,
        data: Pointer,
    ) {
        let (Self { target, level, .. }, [width, height, depth]) = (self, size);
        let Pixels { order, kind, .. } = pixels;
        // SAFETY: the caller's guarantee.
        unsafe {
            match (direction, target, gl.desktop) {
                (Direction::Acquire, RENDERBUFFER, _) | (Direction::Acquire, _, None) => {
                    let slice =
                        width as usize * height as usize * pixels.format.texel_bytes() as usize;
                    // Mesa's OpenGL ES reads negative normalized values as 0.
                    let integers = pixels.as_signed_integers().filter(|_| gl.desktop.is_none());
                    let pixels = integers.unwrap_or(pixels);
                    for layer in 0..depth {
                        let data = data.wrapping_byte_add(layer as usize * slice);
                        let read = || gl.ReadPixels(0, 0, width, height, pixels.order, kind, data);
                        self.readable(gl, [width, height], pixels, layer, integers.is_some(), read);
                    }
                }
                (Direction::Acquire, _, Some(desktop)) => {
                    desktop.GetTexImage(target, level, order, kind, data)
                }
                (Direction::Release, RENDERBUFFER, _) if width == 0 => {}
                (Direction::Release, RENDERBUFFER, _) => {
                    let like = match pixels.format.order {
                        ChannelOrder::Depth => self.with_own_depth(gl, pixels),
                        _ => pixels,
                    };
                    let between = Self::scratch(gl, [width, height], like, data);
                    let mask = attachment(pixels).1;
                    let blit = || {
                        gl.BlitFramebuffer(0, 0, width, height, 0, 0, width, height, mask, NEAREST)
                    };
                    between.attached(gl, READ_FRAMEBUFFER, pixels, 0, || {
                        self.attached(gl, DRAW_FRAMEBUFFER, pixels, 0, blit)
                    });
                    gl.delete_texture(between.number);
                }
                (Direction::Release, TEXTURE_1D, Some(desktop)) => {
                    desktop.TexSubImage1D(target, level, 0, width, order, kind, data)
                }
                (Direction::Release, TEXTURE_3D | TEXTURE_2D_ARRAY, _) => gl.TexSubImage3D(
                    target, level, 0, 0, 0, width, height, depth, order, kind, data,
                ),
                (Direction::Release, ..) => {
                    gl.TexSubImage2D(target, level, 0, 0, width, height, order, kind, data)
                }
            }
        }
    }

    /// Does `read` with one layer of the image as the framebuffer to read. Some textures cannot be one,
    /// such as OpenGL ES's unsized ones of floats, and a copy in a sized format stands in. One also
    /// does if `pixels` reinterprets the texture's bits.
    fn readable(
        self,
        gl: &Gl,
        [width, height]: [i32; 2],
        pixels: Pixels,
        layer: i32,
        is_reinterpreted: bool,
        read: impl Fn(),
    ) {
        self.attached(gl, READ_FRAMEBUFFER, pixels, layer, || {
            let is_complete = gl.CheckFramebufferStatus(READ_FRAMEBUFFER) == FRAMEBUFFER_COMPLETE;
            let Some(image_copy) = gl.image_copy.filter(|_| is_reinterpreted || !is_complete)
            else {
                return read();
            };
            // SAFETY: there are no texels to read.
            let between =
                unsafe { Self::scratch(gl, [width.max(1), height.max(1)], pixels, null_mut()) };
            image_copy.layer(
                [(self, self.face().unwrap_or(layer)), (between, 0)],
                width,
                height,
            );
            between.attached(gl, READ_FRAMEBUFFER, pixels, 0, read);
            gl.delete_texture(between.number);
        });
    }

    /// A new 2D texture, which takes the place of any that is bound.
    ///
    /// # Safety
    ///
    /// `data` is null, or has its texels.
    unsafe fn scratch(gl: &Gl, [width, height]: [i32; 2], pixels: Pixels, data: Pointer) -> Self {
        let (
            number,
            Pixels {
                internal,
                order,
                kind,
                ..
            },
        ) = (gl.new_texture(), pixels);
        // SAFETY: the caller's guarantee.
        unsafe { gl.TexImage2D(TEXTURE_2D, 0, internal, width, height, 0, order, kind, data) };
        Self {
            target: TEXTURE_2D,
            number,
            level: 0,
        }
    }

    /// Does `work` with one layer of the image as a framebuffer.
    fn attached(self, gl: &Gl, framebuffer: u32, pixels: Pixels, layer: i32, work: impl FnOnce()) {
        let (
            Self {
                target,
                number,
                level,
            },
            (place, _),
        ) = (self, attachment(pixels));
        // SAFETY: there is room for one name.
        let name = answer(|name| unsafe { gl.GenFramebuffers(1, name) });
        gl.BindFramebuffer(framebuffer, name);
        match target {
            RENDERBUFFER => gl.FramebufferRenderbuffer(framebuffer, place, target, number),
            TEXTURE_3D | TEXTURE_2D_ARRAY => {
                gl.FramebufferTextureLayer(framebuffer, place, number, level, layer)
            }
            _ => gl.FramebufferTexture2D(framebuffer, place, target, number, level),
        }
        work();
        // SAFETY: there is one name.
        unsafe { gl.DeleteFramebuffers(1, &name) };
    }
}

/// Waits for the sync objects that the context has been told to wait for. Mesa's drivers hold back
/// only the commands that follow, so there has to be one.
pub(super) fn finish_waits(gl: &Gl) {
    let pixels = Pixels::exactly(RGBA8).expect("both have that format");
    // SAFETY: there are no texels to read.
    let texture = unsafe { Name::scratch(gl, [1, 1], pixels, null_mut()) };
    texture.attached(gl, DRAW_FRAMEBUFFER, pixels, 0, || {
        gl.Clear(COLOUR.1);
        gl.Finish();
    });
    gl.delete_texture(texture.number);
}

/// Each end is a buffer and an offset.
fn copy_bytes(gl: &Gl, [from, to]: [(u32, isize); 2], size: isize) {
    gl.BindBuffer(COPY_READ_BUFFER, from.0);
    gl.BindBuffer(COPY_WRITE_BUFFER, to.0);
    gl.CopyBufferSubData(COPY_READ_BUFFER, COPY_WRITE_BUFFER, from.1, to.1, size);
    gl.BindBuffer(COPY_READ_BUFFER, 0);
    gl.BindBuffer(COPY_WRITE_BUFFER, 0);
}

impl ImageCopy {
    /// Copies a layer or a face of one image to one of another, bit for bit.
    pub(super) fn layer(&self, ends: [(Name, i32); 2], width: i32, height: i32) {
        let [(from, source, a, z), (to, target, b, w)] =
            ends.map(|(end, layer)| (end.number, end.binding(), end.level, layer));
        self.CopyImageSubData(
            from, source, a, 0, 0, z, to, target, b, 0, 0, w, width, height, 1,
        );
    }
}

fn attachment(pixels: Pixels) -> (u32, u32) {
    match pixels.format.order {
        ChannelOrder::Depth => DEPTH,
        _ => COLOUR,
    }
}
