//! What the driver and the compiler exchange and store. They share nothing else.

pub mod shader;
pub mod signature;
pub mod target;
