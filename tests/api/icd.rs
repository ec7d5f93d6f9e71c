//! `cl_khr_icd` 2.0. The test is the loader, since the system's may know only version 1.

use std::ffi::{CStr, CString, c_char};
use std::os::unix::ffi::OsStrExt;
use std::ptr;

use clast_harness::*;

/// How every object starts.
#[repr(C)]
struct Header {
    table: &'static [usize; 32],
    data: *mut c_void,
}

/// Calls the function at an address, which must not be null.
macro_rules! call {
    ($address:expr, ($($argument:expr => $type:ty),*) -> $result:ty) => {{
        type Function = Option<unsafe extern "C" fn($($type),*) -> $result>;
        let function = std::mem::transmute::<*mut c_void, Function>($address);
        function.expect(stringify!($address))($($argument),*)
    }};
}

#[test]
fn every_object_carries_the_loaders_dispatch_data() {
    Case::default().run_bare(|| unsafe {
        let path = CString::new(library().as_os_str().as_bytes()).unwrap();
        let driver = libc::dlopen(path.as_ptr(), libc::RTLD_NOW);
        let entry = libc::dlsym(driver, c"clGetExtensionFunctionAddress".as_ptr());
        let extension = |name: &CStr| call!(entry, (name.as_ptr() => *const c_char) -> *mut c_void);
        let mut platform = null_mut();
        ok(call!(extension(c"clIcdGetPlatformIDsKHR"),
            (1 => cl_uint, &mut platform => *mut cl_platform_id, null_mut() => *mut cl_uint) -> cl_int));

        // The slots of `clGetPlatformIDs` and `clUnloadCompiler` announce the version.
        let table = (*platform.cast::<Header>()).table;
        assert_eq!([table[0], table[31]], [usize::from_be_bytes(*b"OPENCL31"); 2]);

        let find = |name: &CStr| {
            call!(extension(c"clIcdGetFunctionAddressForPlatformKHR"),
                (platform => cl_platform_id, name.as_ptr() => *const c_char) -> *mut c_void)
        };
        assert!(find(c"clNoSuchFunction").is_null());
        assert_eq!(find(c"clGetDeviceIDs").addr(), table[2]);

        let data = ptr::without_provenance_mut(0xDA7A);
        let set_data = |platform| {
            call!(extension(c"clIcdSetPlatformDispatchDataKHR"),
                (platform => cl_platform_id, data => *mut c_void) -> cl_int)
        };
        assert_eq!(set_data(null_mut()), CL_INVALID_PLATFORM);
        ok(set_data(platform));

        let mut device = null_mut();
        ok(call!(find(c"clGetDeviceIDs"),
            (platform => cl_platform_id, CL_DEVICE_TYPE_ALL => cl_device_type, 1 => cl_uint,
            &mut device => *mut cl_device_id, null_mut() => *mut cl_uint) -> cl_int));
        let context = call!(find(c"clCreateContext"),
            (0 => usize, 1 => cl_uint, &device => *const cl_device_id, 0 => usize, 0 => usize,
            null_mut() => *mut cl_int) -> cl_context);
        let carries_data = |handle: *mut c_void| (*handle.cast::<Header>()).data == data;
        assert!([platform, device, context].into_iter().all(carries_data));

        // So many objects that the driver must find more room for their handles.
        for _ in 0..70_000 {
            assert!(carries_data(call!(find(c"clCreateUserEvent"),
                (context => cl_context, null_mut() => *mut cl_int) -> cl_event)));
        }
    });
}
