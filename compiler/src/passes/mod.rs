//! Analyses and rewrites of the IR.

mod access;
mod atomic;
mod dead;
mod edit;
mod escapes;
mod memory;
mod placement;
mod provenance;
mod roll;
mod select;
mod storage;
pub mod structure;
mod unroll;

pub use dead::remove_dead_code;
pub use memory::lower_memory;
pub use roll::roll_accesses;
pub use select::flatten_switches;
pub use unroll::hint_unrolling;
