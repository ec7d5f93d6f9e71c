//! Running kernels.

use std::ptr::null;
use std::sync::Arc;

use super::enqueue::{Enqueue, Events};
use super::prelude::*;
use crate::runtime::kernel::Kernel;
use crate::runtime::launch::{self, Sizes, suggest_local_size};
use crate::runtime::queue::Queue;

pub(super) fn kernel_for(queue: &Queue, kernel: cl_kernel) -> Result<Arc<Kernel>> {
    member(queue.context(), kernel, Kernel::context)
}

/// # Safety
///
/// `values` is null or points to `dimensions` values, which is at most 3.
pub(super) unsafe fn padded(
    values: *const usize,
    dimensions: cl_uint,
    padding: u64,
) -> Option<[u64; 3]> {
    // SAFETY: the caller's guarantee.
    let given = unsafe { array(values, dimensions) };
    (!values.is_null())
        .then(|| std::array::from_fn(|d| given.get(d).map_or(padding, |&value| value as u64)))
}

/// # Safety
///
/// Each pointer is null or points to `dimensions` values.
pub(super) unsafe fn sizes(
    dimensions: cl_uint,
    offset: *const usize,
    global: *const usize,
    local: *const usize,
) -> Result<Sizes> {
    ensure!(
        (1..=3).contains(&dimensions),
        CL_INVALID_WORK_DIMENSION,
        "work_dim is {dimensions}, not 1, 2 or 3"
    );
    // SAFETY: the caller's guarantee.
    let sizes = unsafe {
        Sizes {
            dimensions,
            offset: padded(offset, dimensions, 0).unwrap_or_default(),
            global: padded(global, dimensions, 1).unwrap_or_default(),
            local: padded(local, dimensions, 1),
        }
    };
    sizes.check_offset()?;
    Ok(sizes)
}

#[entry_point(clEnqueueNDRangeKernel)]
unsafe fn enqueue_range(
    queue: cl_command_queue,
    kernel: cl_kernel,
    dimensions: cl_uint,
    offset: *const usize,
    global: *const usize,
    local: *const usize,
    events: Events,
) -> Result<()> {
    let call = Enqueue::new(queue, events)?;
    let kernel = kernel_for(call.queue(), kernel)?;
    // SAFETY: the application passes `dimensions` values for each.
    let sizes = unsafe { sizes(dimensions, offset, global, local) }?;
    launch(call, CL_COMMAND_NDRANGE_KERNEL, &kernel, &sizes)
}

fn launch(call: Enqueue, kind: cl_command_type, kernel: &Kernel, sizes: &Sizes) -> Result<()> {
    let device = call.queue().device();
    let ahead = kernel.context().ahead(device);
    let command = launch::command(device, kernel, sizes)?;
    call.submit_with(kind, false, |_| command)?;
    ahead.after_launch();
    Ok(())
}

#[entry_point(clEnqueueTask)]
fn enqueue_task(queue: cl_command_queue, kernel: cl_kernel, events: Events) -> Result<()> {
    let call = Enqueue::new(queue, events)?;
    let kernel = kernel_for(call.queue(), kernel)?;
    let sizes = Sizes {
        dimensions: 1,
        offset: [0; 3],
        global: [1; 3],
        local: Some([1; 3]),
    };
    launch(call, CL_COMMAND_TASK, &kernel, &sizes)
}

#[entry_point(clEnqueueNativeKernel)]
fn enqueue_native_kernel(
    queue: cl_command_queue,
    _function: Option<unsafe extern "C" fn(*mut c_void)>,
    _arguments: *mut c_void,
    _arguments_size: usize,
    _memory_count: cl_uint,
    _memory: *const cl_mem,
    _memory_places: *mut *const c_void,
    _events: Events,
) -> Result<()> {
    Queue::from_handle(queue)?;
    bail!(CL_INVALID_OPERATION, "the device cannot run native kernels")
}

#[entry_point(
    clGetKernelSuggestedLocalWorkSize,
    clGetKernelSuggestedLocalWorkSizeKHR
)]
unsafe fn suggested_local_size(
    queue: cl_command_queue,
    kernel: cl_kernel,
    dimensions: cl_uint,
    offset: *const usize,
    global: *const usize,
    suggested: *mut usize,
) -> Result<()> {
    let queue = Queue::from_handle(queue)?;
    let kernel = kernel_for(&queue, kernel)?;
    // SAFETY: the application passes `dimensions` values for each.
    let Sizes { global, .. } = unsafe { sizes(dimensions, offset, global, null()) }?;
    ensure!(
        !global.contains(&0),
        CL_INVALID_GLOBAL_WORK_SIZE,
        "the global size is null or has a 0"
    );
    ensure!(
        !suggested.is_null(),
        CL_INVALID_VALUE,
        "suggested_local_work_size is null"
    );
    let code = kernel.code(queue.device())?;
    kernel.arguments(queue.device(), &code)?;
    let local = suggest_local_size(&code, queue.device(), global);
    for (d, &size) in local[..dimensions as usize].iter().enumerate() {
        // SAFETY: the application passes room for `dimensions` values.
        unsafe { store(suggested.add(d), size as usize) };
    }
    Ok(())
}
