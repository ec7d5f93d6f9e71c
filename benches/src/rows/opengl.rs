//! What it costs to pass a texture between GL and OpenCL.

use std::ffi::{CStr, c_char};
use std::ptr::null_mut;

use anyhow::Result;
use clast_client::Handle;

use super::{Bench, Prepared, Row, Unit, Unsupported, time};

pub const ROWS: &[Row] = &[Row {
    group: "sharing",
    name: "gl-texture",
    description: "acquire a 4K RGBA16F texture from GL, write one texel, and release it",
    unit: Unit::Seconds,
    target: None,
    prepare: texture,
}];

/// A driver may copy nothing back if nothing has changed.
const SOURCE: &str =
    "kernel void touch(write_only image2d_t image) { write_imagef(image, (int2)0, 1); }";

fn texture(bench: &Bench) -> Prepared<'_> {
    bench.require("cl_khr_gl_sharing")?;
    let size = [bench.size(3840, 64), bench.size(2160, 64)].map(|side| side as i32);
    let (display, gl, name) = headless_texture(size).ok_or(Unsupported("OpenGL through EGL"))?;
    let context = (bench.device.context_with_egl(bench.platform, display, gl)).or(Err(
        Unsupported("sharing with an EGL context that has no window"),
    ))?;
    let (queue, image) = (context.queue(0)?, context.gl_texture(name)?);
    let kernel = context.build(SOURCE)?.kernel("touch")?;
    kernel.set_memory(0, &image)?;
    let count = bench.size(20, 2);
    let frame = move || -> Result<()> {
        queue.acquire_from_gl(&image)?;
        queue.launch(&kernel, &[1], &[])?;
        queue.release_to_gl(&image)?;
        Ok(queue.finish()?)
    };
    frame()?;
    Ok(Box::new(move || {
        Ok(time(|| (0..count).try_for_each(|_| frame()))? / count as f64)
    }))
}

/// Makes a context current on the first EGL device. Returns its display, the context and a texture.
fn headless_texture([width, height]: [i32; 2]) -> Option<(Handle, Handle, u32)> {
    const PLATFORM_DEVICE: u32 = 0x313F;
    const OPENGL_API: u32 = 0x30A2;
    const TEXTURE_2D: u32 = 0x0DE1;
    const RGBA16F: u32 = 0x881A;
    // SAFETY: the library is never closed, and each function has the type that it is called with.
    unsafe {
        let library = libc::dlopen(c"libEGL.so.1".as_ptr(), libc::RTLD_NOW).as_mut()?;
        let find = libc::dlsym(library, c"eglGetProcAddress".as_ptr());
        let find =
            std::mem::transmute::<Handle, Option<extern "C" fn(*const c_char) -> Handle>>(find)?;
        macro_rules! call {
            ($name:literal, $type:ty, $($argument:expr),*) => {
                std::mem::transmute::<Handle, Option<$type>>(find(CStr::as_ptr($name)))?($($argument),*)
            };
        }
        let (none, mut device, mut name) = (null_mut(), null_mut(), 0);
        call!(
            c"eglQueryDevicesEXT",
            extern "C" fn(i32, &mut Handle, &mut i32),
            1,
            &mut device,
            &mut 0
        );
        let display = call!(
            c"eglGetPlatformDisplay",
            extern "C" fn(u32, Handle, Handle) -> Handle,
            PLATFORM_DEVICE,
            device,
            none
        );
        call!(
            c"eglInitialize",
            extern "C" fn(Handle, Handle, Handle),
            display,
            none,
            none
        );
        call!(c"eglBindAPI", extern "C" fn(u32), OPENGL_API);
        let context = call!(
            c"eglCreateContext",
            extern "C" fn(Handle, Handle, Handle, Handle) -> Handle,
            display,
            none,
            none,
            none
        );
        call!(
            c"eglMakeCurrent",
            extern "C" fn(Handle, Handle, Handle, Handle),
            display,
            none,
            none,
            context
        );
        call!(c"glGenTextures", extern "C" fn(i32, &mut u32), 1, &mut name);
        call!(c"glBindTexture", extern "C" fn(u32, u32), TEXTURE_2D, name);
        call!(
            c"glTexStorage2D",
            extern "C" fn(u32, i32, u32, i32, i32),
            TEXTURE_2D,
            1,
            RGBA16F,
            width,
            height
        );
        (name != 0).then_some((display, context, name))
    }
}
