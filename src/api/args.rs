//! The shapes in which C passes arguments.

use std::sync::Arc;

use crate::cl::*;
use crate::error::{Result, ensure};
use crate::registry::Object;
use crate::runtime::context::Context;
use crate::runtime::device::Device;

/// An array that is passed as a pointer and a count; empty if the pointer is null.
///
/// # Safety
///
/// `start` is null, or points to `count` values that stay unchanged for `'a`.
pub unsafe fn array<'a, T>(start: *const T, count: impl TryInto<usize>) -> &'a [T] {
    match count.try_into() {
        // SAFETY: the caller's guarantee.
        Ok(count @ 1..) if !start.is_null() => unsafe { std::slice::from_raw_parts(start, count) },
        _ => &[],
    }
}

/// The same for the parameter `name`, which must be null exactly if its count is 0.
///
/// # Safety
///
/// As for [`array`].
pub unsafe fn list<'a, T>(name: &str, start: *const T, count: cl_uint) -> Result<&'a [T]> {
    ensure!(
        start.is_null() == (count == 0),
        CL_INVALID_VALUE,
        "{name} is {start:p}, but its length is {count}"
    );
    // SAFETY: the caller's guarantee.
    Ok(unsafe { array(start, count) })
}

/// The object behind `handle`, whose `owner` must be `context`.
#[inline]
pub fn member<T: Object>(
    context: &Arc<Context>,
    handle: *mut c_void,
    owner: impl FnOnce(&T) -> &Arc<Context>,
) -> Result<Arc<T>> {
    let object = T::from_handle(handle)?;
    ensure!(
        Arc::ptr_eq(owner(&object), context),
        CL_INVALID_CONTEXT,
        "{} {handle:p} belongs to another context",
        T::KIND.name()
    );
    Ok(object)
}

/// Fills an optional output.
///
/// # Safety
///
/// `place` is null or valid for writing.
pub unsafe fn store<T>(place: *mut T, value: T) {
    if !place.is_null() {
        // SAFETY: the caller's guarantee.
        unsafe { place.write_unaligned(value) };
    }
}

/// A list of names and values that ends with 0.
pub struct Properties<T>(Vec<T>);

impl<T: Copy + Default + PartialEq + std::fmt::LowerHex> Properties<T> {
    /// Copies the list. A name that is given twice is an error with the code `repeated`.
    ///
    /// # Safety
    ///
    /// `list` is null, or points to a list that ends.
    pub unsafe fn read(list: *const T, repeated: cl_int) -> Result<Self> {
        let mut properties = Self(Vec::new());
        if list.is_null() {
            return Ok(properties);
        }
        loop {
            // SAFETY: the list has not ended yet.
            let name = unsafe { *list.add(properties.0.len()) };
            let is_new = properties.pairs().all(|(known, _)| known != name);
            ensure!(is_new, repeated, "property {name:#x} is given twice");
            properties.0.push(name);
            if name == T::default() {
                return Ok(properties);
            }
            // SAFETY: a value follows each name.
            properties.0.push(unsafe { *list.add(properties.0.len()) });
        }
    }

    pub fn pairs(&self) -> impl Iterator<Item = (T, T)> {
        self.0.chunks_exact(2).map(|pair| (pair[0], pair[1]))
    }

    /// The list as it was given, for the query that returns it.
    pub fn into_list(self) -> Vec<T> {
        self.0
    }
}

/// Reads a list of properties some of whose values are lists themselves.
pub struct PropertyReader {
    start: *const u64,
    read: Vec<u64>,
}

impl PropertyReader {
    /// # Safety
    ///
    /// The list lasts as long as the reader, which is asked for nothing beyond its end.
    pub unsafe fn new(start: *const u64) -> Self {
        let read = Vec::new();
        Self { start, read }
    }

    pub fn value(&mut self) -> u64 {
        // SAFETY: guaranteed to `new`.
        let value = unsafe { *self.start.add(self.read.len()) };
        self.read.push(value);
        value
    }

    /// The values up to the next 0.
    pub fn values(&mut self) -> Vec<u64> {
        std::iter::from_fn(|| Some(self.value()).filter(|&value| value != 0)).collect()
    }

    /// The same as devices, which must be the context's.
    pub fn devices(&mut self, context: &Context) -> Result<Vec<Arc<Device>>> {
        let device = |handle: u64| {
            let device =
                Device::from_handle(std::ptr::with_exposed_provenance_mut(handle as usize))?;
            context.position(&device).map(|_| device)
        };
        self.values().into_iter().map(device).collect()
    }

    pub fn into_list(self) -> Vec<u64> {
        self.read
    }
}
