//! Analyses and rewrites of the IR.

mod access;
mod dead;
mod escapes;
mod memory;
mod provenance;
mod storage;
pub mod structure;
mod unroll;

pub use dead::remove_dead_code;
pub use memory::lower_memory;
pub use unroll::hint_unrolling;
