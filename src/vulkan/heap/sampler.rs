//! Vulkan samplers. OpenCL has few kinds, so the heap keeps one of each that is used.

use ash::vk;

use super::Heap;
use crate::vulkan::{Result, check};

/// OpenCL C's `CLK_*` bits.
pub mod sampler_bits {
    pub const NORMALIZED: u32 = 0x01;
    pub const ADDRESS_MASK: u32 = 0x0e;
    pub const ADDRESS_NONE: u32 = 0x00;
    pub const ADDRESS_CLAMP_TO_EDGE: u32 = 0x02;
    pub const ADDRESS_CLAMP: u32 = 0x04;
    pub const ADDRESS_REPEAT: u32 = 0x06;
    pub const ADDRESS_MIRRORED_REPEAT: u32 = 0x08;
    pub const FILTER_NEAREST: u32 = 0x10;
    pub const FILTER_LINEAR: u32 = 0x20;
}

impl Heap {
    /// The sampler for OpenCL C's `bits`. It lives as long as the heap.
    pub fn sampler(&self, bits: u32, force_normalized: bool) -> Result<vk::Sampler> {
        use sampler_bits::*;
        use vk::SamplerAddressMode as Mode;
        let bits = bits & (NORMALIZED | ADDRESS_MASK | FILTER_LINEAR) | u32::from(force_normalized);
        let mut state = self.state()?;
        if let Some(&sampler) = state.samplers.get(&bits) {
            return Ok(sampler);
        }
        let normalized = bits & NORMALIZED != 0;
        let mode = match bits & ADDRESS_MASK {
            ADDRESS_CLAMP => Mode::CLAMP_TO_BORDER,
            ADDRESS_REPEAT if normalized => Mode::REPEAT,
            ADDRESS_MIRRORED_REPEAT if normalized => Mode::MIRRORED_REPEAT,
            _ => Mode::CLAMP_TO_EDGE,
        };
        let filter = match bits & FILTER_LINEAR {
            0 => vk::Filter::NEAREST,
            _ => vk::Filter::LINEAR,
        };
        let info = vk::SamplerCreateInfo::default()
            .mag_filter(filter)
            .min_filter(filter)
            .address_mode_u(mode)
            .address_mode_v(mode)
            .address_mode_w(mode)
            .border_color(vk::BorderColor::FLOAT_TRANSPARENT_BLACK)
            .unnormalized_coordinates(!normalized);
        // SAFETY: the device is live, and unnormalized samplers only clamp.
        let created = unsafe { self.shared.device.create_sampler(&info, None) };
        let sampler = check("vkCreateSampler", created)?;
        state.samplers.insert(bits, sampler);
        Ok(sampler)
    }
}
