//! Buffers, images, samplers, shared virtual memory and `printf`.

mod buffer;
mod formats;
pub mod image;
mod image_writes;
mod isolation;
mod large;
mod model;
mod printf;
mod slabs;
mod svm;
mod transfer;
mod usm;

use clast_harness::*;

/// Calls a `clEnqueue*` function with no wait list and no event, and any `errcode_ret` after `;`.
macro_rules! enqueue {
    ($function:ident($($argument:expr),* $(; $code:expr)?)) => {
        unsafe { $function($($argument,)* 0, null(), null_mut() $(, $code)?) }
    };
}
use enqueue;

fn new_buffer(cl: &Cl, flags: cl_mem_flags, size: usize, host: *mut u8) -> Result<cl_mem, cl_int> {
    create(|e| unsafe { clCreateBuffer(cl.context, flags, size, host.cast(), e) })
}

fn sub_buffer(
    parent: cl_mem,
    flags: cl_mem_flags,
    origin: usize,
    size: usize,
) -> Result<cl_mem, cl_int> {
    let region = [origin, size];
    let kind = CL_BUFFER_CREATE_TYPE_REGION;
    create(|e| unsafe { clCreateSubBuffer(parent, flags, kind, region.as_ptr().cast(), e) })
}

fn map(
    cl: &Cl,
    buffer: cl_mem,
    flags: cl_map_flags,
    offset: usize,
    size: usize,
) -> Result<*mut c_void, cl_int> {
    create(|e| enqueue!(clEnqueueMapBuffer(cl.queue, buffer, CL_TRUE, flags, offset, size; e)))
}

fn alignment(cl: &Cl) -> usize {
    cl.device_info::<cl_uint>(CL_DEVICE_MEM_BASE_ADDR_ALIGN) as usize / 8
}

fn random_bytes(random: &mut fastrand::Rng, count: usize) -> Vec<u8> {
    // The period is prime, so that no chunk or row size hides a misplaced copy.
    let mut period = [0; 4099];
    random.fill(&mut period);
    let mut bytes = period.repeat(count.div_ceil(period.len()));
    bytes.truncate(count);
    bytes
}

/// Runs `body` in a context of two devices, with a queue on each. Where the machine has one
/// device, its Vulkan driver is listed twice.
pub fn run_on_two_devices(body: impl FnOnce(&[Cl; 2])) {
    Case::default().env("CLAST_DEVICE", "all").run_bare(|| {
        if let Ok(listed) = std::env::var("VK_DRIVER_FILES")
            && !listed.contains(':')
        {
            let twin = format!("{}/twin.json", std::env::var("CLTEST_SCRATCH").unwrap());
            std::fs::copy(&listed, &twin).unwrap();
            unsafe { std::env::set_var("VK_DRIVER_FILES", format!("{listed}:{twin}")) };
        }
        let (mut platform, mut devices, mut count) = (null_mut(), [null_mut(); 2], 0);
        ok(unsafe { clGetPlatformIDs(1, &mut platform, null_mut()) });
        ok(unsafe {
            clGetDeviceIDs(
                platform,
                CL_DEVICE_TYPE_ALL,
                2,
                devices.as_mut_ptr(),
                &mut count,
            )
        });
        if count < 2 {
            skip("there is one device, and VK_DRIVER_FILES does not name its driver");
        }
        let context = create(|e| unsafe {
            clCreateContext(null(), 2, devices.as_ptr(), None, null_mut(), e)
        });
        body(&devices.map(|device| {
            let mut cl = Cl {
                platform,
                device,
                context: context.unwrap(),
                queue: null_mut(),
            };
            cl.queue = cl.new_queue(0);
            cl
        }));
    });
}
