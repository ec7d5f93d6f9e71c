//! The sizes and counts that a device allows.

use ash::vk;
use clast_binary::quirks::Quirks;
use clast_binary::target::Profile;

use super::features::{Offer, max_work_group_size};
use super::windows::Windows;

#[derive(Clone, Debug)]
pub struct Limits {
    pub max_work_group_size: u32,
    pub max_work_item_sizes: [u32; 3],
    pub max_group_count: [u32; 3],
    pub local_memory_bytes: u32,
    pub global_memory_bytes: u64,
    pub max_allocation_bytes: u64,
    pub(super) windows: Windows,
    /// Programs size images by the device's memory. A GPU's driver may allocate more than it
    /// promises, as NVIDIA's does, or else refuses.
    pub max_image_bytes: u64,
    /// How many work-items run in step, whether or not kernels may use sub-groups.
    pub simd_width: u32,
    /// In a work-group of a kernel that requires their size.
    pub max_sub_groups: u32,
    /// Of 1D and 2D images, which have one limit in OpenCL.
    pub max_image_side: u32,
    pub max_image_3d: u32,
    pub max_image_layers: u32,
    pub max_texel_buffer_elements: u32,
    pub texel_buffer_alignment: u64,
    pub max_sampled_images: u32,
    pub max_storage_images: u32,
    pub max_samplers: u32,
    /// 0 without push descriptors.
    pub max_push_descriptors: u32,
    /// `Some` if host memory can be imported.
    pub host_import_alignment: Option<u64>,
    /// `Some` if it cannot, but clast can choose where memory is mapped.
    pub placed_map_alignment: Option<u64>,
    pub nanoseconds_per_tick: f64,
}

impl Limits {
    pub(super) fn new(
        limits: &vk::PhysicalDeviceLimits,
        offer: &Offer,
        quirks: Quirks,
        memory_bytes: u64,
    ) -> Self {
        /// Room for a buffer's padding and alignment, and for whole pages where it is imported.
        const ALLOCATION_SLACK: u64 = 1 << 20;
        const LARGEST_TEXEL: u64 = 16;
        let stated = |limit: u64| (limit != 0).then_some(limit);
        let promised = offer.v11.max_memory_allocation_size;
        let largest_buffer = stated(offer.maintenance4.max_buffer_size).unwrap_or(promised);
        let largest_allocation = match quirks.allocates_more_than_promised {
            true => u64::MAX,
            false => promised,
        };
        let rounded = |bytes: u64| bytes - bytes % ALLOCATION_SLACK;
        let usable = |bytes: u64| rounded(bytes).saturating_sub(ALLOCATION_SLACK);
        let window = rounded(largest_buffer.min(largest_allocation));
        let windows = Windows::new(window);
        let certain = memory_bytes.min(usable(window.min(promised)));
        let possible = match quirks.addresses_memory_flatly {
            true => usable(largest_allocation),
            false => usable(window),
        };
        // The rest of the memory is left to the desktop, the driver and other buffers.
        let max_allocation_bytes = certain.max(possible.min(rounded(memory_bytes / 2)));
        // A view must lie within a window.
        let viewed_texels = match max_allocation_bytes > usable(window) {
            true => u32::try_from(windows.reach() / LARGEST_TEXEL).unwrap_or(u32::MAX),
            false => u32::MAX,
        };
        Self {
            max_work_group_size: max_work_group_size(limits),
            max_work_item_sizes: limits
                .max_compute_work_group_size
                .map(|size| size.min(max_work_group_size(limits))),
            max_group_count: limits.max_compute_work_group_count,
            local_memory_bytes: limits.max_compute_shared_memory_size,
            // OpenCL wants a buffer of 1 GiB, or else of a quarter of the memory.
            global_memory_bytes: match max_allocation_bytes < 1 << 30 {
                true => memory_bytes.min(4 * max_allocation_bytes),
                false => memory_bytes,
            },
            max_allocation_bytes,
            windows,
            max_image_bytes: match quirks.overflows_in_large_images {
                true => certain,
                false => memory_bytes,
            },
            simd_width: offer.v11.subgroup_size.max(1),
            max_sub_groups: match offer.sub_group_size_varies() {
                true => offer.size_control.max_compute_workgroup_subgroups,
                false => u32::MAX,
            },
            max_image_side: (limits.max_image_dimension1_d).min(limits.max_image_dimension2_d),
            max_image_3d: limits.max_image_dimension3_d,
            max_image_layers: limits.max_image_array_layers,
            max_texel_buffer_elements: limits.max_texel_buffer_elements.min(viewed_texels),
            texel_buffer_alignment: limits.min_texel_buffer_offset_alignment,
            max_sampled_images: limits.max_per_stage_descriptor_sampled_images,
            max_storage_images: limits.max_per_stage_descriptor_storage_images,
            max_samplers: limits.max_per_stage_descriptor_samplers,
            max_push_descriptors: offer.push.max_push_descriptors,
            host_import_alignment: stated(offer.host_import.min_imported_host_pointer_alignment),
            placed_map_alignment: stated(offer.placed.min_placed_memory_map_alignment),
            nanoseconds_per_tick: limits.timestamp_period.into(),
        }
    }

    /// Lowers the limits on kernels to the least that Vulkan allows.
    pub(super) fn shrink(&mut self) {
        self.max_work_group_size = 128;
        self.max_work_item_sizes = [128, 128, 64];
        self.max_group_count = [65535; 3];
        self.local_memory_bytes = 16384;
        self.max_allocation_bytes = self.max_allocation_bytes.min(1 << 30);
    }

    /// For a device whose kernels write each image as a buffer, and count its texels in 32 bits.
    pub(super) fn write_images_by_copy(&mut self) {
        self.max_storage_images = u32::MAX;
        self.max_image_bytes = self.max_allocation_bytes.min(1 << 32);
    }

    /// The highest profile whose minimums they reach, images apart.
    pub(super) fn profile(&self) -> Profile {
        match self.local_memory_bytes >= 32 << 10 {
            true => Profile::Full,
            false => Profile::Embedded,
        }
    }

    /// The same for images.
    pub(super) fn image_profile(&self) -> Option<Profile> {
        let rows = [
            (self.max_image_side, 16384, 2048),
            (self.max_image_3d, 2048, 0),
            (self.max_image_layers, 2048, 256),
            (self.max_sampled_images, 128, 8),
            (self.max_storage_images, 64, 8),
            (self.max_samplers, 16, 8),
        ];
        let reached = rows.map(|(limit, full, embedded)| match limit >= full {
            true => Some(Profile::Full),
            false => (limit >= embedded).then_some(Profile::Embedded),
        });
        reached.into_iter().min().flatten()
    }
}
