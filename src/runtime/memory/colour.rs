//! A fill colour as the bytes of a texel, rounded and saturated as `write_image` would.

use half::f16;

use crate::format::{ChannelType, Format};

/// `colour` is the bits of four floats or of four integers, as the format's channels ask.
pub fn pack(format: Format, colour: [u32; 4]) -> Vec<u8> {
    let bytes = format.channel.bytes() as usize;
    if let Some(widths) = format.channel.packing() {
        let append = |word: u32, (width, bits): (u32, u32)| {
            let largest = (1 << width) - 1;
            let scaled = (f32::from_bits(bits) * largest as f32).round_ties_even();
            word << width | (scaled as u32).min(largest)
        };
        let word = widths.into_iter().zip(colour).fold(0, append);
        return word.to_le_bytes()[..bytes].to_vec();
    }
    let stored = |component: usize| match format.order.is_srgb() && component < 3 {
        true => to_srgb(f32::from_bits(colour[component])).to_bits(),
        false => colour[component],
    };
    (format.order.components().iter())
        .map(|&component| channel(format.channel, stored(component)))
        .flat_map(|bits| bits.to_le_bytes().into_iter().take(bytes))
        .collect()
}

fn to_srgb(linear: f32) -> f32 {
    match linear > 0.003_130_8 {
        true => 1.055 * linear.powf(1.0 / 2.4) - 0.055,
        false => 12.92 * linear,
    }
}

fn channel(channel: ChannelType, bits: u32) -> u32 {
    let float = f32::from_bits(bits);
    // A cast saturates, and makes 0 of a NaN.
    let scaled = |largest: f32| (float * largest).round_ties_even();
    match channel {
        ChannelType::Snorm8 => scaled(127.0) as i8 as u32,
        ChannelType::Snorm16 => scaled(32767.0) as i16 as u32,
        ChannelType::Unorm8 => u32::from(scaled(255.0) as u8),
        ChannelType::Unorm16 => u32::from(scaled(65535.0) as u16),
        ChannelType::Sint8 => (bits as i32).clamp(i8::MIN.into(), i8::MAX.into()) as u32,
        ChannelType::Sint16 => (bits as i32).clamp(i16::MIN.into(), i16::MAX.into()) as u32,
        ChannelType::Uint8 => bits.min(u8::MAX.into()),
        ChannelType::Uint16 => bits.min(u16::MAX.into()),
        ChannelType::Half => f16::from_f32(float).to_bits().into(),
        _ => bits,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::format::ChannelOrder::{A, Bgra, Rg, Rgb, Rgba, Sbgra};
    use crate::format::ChannelType::{Half, Sint8, Snorm8, Uint16, Unorm8, Unorm565};

    #[test]
    fn colours_are_ordered_rounded_and_saturated() {
        let packed = |order, channel, colour| pack(Format { order, channel }, colour);
        let floats = [0.5, f32::NAN, 7.0, -2.0].map(f32::to_bits);
        assert_eq!(packed(Bgra, Unorm8, floats), [255, 0, 128, 0]);
        assert_eq!(packed(Rgba, Snorm8, floats), [64, 0, 127, 0x80]);
        assert_eq!(packed(Sbgra, Unorm8, floats), [255, 0, 188, 0]);
        assert_eq!(packed(Rgb, Unorm565, floats), [31, 16 << 3]);
        assert_eq!(packed(A, Half, floats), [0, 0xc0]);
        let integers = [70_000, 5, -300, -1].map(|value: i32| value as u32);
        assert_eq!(packed(Rgba, Sint8, integers), [127, 5, 0x80, 0xff]);
        assert_eq!(packed(Rg, Uint16, integers), [255, 255, 5, 0]);
    }
}
