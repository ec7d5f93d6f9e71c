//! Fills a shader's argument block and its specialization constants.

use clast_binary::shader::{Input, LOCAL_ARGUMENT_GRANULE, Shader, Specialization};
use smallvec::{SmallVec, smallvec};

use super::range::{Piece, Range};
use crate::format::ChannelOrder::{Sbgra, Srgba};
use crate::format::ChannelType::{Snorm8, Unorm555, Unorm565, Unorm101010};
use crate::format::Format;
use crate::runtime::kernel::Value;
use crate::vulkan::{self, Live, Recorder};

pub fn specializations(
    shader: &Shader,
    arguments: &[Value],
    local: [u32; 3],
) -> SmallVec<[u32; 8]> {
    let value = |specialization: &Specialization| match *specialization {
        Specialization::LocalSize(dimension) => local[usize::from(dimension)],
        Specialization::HasNarrowChannels => formats(arguments)
            .any(|one| matches!(one.channel, Unorm565 | Unorm555))
            .into(),
        Specialization::HasRareFormats => formats(arguments).any(is_rare).into(),
        Specialization::LocalArgumentBytes(index) | Specialization::SamplerBits(index) => {
            match arguments[index as usize] {
                Value::Local(size) => (size as u32)
                    .max(1)
                    .next_multiple_of(LOCAL_ARGUMENT_GRANULE),
                Value::Sampler(bits) => bits,
                _ => unreachable!("an argument's value suits its kind"),
            }
        }
    };
    shader.specializations.iter().map(value).collect()
}

/// Those of the images among the arguments.
fn formats(arguments: &[Value]) -> impl Iterator<Item = Format> {
    arguments.iter().filter_map(|argument| match argument {
        Value::Memory(memory) => Some(memory.image_info()?.description.format),
        _ => None,
    })
}

fn is_rare(format: Format) -> bool {
    matches!(format.order, Srgba | Sbgra) || matches!(format.channel, Snorm8 | Unorm101010)
}

pub struct Block<'a> {
    shader: &'a Shader,
    bytes: SmallVec<[u8; 256]>,
}

impl<'a> Block<'a> {
    /// Fills in what all of a launch's dispatches share. `address` gives that of a pointer argument
    /// or of one of the hidden buffers.
    pub fn new(
        shader: &'a Shader,
        arguments: &[Value],
        range: &Range,
        address: impl Fn(Input) -> u64,
    ) -> Self {
        let mut block = Self {
            shader,
            bytes: smallvec![0; shader.block.size as usize],
        };
        for slot in &shader.block.slots {
            let mut put = |bytes: &[u8]| block.put(slot.offset, bytes);
            match slot.input {
                Input::Argument(index) => match &arguments[index as usize] {
                    Value::Bytes(bytes) => put(bytes),
                    _ => put(&address(slot.input).to_ne_bytes()),
                },
                Input::Image(index, property) => {
                    if let Value::Memory(image) = &arguments[index as usize] {
                        put(&image.image_property(property).to_ne_bytes());
                    }
                }
                Input::WorkDim => put(&range.dimensions.to_ne_bytes()),
                Input::GlobalOffset(d) => put(&range.offset[usize::from(d)].to_ne_bytes()),
                Input::GlobalSize(d) => put(&range.global[usize::from(d)].to_ne_bytes()),
                Input::GroupCount(d) => put(&range.group_count(d.into()).to_ne_bytes()),
                Input::EnqueuedLocalSize(d) => put(&range.local[usize::from(d)].to_ne_bytes()),
                Input::Printf
                | Input::ProgramData
                | Input::Constants
                | Input::PrivateBuffer
                | Input::Checks
                | Input::Shadow => put(&address(slot.input).to_ne_bytes()),
                Input::GlobalBase(_) | Input::GroupBase(_) | Input::Extent(_) | Input::Spill => {}
            }
        }
        block
    }

    /// A block that has the [`Self::bytes`] of another one of this shader.
    pub fn from_bytes(shader: &'a Shader, bytes: &[u8]) -> Self {
        let bytes = SmallVec::from_slice(bytes);
        Self { shader, bytes }
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    #[inline]
    pub fn put(&mut self, offset: u32, bytes: &[u8]) {
        self.bytes[offset as usize..][..bytes.len()].copy_from_slice(bytes);
    }

    /// The push constants for one dispatch. The rest of the block goes to memory that the batch
    /// keeps.
    pub fn push_constants(
        &mut self,
        recorder: &mut Recorder<'_>,
        range: &Range,
        piece: &Piece,
    ) -> vulkan::Result<&[u8]> {
        let layout = &self.shader.block;
        let live: &Live = recorder.live();
        let spilled = u64::from(layout.size - layout.push_size);
        let spill = (spilled > 0)
            .then(|| live.heap().scratch(spilled))
            .transpose()?;
        for slot in &layout.slots {
            let value = match slot.input {
                Input::GlobalBase(d) => {
                    range.offset[usize::from(d)] + piece.first_item[usize::from(d)]
                }
                Input::GroupBase(d) => piece.first_group[usize::from(d)],
                Input::Spill => spill.as_ref().map_or(0, |spill| spill.device_address()),
                Input::Extent(d) => {
                    self.put(slot.offset, &piece.extent[usize::from(d)].to_ne_bytes());
                    continue;
                }
                _ => continue,
            };
            self.put(slot.offset, &value.to_ne_bytes());
        }
        let (pushed, rest) = self.bytes.split_at(layout.push_size as usize);
        if let Some(spill) = spill {
            spill.write(0, rest)?;
            recorder.keep(spill);
        }
        Ok(pushed)
    }
}
