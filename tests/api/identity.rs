//! What applications are told that a device is.

use std::ffi::CString;

use clast_harness::*;

fn vendor(cl: &Cl) -> (String, cl_uint) {
    let name = info!(clGetDeviceInfo(cl.device, CL_DEVICE_VENDOR)).text();
    (name, cl.device_info(CL_DEVICE_VENDOR_ID))
}

#[test]
fn the_vendor_is_clast_by_default() {
    run(|cl| assert_eq!(vendor(cl).0, "clast"));
}

/// Loads an empty library with the name `file`, through a link.
fn load(file: &str, link: &str) {
    let scratch = std::env::var("CLTEST_SCRATCH").unwrap();
    let [file, link] = [file, link].map(|name| format!("{scratch}/{name}"));
    let arguments = ["-shared", "-xc", "/dev/null", "-o", &file];
    assert!(c_compiler().args(arguments).status().unwrap().success());
    std::os::unix::fs::symlink(file, &link).unwrap();
    let link = CString::new(link).unwrap();
    assert!(!unsafe { libc::dlopen(link.as_ptr(), libc::RTLD_LAZY) }.is_null());
}

/// lavapipe has no rows, but has AMD's when it poses as a Radeon.
#[test]
fn a_row_applies_once_its_library_is_loaded() {
    run(|cl| {
        let id = vendor(cl).1;
        load("libclblast.so.1.5.3", "libclblast.so.1");
        let expected = match id {
            0x1002 => "Advanced Micro Devices, Inc.",
            0x10de => "NVIDIA Corporation",
            0x13b5 => "ARM",
            0x5143 => "QUALCOMM",
            0x8086 => "Intel(R) Corporation",
            _ if (info!(clGetDeviceInfo(cl.device, CL_DEVICE_NAME)).text())
                .starts_with("Apple") =>
            {
                "Apple"
            }
            _ => "clast",
        };
        assert_eq!(vendor(cl), (expected.into(), id));
    });
}

#[test]
fn a_row_can_hide_the_vendors_id() {
    run(|cl| {
        let id = vendor(cl).1;
        load("prpll", "prpll.so");
        let expected = if id == 0x1002 { 0 } else { id };
        assert_eq!(vendor(cl), ("clast".into(), expected));
    });
}

#[test]
fn a_setting_makes_any_device_a_named_vendors_gpu() {
    Case::default().env("CLAST_IDENTITY", "GPU, amd").run(|cl| {
        assert_eq!(vendor(cl), ("Advanced Micro Devices, Inc.".into(), 0x1002));
        assert_eq!(
            cl.device_info::<cl_device_type>(CL_DEVICE_TYPE),
            CL_DEVICE_TYPE_GPU
        );
        let find = |kind| unsafe { clGetDeviceIDs(cl.platform, kind, 0, null_mut(), &mut 0) };
        let codes = [CL_DEVICE_TYPE_GPU, CL_DEVICE_TYPE_CPU].map(find);
        assert_eq!(codes, [CL_SUCCESS, CL_DEVICE_NOT_FOUND]);
    });
}

#[test]
fn intels_flag_for_large_buffers_is_accepted() {
    run(|cl| {
        let flags = CL_MEM_READ_WRITE | 1 << 23;
        let buffer = create(|e| unsafe { clCreateBuffer(cl.context, flags, 4, null_mut(), e) });
        assert_eq!(buffer.map(drop), Ok(()));
    });
}

#[test]
fn a_mistyped_identity_is_reported_and_changes_nothing() {
    let case = Case::default().env("CLAST_IDENTITY", "nvidia,gup");
    let output = case.run(|cl| assert_eq!(vendor(cl).0, "clast"));
    assert!(output.stderr.contains("ignoring CLAST_IDENTITY"));
}

#[test]
fn a_vendors_harmless_queries_are_answered_and_the_others_leave_zeros() {
    Case::default().env("CLAST_IDENTITY", "nvidia").run(|cl| {
        let width: usize = cl.device_info(CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE);
        assert_eq!(
            cl.device_info::<cl_uint>(CL_DEVICE_WARP_SIZE_NV) as usize,
            width
        );
        for name in [
            CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV,
            CL_DEVICE_WAVEFRONT_WIDTH_AMD,
            CL_DEVICE_IP_VERSION_INTEL,
        ] {
            let mut room = [7u32; 2];
            let place = room.as_mut_ptr().cast();
            let code = unsafe { clGetDeviceInfo(cl.device, name, 4, place, null_mut()) };
            assert_eq!((code, room), (CL_INVALID_VALUE, [0, 7]));
        }
    });
}
