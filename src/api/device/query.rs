//! The device queries, by subject. Each function hands the names that it does not know to the next.

use clast_binary::language::opencl_version;
use clast_binary::limits::MAX_PROGRAM_DATA_BYTES;
use clast_binary::target::Profile;

use super::language;
use crate::api::descriptor::device_kinds;
use crate::api::identity;
use crate::api::memory::{svm, usm};
use crate::api::platform::{joined_names, name_versions, pack_version, version_text};
use crate::api::prelude::*;
use crate::runtime::device::Device;
use crate::runtime::memory::BASE_ALIGNMENT;
use crate::runtime::platform::{self, Platform};
use crate::runtime::{printf, queue};

/// Arguments spill to a buffer and constant memory is global memory, so none of these three is
/// enforced. Applications size tables and tests by them.
const MAX_PARAMETER_BYTES: usize = 4096;
const MAX_CONSTANT_BYTES: cl_ulong = 64 << 20;
const MAX_CONSTANT_ARGUMENTS: cl_uint = 128;

/// What stands in for an unknown value: applications rank devices by these and divide by them.
const NOMINAL_MEGAHERTZ: u32 = 1000;
const NOMINAL_CACHE_BYTES: u64 = 256 << 10;
const NOMINAL_LINE_BYTES: u32 = 64;

pub fn identity(device: &Device, name: cl_device_info, reply: Reply<'_>) -> Result<()> {
    let (adapter, version) = (device.adapter(), opencl_version(device.target()));
    match name {
        CL_DEVICE_TYPE => reply.put::<cl_device_type>(identity::device_type(adapter)),
        CL_DEVICE_NAME => reply.put_str(&adapter.name),
        CL_DEVICE_VENDOR => reply.put_str(identity::vendor(adapter).name),
        CL_DEVICE_VENDOR_ID => reply.put::<cl_uint>(identity::vendor(adapter).id),
        CL_DEVICE_PLATFORM => reply.put::<cl_platform_id>(Platform::get()?.handle()),
        CL_DEVICE_PROFILE => reply.put_str(match device.target().profile {
            Profile::Full => platform::PROFILE,
            Profile::Embedded => "EMBEDDED_PROFILE",
        }),
        CL_DEVICE_VERSION => reply.put_str(version_text("OpenCL", version)),
        CL_DEVICE_NUMERIC_VERSION => reply.put::<cl_version>(pack_version(version)),
        CL_DRIVER_VERSION => reply.put_str(platform::RELEASE),
        // The earliest date that the format allows: clast is not certified.
        CL_DEVICE_LATEST_CONFORMANCE_VERSION_PASSED => reply.put_str("v0000-01-01-00"),
        CL_DEVICE_EXTENSIONS => reply.put_str(joined_names(&device.extensions())),
        CL_DEVICE_EXTENSIONS_WITH_VERSION => reply.put_slice(&name_versions(&device.extensions())),
        CL_DEVICE_AVAILABLE | CL_DEVICE_COMPILER_AVAILABLE | CL_DEVICE_LINKER_AVAILABLE => {
            reply.put_bool(true)
        }
        CL_DEVICE_UUID => reply.put(adapter.uuid),
        CL_DRIVER_UUID => reply.put(adapter.driver_uuid),
        CL_DEVICE_LUID_VALID => reply.put_bool(adapter.luid.is_some()),
        CL_DEVICE_LUID => reply.put::<[u8; 8]>(adapter.luid.unwrap_or_default().0),
        CL_DEVICE_NODE_MASK => reply.put::<cl_uint>(adapter.luid.unwrap_or_default().1),
        CL_DEVICE_PCI_BUS_INFO_KHR if let Some(pci) = adapter.pci => {
            reply.put::<[cl_uint; 4]>([pci.domain, pci.bus, pci.device, pci.function])
        }
        CL_DEVICE_SEMAPHORE_TYPES_KHR => {
            reply.put::<cl_semaphore_type_khr>(CL_SEMAPHORE_TYPE_BINARY_KHR)
        }
        _ if let Some(bits) = crate::api::command_buffer::device_bits(name) => {
            reply.put::<cl_bitfield>(bits)
        }
        _ if let Some(kinds) = device_kinds(device, name) => reply.put_slice::<cl_uint>(&kinds),
        CL_DEVICE_REFERENCE_COUNT => reply.put::<cl_uint>(1),
        _ => execution(device, name, reply),
    }
}

fn execution(device: &Device, name: cl_device_info, reply: Reply<'_>) -> Result<()> {
    let limits = device.limits();
    match name {
        CL_DEVICE_MAX_COMPUTE_UNITS => reply.put::<cl_uint>(device.adapter().compute_units()),
        CL_DEVICE_MAX_CLOCK_FREQUENCY => reply.put::<cl_uint>(
            device
                .adapter()
                .facts()
                .megahertz
                .unwrap_or(NOMINAL_MEGAHERTZ),
        ),
        CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS => reply.put::<cl_uint>(3),
        CL_DEVICE_MAX_WORK_ITEM_SIZES => {
            reply.put::<[usize; 3]>(limits.max_work_item_sizes.map(|size| size as usize))
        }
        CL_DEVICE_MAX_WORK_GROUP_SIZE => reply.put::<usize>(limits.max_work_group_size as usize),
        CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE => {
            reply.put::<usize>(limits.simd_width as usize)
        }
        CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT => reply.put_bool(true),
        CL_DEVICE_SUB_GROUP_SIZES_INTEL if device.target().sub_group_size.is_some() => {
            let sizes = device.target().sub_group_sizes().map(|size| size as usize);
            reply.put_slice::<usize>(&sizes.collect::<Vec<_>>())
        }
        CL_DEVICE_MAX_NUM_SUB_GROUPS => {
            let width = device.target().sub_group_size;
            reply
                .put::<cl_uint>(width.map_or(0, |width| limits.max_work_group_size.div_ceil(width)))
        }
        CL_DEVICE_SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS => reply.put_bool(false),
        CL_DEVICE_MAX_PARAMETER_SIZE => reply.put::<usize>(MAX_PARAMETER_BYTES),
        CL_DEVICE_EXECUTION_CAPABILITIES => {
            reply.put::<cl_device_exec_capabilities>(CL_EXEC_KERNEL)
        }
        CL_DEVICE_QUEUE_ON_HOST_PROPERTIES => {
            reply.put::<cl_command_queue_properties>(queue::SUPPORTED_PROPERTIES)
        }
        CL_DEVICE_PROFILING_TIMER_RESOLUTION => {
            reply.put::<usize>((limits.nanoseconds_per_tick.ceil() as usize).max(1))
        }
        CL_DEVICE_PRINTF_BUFFER_SIZE => reply.put::<usize>(printf::CAPACITY),
        CL_DEVICE_PREFERRED_INTEROP_USER_SYNC => reply.put_bool(true),
        _ => memory(device, name, reply),
    }
}

fn memory(device: &Device, name: cl_device_info, reply: Reply<'_>) -> Result<()> {
    let (adapter, limits) = (device.adapter(), device.limits());
    match name {
        CL_DEVICE_ADDRESS_BITS => reply.put::<cl_uint>(64),
        CL_DEVICE_ENDIAN_LITTLE => reply.put_bool(true),
        CL_DEVICE_GLOBAL_MEM_SIZE => reply.put::<cl_ulong>(limits.global_memory_bytes),
        CL_DEVICE_MAX_MEM_ALLOC_SIZE => reply.put::<cl_ulong>(limits.max_allocation_bytes),
        CL_DEVICE_HOST_UNIFIED_MEMORY => reply.put_bool(adapter.unified_memory),
        CL_DEVICE_MEM_BASE_ADDR_ALIGN => reply.put::<cl_uint>(8 * BASE_ALIGNMENT as cl_uint),
        CL_DEVICE_MIN_DATA_TYPE_ALIGN_SIZE => reply.put::<cl_uint>(BASE_ALIGNMENT as cl_uint),
        CL_DEVICE_GLOBAL_MEM_CACHE_TYPE => {
            reply.put::<cl_device_mem_cache_type>(CL_READ_WRITE_CACHE)
        }
        CL_DEVICE_GLOBAL_MEM_CACHE_SIZE => reply.put::<cl_ulong>(
            device
                .adapter()
                .facts()
                .cache_bytes
                .unwrap_or(NOMINAL_CACHE_BYTES),
        ),
        CL_DEVICE_GLOBAL_MEM_CACHELINE_SIZE => reply.put::<cl_uint>(
            device
                .adapter()
                .facts()
                .cache_line_bytes
                .unwrap_or(NOMINAL_LINE_BYTES),
        ),
        CL_DEVICE_ERROR_CORRECTION_SUPPORT => reply.put_bool(false),
        CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE => reply.put::<cl_ulong>(MAX_CONSTANT_BYTES),
        CL_DEVICE_MAX_CONSTANT_ARGS => reply.put::<cl_uint>(MAX_CONSTANT_ARGUMENTS),
        CL_DEVICE_LOCAL_MEM_TYPE => {
            reply.put::<cl_device_local_mem_type>(match identity::device_type(adapter) {
                CL_DEVICE_TYPE_CPU => CL_GLOBAL,
                _ => CL_LOCAL,
            })
        }
        CL_DEVICE_LOCAL_MEM_SIZE => reply.put::<cl_ulong>(limits.local_memory_bytes.into()),
        CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE | CL_DEVICE_GLOBAL_VARIABLE_PREFERRED_TOTAL_SIZE => {
            let is_offered = device.offers("__opencl_c_program_scope_global_variables");
            let bytes = MAX_CONSTANT_BYTES.min(MAX_PROGRAM_DATA_BYTES) as usize;
            reply.put::<usize>(if is_offered { bytes } else { 0 })
        }
        CL_DEVICE_SVM_CAPABILITIES => {
            reply.put::<cl_device_svm_capabilities>(svm::capabilities(device)?)
        }
        _ if let Some(bits) = usm::capabilities(device, name) => reply.put::<cl_bitfield>(bits?),
        // 0 stands for a type's own size.
        CL_DEVICE_PREFERRED_PLATFORM_ATOMIC_ALIGNMENT
        | CL_DEVICE_PREFERRED_GLOBAL_ATOMIC_ALIGNMENT
        | CL_DEVICE_PREFERRED_LOCAL_ATOMIC_ALIGNMENT => reply.put::<cl_uint>(0),
        _ => images(device, name, reply),
    }
}

fn images(device: &Device, name: cl_device_info, reply: Reply<'_>) -> Result<()> {
    let (limits, has_images) = (device.limits(), device.target().images);
    let count = |limit: u32| if has_images { limit } else { 0 };
    let size = |limit: u32| count(limit) as usize;
    match name {
        CL_DEVICE_IMAGE_SUPPORT => reply.put_bool(has_images),
        // No more than the full profile asks, since a kernel's descriptors must fit in one set.
        CL_DEVICE_MAX_READ_IMAGE_ARGS => {
            reply.put::<cl_uint>(count(limits.max_sampled_images.min(128)))
        }
        CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS if !device.target().read_write_images => {
            reply.put::<cl_uint>(0)
        }
        CL_DEVICE_MAX_WRITE_IMAGE_ARGS | CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS => {
            reply.put::<cl_uint>(count(limits.max_storage_images.min(64)))
        }
        CL_DEVICE_MAX_SAMPLERS => reply.put::<cl_uint>(count(limits.max_samplers.min(16))),
        CL_DEVICE_IMAGE2D_MAX_WIDTH | CL_DEVICE_IMAGE2D_MAX_HEIGHT => {
            reply.put::<usize>(size(limits.max_image_side))
        }
        CL_DEVICE_IMAGE3D_MAX_WIDTH
        | CL_DEVICE_IMAGE3D_MAX_HEIGHT
        | CL_DEVICE_IMAGE3D_MAX_DEPTH => reply.put::<usize>(size(limits.max_image_3d)),
        CL_DEVICE_IMAGE_MAX_ARRAY_SIZE => reply.put::<usize>(size(limits.max_image_layers)),
        CL_DEVICE_IMAGE_MAX_BUFFER_SIZE => {
            reply.put::<usize>(size(limits.max_texel_buffer_elements))
        }
        CL_DEVICE_IMAGE_PITCH_ALIGNMENT | CL_DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT => {
            reply.put::<cl_uint>(count(1))
        }
        _ => absent_features(device, name, reply),
    }
}

/// Sub-devices, built-in kernels, pipes and device enqueue.
fn absent_features(device: &Device, name: cl_device_info, reply: Reply<'_>) -> Result<()> {
    match name {
        CL_DEVICE_PARENT_DEVICE => reply.put::<cl_device_id>(std::ptr::null_mut()),
        CL_DEVICE_PARTITION_PROPERTIES | CL_DEVICE_PARTITION_TYPE => {
            reply.put::<cl_device_partition_property>(0)
        }
        CL_DEVICE_BUILT_IN_KERNELS => reply.put_str(""),
        CL_DEVICE_BUILT_IN_KERNELS_WITH_VERSION => reply.put_slice::<cl_name_version>(&[]),
        CL_DEVICE_PIPE_SUPPORT => reply.put_bool(false),
        CL_DEVICE_PARTITION_AFFINITY_DOMAIN
        | CL_DEVICE_QUEUE_ON_DEVICE_PROPERTIES
        | CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES => reply.put::<cl_bitfield>(0),
        CL_DEVICE_PARTITION_MAX_SUB_DEVICES
        | CL_DEVICE_MAX_PIPE_ARGS
        | CL_DEVICE_PIPE_MAX_ACTIVE_RESERVATIONS
        | CL_DEVICE_PIPE_MAX_PACKET_SIZE
        | CL_DEVICE_QUEUE_ON_DEVICE_PREFERRED_SIZE
        | CL_DEVICE_QUEUE_ON_DEVICE_MAX_SIZE
        | CL_DEVICE_MAX_ON_DEVICE_QUEUES
        | CL_DEVICE_MAX_ON_DEVICE_EVENTS => reply.put::<cl_uint>(0),
        _ => language::language(device, name, reply),
    }
}
