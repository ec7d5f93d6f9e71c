//! The members of Vulkan's structures that a family's file may set.
//!
//! lavapipe must still do the work, so a pose never gives more than it has. A feature can only be
//! turned off, a `max` limit only lowered, and a `min` limit only raised.

use std::ffi::c_char;

use ash::vk::{self, TaggedStructure};

use crate::facts::{FACTS, named, number};

pub trait Member {
    fn pose(&mut self, name: &str, value: &str);

    fn is_on(&self) -> bool {
        false
    }
}

pub type Visitor<'a> = &'a mut dyn FnMut(&str, &mut dyn Member);

macro_rules! members {
    ($($structure:ident $(. $path:ident)*: $members:tt)*) => {
        pub fn is_known(name: &str) -> bool {
            let mut names = [$(stringify!($members)),*].into_iter().flat_map(str::split_whitespace);
            names.any(|known| key(known) == key(name))
        }

        /// Visits each known member of each structure in a chain.
        ///
        /// # Safety
        /// The chain must be valid, and nothing else may use it meanwhile.
        pub unsafe fn visit(chain: *mut vk::BaseOutStructure<'_>, visitor: Visitor<'_>) {
            // SAFETY: as the caller promises. A structure's tag gives its type.
            unsafe {
                for link in crate::links(chain) {
                    $(if (*link).s_type == vk::$structure::STRUCTURE_TYPE {
                        let structure = &mut (*link.cast::<vk::$structure<'_>>())$(.$path)*;
                        members!(@each structure visitor $members);
                    })*
                }
            }
        }
    };
    (@each $structure:ident $visitor:ident { $($member:ident)* }) => {
        $($visitor(stringify!($member), &mut $structure.$member);)*
    };
}

members! {
    PhysicalDeviceFeatures2.features: {
        shader_float64 shader_int64 shader_int16 shader_storage_image_extended_formats
        shader_storage_image_read_without_format shader_storage_image_write_without_format
    }
    PhysicalDeviceVulkan11Features: {
        storage_buffer16_bit_access uniform_and_storage_buffer16_bit_access storage_push_constant16
    }
    PhysicalDeviceVulkan12Features: {
        storage_buffer8_bit_access uniform_and_storage_buffer8_bit_access storage_push_constant8
        shader_buffer_int64_atomics shader_shared_int64_atomics shader_float16 shader_int8
        host_query_reset vulkan_memory_model vulkan_memory_model_device_scope
        shader_subgroup_extended_types subgroup_broadcast_dynamic_id
    }
    PhysicalDeviceWorkgroupMemoryExplicitLayoutFeaturesKHR: {
        workgroup_memory_explicit_layout workgroup_memory_explicit_layout_scalar_block_layout
        workgroup_memory_explicit_layout8_bit_access workgroup_memory_explicit_layout16_bit_access
    }
    PhysicalDeviceShaderAtomicFloatFeaturesEXT: {
        shader_buffer_float32_atomic_add shader_shared_float32_atomic_add
    }
    PhysicalDeviceShaderClockFeaturesKHR: { shader_subgroup_clock shader_device_clock }

    PhysicalDeviceProperties2.properties: { vendor_id device_id device_type device_name }
    PhysicalDeviceProperties2.properties.limits: {
        max_image_dimension1_d max_image_dimension2_d max_image_dimension3_d max_image_array_layers
        max_texel_buffer_elements max_storage_buffer_range max_push_constants_size
        max_memory_allocation_count max_per_stage_descriptor_samplers
        max_per_stage_descriptor_sampled_images max_per_stage_descriptor_storage_images
        max_compute_shared_memory_size max_compute_work_group_count
        max_compute_work_group_invocations max_compute_work_group_size
        min_texel_buffer_offset_alignment min_storage_buffer_offset_alignment
        buffer_image_granularity non_coherent_atom_size
    }
    PhysicalDeviceVulkan11Properties: { max_memory_allocation_size }
    PhysicalDeviceVulkan12Properties: {
        driver_id driver_name driver_info denorm_behavior_independence rounding_mode_independence
        shader_signed_zero_inf_nan_preserve_float16 shader_signed_zero_inf_nan_preserve_float32
        shader_signed_zero_inf_nan_preserve_float64 shader_denorm_preserve_float16
        shader_denorm_preserve_float32 shader_denorm_preserve_float64
        shader_rounding_mode_rte_float16 shader_rounding_mode_rte_float32
        shader_rounding_mode_rte_float64
    }
    PhysicalDeviceMaintenance4Properties: { max_buffer_size }
    PhysicalDeviceExternalMemoryHostPropertiesEXT: { min_imported_host_pointer_alignment }
}

/// What Vulkan's name for a member and `ash`'s have in common.
pub fn key(name: &str) -> String {
    let letters = name.chars().filter(char::is_ascii_alphanumeric);
    letters.collect::<String>().to_lowercase()
}

/// Gives a member the family's value, if its file has one.
pub fn pose(name: &str, member: &mut dyn Member) {
    if let Some(value) = FACTS.members.get(&key(name)) {
        member.pose(name, value);
    }
}

impl Member for u64 {
    fn pose(&mut self, name: &str, value: &str) {
        *self = match value {
            "true" => *self,
            "false" => 0,
            _ if name.starts_with("max") => number(value).min(*self),
            _ if name.starts_with("min") => number(value).max(*self),
            _ => number(value),
        }
    }
}

impl Member for u32 {
    fn pose(&mut self, name: &str, value: &str) {
        let mut wide = u64::from(*self);
        wide.pose(name, value);
        *self = wide.try_into().expect("a value of 32 bits");
    }

    fn is_on(&self) -> bool {
        *self != vk::FALSE
    }
}

impl Member for [u32; 3] {
    fn pose(&mut self, name: &str, value: &str) {
        for (part, word) in self.iter_mut().zip(value.split_whitespace()) {
            part.pose(name, word);
        }
    }
}

impl Member for [c_char; 256] {
    fn pose(&mut self, _: &str, value: &str) {
        self.fill(0);
        for (to, byte) in self[..255].iter_mut().zip(value.bytes()) {
            *to = byte as c_char;
        }
    }
}

macro_rules! enumerations {
    ($($enumeration:ident)*) => {
        $(impl Member for vk::$enumeration {
            fn pose(&mut self, _: &str, value: &str) {
                *self = named(value, (0..64).map(Self::from_raw));
            }
        })*
    };
}

enumerations!(PhysicalDeviceType DriverId ShaderFloatControlsIndependence);
