//! Giving a kernel memory by its address.

use std::sync::Arc;

use clast_binary::signature::{Argument, ArgumentKind};

use super::argument;
use super::prelude::*;
use crate::runtime::context::Context;
use crate::runtime::kernel::{Kernel, Reach, Value};
use crate::runtime::memory::svm::{self, Kind};
use crate::runtime::memory::{Memory, at_device_address};

fn check_offered(context: &Context, kind: Kind) -> Result<()> {
    for device in context.devices() {
        if kind.is_offered_by(device)? {
            return Ok(());
        }
    }
    bail!(
        CL_INVALID_OPERATION,
        "no device has this kind of shared virtual memory"
    )
}

fn check_svm(context: &Context) -> Result<()> {
    check_offered(context, Kind::Coarse)
}

fn check_pointer(parameter: &Argument) -> Result<()> {
    ensure!(
        matches!(
            parameter.kind,
            ArgumentKind::Global | ArgumentKind::Constant
        ),
        CL_INVALID_ARG_VALUE,
        "it is no global or constant pointer"
    );
    Ok(())
}

/// The allocation that `pointer` is in, or an error with `code`.
fn find_svm(context: &Arc<Context>, pointer: *const u8, code: cl_int) -> Result<Arc<Memory>> {
    match svm::containing(context, pointer, 0)? {
        Some((memory, _)) => Ok(memory),
        None => bail!(
            code,
            "{pointer:p} is not in the context's shared virtual memory"
        ),
    }
}

#[entry_point(clSetKernelArgSVMPointer)]
fn set_svm_argument(kernel: cl_kernel, index: cl_uint, pointer: *const c_void) -> Result<()> {
    set_pointer(&*Kernel::from_handle(kernel)?, index, pointer)
}

pub fn set_pointer(kernel: &Kernel, index: cl_uint, pointer: *const c_void) -> Result<()> {
    check_svm(kernel.context())?;
    argument::set(kernel, index, |context, parameter| {
        check_pointer(parameter)?;
        if pointer.is_null() {
            return Ok(Value::Null);
        }
        find_svm(context, pointer.cast(), CL_INVALID_ARG_VALUE)?;
        Ok(Value::Shared(pointer.addr() as u64))
    })
}

#[entry_point(clSetKernelArgMemPointerINTEL)]
fn set_usm_argument(kernel: cl_kernel, index: cl_uint, pointer: *const c_void) -> Result<()> {
    argument::set(&*Kernel::from_handle(kernel)?, index, |_, parameter| {
        check_pointer(parameter).map(|()| Value::Address(pointer.addr() as u64))
    })
}

/// The buffers that have `address` on any device.
fn find_buffers(context: &Arc<Context>, address: u64) -> Result<Vec<Arc<Memory>>> {
    let on = |device| Some(at_device_address(context, device, address)?.0);
    let found: Vec<_> = (0..context.devices().len()).filter_map(on).collect();
    ensure!(
        !found.is_empty(),
        CL_INVALID_VALUE,
        "{address:#x} is not in a buffer whose address was asked for"
    );
    Ok(found)
}

#[entry_point(clSetKernelArgDevicePointerEXT)]
fn set_address_argument(kernel: cl_kernel, index: cl_uint, address: cl_ulong) -> Result<()> {
    let kernel = Kernel::from_handle(kernel)?;
    argument::set(&kernel, index, |_, parameter| {
        let is_global = parameter.kind == ArgumentKind::Global;
        ensure!(is_global, CL_INVALID_ARG_INDEX, "it is no global pointer");
        Ok(Value::Address(address))
    })
}

#[entry_point(clSetKernelExecInfo)]
unsafe fn set_exec_info(
    kernel: cl_kernel,
    name: cl_kernel_exec_info,
    size: usize,
    value: *const c_void,
) -> Result<()> {
    // SAFETY: the application passes `size` bytes, or null.
    unsafe { set_info(&*Kernel::from_handle(kernel)?, name, size, value) }
}

/// # Safety
///
/// `value` is null, or points to `size` bytes.
pub unsafe fn set_info(
    kernel: &Kernel,
    name: cl_kernel_exec_info,
    size: usize,
    value: *const c_void,
) -> Result<()> {
    let context = kernel.context();
    match name {
        CL_KERNEL_EXEC_INFO_SVM_PTRS => {
            check_svm(context)?;
            // SAFETY: the application passes `size` bytes.
            let pointers = unsafe { values::<*const u8>(value, size) }?.iter();
            let memory = (pointers.filter(|pointer| !pointer.is_null()))
                .map(|&pointer| find_svm(context, pointer, CL_INVALID_VALUE));
            kernel.set_indirect_memory(Reach::Svm, &memory.collect::<Result<Vec<_>>>()?);
            Ok(())
        }
        CL_KERNEL_EXEC_INFO_USM_PTRS_INTEL => {
            check_offered(context, Kind::Device)?;
            // SAFETY: the application passes `size` bytes.
            let pointers = unsafe { values::<*const u8>(value, size) }?.iter();
            // Any pointer is allowed here, as it is for an argument.
            let found =
                pointers.filter_map(|&pointer| svm::containing(context, pointer, 0).ok()?);
            let memory: Vec<_> = found.map(|(memory, _)| memory).collect();
            kernel.set_indirect_memory(Reach::Usm, &memory);
            Ok(())
        }
        _ if let Some(kind) = indirect_kind(name) => {
            // DPC++ sets all three on every kernel, whichever kinds the device has.
            check_offered(context, Kind::Device)?;
            // SAFETY: the application passes `size` bytes.
            kernel.set_indirect_kind(kind, unsafe { truth(value, size) }?);
            Ok(())
        }
        CL_KERNEL_EXEC_INFO_DEVICE_PTRS_EXT => {
            // SAFETY: the application passes `size` bytes.
            let addresses = unsafe { values::<cl_ulong>(value, size) }?.iter();
            let memory = (addresses.filter(|&&address| address != 0))
                .map(|&address| find_buffers(context, address));
            kernel.set_indirect_memory(
                Reach::Addresses,
                &memory.collect::<Result<Vec<_>>>()?.concat(),
            );
            Ok(())
        }
        CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM => {
            check_svm(context)?;
            // SAFETY: the application passes `size` bytes.
            let is_wanted = unsafe { truth(value, size) }?;
            ensure!(
                !is_wanted,
                CL_INVALID_OPERATION,
                "no device shares all of the host's memory"
            );
            Ok(())
        }
        _ => Err(unknown_query(name)),
    }
}

fn indirect_kind(name: cl_kernel_exec_info) -> Option<Kind> {
    match name {
        CL_KERNEL_EXEC_INFO_INDIRECT_HOST_ACCESS_INTEL => Some(Kind::Host),
        CL_KERNEL_EXEC_INFO_INDIRECT_DEVICE_ACCESS_INTEL => Some(Kind::Device),
        CL_KERNEL_EXEC_INFO_INDIRECT_SHARED_ACCESS_INTEL => Some(Kind::Shared),
        _ => None,
    }
}

/// # Safety
///
/// `value` is null, or points to `size` bytes.
unsafe fn truth(value: *const c_void, size: usize) -> Result<bool> {
    // SAFETY: the caller's guarantee.
    match unsafe { values::<cl_bool>(value, size) }? {
        [value] => Ok(*value != CL_FALSE),
        _ => bail!(CL_INVALID_VALUE, "{size} bytes are no cl_bool"),
    }
}

/// # Safety
///
/// `start` is null, or points to `size` bytes that stay unchanged for `'a`.
unsafe fn values<'a, T>(start: *const c_void, size: usize) -> Result<&'a [T]> {
    let each = size_of::<T>();
    ensure!(
        size.is_multiple_of(each),
        CL_INVALID_VALUE,
        "param_value_size is {size}, which is no multiple of {each}"
    );
    ensure!(
        size == 0 || !start.is_null(),
        CL_INVALID_VALUE,
        "param_value is null"
    );
    // SAFETY: the caller's guarantee.
    Ok(unsafe { array(start.cast(), size / each) })
}
