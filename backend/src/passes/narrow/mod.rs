//! Does without 8-bit and 16-bit types where the device lacks them, in buffers or altogether.

mod accesses;
mod arithmetic;

pub use self::accesses::widen_accesses;
pub use self::arithmetic::widen_arithmetic;
