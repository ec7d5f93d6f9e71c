//! GL's forms of the image formats.

use crate::format::{ChannelOrder as O, ChannelType as T, Format};

/// Each type of channel, GL's name for it, and the internal formats with one, two and four channels.
const TYPES: [(T, u32, [u32; 3]); 12] = [
    (T::Snorm8, 0x1400, [0x8F94, 0x8F95, 0x8F97]),
    (T::Snorm16, 0x1402, [0x8F98, 0x8F99, 0x8F9B]),
    (T::Unorm8, 0x1401, [0x8229, 0x822B, 0x8058]),
    (T::Unorm16, 0x1403, [0x822A, 0x822C, 0x805B]),
    (T::Sint8, 0x1400, [0x8231, 0x8237, 0x8D8E]),
    (T::Sint16, 0x1402, [0x8233, 0x8239, 0x8D88]),
    (T::Sint32, 0x1404, [0x8235, 0x823B, 0x8D82]),
    (T::Uint8, 0x1401, [0x8232, 0x8238, 0x8D7C]),
    (T::Uint16, 0x1403, [0x8234, 0x823A, 0x8D76]),
    (T::Uint32, 0x1405, [0x8236, 0x823C, 0x8D70]),
    (T::Half, 0x140B, [0x822D, 0x822F, 0x881A]),
    (T::Float, 0x1406, [0x822E, 0x8230, 0x8814]),
];

/// Those orders, and GL's names for pixels that have them: in general, and of integers.
const ORDERS: [(O, [u32; 2]); 3] = [
    (O::R, [0x1903, 0x8D94]),
    (O::Rg, [0x8227, 0x8228]),
    (O::Rgba, [RGBA, 0x8D99]),
];

const RGBA: u32 = 0x1908;
const BGRA: u32 = 0x80E1;
const DEPTH_COMPONENT: u32 = 0x1902;

/// Further formats, with their internal formats and those of their pixels.
const OTHERS: [(O, T, u32, u32); 5] = [
    (O::Srgba, T::Unorm8, 0x8C43, RGBA),
    (O::Bgra, T::Unorm8, BGRA, BGRA),
    (O::Bgra, T::Unorm8, 0x93A1, BGRA),
    (O::Depth, T::Unorm16, 0x81A5, DEPTH_COMPONENT),
    (O::Depth, T::Float, 0x8CAC, DEPTH_COMPONENT),
];

/// A format that OpenCL and GL both have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pixels {
    pub format: Format,
    pub internal: u32,
    /// The `format` and `type` arguments of GL's transfers.
    pub order: u32,
    pub kind: u32,
}

/// What GL has allocated for a format.
pub struct Allocated {
    /// Of red, green, blue, depth and stencil.
    pub bits: [i32; 5],
    /// The type of the colour's channels.
    pub kind: u32,
}

pub const UNSIGNED_NORMALIZED: u32 = 0x8C17;

impl Pixels {
    fn all() -> impl Iterator<Item = Self> {
        TYPES.into_iter().flat_map(|(channel, kind, internals)| {
            let usual = ORDERS
                .into_iter()
                .zip(internals)
                .map(move |((order, names), internal)| {
                    (
                        order,
                        channel,
                        internal,
                        names[usize::from(channel.is_integer())],
                    )
                });
            let others = OTHERS.into_iter().filter(move |other| other.1 == channel);
            usual
                .chain(others)
                .map(move |(order, channel, internal, name)| Self {
                    format: Format { order, channel },
                    internal,
                    order: name,
                    kind,
                })
        })
    }

    pub fn exactly(internal: u32) -> Option<Self> {
        Self::all().find(|one| one.internal == internal)
    }

    /// The format of integers that has the same bits, if this one is signed and normalized.
    pub fn as_signed_integers(self) -> Option<Self> {
        let channel = match self.format.channel {
            T::Snorm8 => T::Sint8,
            T::Snorm16 => T::Sint16,
            _ => return None,
        };
        Self::all().find(|one| {
            one.format
                == Format {
                    channel,
                    ..self.format
                }
        })
    }

    /// The smallest shared format that holds all values of `internal`. It is for a format that
    /// OpenCL lacks, such as `GL_RGB8`, or whose size GL has chosen, such as `GL_RGBA`.
    pub fn holding(internal: u32, Allocated { bits, kind }: Allocated) -> Option<Self> {
        const FLOAT: u32 = 0x1406;
        const SRGB_FORMATS: std::ops::RangeInclusive<u32> = 0x8C40..=0x8C42;
        let widest = bits.into_iter().max()?;
        let order = match bits.map(|bits| bits > 0) {
            _ if SRGB_FORMATS.contains(&internal) => O::Srgba,
            [.., true] => return None,
            [.., true, _] => O::Depth,
            [true, true, true, ..] => O::Rgba,
            [true, true, ..] => O::Rg,
            [true, ..] => O::R,
            _ => return None,
        };
        let channel = match (kind, widest) {
            (_, 17..) if order == O::Depth => T::Float,
            _ if order == O::Depth => T::Unorm16,
            (UNSIGNED_NORMALIZED, ..=8) => T::Unorm8,
            (UNSIGNED_NORMALIZED, ..=16) => T::Unorm16,
            (FLOAT, ..=16) => T::Half,
            (FLOAT, _) => T::Float,
            _ => return None,
        };
        Self::all().find(|one| one.format == Format { order, channel })
    }
}
