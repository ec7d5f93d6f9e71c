//! Making kernels, and their queries.

use std::ffi::CStr;
use std::sync::Arc;

use clast_binary::signature::{Access, ArgumentKind};

use super::prelude::*;
use crate::runtime::device::Device;
use crate::runtime::kernel::Kernel;
use crate::runtime::program::Program;

#[entry_point(clCreateKernel)]
unsafe fn create_kernel(program: cl_program, name: *const c_char) -> Result<cl_kernel> {
    let program = Program::from_handle(program)?;
    ensure!(!name.is_null(), CL_INVALID_VALUE, "the name is null");
    // SAFETY: the application passes a C string.
    let name = unsafe { CStr::from_ptr(name) };
    Kernel::new(&program, &name.to_string_lossy())?.publish()
}

#[entry_point(clCreateKernelsInProgram)]
unsafe fn create_kernels(
    program: cl_program,
    capacity: cl_uint,
    handles: *mut cl_kernel,
    count_ret: *mut cl_uint,
) -> Result<()> {
    let program = Program::from_handle(program)?;
    // A kernel whose definition differs between devices is left out.
    let kernels: Vec<_> = (program.attach()?.signatures())
        .flat_map(|signature| Kernel::new(&program, &signature.name))
        .collect();
    let count = kernels.len() as cl_uint;
    if !handles.is_null() {
        ensure!(
            capacity >= count,
            CL_INVALID_VALUE,
            "the program has {count} kernels, but num_kernels is {capacity}"
        );
        for (index, kernel) in kernels.into_iter().enumerate() {
            // SAFETY: the application gives room for `capacity` handles.
            unsafe { store(handles.add(index), kernel.publish()?) };
        }
    }
    // SAFETY: the application gives room for a count.
    unsafe { store(count_ret, count) };
    Ok(())
}

#[entry_point(clCloneKernel)]
fn clone_kernel(kernel: cl_kernel) -> Result<cl_kernel> {
    Kernel::from_handle(kernel)?.duplicate()?.publish()
}

counted!(Kernel, clRetainKernel, clReleaseKernel);

#[entry_point(clGetKernelInfo)]
fn kernel_info(kernel: cl_kernel, name: cl_kernel_info, reply: Reply<'_>) -> Result<()> {
    let kernel = Kernel::from_handle(kernel)?;
    let signature = kernel.signature();
    match name {
        CL_KERNEL_FUNCTION_NAME => reply.put_str(&signature.name),
        CL_KERNEL_NUM_ARGS => reply.put::<cl_uint>(signature.arguments.len() as cl_uint),
        CL_KERNEL_REFERENCE_COUNT => reply.put::<cl_uint>(kernel.reference_count()),
        CL_KERNEL_CONTEXT => reply.put::<cl_context>(kernel.context().handle()),
        CL_KERNEL_PROGRAM => reply.put::<cl_program>(kernel.program().handle()),
        CL_KERNEL_ATTRIBUTES => reply.put_str(&signature.attributes),
        _ => Err(unknown_query(name)),
    }
}

#[entry_point(clGetKernelArgInfo)]
fn argument_info(
    kernel: cl_kernel,
    index: cl_uint,
    name: cl_kernel_arg_info,
    reply: Reply<'_>,
) -> Result<()> {
    let kernel = Kernel::from_handle(kernel)?;
    let argument = kernel.parameter(index)?;
    ensure!(
        kernel.has_argument_info(),
        CL_KERNEL_ARG_INFO_NOT_AVAILABLE,
        "the program was built without -cl-kernel-arg-info"
    );
    match name {
        CL_KERNEL_ARG_ADDRESS_QUALIFIER => {
            reply.put::<cl_kernel_arg_address_qualifier>(match argument.kind {
                ArgumentKind::Global | ArgumentKind::Image { .. } => CL_KERNEL_ARG_ADDRESS_GLOBAL,
                ArgumentKind::Constant => CL_KERNEL_ARG_ADDRESS_CONSTANT,
                ArgumentKind::Local => CL_KERNEL_ARG_ADDRESS_LOCAL,
                ArgumentKind::Value { .. } | ArgumentKind::Sampler => CL_KERNEL_ARG_ADDRESS_PRIVATE,
            })
        }
        CL_KERNEL_ARG_ACCESS_QUALIFIER => {
            reply.put::<cl_kernel_arg_access_qualifier>(match argument.kind {
                ArgumentKind::Image { access, .. } => match access {
                    Access::Read => CL_KERNEL_ARG_ACCESS_READ_ONLY,
                    Access::Write => CL_KERNEL_ARG_ACCESS_WRITE_ONLY,
                    Access::ReadWrite => CL_KERNEL_ARG_ACCESS_READ_WRITE,
                },
                _ => CL_KERNEL_ARG_ACCESS_NONE,
            })
        }
        CL_KERNEL_ARG_TYPE_NAME => reply.put_str(&argument.type_name),
        CL_KERNEL_ARG_TYPE_QUALIFIER => reply.put::<cl_bitfield>(flags(&[
            (CL_KERNEL_ARG_TYPE_CONST.into(), argument.is_const),
            (CL_KERNEL_ARG_TYPE_RESTRICT.into(), argument.is_restrict),
            (CL_KERNEL_ARG_TYPE_VOLATILE.into(), argument.is_volatile),
        ])),
        CL_KERNEL_ARG_NAME => reply.put_str(&argument.name),
        _ => Err(unknown_query(name)),
    }
}

/// The device behind a handle, where null stands for the kernel's only device.
fn kernel_device(kernel: &Kernel, handle: cl_device_id) -> Result<Arc<Device>> {
    let mut devices = kernel.devices();
    if handle.is_null()
        && let (Some(only), None) = (devices.next(), devices.next())
    {
        return Ok(only.clone());
    }
    let device = Device::from_handle(handle)?;
    ensure!(
        device.position_in(kernel.devices()).is_some(),
        CL_INVALID_DEVICE,
        "the kernel is not built for {}",
        device.adapter().name
    );
    Ok(device)
}

#[entry_point(clGetKernelWorkGroupInfo)]
fn work_group_info(
    kernel: cl_kernel,
    device: cl_device_id,
    name: cl_kernel_work_group_info,
    reply: Reply<'_>,
) -> Result<()> {
    let kernel = Kernel::from_handle(kernel)?;
    let device = kernel_device(&kernel, device)?;
    match name {
        CL_KERNEL_WORK_GROUP_SIZE => {
            reply.put::<usize>(kernel.code(&device)?.groups().advised as usize)
        }
        CL_KERNEL_COMPILE_WORK_GROUP_SIZE => {
            let required = kernel.signature().required_work_group_size;
            reply.put::<[usize; 3]>(required.unwrap_or_default().map(|size| size as usize))
        }
        CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE => {
            reply.put::<usize>(device.limits().simd_width as usize)
        }
        CL_KERNEL_LOCAL_MEM_SIZE => reply.put::<cl_ulong>(kernel.local_memory_bytes(&device)?),
        // Vulkan does not tell what stays in registers.
        CL_KERNEL_PRIVATE_MEM_SIZE | CL_KERNEL_SPILL_MEM_SIZE_INTEL => {
            reply.put::<cl_ulong>(kernel.code(&device)?.shader().private_bytes)
        }
        _ => Err(unknown_query(name)),
    }
}

#[entry_point(clGetKernelSubGroupInfo, clGetKernelSubGroupInfoKHR)]
unsafe fn sub_group_info(
    kernel: cl_kernel,
    device: cl_device_id,
    name: cl_kernel_sub_group_info,
    input_size: usize,
    input: *const c_void,
    reply: Reply<'_>,
) -> Result<()> {
    let kernel = Kernel::from_handle(kernel)?;
    let device = kernel_device(&kernel, device)?;
    let Some(usual) = device.target().sub_group_size else {
        bail!(CL_INVALID_OPERATION, "the device has no sub-groups");
    };
    let code = kernel.code(&device)?;
    let (required, max_items) = (
        code.shader().required_sub_group_size,
        code.groups().advised as usize,
    );
    let width = required.unwrap_or(usual) as usize;
    let input = |max_count: usize| {
        let count = sizes_in(input_size, max_count, "input_value_size")?;
        ensure!(!input.is_null(), CL_INVALID_VALUE, "input_value is null");
        // SAFETY: the application vouches for the size.
        Ok(unsafe { array(input.cast::<usize>(), count) })
    };
    match name {
        CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE => {
            input(3).and_then(|_| reply.put::<usize>(width))
        }
        CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE => {
            let items = input(3)?
                .iter()
                .fold(1, |all, size| size.saturating_mul(all));
            reply.put::<usize>(items.div_ceil(width))
        }
        CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT => {
            let count = input(1)?[0];
            let dimensions = match reply.capacity() {
                Some(size) => sizes_in(size, 3, "param_value_size")?,
                None => 3,
            };
            let size = match kernel.signature().required_work_group_size {
                Some(required) => required.map(|size| size as usize),
                None => [count.saturating_mul(width), 1, 1],
            };
            let items = size.iter().fold(1, |all, size| size.saturating_mul(all));
            let is_possible = (1..=max_items).contains(&items)
                && items.div_ceil(width) == count
                && size[0] <= device.limits().max_work_item_sizes[0] as usize
                && size[dimensions..].iter().all(|&size| size == 1);
            reply.put_slice::<usize>(&if is_possible { size } else { [0; 3] }[..dimensions])
        }
        CL_KERNEL_MAX_NUM_SUB_GROUPS => reply.put::<usize>(max_items.div_ceil(width)),
        CL_KERNEL_COMPILE_SUB_GROUP_SIZE_INTEL => {
            reply.put::<usize>(required.unwrap_or(0) as usize)
        }
        CL_KERNEL_COMPILE_NUM_SUB_GROUPS => reply.put::<usize>(0),
        _ => Err(unknown_query(name)),
    }
}

/// How many `size_t` values `bytes` makes, which must be from 1 to `max_count`.
fn sizes_in(bytes: usize, max_count: usize, parameter: &str) -> Result<usize> {
    let count = bytes / size_of::<usize>();
    ensure!(
        bytes.is_multiple_of(size_of::<usize>()) && (1..=max_count).contains(&count),
        CL_INVALID_VALUE,
        "{parameter} is {bytes}, which is not the size of 1 to {max_count} size_t"
    );
    Ok(count)
}
