//! The OpenCL objects, and the work behind each call.

pub mod engine;
