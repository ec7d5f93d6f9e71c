//! The entry points, one file for each kind of object. They turn C arguments into checked values
//! and call the runtime.
//!
//! An `unsafe` entry point trusts what the specification requires of the application's pointers.

mod args;
mod argument;
mod build;
mod command_buffer;
mod context;
mod descriptor;
mod device;
mod dispatch;
mod enqueue;
mod entry;
mod event;
mod identity;
mod kernel;
mod launch;
mod memory;
mod opengl;
mod platform;
mod pointers;
mod program;
mod queue;
mod reply;
mod sampler;
mod semaphore;
mod survey;
mod unsupported;
mod variables;

mod prelude {
    pub(super) use clast_macros::entry_point;

    pub(super) use super::args::{Properties, array, list, member, store};
    pub(super) use super::entry::counted;
    pub(super) use super::reply::{HandleList, Reply, flags, unknown_query};
    pub(super) use crate::cl::*;
    pub(super) use crate::error::{Error, Result, bail, ensure};
    pub(super) use crate::registry::Object;
}
