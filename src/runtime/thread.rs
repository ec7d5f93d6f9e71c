//! The driver's own threads.
//!
//! They are bare POSIX threads. Starting one of the standard library's takes the dynamic loader's
//! lock, which a plug-in's destructor holds while it calls OpenCL. They block every signal that is
//! sent to the process, since those are the application's.

use std::ffi::{CStr, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, SystemTime};

use crate::cl::CL_OUT_OF_HOST_MEMORY;
use crate::error::{Result, bail};
use crate::process::{BlockedSignals, DefaultFloatMode};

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
    let body: Body = Box::new(move || {
        // SAFETY: the name is a C string, and the thread is this one.
        unsafe { libc::pthread_setname_np(libc::pthread_self(), name.as_ptr()) };
        body();
    });
    let body = Box::into_raw(Box::new(body));
    let mut thread = 0;
    let _signals = BlockedSignals::enter();
    // SAFETY: the new thread owns `body`; if there is no new thread, the box is still ours.
    unsafe {
        let code = libc::pthread_create(&mut thread, std::ptr::null(), start, body.cast());
        if code != 0 {
            drop(Box::from_raw(body));
            let cause = std::io::Error::from_raw_os_error(code);
            bail!(CL_OUT_OF_HOST_MEMORY, "cannot start a thread: {cause}");
        }
    }
    Ok(Thread(thread))
}

/// A thread's first wait on a `parking_lot` lock takes the dynamic loader's. Call this before the
/// thread holds anything that a destructor run by `dlclose` could be waiting for.
pub fn prepare_to_wait() {
    parking_lot::Condvar::new().wait_for(&mut parking_lot::Mutex::new(()).lock(), Duration::ZERO);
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
