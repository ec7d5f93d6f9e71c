//! The only part of the driver that names Vulkan.
//!
//! It keeps Vulkan's rules on ownership and synchronization. It leaves to its callers that
//! sizes and counts are within the [`Limits`], and that what a batch uses is kept until it is over.

mod adapter;
pub mod clock;
mod contents;
mod copy;
pub mod cost;
mod device;
mod error;
mod features;
mod fma;
mod format;
pub mod gate;
mod handles;
mod hazards;
mod heap;
mod image;
pub mod instance;
mod limits;
mod memory_types;
mod milestone;
mod ownership;
mod windows;

pub use adapter::{Adapter, AdapterKind, adapters};
pub use contents::{Data, owned_buffer, upload_data};
pub use copy::{Place, copy, fill_box};
pub use device::{
    Descriptor, Device, Dispatch, Live, PerDevice, Pipeline, Pipelines, Recorder, Semaphore,
    Sequence, Stream, WAIT_SLICE,
};
use error::check;
pub use error::{Error, Result};
pub use format::FormatTable;
pub use handles::{MemoryHandle, SemaphoreHandle};
pub use hazards::Use;
pub use heap::{BUFFER_PADDING, Buffer, Exported, External, Heap, Loan, Owner, sampler_bits};
pub use image::{Image, TexelView};
pub use limits::Limits;
pub use memory_types::Usage;
pub use milestone::Milestone;
pub use ownership::{Direction, hand_over};

pub use crate::ticket::Ticket;
