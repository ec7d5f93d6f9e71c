//! NVIDIA's, AMD's and Intel's attribute queries. Their extensions are not advertised, but applications ask
//! by the vendor's ID alone, and often ignore an error.
//!
//! A query that names the architecture is refused, since its answer brings the vendor's assembly.

use std::ops::RangeInclusive;

use crate::api::identity;
use crate::api::prelude::*;
use crate::hardware::Vendor;
use crate::runtime::device::Device;
use crate::vulkan::AdapterKind;

/// The numbers that Khronos has given to the three for these queries.
const QUERIES: [RangeInclusive<cl_device_info>; 3] =
    [0x4000..=0x400F, 0x4030..=0x404F, 0x4250..=0x4256];

pub fn is_attribute(name: cl_device_info) -> bool {
    QUERIES.iter().any(|range| range.contains(&name))
}

pub fn attribute(device: &Device, name: cl_device_info, reply: Reply<'_>) -> Result<()> {
    let (adapter, limits) = (device.adapter(), device.limits());
    let id = identity::vendor(adapter).id;
    let (is_nvidia, is_amd) = (id == Vendor::NVIDIA.id, id == Vendor::AMD.id);
    match (name, adapter.pci) {
        (CL_DEVICE_WARP_SIZE_NV, _) if is_nvidia => reply.put::<cl_uint>(limits.simd_width),
        (CL_DEVICE_INTEGRATED_MEMORY_NV, _) if is_nvidia => {
            reply.put_bool(adapter.kind != AdapterKind::DiscreteGpu)
        }
        (CL_DEVICE_PCI_BUS_ID_NV, Some(pci)) if is_nvidia => reply.put::<cl_uint>(pci.bus),
        (CL_DEVICE_PCI_SLOT_ID_NV, Some(pci)) if is_nvidia => {
            reply.put::<cl_uint>(pci.device << 3 | pci.function)
        }
        (CL_DEVICE_WAVEFRONT_WIDTH_AMD, _) if is_amd => reply.put::<cl_uint>(limits.simd_width),
        (CL_DEVICE_BOARD_NAME_AMD, _) if is_amd => reply.put_str(&adapter.name),
        (CL_DEVICE_MAX_WORK_GROUP_SIZE_AMD, _) if is_amd => {
            reply.put::<usize>(limits.max_work_group_size as usize)
        }
        _ => {
            reply.clear();
            Err(unknown_query(name))
        }
    }
}
