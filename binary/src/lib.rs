//! What the driver and the compiler exchange and store. They share nothing else.

pub mod check;
pub mod finding;
pub mod language;
pub mod limits;
pub mod listing;
pub mod options;
pub mod program;
pub mod protocol;
pub mod quirks;
pub mod shader;
pub mod signature;
pub mod target;
