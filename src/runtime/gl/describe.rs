//! What a GL object is, asked of GL.

use clast_binary::signature::ImageShape;

use super::api::*;
use super::format::{Allocated, Pixels, UNSIGNED_NORMALIZED};
use crate::cl::*;
use crate::error::{Error, Result, bail, ensure};
use crate::format::{Format, ImageDescription};

const BUFFER_SIZE: u32 = 0x8764;
const TEXTURE_SIZES: [u32; 3] = [0x1000, 0x1001, 0x8071];
const TEXTURE_INTERNAL_FORMAT: u32 = 0x1003;
const TEXTURE_BORDER: u32 = 0x1005;
const TEXTURE_COMPRESSED: u32 = 0x86A1;
const TEXTURE_BITS: [u32; 5] = [0x805C, 0x805D, 0x805E, 0x884A, 0x88F1];
const TEXTURE_RED_TYPE: u32 = 0x8C10;
const TEXTURE_BASE_LEVEL: u32 = 0x813C;
const TEXTURE_MAX_LEVEL: u32 = 0x813D;
const TEXTURE_IMMUTABLE_FORMAT: u32 = 0x912F;
const TEXTURE_IMMUTABLE_LEVELS: u32 = 0x82DF;
const TEXTURE_BUFFER_DATA_STORE: u32 = 0x8C2D;
const TEXTURE_BUFFER_OFFSET: u32 = 0x919D;
const IMAGE_FORMAT_COMPATIBILITY: u32 = 0x90C7;
const COMPATIBLE_BY_SIZE: u32 = 0x90C8;
const NEAREST_MIPMAP_NEAREST: u32 = 0x2700;
const MIPMAP_FILTERS: std::ops::RangeInclusive<i32> = 0x2700..=0x2703;
const DEPTH_COMPONENT16: u32 = 0x81A5;
const DEPTH_COMPONENT24: u32 = 0x81A6;
const RENDERBUFFER_SIZES: [u32; 2] = [0x8D42, 0x8D43];
const RENDERBUFFER_INTERNAL_FORMAT: u32 = 0x8D44;
const RENDERBUFFER_SAMPLES: u32 = 0x8CAB;
const RENDERBUFFER_BITS: [u32; 5] = [0x8D50, 0x8D51, 0x8D52, 0x8D54, 0x8D55];

/// A buffer, a renderbuffer, or one level of a texture or of a cube map's face.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Name {
    /// A buffer's is [`ARRAY_BUFFER`].
    pub target: u32,
    pub number: u32,
    pub level: i32,
}

/// All that a copy of an object's contents relies on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Facts {
    pub name: Name,
    pub image: Option<ImageDescription>,
    pub(super) store: Store,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Store {
    /// A range of a buffer.
    Bytes {
        buffer: u32,
        offset: isize,
        size: isize,
    },
    Texels {
        /// As GL counts, where the layers of a 1D array are its height.
        size: [i32; 3],
        pixels: Pixels,
        /// GL stores just those pixels, and converts nothing.
        is_exact: bool,
    },
}

impl Name {
    /// `None` for a buffer, and for a target that cannot be shared.
    pub fn shape(self) -> Option<ImageShape> {
        Some(match self.target {
            TEXTURE_1D => ImageShape::D1,
            TEXTURE_1D_ARRAY => ImageShape::D1Array,
            TEXTURE_BUFFER => ImageShape::D1Buffer,
            TEXTURE_2D | TEXTURE_RECTANGLE | RENDERBUFFER => ImageShape::D2,
            _ if self.face().is_some() => ImageShape::D2,
            TEXTURE_2D_ARRAY => ImageShape::D2Array,
            TEXTURE_3D => ImageShape::D3,
            _ => return None,
        })
    }

    pub(super) fn face(self) -> Option<i32> {
        (CUBE_MAP_FACES.contains(&self.target))
            .then(|| (self.target - CUBE_MAP_FACES.start()) as i32)
    }

    /// The target that the whole object is bound to.
    pub(super) fn binding(self) -> u32 {
        self.face().map_or(self.target, |_| TEXTURE_CUBE_MAP)
    }

    /// Does `work` with the object bound. It is unbound afterwards, so that it can go when the
    /// application deletes it.
    pub(super) fn bound<T>(self, gl: &Gl, work: impl FnOnce() -> Result<T>) -> Result<T> {
        type Functions = (&'static str, fn(&Core, u32) -> u8, fn(&Core, u32, u32));
        let (kind, exists, bind): Functions = match self.target {
            ARRAY_BUFFER => ("buffer", Core::IsBuffer, Core::BindBuffer),
            RENDERBUFFER => ("renderbuffer", Core::IsRenderbuffer, Core::BindRenderbuffer),
            _ => ("texture", Core::IsTexture, Core::BindTexture),
        };
        let number = self.number;
        ensure!(
            exists(gl, number) != 0,
            CL_INVALID_GL_OBJECT,
            "GL has no {kind} {number}"
        );
        bind(gl, self.binding(), number);
        gl.check(CL_INVALID_GL_OBJECT, "bind the object to that target")?;
        let outcome = work();
        bind(gl, self.binding(), 0);
        outcome
    }

    fn parameter(self, gl: &Gl, name: u32) -> i32 {
        answer(|value| match self.target {
            RENDERBUFFER => gl.GetRenderbufferParameteriv(RENDERBUFFER, name, value),
            target => gl.GetTexLevelParameteriv(target, self.level, name, value),
        })
    }

    /// These pixels, stored as this renderbuffer stores its depth. GL blits depth only between equal
    /// formats. The renderbuffer is bound.
    pub(super) fn with_own_depth(self, gl: &Gl, pixels: Pixels) -> Pixels {
        let internal = match self.parameter(gl, RENDERBUFFER_BITS[3]) {
            16 => DEPTH_COMPONENT16,
            24 => DEPTH_COMPONENT24,
            _ => self.parameter(gl, RENDERBUFFER_INTERNAL_FORMAT) as u32,
        };
        Pixels { internal, ..pixels }
    }

    /// Of an object that is bound.
    pub(super) fn facts(self, gl: &Gl) -> Result<Facts> {
        let found = match self.shape() {
            None => self.buffer_facts(gl),
            Some(shape) => self.image_facts(gl, shape),
        };
        // A GL that lacks a query lacks what it asks about.
        gl.take_error();
        found
    }

    fn buffer_facts(self, gl: &Gl) -> Result<Facts> {
        // OpenGL 3.1 has only the narrow query.
        let narrow = answer(|size| gl.GetBufferParameteriv(ARRAY_BUFFER, BUFFER_SIZE, size));
        let wide = answer(|size| gl.GetBufferParameteri64v(ARRAY_BUFFER, BUFFER_SIZE, size));
        let size = wide.max(narrow.into()) as isize;
        let buffer = self.number;
        ensure!(
            size > 0,
            CL_INVALID_GL_OBJECT,
            "GL's buffer {buffer} has no data"
        );
        let store = Store::Bytes {
            buffer,
            offset: 0,
            size,
        };
        Ok(Facts {
            name: self,
            image: None,
            store,
        })
    }

    fn image_facts(self, gl: &Gl, shape: ImageShape) -> Result<Facts> {
        let ask = |name| self.parameter(gl, name);
        let (size, internal) = if self.target == RENDERBUFFER {
            ensure!(
                ask(RENDERBUFFER_SAMPLES) == 0,
                CL_INVALID_OPERATION,
                "the renderbuffer is multisampled"
            );
            let [width, height] = RENDERBUFFER_SIZES.map(ask);
            ([width, height, 1], ask(RENDERBUFFER_INTERNAL_FORMAT) as u32)
        } else {
            ensure!(
                ask(TEXTURE_BORDER) == 0,
                CL_INVALID_OPERATION,
                "the texture has a border"
            );
            let [width, height, depth] = TEXTURE_SIZES.map(ask);
            (
                [width, height.max(1), depth.max(1)],
                ask(TEXTURE_INTERNAL_FORMAT) as u32,
            )
        };
        ensure!(
            size.iter().all(|&side| side > 0),
            CL_INVALID_GL_OBJECT,
            "GL has no image for {self:x?}"
        );
        let exact = Pixels::exactly(internal);
        let pixels = exact.or_else(|| {
            let (bits, kind) = match self.target {
                // A renderbuffer does not tell its type, but floats have more bits.
                RENDERBUFFER if ask(RENDERBUFFER_BITS[0]) <= 10 => {
                    (RENDERBUFFER_BITS.map(ask), UNSIGNED_NORMALIZED)
                }
                RENDERBUFFER | TEXTURE_BUFFER => return None,
                _ if ask(TEXTURE_COMPRESSED) != 0 => return None,
                _ => (TEXTURE_BITS.map(ask), ask(TEXTURE_RED_TYPE) as u32),
            };
            Pixels::holding(internal, Allocated { bits, kind })
        });
        let pixels = pixels.ok_or_else(|| {
            let cause = format!("OpenCL has no format for GL's {internal:#x}");
            Error::new(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR, cause)
        })?;
        let [width, height, depth] = size.map(|side| side as u64);
        let image = ImageDescription {
            shape,
            format: pixels.format,
            size: match shape {
                ImageShape::D1Array => [width, 1, height],
                _ => [width, height, depth],
            },
        };
        let store = match shape {
            ImageShape::D1Buffer => {
                let buffer = ask(TEXTURE_BUFFER_DATA_STORE) as u32;
                ensure!(
                    gl.IsBuffer(buffer) != 0,
                    CL_INVALID_GL_OBJECT,
                    "the texture's buffer has been deleted"
                );
                Store::Bytes {
                    buffer,
                    offset: ask(TEXTURE_BUFFER_OFFSET) as isize,
                    size: image.extent().bytes() as isize,
                }
            }
            _ => Store::Texels {
                size,
                pixels,
                is_exact: exact.is_some(),
            },
        };
        Ok(Facts {
            name: self,
            image: Some(image),
            store,
        })
    }

    /// Whether a shader can take a texture that is bound as a 2D image of integers. GL counts one of
    /// integers as incomplete if its filters interpolate.
    pub(super) fn suits_shader(self, gl: &Gl, format: Format) -> bool {
        let ask = |name| answer(|value| gl.GetTexParameteriv(self.binding(), name, value)) as u32;
        let is_nearest = |filter| [NEAREST, NEAREST_MIPMAP_NEAREST].contains(&ask(filter));
        gl.compute.is_some()
            && [TEXTURE_2D, TEXTURE_CUBE_MAP].contains(&self.binding())
            && !format.order.is_srgb()
            && ask(IMAGE_FORMAT_COMPATIBILITY) == COMPATIBLE_BY_SIZE
            && (self.level as u32 == ask(TEXTURE_BASE_LEVEL) || ask(TEXTURE_IMMUTABLE_FORMAT) != 0)
            && (!format.channel.is_integer()
                || is_nearest(TEXTURE_MIN_FILTER) && is_nearest(TEXTURE_MAG_FILTER))
            && self.check_levels(gl).is_ok()
    }

    /// Checks that a texture that is bound is complete, and that the level is within its range.
    pub(super) fn check_levels(self, gl: &Gl) -> Result<()> {
        if matches!(self.target, ARRAY_BUFFER | RENDERBUFFER | TEXTURE_BUFFER) {
            ensure!(
                self.level == 0,
                CL_INVALID_MIP_LEVEL,
                "the object has only level 0"
            );
            return Ok(());
        }
        let ask = |name| answer(|value| gl.GetTexParameteriv(self.binding(), name, value));
        let image = |target, level| {
            let ask = |name| {
                Self {
                    target,
                    level,
                    ..self
                }
                .parameter(gl, name)
            };
            (TEXTURE_SIZES.map(ask), ask(TEXTURE_INTERNAL_FORMAT))
        };
        let (base, level) = (ask(TEXTURE_BASE_LEVEL), self.level);
        let (size, internal) = image(self.target, base);
        ensure!(
            size[0] > 0,
            CL_INVALID_GL_OBJECT,
            "the texture is incomplete: it has no base level"
        );
        // Layers do not shrink from level to level.
        let axes = match self.target {
            TEXTURE_1D_ARRAY => 1,
            TEXTURE_2D_ARRAY => 2,
            _ => 3,
        };
        let halvings = size[..axes].iter().fold(1, |all, &side| all | side).ilog2() as i32;
        let is_immutable = ask(TEXTURE_IMMUTABLE_FORMAT) != 0;
        let last = (base + halvings).min(ask(TEXTURE_MAX_LEVEL));
        let last = match ask(TEXTURE_IMMUTABLE_LEVELS) {
            0 => last,
            count => last.min(count - 1),
        };
        ensure!(
            (base..=last).contains(&level),
            CL_INVALID_MIP_LEVEL,
            "level {level} is not between {base} and {last}"
        );
        let needs_all = MIPMAP_FILTERS.contains(&ask(TEXTURE_MIN_FILTER)) && !is_immutable;
        let faces = self
            .face()
            .map_or(self.target..=self.target, |_| CUBE_MAP_FACES);
        for step in 0..=if needs_all { last - base } else { 0 } {
            let mut wanted = size;
            wanted[..axes]
                .iter_mut()
                .for_each(|side| *side = (*side >> step).max(1));
            if faces
                .clone()
                .any(|face| image(face, base + step) != (wanted, internal))
            {
                bail!(
                    CL_INVALID_GL_OBJECT,
                    "the texture is incomplete: its faces or its GL_TEXTURE_MIN_FILTER need a matching level {}",
                    base + step
                );
            }
        }
        Ok(())
    }
}
