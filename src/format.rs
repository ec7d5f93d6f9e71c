//! What an image is made of: its format, shape and size.

use clast_binary::signature::ImageShape;

use crate::geometry::Extent;

/// The channels of a texel, in the order in which memory holds them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ChannelOrder {
    R,
    A,
    Rg,
    /// Only of the packed types.
    Rgb,
    Rgba,
    Bgra,
    Srgba,
    Sbgra,
    Intensity,
    Luminance,
    Depth,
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
    /// These three pack a texel into one integer, with blue in the lowest bits.
    Unorm565,
    Unorm555,
    Unorm101010,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Format {
    pub order: ChannelOrder,
    pub channel: ChannelType,
}

impl ChannelOrder {
    const ALL: [Self; 11] = [
        Self::R,
        Self::A,
        Self::Rg,
        Self::Rgb,
        Self::Rgba,
        Self::Bgra,
        Self::Srgba,
        Self::Sbgra,
        Self::Intensity,
        Self::Luminance,
        Self::Depth,
    ];

    /// For each stored channel, the component of an RGBA colour that it holds.
    pub fn components(self) -> &'static [usize] {
        match self {
            Self::R | Self::Intensity | Self::Luminance | Self::Depth => &[0],
            Self::A => &[3],
            Self::Rg => &[0, 1],
            Self::Rgb => &[0, 1, 2],
            Self::Rgba | Self::Srgba => &[0, 1, 2, 3],
            Self::Bgra | Self::Sbgra => &[2, 1, 0, 3],
        }
    }

    pub fn is_srgb(self) -> bool {
        matches!(self, Self::Srgba | Self::Sbgra)
    }

    /// The order with the same bytes and no special meaning: RGBA for sRGBA, and R for depth.
    pub fn plain(self) -> Self {
        match self {
            Self::Srgba => Self::Rgba,
            Self::Sbgra => Self::Bgra,
            Self::Depth => Self::R,
            _ => self,
        }
    }
}

impl ChannelType {
    const ALL: [Self; 15] = [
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
        Self::Unorm565,
        Self::Unorm555,
        Self::Unorm101010,
    ];

    /// Of one channel, or of all those of a packed type.
    pub fn bytes(self) -> u64 {
        match self {
            Self::Snorm8 | Self::Unorm8 | Self::Sint8 | Self::Uint8 => 1,
            Self::Snorm16 | Self::Unorm16 | Self::Sint16 | Self::Uint16 | Self::Half => 2,
            Self::Unorm565 | Self::Unorm555 => 2,
            Self::Sint32 | Self::Uint32 | Self::Float | Self::Unorm101010 => 4,
        }
    }

    /// How many bits red, green and blue have in a packed type.
    pub fn packing(self) -> Option<[u32; 3]> {
        match self {
            Self::Unorm565 => Some([5, 6, 5]),
            Self::Unorm555 => Some([5; 3]),
            Self::Unorm101010 => Some([10; 3]),
            _ => None,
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
            .filter(|format| format.exists())
    }

    pub fn exists(self) -> bool {
        use {ChannelOrder as O, ChannelType as T};
        let Self { order, channel } = self;
        let suits = match order {
            O::Intensity | O::Luminance => !channel.is_integer(),
            O::Bgra => channel.bytes() == 1,
            O::Srgba | O::Sbgra => channel == T::Unorm8,
            O::Depth => matches!(channel, T::Unorm16 | T::Float),
            O::R | O::A | O::Rg | O::Rgb | O::Rgba => true,
        };
        suits && (order == O::Rgb) == channel.packing().is_some()
    }

    pub fn texel_bytes(self) -> u64 {
        match self.order {
            ChannelOrder::Rgb => self.channel.bytes(),
            order => order.components().len() as u64 * self.channel.bytes(),
        }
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
