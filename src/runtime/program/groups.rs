//! The work-group sizes that a kernel's code allows, and those that suit it.

use clast_binary::shader::{PRIVATE_BUFFER_LANES, Shader};

use crate::runtime::device::Device;
use crate::vulkan::AdapterKind;

/// The size that suits most kernels. On any GPU, it leaves each work-item all the registers that
/// it can have.
pub const USUAL_GROUP: u32 = 256;
/// The least that keeps a GPU busy, unless its SIMD width is more.
const SMALL_GROUP: u32 = 64;
/// Applications choose this size on a GPU whose SIMD width they do not know.
const CAUTIOUS_GROUP: u32 = 8;
/// A range has small groups up to this many work-items for each compute unit, to spread evenly.
const FEW_ITEMS: u64 = 1024;

/// A kernel with more registers than this would run out of them in a GPU's largest groups.
const FEW_REGISTERS: u32 = 48;
/// A longer shader takes a while to compile, and runs too long for the cost of starting its groups
/// to count.
const SHORT_SHADER_BYTES: usize = 32 << 10;

#[derive(Clone, Copy)]
pub struct Groups {
    /// The most work-items in a group.
    pub most: u32,
    /// The most that run at full speed, which is what applications are told.
    pub advised: u32,
    /// The size for a range with few work-items.
    pub small: u32,
    /// The sizes for a one-dimensional launch of a kernel that cannot tell its groups apart: the
    /// first for up to [`FEW_ITEMS`] for each compute unit, and the second for more.
    rows: [u32; 2],
    compute_units: u64,
}

impl Groups {
    pub fn new(device: &Device, shader: &Shader, required: Option<[u32; 3]>) -> Self {
        let limits = device.limits();
        let required = required.map(|[x, y, z]| x.saturating_mul(y).saturating_mul(z));
        let spare_bytes = u64::from(limits.local_memory_bytes).saturating_sub(shader.local_bytes);
        let fitting = (spare_bytes as u32).checked_div(shader.local_bytes_per_work_item);
        let stretch = u64::from(shader.private_buffer_bytes) * u64::from(PRIVATE_BUFFER_LANES);
        let buffered = (limits.max_allocation_bytes.checked_div(stretch))
            .map(|stretches| stretches.min(1 << 16) as u32 * PRIVATE_BUFFER_LANES);
        let grouped = (shader.required_sub_group_size)
            .and_then(|size| device.target().vulkan_sub_group_size(Some(size)))
            .map(|size| size.saturating_mul(limits.max_sub_groups));
        let own = shader.max_work_group_size;
        let bounds = [required, fitting, buffered, grouped, own];
        let most = (bounds.into_iter().flatten())
            .fold(limits.max_work_group_size, u32::min)
            .max(1);

        let spills = device.target().quirks.spills_in_large_groups
            && required.is_none()
            && (shader.registers > FEW_REGISTERS || !is_short(shader));
        let small = SMALL_GROUP.max(limits.simd_width);
        let large = if is_short(shader) { USUAL_GROUP } else { small };
        Self {
            most,
            advised: most.min(if spills { USUAL_GROUP } else { most }),
            small,
            rows: [small, large].map(|size| size.min(most).min(limits.max_work_item_sizes[0])),
            compute_units: device.adapter().compute_units().into(),
        }
    }

    /// The size for a one-dimensional launch of a kernel that cannot tell its groups apart.
    pub fn for_row(&self, items: u64) -> u32 {
        self.rows[usize::from(items > FEW_ITEMS * self.compute_units)]
    }

    /// Whether [`Self::for_row`] may replace the application's size. Applications use very small groups
    /// to spread a few work-items over the device, where larger ones would leave compute units idle.
    pub fn may_replace(&self, given: u64, items: u64) -> bool {
        let fills_device = items >= u64::from(self.small) * self.compute_units;
        let least = if fills_device {
            CAUTIOUS_GROUP
        } else {
            self.small / 2
        };
        given >= items.min(least.into())
    }

    /// The sizes that launches will want, as far as the kernel tells and as is worth a thread.
    pub fn foreseen(
        &self,
        device: &Device,
        shader: &Shader,
        required: Option<[u32; 3]>,
    ) -> Vec<[u32; 3]> {
        let mut sizes = match required {
            // On a CPU device, compiling in the background would take cores from running kernels.
            _ if is_short(shader) && device.adapter().kind == AdapterKind::Cpu => Vec::new(),
            Some(required) => vec![required],
            None if is_regrouped(shader) => self.rows.map(|size| [size, 1, 1]).to_vec(),
            None => Vec::new(),
        };
        sizes.dedup();
        sizes.retain(|&size| self.allows(device, shader, size));
        sizes
    }

    /// Whether a launch that asks for this size may get it, if the kernel requires none.
    pub fn may_get(&self, device: &Device, shader: &Shader, size: [u32; 3]) -> bool {
        let is_replaced = is_regrouped(shader) && size[0] >= self.small / 2;
        !is_replaced && self.allows(device, shader, size)
    }

    /// A launch that is beyond the device's limits is refused, and Vulkan must never see it.
    fn allows(&self, device: &Device, shader: &Shader, size: [u32; 3]) -> bool {
        let limits = device.limits();
        let items = size.iter().fold(1, |all, &side| side.saturating_mul(all));
        let scratch = u64::from(items) * u64::from(shader.local_bytes_per_work_item);
        (1..=self.most).contains(&items)
            && (size.iter().zip(limits.max_work_item_sizes)).all(|(&side, most)| side <= most)
            && shader.local_bytes.saturating_add(scratch) <= limits.local_memory_bytes.into()
    }
}

/// Whether most of its launches get the size of [`Groups::for_row`].
fn is_regrouped(shader: &Shader) -> bool {
    shader.guarded_dimensions == 1 && !shader.may_poll
}

fn is_short(shader: &Shader) -> bool {
    size_of_val(&shader.spirv[..]) <= SHORT_SHADER_BYTES
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn small_groups_stay_where_larger_ones_would_leave_compute_units_idle() {
        let groups = Groups {
            most: 1024,
            advised: 1024,
            small: 64,
            rows: [64, 256],
            compute_units: 100,
        };
        let launches = [(8, 800), (8, 6400), (4, 6400), (32, 800), (1, 1)];
        assert_eq!(
            launches.map(|(given, items)| groups.may_replace(given, items)),
            [false, true, false, true, true]
        );
    }
}
