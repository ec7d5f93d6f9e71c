//! A small OpenCL client for `clast doctor` and the benchmarks. It knows nothing of clast.
//!
//! Each method is one OpenCL call, or a map and its unmap, and makes no event, so timing a method times the driver.
//! Callers see to it that their kernels get the arguments they declare and stay within them.

mod loader;
mod mapping;
mod opengl;

use std::ffi::{CStr, CString, c_void};
use std::ptr::{null, null_mut};

pub use bytemuck::Pod;
pub use loader::{Handle, Loader, loader, offer_only};
pub use mapping::SharedMemory;
pub use opencl_sys as cl;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    NoLoader(String),
    #[error("{0} failed with error {1}")]
    Call(&'static str, i32),
    #[error("the program did not build: {0}")]
    Build(String),
}

pub type Result<T, E = Error> = std::result::Result<T, E>;

pub fn check(function: &'static str, status: i32) -> Result<()> {
    match status {
        cl::CL_SUCCESS => Ok(()),
        _ => Err(Error::Call(function, status)),
    }
}

/// Calls a function that returns a status.
macro_rules! call {
    ($function:ident($($argument:expr),*)) => {{
        let function = loader()?.$function;
        // SAFETY: handles come from the owners below, and pointers from references that outlive
        // the call, with their lengths. Every transfer blocks.
        check(stringify!($function), unsafe { function($($argument),*) })
    }};
}

use call;

/// Calls a function that returns an object, and names the one that releases it.
macro_rules! create {
    ($function:ident($($argument:expr),*), $release:ident) => {{
        let (loader, mut status) = (loader()?, 0);
        // SAFETY: as in `call`.
        let handle = unsafe { (loader.$function)($($argument,)* &mut status) };
        check(stringify!($function), status).map(|()| Owned(handle, loader.$release))
    }};
}

use create;

/// Calls an info query for its size, then for its text.
macro_rules! text {
    ($function:ident($($argument:expr),*)) => {{
        let mut size = 0;
        call!($function($($argument,)* 0, null_mut(), &mut size))?;
        let mut bytes = vec![0u8; size];
        call!($function($($argument,)* size, bytes.as_mut_ptr().cast(), null_mut()))?;
        String::from_utf8_lossy(&bytes).trim_end_matches('\0').to_owned()
    }};
}

/// One reference to an object.
struct Owned(Handle, unsafe extern "C" fn(Handle) -> i32);

// SAFETY: OpenCL's objects may be used from any thread.
unsafe impl Send for Owned {}

impl Drop for Owned {
    fn drop(&mut self) {
        // SAFETY: this gives up the reference that creation returned.
        unsafe { self.1(self.0) };
    }
}

#[derive(Clone, Copy)]
pub struct Platform(Handle);

#[derive(Clone, Copy)]
pub struct Device(Handle);

pub struct Context(Owned, Device);
pub struct Queue(Owned);
pub struct Memory(Owned);
pub struct Program(Owned);
pub struct Kernel(Owned);
pub struct UserEvent(Owned);

/// The handles that a query lists, where `none` is its error for an empty list.
fn list(
    none: i32,
    query: impl FnOnce(u32, *mut Handle, &mut u32) -> Result<()>,
) -> Result<impl Iterator<Item = Handle>> {
    /// More platforms or devices than any machine has.
    const MOST: usize = 64;
    let (mut handles, mut count) = ([null_mut(); MOST], 0);
    match query(MOST as u32, handles.as_mut_ptr(), &mut count) {
        Err(Error::Call(_, status)) if status == none => count = 0,
        result => result?,
    }
    Ok(handles.into_iter().take(count as usize))
}

pub fn platforms() -> Result<Vec<Platform>> {
    let handles = list(cl::CL_PLATFORM_NOT_FOUND_KHR, |room, handles, count| {
        call!(clGetPlatformIDs(room, handles, count))
    })?;
    Ok(handles.map(Platform).collect())
}

impl Platform {
    pub fn text(self, name: cl::cl_platform_info) -> Result<String> {
        Ok(text!(clGetPlatformInfo(self.0, name)))
    }

    pub fn devices(self) -> Result<Vec<Device>> {
        let all = cl::CL_DEVICE_TYPE_ALL;
        let handles = list(cl::CL_DEVICE_NOT_FOUND, |room, handles, count| {
            call!(clGetDeviceIDs(self.0, all, room, handles, count))
        })?;
        Ok(handles.map(Device).collect())
    }

    pub fn handle(self) -> Handle {
        self.0
    }
}

impl Device {
    pub fn text(self, name: cl::cl_device_info) -> Result<String> {
        Ok(text!(clGetDeviceInfo(self.0, name)))
    }

    pub fn value<T: Pod>(self, name: cl::cl_device_info) -> Result<T> {
        let mut value = T::zeroed();
        let place = (&raw mut value).cast();
        call!(clGetDeviceInfo(
            self.0,
            name,
            size_of::<T>(),
            place,
            null_mut()
        ))?;
        Ok(value)
    }

    pub fn context(self) -> Result<Context> {
        create!(
            clCreateContext(null(), 1, &self.0, null(), null_mut()),
            clReleaseContext
        )
        .map(|context| Context(context, self))
    }
}

impl Context {
    pub fn queue(&self, properties: cl::cl_command_queue_properties) -> Result<Queue> {
        create!(
            clCreateCommandQueue(self.0.0, self.1.0, properties),
            clReleaseCommandQueue
        )
        .map(Queue)
    }

    pub fn empty_buffer(&self, bytes: usize) -> Result<Memory> {
        create!(
            clCreateBuffer(self.0.0, 0, bytes, null()),
            clReleaseMemObject
        )
        .map(Memory)
    }

    pub fn buffer<T: Pod>(&self, data: &[T]) -> Result<Memory> {
        let (flags, bytes, data) = (
            cl::CL_MEM_COPY_HOST_PTR,
            size_of_val(data),
            data.as_ptr().cast(),
        );
        create!(
            clCreateBuffer(self.0.0, flags, bytes, data),
            clReleaseMemObject
        )
        .map(Memory)
    }

    /// A 2D image of float RGBA.
    pub fn image(&self, width: usize, pixels: &[[f32; 4]]) -> Result<Memory> {
        let format = cl::cl_image_format {
            image_channel_order: cl::CL_RGBA,
            image_channel_data_type: cl::CL_FLOAT,
        };
        let shape = cl::cl_image_desc {
            image_type: cl::CL_MEM_OBJECT_IMAGE2D,
            image_width: width,
            image_height: pixels.len() / width,
            // SAFETY: the other fields are integers and a pointer, for which 0 means none.
            ..unsafe { std::mem::zeroed() }
        };
        let (flags, data) = (cl::CL_MEM_COPY_HOST_PTR, pixels.as_ptr().cast());
        create!(
            clCreateImage(self.0.0, flags, &format, &shape, data),
            clReleaseMemObject
        )
        .map(Memory)
    }

    pub fn build(&self, source: &str) -> Result<Program> {
        self.build_with(source, c"")
    }

    pub fn build_with(&self, source: &str, options: &CStr) -> Result<Program> {
        let (text, length) = (source.as_ptr(), source.len());
        let program = create!(
            clCreateProgramWithSource(self.0.0, 1, &text, &length),
            clReleaseProgram
        )?;
        if let Err(error) = call!(clBuildProgram(
            program.0,
            0,
            null(),
            options.as_ptr(),
            null(),
            null_mut()
        )) {
            let log = text!(clGetProgramBuildInfo(
                program.0,
                self.1.0,
                cl::CL_PROGRAM_BUILD_LOG
            ));
            return Err(Error::Build(format!("{error}: {}", log.trim())));
        }
        Ok(Program(program))
    }

    pub fn user_event(&self) -> Result<UserEvent> {
        create!(clCreateUserEvent(self.0.0), clReleaseEvent).map(UserEvent)
    }
}

impl Program {
    pub fn kernel(&self, name: &str) -> Result<Kernel> {
        let name = CString::new(name).unwrap_or_default();
        create!(clCreateKernel(self.0.0, name.as_ptr()), clReleaseKernel).map(Kernel)
    }
}

impl Kernel {
    pub fn set_value<T: Pod>(&self, index: u32, value: T) -> Result<()> {
        call!(clSetKernelArg(
            self.0.0,
            index,
            size_of::<T>(),
            (&raw const value).cast()
        ))
    }

    pub fn set_memory(&self, index: u32, memory: &Memory) -> Result<()> {
        self.set_value(index, memory.0.0.expose_provenance())
    }

    pub fn handle(&self) -> Handle {
        self.0.0
    }
}

impl Memory {
    /// Another reference to the same object.
    pub fn retain(&self) -> Result<Memory> {
        call!(clRetainMemObject(self.0.0)).map(|()| Memory(Owned(self.0.0, self.0.1)))
    }
}

impl UserEvent {
    pub fn complete(&self) -> Result<()> {
        call!(clSetUserEventStatus(self.0.0, cl::CL_COMPLETE))
    }
}

impl Queue {
    /// An empty `local` leaves the work-group size to the driver.
    pub fn launch(&self, kernel: &Kernel, global: &[usize], local: &[usize]) -> Result<()> {
        assert!(local.is_empty() || local.len() == global.len());
        let local = if local.is_empty() {
            null()
        } else {
            local.as_ptr()
        };
        let (rank, global) = (global.len() as u32, global.as_ptr());
        call!(clEnqueueNDRangeKernel(
            self.0.0,
            kernel.0.0,
            rank,
            null(),
            global,
            local,
            0,
            null(),
            null_mut()
        ))
    }

    /// Reads from `offset`, in bytes.
    pub fn read<T: Pod>(&self, buffer: &Memory, offset: usize, data: &mut [T]) -> Result<()> {
        let (bytes, data) = (size_of_val(data), data.as_mut_ptr().cast::<c_void>());
        call!(clEnqueueReadBuffer(
            self.0.0,
            buffer.0.0,
            cl::CL_TRUE,
            offset,
            bytes,
            data,
            0,
            null(),
            null_mut()
        ))
    }

    pub fn write<T: Pod>(&self, buffer: &Memory, data: &[T]) -> Result<()> {
        let (bytes, data) = (size_of_val(data), data.as_ptr().cast::<c_void>());
        call!(clEnqueueWriteBuffer(
            self.0.0,
            buffer.0.0,
            cl::CL_TRUE,
            0,
            bytes,
            data,
            0,
            null(),
            null_mut()
        ))
    }

    pub fn copy(&self, from: &Memory, to: &Memory, bytes: usize) -> Result<()> {
        call!(clEnqueueCopyBuffer(
            self.0.0,
            from.0.0,
            to.0.0,
            0,
            0,
            bytes,
            0,
            null(),
            null_mut()
        ))
    }

    pub fn copy_image(
        &self,
        image: &Memory,
        [width, height]: [usize; 2],
        to: &Memory,
    ) -> Result<()> {
        let (origin, region) = ([0; 3], [width, height, 1]);
        let (origin, region) = (origin.as_ptr(), region.as_ptr());
        call!(clEnqueueCopyImageToBuffer(
            self.0.0,
            image.0.0,
            to.0.0,
            origin,
            region,
            0,
            0,
            null(),
            null_mut()
        ))
    }

    /// Holds later commands back until the event completes.
    pub fn wait_for(&self, event: &UserEvent) -> Result<()> {
        call!(clEnqueueBarrierWithWaitList(
            self.0.0,
            1,
            &event.0.0,
            null_mut()
        ))
    }

    pub fn flush(&self) -> Result<()> {
        call!(clFlush(self.0.0))
    }

    pub fn finish(&self) -> Result<()> {
        call!(clFinish(self.0.0))
    }

    pub fn handle(&self) -> Handle {
        self.0.0
    }
}
