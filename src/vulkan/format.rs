//! Vulkan's forms of the image formats, and which of them a device has.

use ash::vk::{self, FormatFeatureFlags2 as F};
use clast_binary::signature::{Access, ImageShape};

use super::features::Offer;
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
            Self::Rgb => [S::R, S::G, S::B, S::ONE],
            Self::Bgra | Self::Sbgra => [S::B, S::G, S::R, S::A],
            _ => [S::IDENTITY; 4],
        };
        vk::ComponentMapping { r, g, b, a }
    }
}

impl Format {
    /// For one of [`Self::all`]. Many devices cannot write Vulkan's own BGRA formats, and few its depth
    /// formats, so such images have those of RGBA and of red.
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
            T::Unorm565 => [F::R5G6B5_UNORM_PACK16; 3],
            T::Unorm555 => [F::A1R5G5B5_UNORM_PACK16; 3],
            T::Unorm101010 => [F::A2R10G10B10_UNORM_PACK32; 3],
        };
        match self.order {
            O::R | O::A | O::Intensity | O::Luminance | O::Depth => r,
            O::Rg => rg,
            O::Rgb | O::Rgba | O::Bgra => rgba,
            O::Srgba | O::Sbgra => F::R8G8B8A8_SRGB,
        }
    }
}

/// What a device can do with each format. It is plain data, so it outlives Vulkan.
#[derive(Clone, Debug, Default)]
pub struct FormatTable {
    rows: Vec<Row>,
    /// Kernels write texels to a buffer, which is copied to the image.
    writes_by_copy: bool,
}

#[derive(Clone, Debug)]
struct Row {
    format: Format,
    as_image: F,
    as_buffer: F,
}

impl FormatTable {
    pub(super) fn query(
        instance: &ash::Instance,
        physical: vk::PhysicalDevice,
        offer: &Offer,
    ) -> Self {
        // Whether a shader can use a storage image without declaring its format. Newer drivers say
        // that for each format, and older ones once for all.
        let (core, mut undeclared) = (&offer.features.core, F::empty());
        if core.shader_storage_image_read_without_format == vk::TRUE {
            undeclared |= F::STORAGE_READ_WITHOUT_FORMAT;
        }
        if core.shader_storage_image_write_without_format == vk::TRUE {
            undeclared |= F::STORAGE_WRITE_WITHOUT_FORMAT;
        }
        let has_newer_flags = offer.has_format_flags();
        let row = |format: Format| {
            let mut newer = vk::FormatProperties3::default();
            let mut chain = vk::FormatProperties2::default();
            if has_newer_flags {
                chain = chain.push_next(&mut newer);
            }
            // SAFETY: the physical device is one of this instance's, and knows the structures.
            unsafe {
                instance.get_physical_device_format_properties2(physical, format.raw(), &mut chain)
            };
            let older = chain.format_properties;
            let [as_image, as_buffer] = match has_newer_flags {
                true => [newer.optimal_tiling_features, newer.buffer_features],
                false => [older.optimal_tiling_features, older.buffer_features]
                    .map(|flags| F::from_raw(flags.as_raw().into()) | undeclared),
            };
            Row {
                format,
                as_image,
                as_buffer,
            }
        };
        Self {
            rows: Format::all().map(row).collect(),
            writes_by_copy: false,
        }
    }

    /// Lets kernels write each format that they can read, for a device without storage images.
    pub(super) fn write_by_copy(&mut self) {
        self.writes_by_copy = true;
    }

    fn features(&self, format: Format, shape: ImageShape) -> F {
        let row = self.rows.iter().find(|row| row.format == format);
        row.map_or(F::empty(), |row| match shape {
            ImageShape::D1Buffer => row.as_buffer,
            _ => row.as_image,
        })
    }

    /// Whether an image of this format and shape can be made for `access`. With `ReadWrite`, some
    /// arguments can read it and others write it.
    pub fn supports(&self, format: Format, shape: ImageShape, access: Access) -> bool {
        let is_flat = matches!(shape, ImageShape::D2 | ImageShape::D2Array);
        // Kernels encode neither sRGB nor the packed types themselves.
        let is_read_only =
            format.order.is_srgb() || self.writes_by_copy && format.order == ChannelOrder::Rgb;
        if format.order == ChannelOrder::Depth && !is_flat || is_read_only && access != Access::Read
        {
            return false;
        }
        let (read, write) = if shape == ImageShape::D1Buffer {
            // Every buffer has both usages, so a view of one needs both.
            let both = F::UNIFORM_TEXEL_BUFFER | F::STORAGE_TEXEL_BUFFER;
            (both, both)
        } else {
            let copy = F::TRANSFER_SRC | F::TRANSFER_DST;
            let mut read = copy | F::SAMPLED_IMAGE;
            if !format.channel.is_integer() && self.filters_floats() {
                read |= F::SAMPLED_IMAGE_FILTER_LINEAR;
            }
            (read, copy | F::STORAGE_IMAGE)
        };
        let write = match self.writes_by_copy {
            true => read,
            false => write | F::STORAGE_WRITE_WITHOUT_FORMAT,
        };
        self.features(format, shape).contains(match access {
            Access::Read => read,
            Access::Write => write,
            Access::ReadWrite => read | write,
        })
    }

    /// Whether one `read_write` argument can both read and write such an image.
    pub fn suits_read_write(&self, format: Format, shape: ImageShape) -> bool {
        self.supports(format, shape, Access::ReadWrite)
            && (self.features(format, shape)).contains(F::STORAGE_READ_WITHOUT_FORMAT)
    }

    /// If not, no sampler is asked to filter.
    pub(super) fn filters_floats(&self) -> bool {
        [ChannelType::Half, ChannelType::Float]
            .into_iter()
            .all(|channel| {
                let order = ChannelOrder::Rgba;
                let features = self.features(Format { order, channel }, ImageShape::D2);
                features.contains(F::SAMPLED_IMAGE_FILTER_LINEAR)
            })
    }

    /// Whether it has the formats that OpenCL asks of every device with images.
    pub(super) fn has_required_formats(&self) -> bool {
        required(ChannelOrder::Rgba)
            .all(|format| self.supports(format, ImageShape::D2, Access::ReadWrite))
    }

    /// Whether it has the formats that OpenCL asks for `read_write` arguments.
    pub(super) fn has_read_write_formats(&self) -> bool {
        (required(ChannelOrder::R).chain(required(ChannelOrder::Rgba)))
            .filter(|format| format.channel != ChannelType::Unorm16)
            .all(|format| self.suits_read_write(format, ImageShape::D2))
    }
}

/// OpenCL requires no signed, normalized format.
fn required(order: ChannelOrder) -> impl Iterator<Item = Format> {
    Format::all().filter(move |format| {
        format.order == order
            && !matches!(format.channel, ChannelType::Snorm8 | ChannelType::Snorm16)
    })
}
