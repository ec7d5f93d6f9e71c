//! OpenCL's C types and constants.

pub use std::ffi::{c_char, c_void};

pub use opencl_sys::*;
