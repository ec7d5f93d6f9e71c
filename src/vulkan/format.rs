//! Vulkan's forms of the image formats, and which of them a device has.

use ash::vk;
use clast_binary::signature::{Access, ImageShape};

use crate::format::{ChannelOrder, ChannelType, Format};

impl ChannelOrder {
    /// What a sampled view must do to give OpenCL's colour. Other views cannot swizzle, so there
    /// the shader does it.
    pub(super) fn swizzle(self) -> vk::ComponentMapping {
        use vk::ComponentSwizzle as S;
        let [r, g, b, a] = match self {
            Self::A => [S::ZERO, S::ZERO, S::ZERO, S::R],
            Self::Intensity => [S::R; 4],
            Self::Luminance => [S::R, S::R, S::R, S::ONE],
            _ => [S::IDENTITY; 4],
        };
        vk::ComponentMapping { r, g, b, a }
    }
}

impl Format {
    /// For one of [`Self::all`].
    pub(super) fn raw(self) -> vk::Format {
        use {ChannelOrder as O, ChannelType as T, vk::Format as F};
        let [r, rg, rgba] = match self.channel {
            T::Snorm8 => [F::R8_SNORM, F::R8G8_SNORM, F::R8G8B8A8_SNORM],
            T::Snorm16 => [F::R16_SNORM, F::R16G16_SNORM, F::R16G16B16A16_SNORM],
            T::Unorm8 => [F::R8_UNORM, F::R8G8_UNORM, F::R8G8B8A8_UNORM],
            T::Unorm16 => [F::R16_UNORM, F::R16G16_UNORM, F::R16G16B16A16_UNORM],
            T::Sint8 => [F::R8_SINT, F::R8G8_SINT, F::R8G8B8A8_SINT],
            T::Sint16 => [F::R16_SINT, F::R16G16_SINT, F::R16G16B16A16_SINT],
            T::Sint32 => [F::R32_SINT, F::R32G32_SINT, F::R32G32B32A32_SINT],
            T::Uint8 => [F::R8_UINT, F::R8G8_UINT, F::R8G8B8A8_UINT],
            T::Uint16 => [F::R16_UINT, F::R16G16_UINT, F::R16G16B16A16_UINT],
            T::Uint32 => [F::R32_UINT, F::R32G32_UINT, F::R32G32B32A32_UINT],
            T::Half => [F::R16_SFLOAT, F::R16G16_SFLOAT, F::R16G16B16A16_SFLOAT],
            T::Float => [F::R32_SFLOAT, F::R32G32_SFLOAT, F::R32G32B32A32_SFLOAT],
        };
        match self.order {
            O::R | O::A | O::Intensity | O::Luminance => r,
            O::Rg => rg,
            O::Rgba => rgba,
            O::Bgra => F::B8G8R8A8_UNORM,
        }
    }
}

/// What a device can do with each format. It is plain data, so it outlives Vulkan.
#[derive(Clone, Debug, Default)]
pub struct FormatTable(Vec<(Format, vk::FormatProperties)>);

impl FormatTable {
    pub fn query(instance: &ash::Instance, physical: vk::PhysicalDevice) -> Self {
        let row = |format: Format| {
            // SAFETY: the physical device is one of this instance's.
            (format, unsafe {
                instance.get_physical_device_format_properties(physical, format.raw())
            })
        };
        Self(Format::all().map(row).collect())
    }

    /// Whether kernels can have `access` to an image of this format and shape.
    pub fn supports(&self, format: Format, shape: ImageShape, access: Access) -> bool {
        use vk::FormatFeatureFlags as F;
        let Some((_, properties)) = self.0.iter().find(|row| row.0 == format) else {
            return false;
        };
        let (features, read, write) = if shape == ImageShape::D1Buffer {
            // Every buffer has both usages, so a view of one needs both.
            let both = F::UNIFORM_TEXEL_BUFFER | F::STORAGE_TEXEL_BUFFER;
            (properties.buffer_features, both, both)
        } else {
            let copy = F::TRANSFER_SRC | F::TRANSFER_DST;
            let mut read = copy | F::SAMPLED_IMAGE;
            if !format.channel.is_integer() {
                read |= F::SAMPLED_IMAGE_FILTER_LINEAR;
            }
            let features = properties.optimal_tiling_features;
            (features, read, copy | F::STORAGE_IMAGE)
        };
        features.contains(match access {
            Access::Read => read,
            Access::Write => write,
            Access::ReadWrite => read | write,
        })
    }

    /// Whether the device has the formats that OpenCL asks of every device with images.
    pub fn has_required_formats(&self) -> bool {
        Format::all()
            .filter(|format| matches!(format.order, ChannelOrder::Rgba | ChannelOrder::Bgra))
            .filter(|format| !matches!(format.channel, ChannelType::Snorm8 | ChannelType::Snorm16))
            .all(|format| self.supports(format, ImageShape::D2, Access::ReadWrite))
    }
}
