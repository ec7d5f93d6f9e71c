//! What an image is made of: its format, shape and size.

use clast_binary::signature::ImageShape;

use crate::geometry::Extent;

/// The channels of a texel, in the order in which memory holds them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ChannelOrder {
    R,
    A,
    Rg,
    Rgba,
    Bgra,
    Intensity,
    Luminance,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ChannelType {
    Snorm8,
    Snorm16,
    Unorm8,
    Unorm16,
    Sint8,
    Sint16,
    Sint32,
    Uint8,
    Uint16,
    Uint32,
    Half,
    Float,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Format {
    pub order: ChannelOrder,
    pub channel: ChannelType,
}

impl ChannelOrder {
    const ALL: [Self; 7] = [
        Self::R,
        Self::A,
        Self::Rg,
        Self::Rgba,
        Self::Bgra,
        Self::Intensity,
        Self::Luminance,
    ];

    /// For each stored channel, the component of an RGBA colour that it holds.
    pub fn components(self) -> &'static [usize] {
        match self {
            Self::R | Self::Intensity | Self::Luminance => &[0],
            Self::A => &[3],
            Self::Rg => &[0, 1],
            Self::Rgba => &[0, 1, 2, 3],
            Self::Bgra => &[2, 1, 0, 3],
        }
    }
}

impl ChannelType {
    const ALL: [Self; 12] = [
        Self::Snorm8,
        Self::Snorm16,
        Self::Unorm8,
        Self::Unorm16,
        Self::Sint8,
        Self::Sint16,
        Self::Sint32,
        Self::Uint8,
        Self::Uint16,
        Self::Uint32,
        Self::Half,
        Self::Float,
    ];

    pub fn bytes(self) -> u64 {
        match self {
            Self::Snorm8 | Self::Unorm8 | Self::Sint8 | Self::Uint8 => 1,
            Self::Snorm16 | Self::Unorm16 | Self::Sint16 | Self::Uint16 | Self::Half => 2,
            Self::Sint32 | Self::Uint32 | Self::Float => 4,
        }
    }

    pub fn is_integer(self) -> bool {
        matches!(
            self,
            Self::Sint8 | Self::Sint16 | Self::Sint32 | Self::Uint8 | Self::Uint16 | Self::Uint32
        )
    }
}

impl Format {
    /// Every format that some device may have.
    pub fn all() -> impl Iterator<Item = Self> {
        (ChannelOrder::ALL.into_iter())
            .flat_map(|order| ChannelType::ALL.map(|channel| Self { order, channel }))
            .filter(|format| match format.order {
                ChannelOrder::Intensity | ChannelOrder::Luminance => !format.channel.is_integer(),
                ChannelOrder::Bgra => format.channel == ChannelType::Unorm8,
                _ => true,
            })
    }

    pub fn texel_bytes(self) -> u64 {
        self.order.components().len() as u64 * self.channel.bytes()
    }
}

/// An image's type and size. Whatever its shape, it is a box of bytes whose slices are its layers
/// or its depth.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ImageDescription {
    pub shape: ImageShape,
    pub format: Format,
    /// Texels in a row, rows, and slices.
    pub size: [u64; 3],
}

impl ImageDescription {
    pub fn extent(&self) -> Extent {
        let [width, rows, slices] = self.size;
        Extent::from([width * self.format.texel_bytes(), rows, slices])
    }
}
