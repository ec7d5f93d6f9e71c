//! The OpenCL objects, and the work behind each call.

mod cache;
pub mod compiler;
pub mod context;
pub mod device;
pub mod engine;
pub mod platform;
pub mod program;
