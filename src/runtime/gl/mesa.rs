//! Mesa's interface for exporting a buffer as a dma-buf, in its version 1.

use std::ffi::{CStr, CString};
use std::os::fd::{FromRawFd, OwnedFd};
use std::ptr::null_mut;

use super::api::{ARRAY_BUFFER, Gl, Pointer, functions};
use super::binding::{Binding, Current};

#[repr(C)]
#[derive(Default)]
pub struct Question {
    version: u32,
    target: u32,
    name: u32,
    level: u32,
    /// 0 is reading and writing.
    access: u32,
    driver_bytes: u32,
    driver_data: usize,
}

#[repr(C)]
#[derive(Default)]
pub struct Answer {
    version: u32,
    descriptor: i32,
    internal_format: u32,
    offset: isize,
    size: isize,
    view: [u32; 4],
    driver_bytes: u32,
}

functions! {
    Interop, "GLInterop":
    [unsafe] FlushObjectsMESA(display: Pointer, context: Pointer, count: u32, questions: &mut Question,
        fence: Pointer) -> i32;
    [unsafe] ExportObjectMESA(display: Pointer, context: Pointer, question: &mut Question, answer: &mut Answer) -> i32;
}

/// The dma-buf that holds a buffer, and where that starts in it.
pub(super) fn export(gl: &Gl, current: &Current, buffer: u32) -> Option<(OwnedFd, u64)> {
    let binding = current.exports.then(|| current.binding())?;
    let prefix: &[u8] = match binding {
        Binding::Egl(_) => b"egl",
        Binding::Glx(..) => b"glX",
    };
    let find = |name: &CStr| {
        let name = CString::new([prefix, name.to_bytes()].concat());
        name.map_or(null_mut(), |name| binding.function(&name))
    };
    let (display, context) = (current.display, current.context);
    let mut question = Question {
        version: 1,
        target: ARRAY_BUFFER,
        name: buffer,
        ..Question::default()
    };
    let mut answer = Answer {
        version: 1,
        descriptor: -1,
        ..Answer::default()
    };
    // SAFETY: the functions have these types, the context is alive, and a descriptor is the caller's.
    unsafe {
        let interop = Interop::load(find)?;
        // Intel's driver moves a small buffer to memory of its own only now, and cannot export it before.
        if interop.FlushObjectsMESA(display, context, 1, &mut question, null_mut()) != 0 {
            return None;
        }
        let code = interop.ExportObjectMESA(display, context, &mut question, &mut answer);
        gl.Finish();
        (code == 0 && answer.descriptor >= 0).then(|| {
            (
                OwnedFd::from_raw_fd(answer.descriptor),
                answer.offset as u64,
            )
        })
    }
}
