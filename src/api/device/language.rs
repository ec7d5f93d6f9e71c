//! The device queries about the kernel language. They follow from what the compiler offers.

use std::ffi::CStr;

use clast_binary::language::{self, Named, SPIRV_VERSIONS, Version};
use clast_binary::target::Target;

use crate::api::platform::{name_versions, pack_version, version_text};
use crate::api::prelude::*;
use crate::runtime::device::Device;

/// The highest version that the device supports with nothing left out, as 2.0 has pipes.
const DEFAULT_C_VERSION: Version = (1, 2, 0);

pub fn language(device: &Device, name: cl_device_info, reply: Reply<'_>) -> Result<()> {
    let target = device.target();
    let versions = |name, versions: &[Version]| {
        let named = versions.iter().map(|&version| Named { name, version });
        name_versions(&named.collect::<Vec<_>>())
    };
    match name {
        CL_DEVICE_OPENCL_C_VERSION => reply.put_str(version_text("OpenCL C", DEFAULT_C_VERSION)),
        CL_DEVICE_OPENCL_C_NUMERIC_VERSION_KHR => reply.put(pack_version(DEFAULT_C_VERSION)),
        CL_DEVICE_OPENCL_C_ALL_VERSIONS => {
            reply.put_slice(&versions("OpenCL C", &language::c_versions(target)))
        }
        CL_DEVICE_OPENCL_C_FEATURES => reply.put_slice(&name_versions(&language::features(target))),
        CL_DEVICE_IL_VERSION => {
            let name = |(major, minor, _): &Version| format!("SPIR-V_{major}.{minor}");
            reply.put_str(
                SPIRV_VERSIONS
                    .iter()
                    .map(name)
                    .collect::<Vec<_>>()
                    .join(" "),
            )
        }
        CL_DEVICE_ILS_WITH_VERSION => reply.put_slice(&versions("SPIR-V", SPIRV_VERSIONS)),
        CL_DEVICE_SPIRV_EXTENDED_INSTRUCTION_SETS => {
            reply.put_slice(&pointers(language::SPIRV_INSTRUCTION_SETS))
        }
        CL_DEVICE_SPIRV_EXTENSIONS => {
            reply.put_slice(&pointers(&language::spirv_extensions(target)))
        }
        CL_DEVICE_SPIRV_CAPABILITIES => {
            reply.put_slice::<cl_uint>(&language::spirv_capabilities(target))
        }
        CL_DEVICE_CXX_FOR_OPENCL_NUMERIC_VERSION_EXT => reply.put(pack_version((1, 0, 0))),
        CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT => {
            reply.put_bool(device.offers("__opencl_c_generic_address_space"))
        }
        CL_DEVICE_WORK_GROUP_COLLECTIVE_FUNCTIONS_SUPPORT => {
            reply.put_bool(device.offers("__opencl_c_work_group_collective_functions"))
        }
        CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES => reply.put(atomic_capabilities(device)),
        // Vulkan has no sequentially consistent fence.
        CL_DEVICE_ATOMIC_FENCE_CAPABILITIES => reply.put(
            atomic_capabilities(device) & !CL_DEVICE_ATOMIC_ORDER_SEQ_CST
                | CL_DEVICE_ATOMIC_ORDER_ACQ_REL
                | CL_DEVICE_ATOMIC_SCOPE_WORK_ITEM,
        ),
        CL_DEVICE_KERNEL_CLOCK_CAPABILITIES_KHR if device.offers("cl_khr_kernel_clock") => {
            let scopes = [
                (CL_DEVICE_KERNEL_CLOCK_SCOPE_DEVICE_KHR, "device"),
                (CL_DEVICE_KERNEL_CLOCK_SCOPE_WORK_GROUP_KHR, "work_group"),
                (CL_DEVICE_KERNEL_CLOCK_SCOPE_SUB_GROUP_KHR, "sub_group"),
            ];
            reply.put(feature_flags(device, "kernel_clock_scope", &scopes))
        }
        _ => arithmetic(device, name, reply),
    }
}

#[expect(non_upper_case_globals, reason = "Khronos spells it `4x8BIT`")]
fn arithmetic(device: &Device, name: cl_device_info, reply: Reply<'_>) -> Result<()> {
    let target = device.target();
    let has_dot_product = device.offers("cl_khr_integer_dot_product");
    let has_float_atomics = device.offers("cl_ext_float_atomics");
    match name {
        CL_DEVICE_HALF_FP_CONFIG => reply.put(target.half.map_or(0, |_| float_config(target, 16))),
        CL_DEVICE_SINGLE_FP_CONFIG => {
            reply.put(float_config(target, 32) | CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT)
        }
        // OpenCL allows no less, so a device that flushes denormals is named in the docs instead.
        CL_DEVICE_DOUBLE_FP_CONFIG => reply.put(target.double.map_or(0, |_| {
            float_config(target, 64)
                | CL_FP_DENORM
                | CL_FP_FMA
                | CL_FP_ROUND_TO_ZERO
                | CL_FP_ROUND_TO_INF
        })),
        // Vulkan drivers run one work-item in each lane, so scalar code is as fast as any.
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_CHAR
        | CL_DEVICE_PREFERRED_VECTOR_WIDTH_SHORT
        | CL_DEVICE_PREFERRED_VECTOR_WIDTH_INT
        | CL_DEVICE_PREFERRED_VECTOR_WIDTH_LONG
        | CL_DEVICE_PREFERRED_VECTOR_WIDTH_FLOAT
        | CL_DEVICE_NATIVE_VECTOR_WIDTH_CHAR
        | CL_DEVICE_NATIVE_VECTOR_WIDTH_SHORT
        | CL_DEVICE_NATIVE_VECTOR_WIDTH_INT
        | CL_DEVICE_NATIVE_VECTOR_WIDTH_LONG
        | CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT => reply.put::<cl_uint>(1),
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_HALF | CL_DEVICE_NATIVE_VECTOR_WIDTH_HALF => {
            reply.put::<cl_uint>(target.half.is_some().into())
        }
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE | CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE => {
            reply.put::<cl_uint>(target.double.is_some().into())
        }
        CL_DEVICE_HALF_FP_ATOMIC_CAPABILITIES_EXT if has_float_atomics => {
            reply.put(float_atomics(device, "ext_fp16"))
        }
        CL_DEVICE_SINGLE_FP_ATOMIC_CAPABILITIES_EXT if has_float_atomics => {
            reply.put(float_atomics(device, "ext_fp32"))
        }
        CL_DEVICE_DOUBLE_FP_ATOMIC_CAPABILITIES_EXT if has_float_atomics => {
            reply.put(float_atomics(device, "ext_fp64"))
        }
        CL_DEVICE_INTEGER_DOT_PRODUCT_CAPABILITIES if has_dot_product => {
            let inputs = [
                (CL_DEVICE_INTEGER_DOT_PRODUCT_INPUT_4x8BIT_KHR, "4x8bit"),
                (
                    CL_DEVICE_INTEGER_DOT_PRODUCT_INPUT_4x8BIT_PACKED_KHR,
                    "4x8bit_packed",
                ),
            ];
            reply.put(feature_flags(device, "integer_dot_product_input", &inputs))
        }
        // No form is promised to be faster than plain arithmetic.
        CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_8BIT
        | CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_4x8BIT_PACKED
            if has_dot_product =>
        {
            reply.put::<[cl_bool; 6]>([CL_FALSE; 6])
        }
        _ => Err(unknown_query(name)),
    }
}

fn pointers(names: &[&'static CStr]) -> Vec<*const c_char> {
    names.iter().map(|name| name.as_ptr()).collect()
}

fn float_config(target: &Target, bits: u32) -> cl_device_fp_config {
    flags(&[
        (CL_FP_ROUND_TO_NEAREST | CL_FP_INF_NAN, true),
        (CL_FP_DENORM, target.keeps_denormals(bits)),
        (CL_FP_FMA, target.fuses(bits)),
    ])
}

/// The bitfield that has each flag for which the device has the feature `__opencl_c_FAMILY_MEMBER`.
fn feature_flags(device: &Device, family: &str, members: &[(cl_bitfield, &str)]) -> cl_bitfield {
    let check = |&(flag, member): &(cl_bitfield, &str)| {
        (
            flag,
            device.offers(&format!("__opencl_c_{family}_{member}")),
        )
    };
    flags(&members.iter().map(check).collect::<Vec<_>>())
}

fn atomic_capabilities(device: &Device) -> cl_device_atomic_capabilities {
    let optional = [
        (CL_DEVICE_ATOMIC_ORDER_ACQ_REL, "order_acq_rel"),
        (CL_DEVICE_ATOMIC_ORDER_SEQ_CST, "order_seq_cst"),
        (CL_DEVICE_ATOMIC_SCOPE_DEVICE, "scope_device"),
        (CL_DEVICE_ATOMIC_SCOPE_ALL_DEVICES, "scope_all_devices"),
    ];
    let required = CL_DEVICE_ATOMIC_ORDER_RELAXED | CL_DEVICE_ATOMIC_SCOPE_WORK_GROUP;
    required | feature_flags(device, "atomic", &optional)
}

fn float_atomics(device: &Device, family: &str) -> cl_device_fp_atomic_capabilities_ext {
    let operations = [
        (
            CL_DEVICE_GLOBAL_FP_ATOMIC_LOAD_STORE_EXT,
            "global_atomic_load_store",
        ),
        (CL_DEVICE_GLOBAL_FP_ATOMIC_ADD_EXT, "global_atomic_add"),
        (
            CL_DEVICE_GLOBAL_FP_ATOMIC_MIN_MAX_EXT,
            "global_atomic_min_max",
        ),
        (
            CL_DEVICE_LOCAL_FP_ATOMIC_LOAD_STORE_EXT,
            "local_atomic_load_store",
        ),
        (CL_DEVICE_LOCAL_FP_ATOMIC_ADD_EXT, "local_atomic_add"),
        (
            CL_DEVICE_LOCAL_FP_ATOMIC_MIN_MAX_EXT,
            "local_atomic_min_max",
        ),
    ];
    feature_flags(device, family, &operations)
}
