//! Ends a process that ran with `CLAST_CHECK`: with a summary, and with status 1 after a finding.

use std::ffi::{c_int, c_void};

use crate::process;
use crate::runtime::check::journal;

unsafe extern "C" {
    /// Unlike `atexit`, it does not tie the handler to this library's own destructors.
    safe fn on_exit(handler: extern "C" fn(c_int, *mut c_void), argument: *mut c_void) -> c_int;
}

/// A destructor function runs after the application's exit handlers, which may still launch kernels.
#[used]
#[unsafe(link_section = ".fini_array")]
static SUM_UP: extern "C" fn() = sum_up;

extern "C" fn sum_up() {
    if !process::is_forked_child() && journal::close() {
        // That runs once every library's destructors have.
        on_exit(fail, std::ptr::null_mut());
    }
}

extern "C" fn fail(_status: c_int, _: *mut c_void) {
    // SAFETY: glibc lets a handler call `exit`. It goes on with the remaining handlers, flushes the
    // streams, and ends with the new status.
    unsafe { libc::exit(1) }
}
