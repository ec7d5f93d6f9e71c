//! The functions and constants of OpenGL that clast uses. It finds the functions in the libraries
//! that the application has loaded.

use std::cell::{Cell, OnceCell, RefCell};
use std::ffi::{CStr, c_char, c_void};

use crate::cl::{CL_OUT_OF_RESOURCES, cl_int};
use crate::error::{Error, Result, bail};

pub type Pointer = *mut c_void;

/// Defines a table of C functions with a method for each. One that is not marked `unsafe` takes any
/// arguments, and reports those that are wrong.
macro_rules! functions {
    ($(#[$doc:meta])* $table:ident, $prefix:literal: $(
        $([$unsafe:tt])? $name:ident($($parameter:ident: $type:ty),*) $(-> $result:ty)?;
    )*) => {
        $(#[$doc])*
        #[allow(non_snake_case)]
        #[derive(Clone, Copy)]
        pub struct $table {
            $($name: unsafe extern "C" fn($($type),*) $(-> $result)?,)*
        }

        #[allow(non_snake_case, clippy::too_many_arguments, clippy::missing_transmute_annotations)]
        impl $table {
            /// # Safety
            ///
            /// `find` gives null, or the function of that name, which stays loaded.
            pub unsafe fn load(find: impl Fn(&std::ffi::CStr) -> Pointer) -> Option<Self> {
                Some(Self {$($name: {
                    let name = concat!($prefix, stringify!($name), "\0").as_bytes();
                    let address = find(std::ffi::CStr::from_bytes_with_nul(name).ok()?);
                    // SAFETY: the caller's guarantee.
                    unsafe { std::mem::transmute::<Pointer, Option<_>>(address) }?
                },)*})
            }

            $(pub $($unsafe)? fn $name(&self, $($parameter: $type),*) $(-> $result)? {
                // SAFETY: the function has this type, and is marked if it trusts an argument.
                unsafe { (self.$name)($($parameter),*) }
            })*
        }
    };
}

pub(super) use functions;

functions! {
    /// What OpenGL 3.1 and OpenGL ES 3.1 both have.
    Core, "gl":
    GetError() -> u32;
    GetString(name: u32) -> *const c_char;
    GetStringi(name: u32, index: u32) -> *const c_char;
    GetIntegerv(name: u32, value: &mut i32);
    Clear(mask: u32);
    Flush();
    Finish();
    PixelStorei(name: u32, value: i32);
    IsSync(sync: Pointer) -> u8;
    WaitSync(sync: Pointer, flags: u32, timeout: u64);
    ClientWaitSync(sync: Pointer, flags: u32, timeout: u64) -> u32;
    IsBuffer(name: u32) -> u8;
    [unsafe] GenBuffers(count: i32, names: *mut u32);
    [unsafe] DeleteBuffers(count: i32, names: *const u32);
    BindBuffer(target: u32, name: u32);
    GetBufferParameteriv(target: u32, name: u32, value: &mut i32);
    GetBufferParameteri64v(target: u32, name: u32, value: &mut i64);
    [unsafe] BufferData(target: u32, size: isize, data: Pointer, usage: u32);
    CopyBufferSubData(from: u32, to: u32, from_offset: isize, to_offset: isize, size: isize);
    MapBufferRange(target: u32, offset: isize, size: isize, access: u32) -> Pointer;
    IsTexture(name: u32) -> u8;
    [unsafe] GenTextures(count: i32, names: *mut u32);
    [unsafe] DeleteTextures(count: i32, names: *const u32);
    BindTexture(target: u32, name: u32);
    TexParameteri(target: u32, name: u32, value: i32);
    GetTexParameteriv(target: u32, name: u32, value: &mut i32);
    GetTexLevelParameteriv(target: u32, level: i32, name: u32, value: &mut i32);
    [unsafe] TexImage2D(target: u32, level: i32, internal: u32, width: i32, height: i32, border: i32,
        format: u32, kind: u32, data: Pointer);
    [unsafe] TexSubImage2D(target: u32, level: i32, x: i32, y: i32, width: i32, height: i32,
        format: u32, kind: u32, data: Pointer);
    [unsafe] TexSubImage3D(target: u32, level: i32, x: i32, y: i32, z: i32, width: i32, height: i32,
        depth: i32, format: u32, kind: u32, data: Pointer);
    IsRenderbuffer(name: u32) -> u8;
    BindRenderbuffer(target: u32, name: u32);
    GetRenderbufferParameteriv(target: u32, name: u32, value: &mut i32);
    [unsafe] GenFramebuffers(count: i32, names: *mut u32);
    [unsafe] DeleteFramebuffers(count: i32, names: *const u32);
    BindFramebuffer(target: u32, name: u32);
    FramebufferRenderbuffer(target: u32, attachment: u32, kind: u32, name: u32);
    FramebufferTexture2D(target: u32, attachment: u32, kind: u32, name: u32, level: i32);
    FramebufferTextureLayer(target: u32, attachment: u32, name: u32, level: i32, layer: i32);
    CheckFramebufferStatus(target: u32) -> u32;
    BlitFramebuffer(x0: i32, y0: i32, x1: i32, y1: i32, u0: i32, v0: i32, u1: i32, v1: i32,
        mask: u32, filter: u32);
    [unsafe] ReadPixels(x: i32, y: i32, width: i32, height: i32, format: u32, kind: u32, data: Pointer);
}

functions! {
    /// What OpenGL ES lacks.
    Desktop, "gl":
    ClampColor(target: u32, clamp: u32);
    [unsafe] GetTexImage(target: u32, level: i32, format: u32, kind: u32, data: Pointer);
    [unsafe] TexSubImage1D(target: u32, level: i32, x: i32, width: i32, format: u32, kind: u32,
        data: Pointer);
}

functions! {
    /// `GL_EXT_memory_object_fd`.
    Import, "gl":
    GetUnsignedBytevEXT(name: u32, uuid: &mut [u8; 16]);
    GetUnsignedBytei_vEXT(name: u32, index: u32, uuid: &mut [u8; 16]);
    [unsafe] CreateMemoryObjectsEXT(count: i32, names: *mut u32);
    [unsafe] DeleteMemoryObjectsEXT(count: i32, names: *const u32);
    MemoryObjectParameterivEXT(memory: u32, name: u32, value: &i32);
    [unsafe] ImportMemoryFdEXT(memory: u32, size: u64, kind: u32, descriptor: i32);
    BufferStorageMemEXT(target: u32, size: isize, memory: u32, offset: u64);
    TexStorageMem2DEXT(target: u32, levels: i32, internal: u32, width: i32, height: i32, memory: u32,
        offset: u64);
}

functions! {
    /// Of OpenGL 4.3 and OpenGL ES 3.2.
    ImageCopy, "gl":
    CopyImageSubData(from: u32, from_target: u32, from_level: i32, x: i32, y: i32, z: i32, to: u32,
        to_target: u32, to_level: i32, u: i32, v: i32, w: i32, width: i32, height: i32, depth: i32);
}

functions! {
    /// Of OpenGL 4.3.
    Compute, "gl":
    [unsafe] CreateShaderProgramv(stage: u32, count: i32, sources: &*const c_char) -> u32;
    GetProgramiv(program: u32, name: u32, value: &mut i32);
    UseProgram(program: u32);
    DeleteProgram(program: u32);
    BindImageTexture(unit: u32, texture: u32, level: i32, is_layered: u8, layer: i32, access: u32,
        format: u32);
    DispatchCompute(x: u32, y: u32, z: u32);
    MemoryBarrier(kinds: u32);
}

functions! {
    /// `GL_OES_EGL_image`.
    EglImage, "gl":
    EGLImageTargetTexture2DOES(target: u32, image: Pointer);
}

pub const TEXTURE_1D: u32 = 0x0DE0;
pub const TEXTURE_2D: u32 = 0x0DE1;
pub const TEXTURE_3D: u32 = 0x806F;
pub const TEXTURE_1D_ARRAY: u32 = 0x8C18;
pub const TEXTURE_2D_ARRAY: u32 = 0x8C1A;
pub const TEXTURE_RECTANGLE: u32 = 0x84F5;
pub const TEXTURE_BUFFER: u32 = 0x8C2A;
pub const TEXTURE_CUBE_MAP: u32 = 0x8513;
pub const CUBE_MAP_FACES: std::ops::RangeInclusive<u32> = 0x8515..=0x851A;
pub const RENDERBUFFER: u32 = 0x8D41;
pub const ARRAY_BUFFER: u32 = 0x8892;
pub const COPY_READ_BUFFER: u32 = 0x8F36;
pub const COPY_WRITE_BUFFER: u32 = 0x8F37;
pub const TEXTURE_MAG_FILTER: u32 = 0x2800;
pub const TEXTURE_MIN_FILTER: u32 = 0x2801;
pub const NEAREST: u32 = 0x2600;
const OUT_OF_MEMORY: u32 = 0x0505;
const VERSION: u32 = 0x1F02;
const EXTENSIONS: u32 = 0x1F03;
const NUM_EXTENSIONS: u32 = 0x821D;
const UNPACK_ALIGNMENT: u32 = 0x0CF5;
const PACK_ALIGNMENT: u32 = 0x0D05;
const CLAMP_READ_COLOR: u32 = 0x891C;

/// A library that the application has loaded, and which stays loaded from here on.
pub fn library(name: &CStr) -> Option<impl Fn(&CStr) -> Pointer + use<>> {
    // SAFETY: this loads nothing, and the handle is never closed.
    let handle = unsafe { libc::dlopen(name.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD) };
    // SAFETY: as above.
    (!handle.is_null()).then_some(move |name: &CStr| unsafe { libc::dlsym(handle, name.as_ptr()) })
}

/// # Safety
///
/// `text` is null, or a C string that outlasts the result.
pub unsafe fn text<'a>(text: *const c_char) -> &'a str {
    // SAFETY: the caller's guarantee.
    let text = (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) });
    text.and_then(|text| text.to_str().ok()).unwrap_or_default()
}

#[derive(Clone, Copy)]
pub enum Stored {
    Buffer(u32),
    Texture(u32),
}

/// The functions of clast's own context, on the thread where that is current.
pub struct Gl {
    core: Core,
    pub desktop: Option<Desktop>,
    pub import: Option<Import>,
    pub image_copy: Option<ImageCopy>,
    pub egl_image: Option<EglImage>,
    pub compute: Option<Compute>,
    /// The shaders that copy texels of each size, compiled when they are first needed.
    pub programs: [OnceCell<u32>; 5],
    /// Each memory object, and the buffer or texture in it.
    pub imported: RefCell<Vec<(u32, Stored)>>,
    /// They must be deleted even if the display has been terminated.
    pub must_delete_imported: Cell<bool>,
}

impl std::ops::Deref for Gl {
    type Target = Core;

    fn deref(&self) -> &Core {
        &self.core
    }
}

impl Gl {
    /// Sets the current context up, which must be clast's.
    ///
    /// # Safety
    ///
    /// As for [`Core::load`].
    pub unsafe fn new(core: Core, find: impl Fn(&CStr) -> Pointer) -> Self {
        let integer = |name| answer(|value| core.GetIntegerv(name, value));
        // SAFETY: GL's strings last as long as the context.
        let string = |start| unsafe { text(start) };
        let version = string(core.GetString(VERSION));
        let extensions: Vec<&str> = (0..integer(NUM_EXTENSIONS) as u32)
            .map(|index| string(core.GetStringi(EXTENSIONS, index)))
            .collect();
        let has = |name| extensions.contains(&name);
        // SAFETY: the caller's guarantee.
        let gl = unsafe {
            Self {
                core,
                desktop: Desktop::load(&find).filter(|_| !version.starts_with("OpenGL ES")),
                import: Import::load(&find).filter(|_| has("GL_EXT_memory_object_fd")),
                imported: RefCell::default(),
                must_delete_imported: Cell::new(false),
                compute: Compute::load(&find).filter(|_| has("GL_ARB_compute_shader")),
                programs: Default::default(),
                image_copy: ImageCopy::load(&find),
                egl_image: EglImage::load(&find).filter(|_| has("GL_OES_EGL_image")),
            }
        };
        gl.PixelStorei(PACK_ALIGNMENT, 1);
        gl.PixelStorei(UNPACK_ALIGNMENT, 1);
        if let Some(desktop) = gl.desktop {
            desktop.ClampColor(CLAMP_READ_COLOR, 0);
        }
        gl
    }

    /// The first error since the last call, or 0.
    pub fn take_error(&self) -> u32 {
        /// GL may keep several, and a context that is lost may never run out of them.
        const MOST: usize = 8;
        let errors = std::iter::repeat_with(|| self.GetError()).take(MOST);
        let errors = errors.take_while(|&error| error != 0);
        errors.reduce(|first, _| first).unwrap_or(0)
    }

    /// Fails with `code` if GL has refused a call since the last check.
    pub fn check(&self, code: cl_int, work: &str) -> Result<()> {
        match self.take_error() {
            0 => Ok(()),
            OUT_OF_MEMORY => Err(Error::new(CL_OUT_OF_RESOURCES, "GL is out of memory")),
            error => bail!(code, "GL cannot {work}: error {error:#x}"),
        }
    }

    /// A new buffer, which is bound to `target`.
    pub fn new_buffer(&self, target: u32) -> u32 {
        // SAFETY: there is room for one name.
        let name = answer(|name| unsafe { self.GenBuffers(1, name) });
        self.BindBuffer(target, name);
        name
    }

    /// A new 2D texture, which is bound, and is complete once it has a level.
    pub fn new_texture(&self) -> u32 {
        // SAFETY: there is room for one name.
        let name = answer(|name| unsafe { self.GenTextures(1, name) });
        self.BindTexture(TEXTURE_2D, name);
        for filter in [TEXTURE_MIN_FILTER, TEXTURE_MAG_FILTER] {
            self.TexParameteri(TEXTURE_2D, filter, NEAREST as i32);
        }
        name
    }

    /// Deletes the memory objects that `is_meant` picks, with what is stored in them.
    pub fn delete_imported(&self, is_meant: impl Fn(u32) -> bool) {
        let mut imported = self.imported.borrow_mut();
        for (memory, stored) in imported.extract_if(.., |one| is_meant(one.0)) {
            match stored {
                Stored::Buffer(name) => self.delete_buffer(name),
                Stored::Texture(name) => self.delete_texture(name),
            }
            // SAFETY: there is one name.
            (self.import).inspect(|import| unsafe { import.DeleteMemoryObjectsEXT(1, &memory) });
            // A driver may keep the memory until then.
            self.Finish();
        }
    }

    pub fn delete_buffer(&self, name: u32) {
        // SAFETY: there is one name.
        unsafe { self.DeleteBuffers(1, &name) };
    }

    pub fn delete_texture(&self, name: u32) {
        // SAFETY: there is one name.
        unsafe { self.DeleteTextures(1, &name) };
    }
}

/// What a query writes, or zero.
pub fn answer<T: Default>(query: impl FnOnce(&mut T)) -> T {
    let mut value = T::default();
    query(&mut value);
    value
}
