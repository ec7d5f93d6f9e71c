//! What the application hands over to be called back with.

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
    pub fn push(&self, function: ObjectCallback, user_data: *mut c_void) {
        self.0.lock().push((function, UserData(user_data)));
    }

    /// Calls each once, the latest first.
    pub fn run(&mut self, handle: *mut c_void) {
        for (function, user_data) in self.0.get_mut().drain(..).rev() {
            // SAFETY: the application registered the function to be called with these values.
            unsafe { function(handle, user_data.0) };
        }
    }
}
