//! What a physical device offers, and the part of it that clast enables.

use std::ffi::CStr;

use ash::{amd, ext, khr, nv, vk};
use clast_binary::quirks::{Driver, Family, Quirks};
use clast_binary::target::{FloatSupport, Narrow, Profile, Target, Ties};

use super::{Result, check, fma};

/// Defines [`Features`] from its optional members, each with the extension that brings it.
macro_rules! features {
    ($($member:ident: $structure:ty, $extension:expr;)*) => {
        /// Feature structures, unchained.
        #[derive(Clone, Default)]
        pub(super) struct Features {
            pub core: vk::PhysicalDeviceFeatures,
            pub v11: vk::PhysicalDeviceVulkan11Features<'static>,
            pub v12: vk::PhysicalDeviceVulkan12Features<'static>,
            $(pub $member: $structure,)*
            pub extensions: Vec<&'static CStr>,
        }

        const FEATURE_EXTENSIONS: &[&CStr] = &[$($extension),*];

        impl Features {
            /// Calls `call` with the structures of `self.extensions` chained.
            pub fn chained<T>(&mut self, call: impl FnOnce(&mut vk::PhysicalDeviceFeatures2) -> T) -> T {
                let mut chain = vk::PhysicalDeviceFeatures2::default()
                    .features(self.core)
                    .push_next(&mut self.v11)
                    .push_next(&mut self.v12);
                $(if self.extensions.contains(&$extension) {
                    chain = chain.push_next(&mut self.$member);
                })*
                let result = call(&mut chain);
                self.core = chain.features;
                self.v11.p_next = std::ptr::null_mut();
                self.v12.p_next = std::ptr::null_mut();
                $(self.$member.p_next = std::ptr::null_mut();)*
                result
            }
        }
    };
}

features! {
    local_layout: vk::PhysicalDeviceWorkgroupMemoryExplicitLayoutFeaturesKHR<'static>, khr::workgroup_memory_explicit_layout::NAME;
    reconvergence: vk::PhysicalDeviceShaderMaximalReconvergenceFeaturesKHR<'static>, khr::shader_maximal_reconvergence::NAME;
    float_atomics: vk::PhysicalDeviceShaderAtomicFloatFeaturesEXT<'static>, ext::shader_atomic_float::NAME;
    dot_product: vk::PhysicalDeviceShaderIntegerDotProductFeatures<'static>, khr::shader_integer_dot_product::NAME;
    clock: vk::PhysicalDeviceShaderClockFeaturesKHR<'static>, khr::shader_clock::NAME;
    size_control: vk::PhysicalDeviceSubgroupSizeControlFeatures<'static>, ext::subgroup_size_control::NAME;
    maintenance4: vk::PhysicalDeviceMaintenance4Features<'static>, khr::maintenance4::NAME;
    float_controls2: vk::PhysicalDeviceShaderFloatControls2FeaturesKHR<'static>, khr::shader_float_controls2::NAME;
    fma: fma::Features, fma::NAME;
    placed: vk::PhysicalDeviceMapMemoryPlacedFeaturesEXT<'static>, ext::map_memory_placed::NAME;
}

/// Extensions to enable that have no feature structure.
const PLAIN_EXTENSIONS: &[&CStr] = &[
    khr::push_descriptor::NAME,
    khr::format_feature_flags2::NAME,
    ext::external_memory_host::NAME,
    khr::map_memory2::NAME,
    khr::external_memory_fd::NAME,
    ext::external_memory_dma_buf::NAME,
    khr::external_semaphore_fd::NAME,
];

/// A physical device's answers. It must have Vulkan 1.2.
#[derive(Default)]
pub(super) struct Offer {
    pub features: Features,
    pub v11: vk::PhysicalDeviceVulkan11Properties<'static>,
    pub v12: vk::PhysicalDeviceVulkan12Properties<'static>,
    pub size_control: vk::PhysicalDeviceSubgroupSizeControlProperties<'static>,
    pub push: vk::PhysicalDevicePushDescriptorPropertiesKHR<'static>,
    pub host_import: vk::PhysicalDeviceExternalMemoryHostPropertiesEXT<'static>,
    pub placed: vk::PhysicalDeviceMapMemoryPlacedPropertiesEXT<'static>,
    pub maintenance4: vk::PhysicalDeviceMaintenance4Properties<'static>,
    pub pci: Option<vk::PhysicalDevicePCIBusInfoPropertiesEXT<'static>>,
    pub compute_units: Option<u32>,
    /// The minor number of its DRM render node.
    pub render_node: Option<u32>,
}

impl Offer {
    /// With `small`, the answers of a device that has nothing optional.
    pub fn query(
        instance: &ash::Instance,
        physical: vk::PhysicalDevice,
        small: bool,
    ) -> Result<Self> {
        // SAFETY: `physical` belongs to `instance`.
        let listed = unsafe { instance.enumerate_device_extension_properties(physical) };
        let listed = check("vkEnumerateDeviceExtensionProperties", listed)?;
        let has = |name: &CStr| {
            listed
                .iter()
                .any(|e| e.extension_name_as_c_str() == Ok(name))
        };

        let mut offer = Self::default();
        if !small {
            let known = FEATURE_EXTENSIONS.iter().chain(PLAIN_EXTENSIONS);
            offer.features.extensions = known.copied().filter(|name| has(name)).collect();
            // Placed maps stand in for imports. Enabling them can change how a driver allocates.
            if has(ext::external_memory_host::NAME) || !has(khr::map_memory2::NAME) {
                (offer.features.extensions).retain(|&name| name != ext::map_memory_placed::NAME);
            }
        }
        // SAFETY: the chain holds only structures of Vulkan 1.2 and of extensions that are listed.
        offer
            .features
            .chained(|chain| unsafe { instance.get_physical_device_features2(physical, chain) });

        /// Fills one structure that extends `VkPhysicalDeviceProperties2`.
        fn read<T: vk::ExtendsPhysicalDeviceProperties2 + Default>(
            instance: &ash::Instance,
            physical: vk::PhysicalDevice,
        ) -> T {
            let mut structure = T::default();
            let mut chain = vk::PhysicalDeviceProperties2::default().push_next(&mut structure);
            // SAFETY: callers ask only for structures of Vulkan 1.2 and of listed extensions.
            unsafe { instance.get_physical_device_properties2(physical, &mut chain) };
            structure
        }
        let enabled = |name: &CStr| !small && has(name);
        offer.v11 = read(instance, physical);
        offer.v12 = read(instance, physical);
        if enabled(ext::subgroup_size_control::NAME) {
            offer.size_control = read(instance, physical);
        }
        if enabled(khr::push_descriptor::NAME) {
            offer.push = read(instance, physical);
        }
        if enabled(ext::external_memory_host::NAME) {
            offer.host_import = read(instance, physical);
        }
        let placed = &offer.features.placed;
        if placed.memory_map_placed & placed.memory_unmap_reserve == vk::TRUE {
            offer.placed = read(instance, physical);
        }
        if enabled(khr::maintenance4::NAME) {
            offer.maintenance4 = read(instance, physical);
        }
        offer.pci = has(ext::pci_bus_info::NAME).then(|| read(instance, physical));
        if has(ext::physical_device_drm::NAME) {
            let drm: vk::PhysicalDeviceDrmPropertiesEXT = read(instance, physical);
            offer.render_node = (drm.has_render == vk::TRUE).then_some(drm.render_minor as u32);
        }
        offer.compute_units = if has(nv::shader_sm_builtins::NAME) {
            let cores: vk::PhysicalDeviceShaderSMBuiltinsPropertiesNV = read(instance, physical);
            Some(cores.shader_sm_count)
        } else if has(amd::shader_core_properties2::NAME) {
            let cores: vk::PhysicalDeviceShaderCoreProperties2AMD = read(instance, physical);
            Some(cores.active_compute_unit_count)
        } else if has(ash::arm::shader_core_builtins::NAME) {
            let cores: vk::PhysicalDeviceShaderCoreBuiltinsPropertiesARM = read(instance, physical);
            Some(cores.shader_core_count)
        } else {
            None
        };
        Ok(offer)
    }

    /// The features that clast cannot do without and the device lacks.
    pub fn missing(&self) -> Vec<&'static str> {
        let v12 = &self.features.v12;
        [
            ("bufferDeviceAddress", v12.buffer_device_address),
            ("timelineSemaphore", v12.timeline_semaphore),
            ("scalarBlockLayout", v12.scalar_block_layout),
        ]
        .into_iter()
        .filter_map(|(name, offered)| (offered == vk::FALSE).then_some(name))
        .collect()
    }

    pub fn driver(&self) -> Driver {
        let family = match self.v12.driver_id {
            vk::DriverId::INTEL_OPEN_SOURCE_MESA => Family::Anv,
            vk::DriverId::MESA_DOZEN => Family::Dozen,
            vk::DriverId::MESA_AGXV => Family::Honeykrisp,
            vk::DriverId::MESA_LLVMPIPE => Family::Lavapipe,
            vk::DriverId::NVIDIA_PROPRIETARY => Family::Nvidia,
            vk::DriverId::MESA_NVK => Family::Nvk,
            vk::DriverId::MESA_PANVK => Family::PanVk,
            vk::DriverId::MESA_RADV => Family::Radv,
            vk::DriverId::MESA_TURNIP => Family::Turnip,
            vk::DriverId::MESA_V3DV => Family::V3dv,
            _ => Family::Other,
        };
        let info = self.v12.driver_info_as_c_str().unwrap_or_default();
        Driver::new(family, &info.to_string_lossy())
    }

    /// Whether each format says for itself if a shader can use it without declaring it.
    pub fn has_format_flags(&self) -> bool {
        (self.features.extensions).contains(&khr::format_feature_flags2::NAME)
    }

    /// Whether the driver picks among several sub-group sizes unless a pipeline requires one.
    pub fn sub_group_size_varies(&self) -> bool {
        self.size_control.min_subgroup_size != self.size_control.max_subgroup_size
    }

    /// The sub-group sizes that a pipeline can require, as a bit mask: 32 | 64 for those two.
    fn required_sub_group_sizes(&self) -> u32 {
        let control = &self.size_control;
        let can_require = self.features.size_control.subgroup_size_control == vk::TRUE
            && (control.required_subgroup_size_stages).contains(vk::ShaderStageFlags::COMPUTE);
        match can_require {
            true => (2 * control.max_subgroup_size).saturating_sub(control.min_subgroup_size),
            false => 0,
        }
    }

    fn sub_group_size(&self, max_work_group_size: u32, quirks: Quirks) -> Option<u32> {
        use vk::SubgroupFeatureFlags as Op;
        let operations = Op::BASIC
            | Op::VOTE
            | Op::ARITHMETIC
            | Op::BALLOT
            | Op::SHUFFLE
            | Op::SHUFFLE_RELATIVE
            | Op::CLUSTERED;
        let compute = vk::ShaderStageFlags::COMPUTE;
        let most = self.size_control.max_compute_workgroup_subgroups;
        let can_fix = |size: u32| {
            self.required_sub_group_sizes() & size != 0
                && most.saturating_mul(size) >= max_work_group_size
        };
        let size = match self.v11.subgroup_size {
            stated if quirks.slow_at_stated_sub_group_size && can_fix(stated / 2) => stated / 2,
            stated => stated,
        };
        (self.v11.subgroup_supported_operations.contains(operations)
            && self.v11.subgroup_supported_stages.contains(compute)
            && self.features.v12.shader_subgroup_extended_types == vk::TRUE
            && (can_fix(size) || !self.sub_group_size_varies()))
        .then_some(size)
    }

    /// What the device offers for floats of this width. Some devices tie a mode of several widths
    /// together, and it can then be set only if all of those support it.
    fn float(&self, bits: u32) -> Option<FloatSupport> {
        let (has, v12) = (&self.features, &self.v12);
        let at = |flags: [vk::Bool32; 3], bits: u32| flags[bits.ilog2() as usize - 4] == vk::TRUE;
        // Halves are converted through integers of their width.
        let present = [
            has.v12.shader_float16 & has.core.shader_int16,
            vk::TRUE,
            has.core.shader_float64,
        ];
        let can_set =
            |flags, ties: Ties| (ties.of(bits)).all(|tied| at(flags, tied) || !at(present, tied));
        let denormals = [
            v12.shader_denorm_preserve_float16,
            v12.shader_denorm_preserve_float32,
            v12.shader_denorm_preserve_float64,
        ];
        let special_values = [
            v12.shader_signed_zero_inf_nan_preserve_float16,
            v12.shader_signed_zero_inf_nan_preserve_float32,
            v12.shader_signed_zero_inf_nan_preserve_float64,
        ];
        let rounding = [
            v12.shader_rounding_mode_rte_float16,
            v12.shader_rounding_mode_rte_float32,
            v12.shader_rounding_mode_rte_float64,
        ];
        at(present, bits).then(|| FloatSupport {
            denorm_preserve: can_set(denormals, ties(v12.denorm_behavior_independence)),
            special_value_preserve: can_set(special_values, Ties::None),
            round_to_even: can_set(rounding, ties(v12.rounding_mode_independence)),
            fma: at(has.fma.widths, bits),
        })
    }

    /// What the features alone tell. It has no images, no bias, and the full profile.
    pub fn target(&self, limits: &vk::PhysicalDeviceLimits, quirks: Quirks) -> Target {
        let all = |flags: &[vk::Bool32]| flags.iter().all(|&flag| flag == vk::TRUE);
        let has = &self.features;
        let narrow = |arithmetic, storage| match (arithmetic, storage) {
            (vk::FALSE, _) => Narrow::Absent,
            (_, vk::FALSE) => Narrow::InArithmetic,
            _ => Narrow::InBuffers,
        };
        let sub_group_size = self.sub_group_size(max_work_group_size(limits), quirks);
        Target {
            profile: Profile::Full,
            max_push_constant_bytes: limits.max_push_constants_size.min(256),
            int8: narrow(has.v12.shader_int8, has.v12.storage_buffer8_bit_access),
            int16: narrow(has.core.shader_int16, has.v11.storage_buffer16_bit_access),
            float_controls2: all(&[has.float_controls2.shader_float_controls2]),
            half: self.float(16),
            single: self.float(32).expect("every device has it"),
            double: self.float(64),
            denormal_ties: ties(self.v12.denorm_behavior_independence),
            rounding_ties: ties(self.v12.rounding_mode_independence),
            memory_model: all(&[
                has.v12.vulkan_memory_model,
                has.v12.vulkan_memory_model_device_scope,
            ]),
            explicit_local_layout: all(&[
                has.v12.shader_int8,
                has.core.shader_int16,
                has.local_layout.workgroup_memory_explicit_layout,
                has.local_layout
                    .workgroup_memory_explicit_layout_scalar_block_layout,
                has.local_layout
                    .workgroup_memory_explicit_layout8_bit_access,
                has.local_layout
                    .workgroup_memory_explicit_layout16_bit_access,
            ]),
            local_memory_bytes: 0,
            maximal_reconvergence: all(&[has.reconvergence.shader_maximal_reconvergence]),
            images: false,
            filtering: false,
            storage_images: false,
            read_write_images: false,
            int64: all(&[has.core.shader_int64]),
            int64_atomics: all(&[has.core.shader_int64, has.v12.shader_buffer_int64_atomics]),
            local_int64_atomics: all(&[has.v12.shader_shared_int64_atomics]),
            address_bias: 0,
            float_atomic_add: all(&[
                has.float_atomics.shader_buffer_float32_atomic_add,
                has.float_atomics.shader_shared_float32_atomic_add,
            ]),
            integer_dot_product: all(&[has.dot_product.shader_integer_dot_product]),
            sub_group_clock: all(&[has.clock.shader_subgroup_clock]),
            device_clock: all(&[has.clock.shader_device_clock]),
            quirks,
            sub_group_size,
            other_sub_group_sizes: sub_group_size
                .map_or(0, |size| self.required_sub_group_sizes() & !size),
        }
    }

    /// What to enable so that shaders for `target` are valid. The extensions' structures stay as
    /// offered; of the core's, only what is used is on, since robust access, for one, costs speed.
    pub fn enabled(&self, target: &Target) -> Features {
        let offered = &self.features;
        Features {
            core: vk::PhysicalDeviceFeatures::default()
                .shader_int16(target.int16 > Narrow::Absent)
                .shader_int64(target.int64)
                .shader_float64(target.double.is_some())
                .shader_storage_image_read_without_format(
                    target.images
                        && offered.core.shader_storage_image_read_without_format == vk::TRUE,
                )
                .shader_storage_image_write_without_format(
                    target.images
                        && offered.core.shader_storage_image_write_without_format == vk::TRUE,
                ),
            v11: vk::PhysicalDeviceVulkan11Features::default()
                .storage_buffer16_bit_access(target.int16 == Narrow::InBuffers),
            v12: vk::PhysicalDeviceVulkan12Features::default()
                .buffer_device_address(true)
                .timeline_semaphore(true)
                .host_query_reset(offered.v12.host_query_reset == vk::TRUE)
                .scalar_block_layout(true)
                .shader_int8(target.int8 > Narrow::Absent)
                .storage_buffer8_bit_access(target.int8 == Narrow::InBuffers)
                .shader_float16(target.half.is_some())
                .vulkan_memory_model(target.memory_model)
                .vulkan_memory_model_device_scope(target.memory_model)
                .shader_buffer_int64_atomics(target.int64_atomics)
                .shader_shared_int64_atomics(target.local_int64_atomics)
                .shader_subgroup_extended_types(target.sub_group_size.is_some())
                .subgroup_broadcast_dynamic_id(
                    target.sub_group_size.is_some()
                        && offered.v12.subgroup_broadcast_dynamic_id == vk::TRUE,
                ),
            ..offered.clone()
        }
    }
}

/// Applications launch the largest work-group along one dimension, so it is no larger than that.
pub(super) fn max_work_group_size(limits: &vk::PhysicalDeviceLimits) -> u32 {
    (limits.max_compute_work_group_invocations).min(limits.max_compute_work_group_size[0])
}

fn ties(independence: vk::ShaderFloatControlsIndependence) -> Ties {
    match independence {
        vk::ShaderFloatControlsIndependence::ALL => Ties::None,
        vk::ShaderFloatControlsIndependence::TYPE_32_ONLY => Ties::HalfAndDouble,
        _ => Ties::All,
    }
}
