//! What the shims that `#[entry_point]` writes have in common.

use std::panic::{AssertUnwindSafe, catch_unwind};

use super::args::store;
use crate::cl::*;
use crate::error::{Error, Result};
use crate::process::{self, DefaultFloatMode, Uncancellable, reserve};
use crate::trace;

pub struct EntryPoint {
    name: &'static str,
    address: *mut c_void,
}

// SAFETY: the address is that of a function.
unsafe impl Sync for EntryPoint {}

impl EntryPoint {
    pub const fn new(name: &'static str, address: *mut c_void) -> Self {
        Self { name, address }
    }
}

/// The address of the entry point with this C name.
pub fn find(name: &[u8]) -> Option<*mut c_void> {
    // The linker defines these around the section in which each shim lists itself.
    unsafe extern "C" {
        static __start_clast_entry_points: u8;
        static __stop_clast_entry_points: u8;
    }
    let start = (&raw const __start_clast_entry_points).cast::<EntryPoint>();
    let bytes = (&raw const __stop_clast_entry_points).addr() - start.addr();
    // SAFETY: the section holds nothing but immutable `EntryPoint` statics.
    let all = unsafe { std::slice::from_raw_parts(start, bytes / size_of::<EntryPoint>()) };
    let found = all.iter().find(|entry| entry.name.as_bytes() == name)?;
    Some(found.address)
}

/// Runs an entry point: no panic leaves it, and a failure is logged.
#[inline]
pub fn call<T>(name: &str, body: impl FnOnce() -> Result<T>) -> Result<T> {
    let _state = (Uncancellable::enter(), DefaultFloatMode::enter());
    let result = if process::is_forked_child() {
        let cause = "the process was forked after its first use of OpenCL";
        Err(Error::new(CL_OUT_OF_RESOURCES, cause))
    } else if !process::thread::prepare() || (reserve::is_short() && !winds_down(name)) {
        Err(Error::new(CL_OUT_OF_HOST_MEMORY, "the heap is exhausted"))
    } else {
        catch_unwind(AssertUnwindSafe(|| trace::timed("api", name, body))).unwrap_or_else(|_| {
            let cause = "clast has a bug; please report the panic above";
            Err(Error::new(CL_OUT_OF_RESOURCES, cause))
        })
    };
    result.inspect_err(|error| log_failure(name, error))
}

/// Whether the call is allowed while the heap is exhausted. Such a call keeps no memory, and an
/// application may need it in order to free some.
#[cold]
fn winds_down(name: &str) -> bool {
    const STARTS: [&str; 12] = [
        "clEnqueueSVMFree",
        "clFinish",
        "clFlush",
        "clGet",
        "clMemBlockingFree",
        "clMemFree",
        "clRelease",
        "clRetain",
        "clSVMFree",
        "clSetUserEventStatus",
        "clUnload",
        "clWaitForEvents",
    ];
    STARTS.iter().any(|start| name.starts_with(start))
}

#[cold]
fn log_failure(name: &str, error: &Error) {
    match error.is_routine() {
        true => log::info!("{name}: {error}"),
        false => log::warn!("{name}: {error}"),
    }
}

#[inline]
pub fn code<T>(result: &Result<T>) -> cl_int {
    result.as_ref().map_or_else(Error::code, |_| CL_SUCCESS)
}

/// Stores the code and returns the value, or null.
///
/// # Safety
///
/// `errcode_ret` is null or valid for writing.
#[inline]
pub unsafe fn value<T: Default>(result: Result<T>, errcode_ret: *mut cl_int) -> T {
    // SAFETY: the caller's guarantee.
    unsafe { store(errcode_ret, code(&result)) };
    result.unwrap_or_default()
}

/// Defines the entry points that retain and release one kind of object.
macro_rules! counted {
    ($object:ty, $retain:ident, $release:ident) => {
        #[entry_point($retain)]
        fn retain(handle: *mut c_void) -> Result<()> {
            <$object>::retain(handle)
        }

        #[entry_point($release)]
        fn release(handle: *mut c_void) -> Result<()> {
            <$object>::release(handle)
        }
    };
}

pub(super) use counted;
