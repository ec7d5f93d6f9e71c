//! Setting a kernel's arguments.

use std::sync::Arc;

use clast_binary::signature::{Access, Argument, ArgumentKind};

use super::prelude::*;
use crate::runtime::context::Context;
use crate::runtime::kernel::{Kernel, Value};
use crate::runtime::memory::Memory;
use crate::runtime::sampler::Sampler;

#[entry_point(clSetKernelArg)]
unsafe fn set_argument(
    kernel: cl_kernel,
    index: cl_uint,
    size: usize,
    value: *const c_void,
) -> Result<()> {
    // SAFETY: the application passes `size` bytes, or null.
    unsafe { set_value(&*Kernel::from_handle(kernel)?, index, size, value) }
}

/// # Safety
///
/// `value` is null, or points to `size` bytes.
pub unsafe fn set_value(
    kernel: &Kernel,
    index: cl_uint,
    size: usize,
    value: *const c_void,
) -> Result<()> {
    set(kernel, index, |context, parameter| {
        // SAFETY: the caller's guarantee.
        unsafe { read_value(context, parameter, size, value) }
    })
}

/// Sets an argument to what `make` gives for its parameter, and names the argument in any error.
pub fn set(
    kernel: &Kernel,
    index: cl_uint,
    make: impl FnOnce(&Arc<Context>, &Argument) -> Result<Value>,
) -> Result<()> {
    let value = make(kernel.context(), kernel.parameter(index)?).map_err(|error| {
        let argument = kernel.describe(index as usize);
        Error::new(error.code(), format!("{argument}: {}", error.cause()))
    })?;
    kernel.set_argument(index, &value);
    Ok(())
}

/// # Safety
///
/// `value` is null, or points to `size` bytes.
unsafe fn read_value(
    context: &Arc<Context>,
    parameter: &Argument,
    size: usize,
    value: *const c_void,
) -> Result<Value> {
    let check_size = |expected: usize| {
        ensure!(
            size == expected,
            CL_INVALID_ARG_SIZE,
            "it takes {expected} bytes, not {size}"
        );
        Ok(())
    };
    let handle = || {
        check_size(size_of::<cl_mem>())?;
        // SAFETY: the caller's guarantee, and the size is a handle's.
        let read = || unsafe { value.cast::<*mut c_void>().read_unaligned() };
        Ok::<_, Error>((!value.is_null()).then(read).unwrap_or_default())
    };
    Ok(match parameter.kind {
        ArgumentKind::Value { size } => {
            check_size(size as usize)?;
            ensure!(!value.is_null(), CL_INVALID_ARG_VALUE, "arg_value is null");
            // SAFETY: the caller's guarantee.
            Value::Bytes(unsafe { array::<u8>(value.cast(), size) }.into())
        }
        ArgumentKind::Local => {
            ensure!(
                value.is_null(),
                CL_INVALID_ARG_VALUE,
                "arg_value must be null"
            );
            Value::Local(size as u64)
        }
        ArgumentKind::Global | ArgumentKind::Constant => {
            if handle()?.is_null() {
                return Ok(Value::Null);
            }
            let buffer = member(context, handle()?, Memory::context)?;
            ensure!(
                buffer.is_buffer(),
                CL_INVALID_MEM_OBJECT,
                "an image is no buffer"
            );
            ensure!(
                !buffer.flags().is_immutable() || parameter.is_const,
                CL_INVALID_ARG_VALUE,
                "the buffer is immutable, but the pointer is not to const"
            );
            Value::Memory(buffer)
        }
        ArgumentKind::Image { shape, access } => {
            let image = member(context, handle()?, Memory::context)?;
            let (given, allowed) = (image.image_shape(), image.kernel_access());
            ensure!(
                given == Some(shape),
                CL_INVALID_MEM_OBJECT,
                "the memory object is of another type"
            );
            ensure!(
                allowed == access || allowed == Access::ReadWrite,
                CL_INVALID_ARG_VALUE,
                "the kernel wants {access:?} access, but the image's flags allow only {allowed:?}"
            );
            Value::Memory(image)
        }
        ArgumentKind::Sampler => {
            Value::Sampler(member(context, handle()?, Sampler::context)?.bits())
        }
    })
}
