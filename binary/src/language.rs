//! The kernel language that a device offers. The driver's queries and the compiler's macros both
//! come from here, so they agree.

use std::ffi::CStr;

use crate::target::{Profile, Target};

/// Major, minor and patch.
pub type Version = (u32, u32, u32);

/// The platform's version, and that of each device that has all of it.
pub const OPENCL_VERSION: Version = (3, 1, 0);

/// The versions of SPIR-V that the compiler reads.
pub const SPIRV_VERSIONS: &[Version] = &[
    (1, 0, 0),
    (1, 1, 0),
    (1, 2, 0),
    (1, 3, 0),
    (1, 4, 0),
    (1, 5, 0),
    (1, 6, 0),
];

/// The extended instruction sets that the compiler reads.
pub const SPIRV_INSTRUCTION_SETS: &[&CStr] = &[c"OpenCL.std"];

/// For each extension or feature, the SPIR-V extension and the capabilities that go with it.
#[rustfmt::skip]
const SPIRV_COUNTERPARTS: &[(&str, Option<&CStr>, &[u32])] = &[
    // Addresses, Linkage, Kernel, Vector16, Float16Buffer, Int64, Int16, Int8 and UniformDecoration.
    ("__opencl_c_int64", None, &[4, 5, 6, 7, 8, 11, 22, 39, 71]),
    // ImageBasic, LiteralSampler, Sampled1D, Image1D, SampledBuffer and ImageBuffer.
    ("__opencl_c_images", None, &[13, 20, 43, 44, 46, 47]),
    ("__opencl_c_read_write_images", None, &[14]),
    ("__opencl_c_generic_address_space", None, &[38]),
    ("__opencl_c_work_group_collective_functions", None, &[18]),
    ("__opencl_c_subgroups", None, &[58]),
    ("cl_khr_fp16", None, &[9]),
    ("cl_khr_fp64", None, &[10]),
    ("cl_khr_int64_base_atomics", None, &[12]),
    ("cl_khr_subgroup_non_uniform_vote", None, &[61, 62]),
    ("cl_khr_subgroup_non_uniform_arithmetic", None, &[63]),
    ("cl_khr_subgroup_ballot", None, &[64]),
    ("cl_khr_subgroup_shuffle", None, &[65]),
    ("cl_khr_subgroup_shuffle_relative", None, &[66]),
    ("cl_khr_subgroup_clustered_reduce", None, &[67]),
    ("cl_khr_subgroup_rotate", Some(c"SPV_KHR_subgroup_rotate"), &[6026]),
    ("cl_khr_work_group_uniform_arithmetic", Some(c"SPV_KHR_uniform_group_instructions"), &[6400]),
    ("cl_intel_spirv_subgroups", Some(c"SPV_INTEL_subgroups"), &[5568, 5569, 5570]),
    ("cl_khr_expect_assume", Some(c"SPV_KHR_expect_assume"), &[5629]),
    ("cl_khr_extended_bit_ops", Some(c"SPV_KHR_bit_instructions"), &[6025]),
    ("cl_khr_integer_dot_product", Some(c"SPV_KHR_integer_dot_product"), &[6017, 6018, 6019]),
    ("cl_khr_kernel_clock", Some(c"SPV_KHR_shader_clock"), &[5055]),
    ("cl_khr_spirv_linkonce_odr", Some(c"SPV_KHR_linkonce_odr"), &[]),
    ("cl_khr_spirv_no_integer_wrap_decoration", Some(c"SPV_KHR_no_integer_wrap_decoration"), &[]),
    ("__opencl_c_ext_fp32_global_atomic_add", Some(c"SPV_EXT_shader_atomic_float_add"), &[6033]),
    ("__opencl_c_ext_fp32_global_atomic_min_max", Some(c"SPV_EXT_shader_atomic_float_min_max"), &[5612]),
    ("__opencl_c_ext_fp64_global_atomic_add", None, &[6034]),
    ("__opencl_c_ext_fp64_global_atomic_min_max", None, &[5613]),
];

/// An extension or an optional feature.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Named {
    pub name: &'static str,
    pub version: Version,
}

/// What `CL_DEVICE_VERSION` reports and `__OPENCL_VERSION__` encodes. OpenCL 3.1 needs sub-groups.
pub fn opencl_version(target: &Target) -> Version {
    match target.sub_group_size {
        Some(_) => OPENCL_VERSION,
        None => (3, 0, 0),
    }
}

/// What `CL_DEVICE_OPENCL_C_ALL_VERSIONS` lists. OpenCL C 2.0 is accepted but not listed, as it
/// would promise pipes and device enqueue.
pub fn c_versions(target: &Target) -> Vec<Version> {
    let mut versions = vec![(1, 0, 0), (1, 1, 0), (1, 2, 0), (3, 0, 0), (3, 1, 0)];
    versions.retain(|version| *version <= opencl_version(target));
    versions
}

/// The extensions of the kernel language. The driver adds those of the API.
pub fn extensions(target: &Target) -> Vec<Named> {
    let sub_groups = target.sub_group_size.is_some();
    let clock = target.sub_group_clock || target.device_clock;
    let mut extensions = offered(
        (1, 0, 0),
        &[
            ("cles_khr_int64", target.profile == Profile::Embedded),
            ("cl_khr_byte_addressable_store", true),
            ("cl_khr_global_int32_base_atomics", true),
            ("cl_khr_global_int32_extended_atomics", true),
            ("cl_khr_local_int32_base_atomics", true),
            ("cl_khr_local_int32_extended_atomics", true),
            ("cl_khr_int64_base_atomics", target.int64_atomics),
            ("cl_khr_int64_extended_atomics", target.int64_atomics),
            ("cl_khr_fp16", target.half.is_some()),
            ("cl_khr_fp64", target.double.is_some()),
            ("cl_khr_3d_image_writes", target.images),
            ("cl_khr_depth_images", target.images),
            ("cl_khr_extended_bit_ops", true),
            ("cl_khr_expect_assume", true),
            ("cl_khr_kernel_clock", clock),
            ("cl_khr_subgroup_extended_types", sub_groups),
            ("cl_khr_subgroup_non_uniform_vote", sub_groups),
            ("cl_khr_subgroup_ballot", sub_groups),
            ("cl_khr_subgroup_non_uniform_arithmetic", sub_groups),
            ("cl_khr_subgroup_shuffle", sub_groups),
            ("cl_khr_subgroup_shuffle_relative", sub_groups),
            ("cl_khr_subgroup_clustered_reduce", sub_groups),
            ("cl_khr_subgroup_rotate", sub_groups),
            ("cl_khr_work_group_uniform_arithmetic", true),
            ("cl_intel_subgroups", sub_groups),
            ("cl_intel_subgroups_char", sub_groups),
            ("cl_intel_subgroups_short", sub_groups),
            ("cl_intel_subgroups_long", sub_groups),
            ("cl_intel_subgroup_local_block_io", sub_groups),
            ("cl_intel_spirv_subgroups", sub_groups),
            ("cl_intel_required_subgroup_size", sub_groups),
            ("cl_ext_float_atomics", true),
            ("cl_khr_spirv_linkonce_odr", true),
            ("cl_khr_spirv_no_integer_wrap_decoration", true),
        ],
    );
    extensions.extend(offered((2, 0, 0), &[("cl_khr_integer_dot_product", true)]));
    extensions
}

/// The optional features of OpenCL C 3.0.
pub fn features(target: &Target) -> Vec<Named> {
    let double_atomics = target.double.is_some() && target.int64_atomics;
    offered(
        (3, 0, 0),
        &[
            ("__opencl_c_int64", true),
            ("__opencl_c_fp64", target.double.is_some()),
            ("__opencl_c_images", target.images),
            ("__opencl_c_3d_image_writes", target.images),
            ("__opencl_c_read_write_images", target.read_write_images),
            ("__opencl_c_atomic_order_acq_rel", true),
            ("__opencl_c_atomic_order_seq_cst", true),
            ("__opencl_c_atomic_scope_device", true),
            ("__opencl_c_atomic_scope_all_devices", true),
            ("__opencl_c_generic_address_space", true),
            ("__opencl_c_program_scope_global_variables", true),
            ("__opencl_c_work_group_collective_functions", true),
            ("__opencl_c_subgroups", target.sub_group_size.is_some()),
            ("__opencl_c_integer_dot_product_input_4x8bit", true),
            ("__opencl_c_integer_dot_product_input_4x8bit_packed", true),
            ("__opencl_c_kernel_clock_scope_device", target.device_clock),
            (
                "__opencl_c_kernel_clock_scope_work_group",
                target.device_clock,
            ),
            (
                "__opencl_c_kernel_clock_scope_sub_group",
                target.sub_group_clock,
            ),
            ("__opencl_c_ext_fp32_global_atomic_add", true),
            ("__opencl_c_ext_fp32_local_atomic_add", true),
            ("__opencl_c_ext_fp32_global_atomic_min_max", true),
            ("__opencl_c_ext_fp32_local_atomic_min_max", true),
            ("__opencl_c_ext_fp64_global_atomic_add", double_atomics),
            ("__opencl_c_ext_fp64_local_atomic_add", double_atomics),
            ("__opencl_c_ext_fp64_global_atomic_min_max", double_atomics),
            ("__opencl_c_ext_fp64_local_atomic_min_max", double_atomics),
        ],
    )
}

/// Whether `name` is among the target's extensions or features.
pub fn offers(target: &Target, name: &str) -> bool {
    let mut all = extensions(target).into_iter().chain(features(target));
    all.any(|named| named.name == name)
}

pub fn spirv_extensions(target: &Target) -> Vec<&'static CStr> {
    let present = SPIRV_COUNTERPARTS
        .iter()
        .filter(|row| offers(target, row.0));
    present.filter_map(|(_, extension, _)| *extension).collect()
}

pub fn spirv_capabilities(target: &Target) -> Vec<u32> {
    let present = SPIRV_COUNTERPARTS
        .iter()
        .filter(|row| offers(target, row.0));
    present
        .flat_map(|(_, _, numbers)| *numbers)
        .copied()
        .collect()
}

fn offered(version: Version, table: &[(&'static str, bool)]) -> Vec<Named> {
    (table.iter())
        .filter(|(_, present)| *present)
        .map(|&(name, _)| Named { name, version })
        .collect()
}
