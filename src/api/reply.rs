//! The answer to an info query.

use std::marker::PhantomData;

use super::args::store;
use crate::cl::*;
use crate::error::{Error, Result, ensure};

/// Where the application wants the answer, and its size.
pub struct Reply<'a> {
    capacity: usize,
    value: *mut c_void,
    size_ret: *mut usize,
    call: PhantomData<&'a mut [u8]>,
}

impl Reply<'_> {
    /// # Safety
    ///
    /// Each pointer is null or valid for writing, `value` for `capacity` bytes.
    pub unsafe fn new(capacity: usize, value: *mut c_void, size_ret: *mut usize) -> Self {
        Self {
            capacity,
            value,
            size_ret,
            call: PhantomData,
        }
    }

    pub fn put<T: Copy>(self, value: T) -> Result<()> {
        self.put_slice(&[value])
    }

    pub fn put_bool(self, value: bool) -> Result<()> {
        self.put::<cl_bool>(value.into())
    }

    /// Answers with the text and a NUL.
    pub fn put_str(self, text: impl AsRef<[u8]>) -> Result<()> {
        self.put_slice(&[text.as_ref(), &[0]].concat())
    }

    pub fn put_slice<T: Copy>(self, values: &[T]) -> Result<()> {
        let size = size_of_val(values);
        if let Some(place) = self.reserve(size)? {
            // SAFETY: `reserve` checked that `size` bytes fit.
            unsafe { std::ptr::copy_nonoverlapping(values.as_ptr().cast::<u8>(), place, size) };
        }
        Ok(())
    }

    /// Reports the answer's size, and returns room for it if the application gave any.
    pub fn reserve(self, size: usize) -> Result<Option<*mut u8>> {
        let (wanted, capacity) = (!self.value.is_null(), self.capacity);
        ensure!(
            !wanted || capacity >= size,
            CL_INVALID_VALUE,
            "the answer takes {size} bytes, but param_value_size is {capacity}"
        );
        // SAFETY: guaranteed to `new`.
        unsafe { store(self.size_ret, size) };
        Ok(wanted.then_some(self.value.cast()))
    }
}

pub fn unknown_query(name: cl_uint) -> Error {
    Error::new(CL_INVALID_VALUE, format!("unknown param_name {name:#x}"))
}
