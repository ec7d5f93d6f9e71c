//! The only part of the driver that names Vulkan.
//!
//! It keeps Vulkan's rules on ownership and synchronization. It leaves to its callers that
//! sizes and counts are within the [`Limits`], and that what a batch uses is kept until it is over.

mod adapter;
mod allocation;
mod batch;
mod buffer;
pub mod clock;
mod copy;
mod descriptor;
mod device;
mod error;
mod features;
mod format;
pub mod gate;
mod hazards;
mod image;
pub mod instance;
mod limits;
mod milestone;
mod owned;
mod pipeline;
mod sampler;
mod sequence;
mod staging;
mod stream;

pub use adapter::{Adapter, AdapterKind, adapters};
pub use allocation::Heap;
pub use batch::Recorder;
pub use buffer::{BUFFER_PADDING, Buffer, Usage};
pub use copy::{Place, copy, fill_box};
pub use descriptor::Descriptor;
pub use device::{Device, Live};
use error::check;
pub use error::{Error, Result};
pub use format::FormatTable;
pub use hazards::Use;
pub use image::{Image, TexelView};
pub use limits::Limits;
pub use milestone::Milestone;
pub use owned::PerDevice;
pub use pipeline::{Dispatch, Pipelines};
pub use sampler::sampler_bits;
pub use sequence::Sequence;
pub use staging::{Data, upload_data};
pub use stream::{Stream, WAIT_SLICE};

pub use crate::ticket::Ticket;
