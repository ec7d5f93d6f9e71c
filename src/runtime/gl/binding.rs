//! Making a GL context through EGL or GLX.

use std::ffi::{CStr, c_char};
use std::ptr::{null, null_mut};

use parking_lot::Mutex;

use super::api::{Pointer, answer, functions, library, text};
use crate::cl::CL_INVALID_GL_SHAREGROUP_REFERENCE_KHR as INVALID;
use crate::error::{Error, Result, bail, ensure};

const CLIENT_TYPE: i32 = 0x3097;

/// The application's handles.
#[derive(Clone, Copy)]
pub struct Target {
    pub is_glx: bool,
    pub display: Pointer,
    /// Null for a context that shares with none.
    pub context: Pointer,
}

// SAFETY: the handles belong to no thread.
unsafe impl Send for Target {}

functions! {
    Egl, "egl":
    [unsafe] GetProcAddress(name: *const c_char) -> Pointer;
    GetCurrentContext() -> Pointer;
    QueryString(display: Pointer, name: i32) -> *const c_char;
    QueryContext(display: Pointer, context: Pointer, name: i32, value: &mut i32) -> u32;
    [unsafe] ChooseConfig(display: Pointer, list: *const i32, configs: &mut Pointer, room: i32,
        count: &mut i32) -> u32;
    BindAPI(api: i32) -> u32;
    [unsafe] CreateContext(display: Pointer, config: Pointer, share: Pointer, list: *const i32) -> Pointer;
    MakeCurrent(display: Pointer, draw: Pointer, read: Pointer, context: Pointer) -> u32;
    DestroyContext(display: Pointer, context: Pointer) -> u32;
    ReleaseThread() -> u32;
}

functions! {
    Glx, "glX":
    [unsafe] GetProcAddressARB(name: *const c_char) -> Pointer;
    GetCurrentContext() -> Pointer;
    [unsafe] QueryExtensionsString(display: Pointer, screen: i32) -> *const c_char;
    [unsafe] QueryContext(display: Pointer, context: Pointer, name: i32, value: &mut i32) -> i32;
    [unsafe] ChooseFBConfig(display: Pointer, screen: i32, list: *const i32, count: &mut i32) -> *mut Pointer;
    [unsafe] MakeContextCurrent(display: Pointer, draw: usize, read: usize, context: Pointer) -> i32;
    [unsafe] DestroyContext(display: Pointer, context: Pointer);
}

functions! {
    GlxCreation, "glX":
    [unsafe] CreateContextAttribsARB(display: Pointer, config: Pointer, share: Pointer, is_direct: i32,
        list: *const i32) -> Pointer;
}

/// Xlib's handlers for an error and for the closing of a display.
type Handler = Option<extern "C" fn(Pointer, Pointer) -> i32>;

functions! {
    Xlib, "X":
    [unsafe] Sync(display: Pointer, discard: i32) -> i32;
    [unsafe] Free(data: Pointer) -> i32;
    SetErrorHandler(handler: Handler) -> Handler;
    [unsafe] AddExtension(display: Pointer) -> *const i32;
    [unsafe] ESetCloseDisplay(display: Pointer, extension: i32, handler: Handler) -> Handler;
}

#[derive(Clone, Copy)]
pub enum Binding {
    Egl(Egl),
    Glx(Glx, Xlib),
}

/// clast's context, which is current on this thread until it is dropped.
pub struct Current {
    binding: Binding,
    pub display: Pointer,
    pub context: Pointer,
    /// It has Mesa's interface for exporting objects.
    pub exports: bool,
}

impl Binding {
    pub fn find(is_glx: bool) -> Result<Self> {
        // SAFETY: the libraries' functions have these types.
        let found = unsafe {
            match is_glx {
                false => library(c"libEGL.so.1")
                    .and_then(|find| Egl::load(find))
                    .map(Self::Egl),
                true => {
                    let glx = library(c"libGLX.so.0").or_else(|| library(c"libGL.so.1"));
                    let xlib = library(c"libX11.so.6").and_then(|find| Xlib::load(find));
                    (glx.and_then(|find| Glx::load(find)).zip(xlib))
                        .map(|(glx, xlib)| Self::Glx(glx, xlib))
                }
            }
        };
        let name = if is_glx { "GLX" } else { "EGL" };
        found.ok_or_else(|| Error::new(INVALID, format!("the application has not loaded {name}")))
    }

    pub fn function(&self, name: &CStr) -> Pointer {
        // SAFETY: the name is a C string.
        unsafe {
            match self {
                Self::Egl(egl) => egl.GetProcAddress(name.as_ptr()),
                Self::Glx(glx, _) => glx.GetProcAddressARB(name.as_ptr()),
            }
        }
    }

    /// Whether this thread has a context.
    pub fn has_context(&self) -> bool {
        let context = match self {
            Self::Egl(egl) => egl.GetCurrentContext(),
            Self::Glx(glx, _) => glx.GetCurrentContext(),
        };
        !context.is_null()
    }

    /// Makes a context that shares the target's objects, and needs no surface.
    ///
    /// # Safety
    ///
    /// An X display is open, and outlasts the result.
    pub unsafe fn enter(self, target: Target) -> Result<Current> {
        match self {
            Self::Egl(egl) => enter_egl(egl, target),
            // SAFETY: the caller's guarantee.
            Self::Glx(glx, xlib) => unsafe {
                ignoring_errors(xlib, target.display, || enter_glx(glx, xlib, target))
            },
        }
    }

    /// Has `XCloseDisplay` call `handler` before GLX lets go of the display.
    ///
    /// # Safety
    ///
    /// The display is open, and GLX has been used on it.
    pub unsafe fn before_closing(&self, display: Pointer, handler: Handler) {
        if let Self::Glx(_, xlib) = self {
            // SAFETY: the caller's guarantee. An extension's record starts with its number, and the
            // newest extension is closed first.
            unsafe {
                if let Some(&extension) = xlib.AddExtension(display).as_ref() {
                    xlib.ESetCloseDisplay(display, extension, handler);
                }
            }
        }
    }
}

fn enter_egl(
    egl: Egl,
    Target {
        display,
        context: shared,
        ..
    }: Target,
) -> Result<Current> {
    const NONE: i32 = 0x3038;
    const CONFIG_ID: i32 = 0x3028;
    const EXTENSIONS: i32 = 0x3055;
    const MAJOR: i32 = 0x3098;
    const MINOR: i32 = 0x30FB;
    const OPENGL_ES: i32 = 0x30A0;
    const OPENGL: i32 = 0x30A2;
    /// Contexts that share must agree on this, which OpenGL and OpenGL ES name differently.
    const RESET_STRATEGY: [i32; 2] = [0x31BD, 0x3138];
    const LOSE_CONTEXT: i32 = 0x31BF;

    let extensions = egl.QueryString(display, EXTENSIONS);
    ensure!(
        !extensions.is_null(),
        INVALID,
        "{display:p} is not an initialized EGL display"
    );
    // SAFETY: it is a C string, and lasts as long as the display.
    let exports = unsafe { text(extensions) }.contains("EGL_MESA_gl_interop");
    let (mut apis, mut config) = (vec![OPENGL, OPENGL_ES], null_mut());
    if !shared.is_null() {
        let query = |name| answer(|value| _ = egl.QueryContext(display, shared, name, value));
        let api = query(CLIENT_TYPE);
        apis.retain(|&one| one == api);
        ensure!(
            !apis.is_empty(),
            INVALID,
            "{shared:p} is not a GL context of the EGL display"
        );
        if let id @ 1.. = query(CONFIG_ID) {
            // SAFETY: the list ends, and there is room for one configuration.
            unsafe {
                egl.ChooseConfig(
                    display,
                    [CONFIG_ID, id, NONE].as_ptr(),
                    &mut config,
                    1,
                    &mut 0,
                )
            };
        }
    }
    let attempts = apis.into_iter().flat_map(|api| {
        let strategy = RESET_STRATEGY[usize::from(api == OPENGL_ES)];
        [NONE, strategy].map(|name| (api, [MAJOR, 3, MINOR, 1, name, LOSE_CONTEXT, NONE]))
    });
    for (api, list) in attempts.filter(|&(api, _)| egl.BindAPI(api) != 0) {
        // SAFETY: the list ends.
        let context = unsafe { egl.CreateContext(display, config, shared, list.as_ptr()) };
        if !context.is_null() {
            let current = Current {
                binding: Binding::Egl(egl),
                display,
                context,
                exports,
            };
            if egl.MakeCurrent(display, null_mut(), null_mut(), context) != 0 {
                return Ok(current);
            }
        }
        log::debug!("EGL gives no context for API {api:#x} with {list:x?}");
    }
    bail!(
        INVALID,
        "EGL gives no second context of version 3.1 that works without a surface"
    )
}

/// # Safety
///
/// As for [`Binding::enter`].
unsafe fn enter_glx(
    glx: Glx,
    xlib: Xlib,
    Target {
        display,
        context: shared,
        ..
    }: Target,
) -> Result<Current> {
    const SCREEN: i32 = 0x800C;
    const MAJOR: i32 = 0x2091;
    const MINOR: i32 = 0x2092;
    const RESET_STRATEGY: i32 = 0x8256;
    const LOSE_CONTEXT: i32 = 0x8252;

    let (binding, mut screen, mut count) = (Binding::Glx(glx, xlib), 0, 0);
    // SAFETY: the caller's guarantee. Each list ends, and GLX checks the context.
    unsafe {
        let is_valid = glx.QueryContext(display, shared, SCREEN, &mut screen) == 0;
        ensure!(is_valid, INVALID, "{shared:p} is not a GLX context");
        let exports =
            text(glx.QueryExtensionsString(display, screen)).contains("GLX_MESA_gl_interop");
        let configs = glx.ChooseFBConfig(display, screen, null(), &mut count);
        let (Some(&config), Some(creation)) = (
            configs.as_ref(),
            GlxCreation::load(|name| binding.function(name)),
        ) else {
            bail!(INVALID, "GLX cannot make contexts of OpenGL 3");
        };
        xlib.Free(configs.cast());
        for name in [0, RESET_STRATEGY] {
            let list = [MAJOR, 3, MINOR, 1, name, LOSE_CONTEXT, 0];
            let context =
                creation.CreateContextAttribsARB(display, config, shared, 1, list.as_ptr());
            if context.is_null() {
                continue;
            }
            if glx.MakeContextCurrent(display, 0, 0, context) != 0 {
                return Ok(Current {
                    binding,
                    display,
                    context,
                    exports,
                });
            }
            glx.DestroyContext(display, context);
        }
    }
    bail!(
        INVALID,
        "GLX gives no second context of version 3.1 that works without a window"
    )
}

/// Xlib's own handler ends the process at an error.
///
/// # Safety
///
/// The display is open.
unsafe fn ignoring_errors<T>(xlib: Xlib, display: Pointer, work: impl FnOnce() -> T) -> T {
    static HANDLER: Mutex<()> = Mutex::new(());
    extern "C" fn ignore(_: Pointer, _: Pointer) -> i32 {
        0
    }
    let _handler = HANDLER.lock();
    // SAFETY: the caller's guarantee.
    let deliver_errors = || unsafe { xlib.Sync(display, 0) };
    deliver_errors();
    let earlier = xlib.SetErrorHandler(Some(ignore));
    let outcome = work();
    deliver_errors();
    xlib.SetErrorHandler(earlier);
    outcome
}

impl Current {
    pub fn binding(&self) -> Binding {
        self.binding
    }

    /// Whether its display is still open. EGL keeps a context that is current when its display is
    /// terminated, but the application may since have closed the connection that it relies on.
    pub fn is_usable(&self) -> bool {
        match self.binding {
            Binding::Egl(egl) => {
                egl.QueryContext(self.display, self.context, CLIENT_TYPE, &mut 0) != 0
            }
            Binding::Glx(..) => true,
        }
    }
}

impl Drop for Current {
    fn drop(&mut self) {
        let Self {
            display, context, ..
        } = *self;
        match self.binding {
            Binding::Egl(egl) => {
                egl.DestroyContext(display, context);
                egl.MakeCurrent(display, null_mut(), null_mut(), null_mut());
                egl.ReleaseThread();
            }
            // SAFETY: guaranteed to `enter`.
            Binding::Glx(glx, _) => unsafe {
                glx.MakeContextCurrent(display, 0, 0, null_mut());
                glx.DestroyContext(display, context);
            },
        }
    }
}
