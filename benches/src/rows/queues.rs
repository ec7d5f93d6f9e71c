//! Overlap and command buffers. Each row is to be compared with its neighbour on one platform.

use std::ffi::CStr;
use std::ptr::{null, null_mut};
use std::time::Duration;

use anyhow::{Result, ensure};
use clast_client::{Handle, Kernel, check, cl, loader};

use super::host::expect;
use super::{Bench, FEW, Prepare, Prepared, Row, Unit, Unsupported, time};

const fn row(name: &'static str, prepare: Prepare, description: &'static str) -> Row {
    Row {
        group: "queues",
        name,
        description,
        unit: Unit::Seconds,
        target: None,
        prepare,
    }
}

const OUT_OF_ORDER: cl::cl_command_queue_properties = cl::CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;

#[rustfmt::skip]
pub const ROWS: &[Row] = &[
    row("in-order", |bench| independent(bench, 0), "8 independent one-group kernels of 2 ms, on an in-order queue"),
    row("out-of-order", |bench| independent(bench, OUT_OF_ORDER), "the same on an out-of-order queue"),
    row("kernel-then-write", |bench| kernel_and_write(bench, false), "a 10 ms kernel, then a write of 128 MiB elsewhere"),
    row("kernel-and-write", |bench| kernel_and_write(bench, true), "the same on two queues"),
    row("beside-kernel", beside_kernel, "a launch and a read of 4 bytes, while another context runs a kernel of 100 ms"),
    row("enqueue-1000", enqueue, "the host's time to enqueue and flush 1,000 small kernels"),
    row("replay-1000", replay, "the host's time to enqueue and flush them as a command buffer"),
];

fn independent(bench: &Bench, properties: cl::cl_command_queue_properties) -> Prepared<'_> {
    if properties
        & !bench
            .device
            .value::<u64>(cl::CL_DEVICE_QUEUE_ON_HOST_PROPERTIES)?
        != 0
    {
        return Err(Unsupported("out-of-order queues").into());
    }
    let queue = bench.context.queue(properties)?;
    let (kernel, _) = bench.spinner(0.002)?;
    let buffers = (0..8)
        .map(|_| bench.context.buffer(&[0u32; FEW]))
        .collect::<Result<Vec<_>, _>>()?;
    Ok(Box::new(move || {
        time(|| {
            for buffer in &buffers {
                kernel.set_memory(0, buffer)?;
                queue.launch(&kernel, &[FEW], &[])?;
            }
            queue.finish()
        })
    }))
}

fn kernel_and_write(bench: &Bench, on_two_queues: bool) -> Prepared<'_> {
    let spinner = bench.spinner(0.01)?;
    let data = vec![1u8; bench.size(128 << 20, 1 << 20)];
    let buffer = bench.context.empty_buffer(data.len())?;
    let second = bench.context.queue(0)?;
    Ok(Box::new(move || {
        let (kernel, _buffer) = &spinner;
        let writer = if on_two_queues { &second } else { &bench.queue };
        time(|| {
            bench.queue.launch(kernel, &[FEW], &[])?;
            bench.queue.flush()?;
            writer.write(&buffer, &data)?;
            writer.finish()?;
            bench.queue.finish()
        })
    }))
}

fn beside_kernel(bench: &Bench) -> Prepared<'_> {
    let seconds = if bench.small { 0.005 } else { 0.1 };
    let spinner = bench.spinner(seconds)?;
    let other = bench.with_new_context()?;
    let (increment, buffer) = other.small_kernel("increment", 1)?;
    let mut total = 0;
    Ok(Box::new(move || {
        let (kernel, _buffer) = &spinner;
        bench.queue.launch(kernel, &[FEW], &[])?;
        bench.queue.flush()?;
        std::thread::sleep(Duration::from_secs_f64(seconds / 10.0));
        total += 1;
        let beside = time(|| {
            other.queue.launch(&increment, &[FEW], &[])?;
            expect(&other, &buffer, total)
        })?;
        bench.queue.finish()?;
        Ok(beside)
    }))
}

/// Times `submit` and a flush, which together must run the `increment` kernel this many times.
fn submission<'a, F>(
    bench: &'a Bench,
    prepare: impl FnOnce(Kernel, usize) -> Result<F>,
) -> Prepared<'a>
where
    F: Fn() -> clast_client::Result<()> + 'a,
{
    let (kernel, buffer) = bench.small_kernel("increment", 1)?;
    let (count, mut total) = (bench.size(1000, 20), 0);
    let submit = prepare(kernel, count)?;
    Ok(Box::new(move || {
        let seconds = time(|| submit().and_then(|()| bench.queue.flush()))?;
        total += count as u32;
        expect(bench, &buffer, total)?;
        bench.queue.finish()?;
        Ok(seconds)
    }))
}

fn enqueue(bench: &Bench) -> Prepared<'_> {
    submission(bench, |kernel, count| {
        Ok(move || (0..count).try_for_each(|_| bench.queue.launch(&kernel, &[FEW], &[])))
    })
}

fn replay(bench: &Bench) -> Prepared<'_> {
    bench.require("cl_khr_command_buffer")?;
    submission(bench, |kernel, count| {
        let commands = CommandBuffer::record(bench, kernel, count)?;
        Ok(move || commands.enqueue())
    })
}

type Create = unsafe extern "C" fn(u32, *const Handle, *const u64, *mut i32) -> Handle;
#[rustfmt::skip]
type RecordKernel = unsafe extern "C" fn(
    Handle, Handle, *const u64, Handle, u32, *const usize, *const usize, *const usize, u32, *const u32, *mut u32, *mut Handle,
) -> i32;
type Enqueue =
    unsafe extern "C" fn(u32, *const Handle, Handle, u32, *const Handle, *mut Handle) -> i32;
type Unary = unsafe extern "C" fn(Handle) -> i32;

struct CommandBuffer {
    handle: Handle,
    enqueue: Enqueue,
    release: Unary,
    _kernel: Kernel,
}

/// # Safety
/// `F` is the type of the extension function with that name.
unsafe fn function<F: Copy>(bench: &Bench, name: &CStr) -> Result<F> {
    // SAFETY: the platform is valid and the name is a C string.
    let address = unsafe {
        (loader()?.clGetExtensionFunctionAddressForPlatform)(bench.platform.handle(), name.as_ptr())
    };
    ensure!(!address.is_null(), "the platform has no {name:?}");
    // SAFETY: the caller vouches for the type.
    Ok(unsafe { std::mem::transmute_copy(&address) })
}

impl CommandBuffer {
    fn record(bench: &Bench, kernel: Kernel, count: usize) -> Result<Self> {
        // SAFETY: these are the extension's types, and every pointer is valid or null where it may be.
        unsafe {
            let create: Create = function(bench, c"clCreateCommandBufferKHR")?;
            let record: RecordKernel = function(bench, c"clCommandNDRangeKernelKHR")?;
            let finalize: Unary = function(bench, c"clFinalizeCommandBufferKHR")?;
            let enqueue = function(bench, c"clEnqueueCommandBufferKHR")?;
            let release = function(bench, c"clReleaseCommandBufferKHR")?;

            let mut status = 0;
            let handle = create(1, &bench.queue.handle(), null(), &mut status);
            check("clCreateCommandBufferKHR", status)?;
            let (raw, none) = (kernel.handle(), null_mut());
            let commands = Self {
                handle,
                enqueue,
                release,
                _kernel: kernel,
            };
            for _ in 0..count {
                let status = record(
                    handle,
                    none,
                    null(),
                    raw,
                    1,
                    null(),
                    &FEW,
                    null(),
                    0,
                    null(),
                    null_mut(),
                    null_mut(),
                );
                check("clCommandNDRangeKernelKHR", status)?;
            }
            check("clFinalizeCommandBufferKHR", finalize(handle))?;
            Ok(commands)
        }
    }

    fn enqueue(&self) -> clast_client::Result<()> {
        // SAFETY: the command buffer is valid, and takes the queue that it was made with.
        let status = unsafe { (self.enqueue)(0, null(), self.handle, 0, null(), null_mut()) };
        check("clEnqueueCommandBufferKHR", status)
    }
}

impl Drop for CommandBuffer {
    fn drop(&mut self) {
        // SAFETY: this gives up the reference that creation returned.
        unsafe { (self.release)(self.handle) };
    }
}
