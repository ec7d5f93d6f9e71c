//! Shorthand for the calls that tests need but are not about. Handles stay raw, so that a test can
//! pass them to any entry point; what it does not release lives until its process ends.
//!
//! The functions take handles as safe arguments because clast checks each one before using it.
#![allow(clippy::not_unsafe_ptr_arg_deref)]

use std::ffi::{CString, c_void};
use std::fs;
use std::ptr::{null, null_mut};

use opencl_sys::*;

use crate::case::skip;
use crate::info;
use crate::loader::*;
use crate::sandbox::{platform_name, validating};

/// Requires `CL_SUCCESS`.
#[track_caller]
pub fn ok(code: cl_int) {
    assert_eq!(code, CL_SUCCESS, "an OpenCL call failed");
}

/// Calls a function that has an `errcode_ret`, and requires its result to agree with the code.
#[track_caller]
pub fn create<T>(call: impl FnOnce(*mut cl_int) -> *mut T) -> Result<*mut T, cl_int> {
    let mut code = cl_int::MAX;
    let object = call(&mut code);
    assert_eq!(object.is_null(), code != CL_SUCCESS, "error code {code}");
    if object.is_null() {
        Err(code)
    } else {
        Ok(object)
    }
}

/// A wait list as C takes it.
pub fn list(events: &[cl_event]) -> (cl_uint, *const cl_event) {
    (
        events.len() as cl_uint,
        events.first().map_or(null(), |_| events.as_ptr()),
    )
}

/// The event of the command that `enqueue` adds.
#[track_caller]
pub fn event_of(enqueue: impl FnOnce(*mut cl_event) -> cl_int) -> cl_event {
    let mut event = null_mut();
    ok(enqueue(&mut event));
    event
}

/// An event's execution status.
pub fn status(event: cl_event) -> cl_int {
    info!(clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS)).get()
}

/// A kernel argument: plain data, a handle, or [`Local`].
pub trait Argument {
    fn raw(&self) -> (usize, *const c_void);
}

impl<T: Copy> Argument for T {
    fn raw(&self) -> (usize, *const c_void) {
        (size_of::<T>(), std::ptr::from_ref(self).cast())
    }
}

/// A `local` argument of this many bytes.
pub struct Local(pub usize);

impl Argument for Local {
    fn raw(&self) -> (usize, *const c_void) {
        (self.0, null())
    }
}

/// A context on the platform's first device, with an in-order queue.
pub struct Cl {
    pub platform: cl_platform_id,
    pub device: cl_device_id,
    pub context: cl_context,
    pub queue: cl_command_queue,
}

// SAFETY: OpenCL's objects may be used from any thread.
unsafe impl Sync for Cl {}

impl Cl {
    /// Stops the test unless the platform is clast and the validation layer is loaded.
    pub fn open() -> Self {
        let (mut platform, mut device) = (null_mut(), null_mut());
        // SAFETY: there is room for one handle.
        ok(unsafe { clGetPlatformIDs(1, &mut platform, null_mut()) });
        let name = info!(clGetPlatformInfo(platform, CL_PLATFORM_NAME)).text();
        assert!(name.contains(platform_name()), "the platform is {name}");
        // SAFETY: there is room for one handle.
        ok(unsafe { clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &mut device, null_mut()) });
        // SAFETY: the list holds one device.
        let context =
            create(|e| unsafe { clCreateContext(null(), 1, &device, None, null_mut(), e) });
        let maps = fs::read_to_string("/proc/self/maps").expect("the process's mappings");
        assert!(
            !validating() || maps.contains("VkLayer_khronos_validation"),
            "the Vulkan validation layer is not installed; scripts/test provides it"
        );
        let is_posing = std::env::var_os("CLTEST_POSE").is_some();
        assert_eq!(maps.contains("libclast_pose"), is_posing, "the pose");
        let mut cl = Self {
            platform,
            device,
            context: context.expect("a context"),
            queue: null_mut(),
        };
        cl.queue = cl.new_queue(0);
        cl
    }

    pub fn new_queue(&self, properties: cl_command_queue_properties) -> cl_command_queue {
        let list = [CL_QUEUE_PROPERTIES.into(), properties, 0];
        // SAFETY: the list is terminated.
        create(|e| unsafe {
            clCreateCommandQueueWithProperties(self.context, self.device, list.as_ptr(), e)
        })
        .expect("a queue")
    }

    pub fn device_info<T: Copy>(&self, name: cl_device_info) -> T {
        info!(clGetDeviceInfo(self.device, name)).get()
    }

    /// Whether the device has an extension, or an OpenCL C feature such as `__opencl_c_images`.
    pub fn has(&self, name: &str) -> bool {
        [
            CL_DEVICE_EXTENSIONS_WITH_VERSION,
            CL_DEVICE_OPENCL_C_FEATURES,
        ]
        .into_iter()
        .flat_map(|query| info!(clGetDeviceInfo(self.device, query)).list::<cl_name_version>())
        .any(|item| item.name.split(|&c| c == 0).next() == Some(name.as_bytes()))
    }

    /// Skips the test, aloud, on a device without this extension or feature.
    pub fn require(&self, name: &str) {
        if !self.has(name) {
            skip(&format!("the device lacks {name}"));
        }
    }

    /// A read-write buffer that starts as a copy of `data`.
    pub fn buffer<T: Copy>(&self, data: &[T]) -> cl_mem {
        let (size, host) = (size_of_val(data), data.as_ptr().cast_mut().cast());
        // SAFETY: `host` has `size` bytes, which the call only reads.
        create(|e| unsafe { clCreateBuffer(self.context, CL_MEM_COPY_HOST_PTR, size, host, e) })
            .expect("a buffer")
    }

    /// The whole buffer, as plain data.
    #[track_caller]
    pub fn read<T: Copy>(&self, buffer: cl_mem) -> Vec<T> {
        let size = info!(clGetMemObjectInfo(buffer, CL_MEM_SIZE)).get();
        let mut bytes = vec![0u8; size];
        let to = bytes.as_mut_ptr().cast();
        // SAFETY: `to` has `size` bytes, and the call blocks.
        ok(unsafe {
            clEnqueueReadBuffer(
                self.queue,
                buffer,
                CL_TRUE,
                0,
                size,
                to,
                0,
                null(),
                null_mut(),
            )
        });
        crate::Info(bytes).list()
    }

    pub fn user_event(&self) -> cl_event {
        // SAFETY: the only pointer is the one that `create` gives.
        create(|e| unsafe { clCreateUserEvent(self.context, e) }).expect("a user event")
    }

    /// A program that is not built yet.
    pub fn source(&self, source: impl AsRef<[u8]>) -> cl_program {
        let (text, length) = (source.as_ref().as_ptr().cast(), source.as_ref().len());
        // SAFETY: `text` has `length` bytes.
        create(|e| unsafe { clCreateProgramWithSource(self.context, 1, &text, &length, e) })
            .expect("a program")
    }

    /// A program of SPIR-V that is not built yet.
    #[track_caller]
    pub fn module(&self, bytes: &[u8]) -> cl_program {
        let (start, length) = (bytes.as_ptr().cast(), bytes.len());
        // SAFETY: `start` has `length` bytes.
        create(|e| unsafe { clCreateProgramWithIL(self.context, start, length, e) })
            .expect("a program")
    }

    pub fn build(&self, program: cl_program, options: &str) -> cl_int {
        let options = CString::new(options).expect("options without a NUL");
        // SAFETY: the options are a C string.
        unsafe { clBuildProgram(program, 0, null(), options.as_ptr(), None, null_mut()) }
    }

    pub fn build_log(&self, program: cl_program) -> String {
        info!(clGetProgramBuildInfo(
            program,
            self.device,
            CL_PROGRAM_BUILD_LOG
        ))
        .text()
    }

    /// A built program.
    #[track_caller]
    pub fn program(&self, source: impl AsRef<[u8]>, options: &str) -> cl_program {
        let program = self.source(source);
        let code = self.build(program, options);
        assert_eq!(code, CL_SUCCESS, "build log:\n{}", self.build_log(program));
        program
    }

    #[track_caller]
    pub fn kernel_of(&self, program: cl_program, name: &str) -> cl_kernel {
        let c_name = CString::new(name).expect("a name without a NUL");
        // SAFETY: the name is a C string.
        create(|e| unsafe { clCreateKernel(program, c_name.as_ptr(), e) }).expect(name)
    }

    #[track_caller]
    pub fn kernel(&self, source: &str, name: &str) -> cl_kernel {
        self.kernel_of(self.program(source, ""), name)
    }

    #[track_caller]
    pub fn set_arguments(&self, kernel: cl_kernel, arguments: &[&dyn Argument]) {
        for (index, &argument) in (0..).zip(arguments) {
            let (size, value) = argument.raw();
            // SAFETY: `value` is null or has `size` bytes.
            let code = unsafe { clSetKernelArg(kernel, index, size, value) };
            assert_eq!(code, CL_SUCCESS, "argument {index}");
        }
    }

    /// Enqueues a kernel whose arguments are set. An empty `offset` or `local` is passed as null.
    pub fn enqueue(
        &self,
        kernel: cl_kernel,
        offset: &[usize],
        global: &[usize],
        local: &[usize],
    ) -> cl_int {
        let dimensions = global.len() as cl_uint;
        let [offset, global, local] = [offset, global, local].map(|sizes| match sizes.len() {
            0 => null(),
            length if length == global.len() => sizes.as_ptr(),
            _ => panic!("one size for each dimension"),
        });
        let queue = self.queue;
        // SAFETY: each list is null or has one size for each dimension.
        unsafe {
            clEnqueueNDRangeKernel(
                queue,
                kernel,
                dimensions,
                offset,
                global,
                local,
                0,
                null(),
                null_mut(),
            )
        }
    }

    /// Sets the arguments and enqueues the kernel, leaving the work-group size to the driver.
    #[track_caller]
    pub fn launch(&self, kernel: cl_kernel, arguments: &[&dyn Argument], global: &[usize]) {
        self.set_arguments(kernel, arguments);
        ok(self.enqueue(kernel, &[], global, &[]));
    }

    #[track_caller]
    pub fn finish(&self) {
        // SAFETY: the call takes no pointer but the handle.
        ok(unsafe { clFinish(self.queue) });
    }
}
