//! The answer to an info query.

use std::marker::PhantomData;
use std::sync::Arc;

use super::args::store;
use crate::cl::*;
use crate::error::{Error, Result, ensure};
use crate::registry::Object;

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

    /// The size of the room for the answer, if the application gave any.
    pub fn capacity(&self) -> Option<usize> {
        (!self.value.is_null()).then_some(self.capacity)
    }

    pub fn put<T: Copy>(self, value: T) -> Result<()> {
        self.put_slice(&[value])
    }

    pub fn put_bool(self, value: bool) -> Result<()> {
        self.put::<cl_bool>(value.into())
    }

    pub fn put_handles(self, objects: &[Arc<impl Object>]) -> Result<()> {
        let handles: Vec<*mut c_void> = objects.iter().map(|object| object.handle()).collect();
        self.put_slice(&handles)
    }

    /// Answers with the text and a NUL.
    pub fn put_str(self, text: impl AsRef<[u8]>) -> Result<()> {
        let text = text.as_ref();
        if let Some(place) = self.reserve(text.len() + 1)? {
            // SAFETY: `reserve` checked that the text and a NUL fit.
            unsafe {
                place.copy_from_nonoverlapping(text.as_ptr(), text.len());
                place.add(text.len()).write(0);
            }
        }
        Ok(())
    }

    pub fn put_slice<T: Copy>(self, values: &[T]) -> Result<()> {
        let size = size_of_val(values);
        if let Some(place) = self.reserve(size)? {
            // SAFETY: `reserve` checked that `size` bytes fit.
            unsafe { std::ptr::copy_nonoverlapping(values.as_ptr().cast::<u8>(), place, size) };
        }
        Ok(())
    }

    /// Fills the room with zeros, in place of an answer.
    pub fn clear(self) {
        if let Some(capacity) = self.capacity() {
            // SAFETY: guaranteed to `new`.
            unsafe { self.value.cast::<u8>().write_bytes(0, capacity) };
        }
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

/// The bitfield that has each flag whose condition holds.
pub fn flags(table: &[(cl_bitfield, bool)]) -> cl_bitfield {
    let present = table.iter().filter(|(_, is_present)| *is_present);
    present.fold(0, |all, (flag, _)| all | flag)
}

pub fn unknown_query(name: cl_uint) -> Error {
    /// Khronos gives these names to vendors. Applications try them on every device.
    const VENDORS: std::ops::Range<cl_uint> = 0x4000..0x5000;
    Error::new(CL_INVALID_VALUE, format!("unknown param_name {name:#x}"))
        .routine_if(VENDORS.contains(&name))
}

/// Where the application wants a list of handles, and its length.
pub struct HandleList {
    capacity: usize,
    handles: *mut *mut c_void,
    count_ret: *mut cl_uint,
}

impl HandleList {
    /// # Safety
    ///
    /// Each pointer is null or valid for writing, `handles` for `capacity` values.
    pub unsafe fn new(
        capacity: cl_uint,
        handles: *mut *mut c_void,
        count_ret: *mut cl_uint,
    ) -> Result<Self> {
        if handles.is_null() {
            ensure!(
                !count_ret.is_null(),
                CL_INVALID_VALUE,
                "both outputs are null"
            );
        } else {
            ensure!(capacity > 0, CL_INVALID_VALUE, "num_entries is 0");
        }
        Ok(Self {
            capacity: if handles.is_null() {
                0
            } else {
                capacity as usize
            },
            handles,
            count_ret,
        })
    }

    /// Answers with the length, and as many handles as fit.
    pub fn put(self, handles: &[*mut c_void]) {
        // SAFETY: guaranteed to `new`.
        unsafe {
            store(self.count_ret, handles.len() as cl_uint);
            for (index, handle) in handles.iter().take(self.capacity).enumerate() {
                store(self.handles.add(index), *handle);
            }
        }
    }
}
