//! `VK_KHR_shader_fma`, which is newer than `ash`.

use std::ffi::{CStr, c_void};

use ash::vk;

pub const NAME: &CStr = c"VK_KHR_shader_fma";

/// `VkPhysicalDeviceShaderFmaFeaturesKHR`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Features {
    s_type: vk::StructureType,
    pub p_next: *mut c_void,
    /// For floats of 16, 32 and 64 bits.
    pub widths: [vk::Bool32; 3],
}

impl Default for Features {
    fn default() -> Self {
        Self {
            s_type: vk::StructureType::from_raw(1_000_579_000),
            p_next: std::ptr::null_mut(),
            widths: [vk::FALSE; 3],
        }
    }
}

// SAFETY: it has the layout and the tag of a structure that extends this one.
unsafe impl vk::ExtendsPhysicalDeviceFeatures2 for Features {}
// SAFETY: the pointer is null except within a call that chains it, as in `ash`'s own structures.
unsafe impl Send for Features {}
// SAFETY: as for `Send`.
unsafe impl Sync for Features {}
