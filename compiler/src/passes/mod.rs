//! Analyses and rewrites of the IR.

mod access;
mod dead;
mod memory;
mod provenance;
mod storage;
pub mod structure;

pub use dead::remove_dead_code;
pub use memory::lower_memory;
