//! Mesa's interface for exporting a buffer as a dma-buf, in its version 1.

use std::os::fd::{FromRawFd, OwnedFd};

use super::api::{ARRAY_BUFFER, Pointer, functions};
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
    Interop, "":
    [unsafe] Export(display: Pointer, context: Pointer, question: &mut Question, answer: &mut Answer) -> i32;
}

/// The dma-buf that holds a buffer, and where that starts in it. Intel's driver refuses a small one.
///
/// Flushing the object through this interface would move it to memory of its own, but the
/// application's context, where it may be bound, would not hear of that.
pub(super) fn export(current: &Current, buffer: u32) -> Option<(OwnedFd, u64)> {
    let binding = current.exports.then(|| current.binding())?;
    let name = match binding {
        Binding::Egl(_) => c"eglGLInteropExportObjectMESA",
        Binding::Glx(..) => c"glXGLInteropExportObjectMESA",
    };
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
    // SAFETY: the function has this type, the context is alive, and a descriptor is the caller's.
    unsafe {
        let interop = Interop::load(|_| binding.function(name))?;
        let code = interop.Export(current.display, current.context, &mut question, &mut answer);
        (code == 0 && answer.descriptor >= 0).then(|| {
            (
                OwnedFd::from_raw_fd(answer.descriptor),
                answer.offset as u64,
            )
        })
    }
}
