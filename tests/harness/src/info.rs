//! The answers to `clGet*Info`.

use std::ffi::c_void;
use std::ptr::null_mut;

use opencl_sys::{CL_SUCCESS, cl_int};

/// Calls a query for its size and then its value, as in
/// `try_info!(clGetDeviceInfo(cl.device, CL_DEVICE_NAME))`, and gives a `Result<Info, cl_int>`.
#[macro_export]
macro_rules! try_info {
    ($query:ident($($argument:expr),+ $(,)?)) => {{
        $crate::Info::ask(|size, value, size_ret| {
            #[allow(unused_unsafe, clippy::macro_metavars_in_unsafe)]
            // SAFETY: `ask` passes room for `size` bytes.
            unsafe { $query($($argument,)+ size, value, size_ret) }
        })
    }};
}

/// [`try_info!`] for a query that must succeed.
#[macro_export]
macro_rules! info {
    ($($call:tt)+) => {
        $crate::try_info!($($call)+).expect(stringify!($($call)+))
    };
}

#[derive(Debug, PartialEq, Eq)]
pub struct Info(pub Vec<u8>);

impl Info {
    pub fn ask(query: impl Fn(usize, *mut c_void, *mut usize) -> cl_int) -> Result<Self, cl_int> {
        let check = |code| {
            if code == CL_SUCCESS {
                Ok(())
            } else {
                Err(code)
            }
        };
        let mut size = 0;
        check(query(0, null_mut(), &mut size))?;
        let mut bytes = vec![0u8; size];
        if size > 0 {
            check(query(size, bytes.as_mut_ptr().cast(), null_mut()))?;
        }
        Ok(Self(bytes))
    }

    /// The answer as one `T`, which must be plain data of the answer's size.
    #[track_caller]
    pub fn get<T: Copy>(&self) -> T {
        assert_eq!(self.0.len(), size_of::<T>(), "the answer's size");
        self.list()[0]
    }

    #[track_caller]
    pub fn list<T: Copy>(&self) -> Vec<T> {
        assert_eq!(self.0.len() % size_of::<T>(), 0, "the answer's size");
        let count = self.0.len() / size_of::<T>();
        let mut list = Vec::<T>::with_capacity(count);
        // SAFETY: the list has room for all the bytes, and tests ask for plain data.
        unsafe {
            (list.as_mut_ptr().cast::<u8>()).copy_from(self.0.as_ptr(), self.0.len());
            list.set_len(count);
        }
        list
    }

    #[track_caller]
    pub fn text(&self) -> String {
        let text = self.0.strip_suffix(&[0]).expect("a terminated string");
        String::from_utf8_lossy(text).into_owned()
    }
}
