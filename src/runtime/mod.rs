//! The OpenCL objects, and the work behind each call.

pub mod ahead;
mod cache;
pub mod check;
pub mod command_buffer;
pub mod compiler;
pub mod context;
pub mod device;
pub mod engine;
pub mod event;
pub mod gl;
pub mod kernel;
pub mod launch;
mod leases;
pub mod memory;
mod neighbours;
pub mod platform;
pub mod pool;
pub mod printf;
pub mod program;
pub mod queue;
pub mod resident;
pub mod sampler;
pub mod semaphore;
mod sources;
pub mod thread;
