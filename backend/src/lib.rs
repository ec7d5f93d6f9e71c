//! The back end: from one kernel in clast's own IR to Vulkan SPIR-V.
//!
//! [`legalize`] runs the passes, and [`emit`] writes the result as a shader.

#![forbid(unsafe_code)]

mod error;
pub mod id;
pub mod ir;
pub mod passes;
mod spirv;

pub use error::{Error, Location};
pub use passes::legalize;
pub use spirv::emit;
