//! What the application hands over to be called back with.

use std::ffi::{CString, c_char};

use parking_lot::Mutex;

use crate::cl::c_void;

/// A callback's `user_data`.
#[derive(Clone, Copy, Debug)]
pub struct UserData(pub *mut c_void);

// SAFETY: the driver only hands the pointer back, and OpenCL lets callbacks run on any thread.
unsafe impl Send for UserData {}
// SAFETY: as for `Send`.
unsafe impl Sync for UserData {}

/// Takes an object's handle and the `user_data`.
pub type ObjectCallback = unsafe extern "C" fn(*mut c_void, *mut c_void);

/// An object's destructor callbacks.
#[derive(Default)]
pub struct Destructors(Mutex<Vec<(ObjectCallback, UserData)>>);

impl Destructors {
    /// # Safety
    ///
    /// The function can be called with the object's handle and `user_data`, on any thread.
    pub unsafe fn push(&self, function: ObjectCallback, user_data: *mut c_void) {
        self.0.lock().push((function, UserData(user_data)));
    }

    /// Calls each once, the latest first.
    pub fn run(&mut self, handle: *mut c_void) {
        for (function, user_data) in self.0.get_mut().drain(..).rev() {
            crate::lock::assert_none_held();
            // SAFETY: guaranteed to `push`.
            unsafe { function(handle, user_data.0) };
        }
    }
}

/// Takes a message, private data with its size, and the `user_data`.
pub type ErrorCallback = unsafe extern "C" fn(*const c_char, *const c_void, usize, *mut c_void);

/// A context's callback for errors.
pub struct Notifier(ErrorCallback, UserData);

impl Notifier {
    /// # Safety
    ///
    /// The function can be called with a message and `user_data`, on any thread.
    pub unsafe fn new(function: ErrorCallback, user_data: *mut c_void) -> Self {
        Self(function, UserData(user_data))
    }

    pub fn notify(&self, message: &str) {
        let message = CString::new(message.replace('\0', "")).unwrap_or_default();
        // SAFETY: guaranteed to `new`.
        unsafe { self.0(message.as_ptr(), std::ptr::null(), 0, self.1.0) };
    }
}
