//! The driver's own threads.
//!
//! They are bare POSIX threads, since one of the standard library's ends the process if it starts
//! without memory. They block every signal that is sent to the process, since those are the
//! application's.

use std::ffi::{CStr, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, SystemTime};

use parking_lot::Mutex;

use crate::cl::CL_OUT_OF_HOST_MEMORY;
use crate::error::{Result, bail};
use crate::process::{self, BlockedSignals, DefaultFloatMode};

const JOIN_PATIENCE: Duration = Duration::from_millis(200);

type Body = Box<dyn FnOnce() + Send>;

/// Dropping it lets the thread run on.
pub struct Thread(libc::pthread_t);

/// `name` has at most 15 bytes.
pub fn spawn(name: &'static CStr, body: impl FnOnce() + Send + 'static) -> Result<Thread> {
    extern "C" fn start(body: *mut c_void) -> *mut c_void {
        // SAFETY: `spawn` gave this thread the box.
        let body = unsafe { Box::from_raw(body.cast::<Body>()) };
        let _mode = DefaultFloatMode::enter();
        if catch_unwind(AssertUnwindSafe(body)).is_err() {
            log::error!("one of clast's threads has panicked");
        }
        std::ptr::null_mut()
    }
    // The body stays here unless the thread can run it, since dropping it may need thread-locals.
    let shared = Arc::new((Mutex::new(Some(body)), OnceLock::new()));
    let theirs = shared.clone();
    let first: Body = Box::new(move || {
        let body = (process::thread::prepare().then(|| theirs.0.lock().take())).flatten();
        let _ = theirs.1.set(body.is_some());
        if let Some(body) = body {
            // SAFETY: the name is a C string, and the thread is this one.
            unsafe { libc::pthread_setname_np(libc::pthread_self(), name.as_ptr()) };
            body();
        }
    });
    let first = Box::into_raw(Box::new(first));
    let mut thread = 0;
    let _signals = BlockedSignals::enter();
    // SAFETY: the new thread owns `first`; if there is no new thread, the box is still ours.
    unsafe {
        let code = libc::pthread_create(&mut thread, std::ptr::null(), start, first.cast());
        if code != 0 {
            drop(Box::from_raw(first));
            let cause = std::io::Error::from_raw_os_error(code);
            bail!(CL_OUT_OF_HOST_MEMORY, "cannot start a thread: {cause}");
        }
    }
    let thread = Thread(thread);
    if !shared.1.wait() {
        drop(shared.0.lock().take());
        bail!(
            CL_OUT_OF_HOST_MEMORY,
            "cannot start a thread: the heap is exhausted"
        );
    }
    Ok(thread)
}

impl Thread {
    pub fn is_current(&self) -> bool {
        // SAFETY: the call has no precondition.
        self.0 == unsafe { libc::pthread_self() }
    }

    /// Gives a thread that was told to stop a moment to end.
    pub fn join_briefly(self) {
        if self.is_current() {
            return;
        }
        let deadline = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default() + JOIN_PATIENCE;
        let deadline = libc::timespec {
            tv_sec: deadline.as_secs() as _,
            tv_nsec: deadline.subsec_nanos() as _,
        };
        // SAFETY: the thread was neither joined nor detached, and a join is not followed by either.
        if unsafe { libc::pthread_timedjoin_np(self.0, std::ptr::null_mut(), &deadline) } == 0 {
            std::mem::forget(self);
        }
    }
}

impl Drop for Thread {
    fn drop(&mut self) {
        // SAFETY: the thread was neither joined nor detached.
        unsafe { libc::pthread_detach(self.0) };
    }
}
