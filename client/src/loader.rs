//! The system's ICD loader, opened at run time so that its absence is an error like any other.

use std::ffi::{c_char, c_void};
use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;

use libloading::Library;

use crate::{Error, Result};

/// Any OpenCL object.
pub type Handle = *mut c_void;

macro_rules! functions {
    ($($name:ident($($parameter:ty),*) -> $result:ty;)*) => {
        #[allow(non_snake_case)]
        pub struct Loader {
            $(pub $name: unsafe extern "C" fn($($parameter),*) -> $result,)*
            _library: Library,
        }

        fn load() -> Result<Loader, libloading::Error> {
            // SAFETY: the library is an OpenCL loader, whose functions have these types, and it
            // stays open as long as they can be called.
            unsafe {
                let library = Library::new("libOpenCL.so.1")?;
                Ok(Loader {
                    $($name: *library.get(stringify!($name).as_bytes())?,)*
                    _library: library,
                })
            }
        }
    };
}

functions! {
    clGetPlatformIDs(u32, *mut Handle, *mut u32) -> i32;
    clGetPlatformInfo(Handle, u32, usize, *mut c_void, *mut usize) -> i32;
    clGetExtensionFunctionAddressForPlatform(Handle, *const c_char) -> *mut c_void;
    clGetDeviceIDs(Handle, u64, u32, *mut Handle, *mut u32) -> i32;
    clGetDeviceInfo(Handle, u32, usize, *mut c_void, *mut usize) -> i32;
    clCreateContext(*const isize, u32, *const Handle, *const c_void, *mut c_void, *mut i32) -> Handle;
    clReleaseContext(Handle) -> i32;
    clCreateCommandQueue(Handle, Handle, u64, *mut i32) -> Handle;
    clReleaseCommandQueue(Handle) -> i32;
    clFlush(Handle) -> i32;
    clFinish(Handle) -> i32;
    clCreateBuffer(Handle, u64, usize, *const c_void, *mut i32) -> Handle;
    clCreateImage(Handle, u64, *const opencl_sys::cl_image_format, *const opencl_sys::cl_image_desc,
        *const c_void, *mut i32) -> Handle;
    clCreateFromGLTexture(Handle, u64, u32, i32, u32, *mut i32) -> Handle;
    clEnqueueAcquireGLObjects(Handle, u32, *const Handle, u32, *const Handle, *mut Handle) -> i32;
    clEnqueueReleaseGLObjects(Handle, u32, *const Handle, u32, *const Handle, *mut Handle) -> i32;
    clSVMAlloc(Handle, u64, usize, u32) -> *mut c_void;
    clSetKernelExecInfo(Handle, u32, usize, *const c_void) -> i32;
    clSVMFree(Handle, *mut c_void) -> ();
    clRetainMemObject(Handle) -> i32;
    clReleaseMemObject(Handle) -> i32;
    clCreateProgramWithSource(Handle, u32, *const *const u8, *const usize, *mut i32) -> Handle;
    clBuildProgram(Handle, u32, *const Handle, *const c_char, *const c_void, *mut c_void) -> i32;
    clGetProgramBuildInfo(Handle, Handle, u32, usize, *mut c_void, *mut usize) -> i32;
    clReleaseProgram(Handle) -> i32;
    clCreateKernel(Handle, *const c_char, *mut i32) -> Handle;
    clSetKernelArg(Handle, u32, usize, *const c_void) -> i32;
    clReleaseKernel(Handle) -> i32;
    clCreateUserEvent(Handle, *mut i32) -> Handle;
    clSetUserEventStatus(Handle, i32) -> i32;
    clReleaseEvent(Handle) -> i32;
    clEnqueueBarrierWithWaitList(Handle, u32, *const Handle, *mut Handle) -> i32;
    clEnqueueNDRangeKernel(Handle, Handle, u32, *const usize, *const usize, *const usize, u32,
        *const Handle, *mut Handle) -> i32;
    clEnqueueReadBuffer(Handle, Handle, u32, usize, usize, *mut c_void, u32, *const Handle,
        *mut Handle) -> i32;
    clEnqueueWriteBuffer(Handle, Handle, u32, usize, usize, *const c_void, u32, *const Handle,
        *mut Handle) -> i32;
    clEnqueueCopyBuffer(Handle, Handle, Handle, usize, usize, usize, u32, *const Handle,
        *mut Handle) -> i32;
    clEnqueueMapBuffer(Handle, Handle, u32, u64, usize, usize, u32, *const Handle, *mut Handle,
        *mut i32) -> *mut c_void;
    clEnqueueUnmapMemObject(Handle, Handle, *mut c_void, u32, *const Handle, *mut Handle) -> i32;
    clEnqueueSVMMap(Handle, u32, u64, *mut c_void, usize, u32, *const Handle, *mut Handle) -> i32;
    clEnqueueSVMUnmap(Handle, *mut c_void, u32, *const Handle, *mut Handle) -> i32;
    clRetainContext(Handle) -> i32;
    clEnqueueCopyImageToBuffer(Handle, Handle, Handle, *const usize, *const usize, usize, u32,
        *const Handle, *mut Handle) -> i32;
}

/// Opens the loader, the first time.
pub fn loader() -> Result<&'static Loader> {
    static LOADER: LazyLock<Result<Loader, String>> =
        LazyLock::new(|| load().map_err(|error| error.to_string()));
    LOADER.as_ref().map_err(|why| Error::NoLoader(why.clone()))
}

/// Makes the library the command's only driver, with no file to clean up afterwards.
///
/// ocl-icd takes a library in `OCL_ICD_VENDORS`. Khronos's loader takes it in `OCL_ICD_FILENAMES`,
/// and finds no other driver because `OCL_ICD_VENDORS` is not a directory. ocl-icd 2.3.5 reads both,
/// and lists the platform twice.
pub fn offer_only(library: &Path, command: &mut Command) {
    command.env("OCL_ICD_VENDORS", library);
    command.env("OCL_ICD_FILENAMES", library);
}
