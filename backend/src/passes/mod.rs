//! Analyses and rewrites of the IR.

mod dead;
mod edit;
mod memory;
mod roll;
mod select;
pub mod structure;
mod unroll;

pub use dead::remove_dead_code;
pub use memory::lower_memory;
pub use roll::roll_accesses;
pub use select::flatten_switches;
pub use unroll::hint_unrolling;
