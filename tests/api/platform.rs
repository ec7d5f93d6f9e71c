//! The platform, its devices and contexts.

use std::sync::Mutex;

use clast_harness::*;

#[test]
fn devices_are_found_by_type() {
    run(|cl| {
        let count = |types: cl_device_type| {
            let mut count = 99;
            let code = unsafe { clGetDeviceIDs(cl.platform, types, 0, null_mut(), &mut count) };
            (code, count)
        };
        let all = count(CL_DEVICE_TYPE_ALL);
        assert!(all.0 == CL_SUCCESS && all.1 >= 1);
        assert_eq!(count(u64::MAX), all);
        assert_eq!(count(CL_DEVICE_TYPE_CPU | CL_DEVICE_TYPE_GPU), all);
        assert_eq!(count(CL_DEVICE_TYPE_DEFAULT), (CL_SUCCESS, 1));
        assert_eq!(count(CL_DEVICE_TYPE_ACCELERATOR), (CL_DEVICE_NOT_FOUND, 0));
        assert_eq!(count(0).0, CL_INVALID_DEVICE_TYPE);
        assert_eq!(count(1 << 20).0, CL_INVALID_DEVICE_TYPE);
    });
}

#[test]
fn device_queries_agree_with_each_other() {
    run(|cl| {
        // Every core query, but for the gaps that extensions fill.
        let gaps = [0x1033, 0x1051, 0x105F];
        for name in (0x1000..=0x1069).chain(0x106F..=0x1072) {
            let answer = try_info!(clGetDeviceInfo(cl.device, name));
            assert!(answer.is_ok() || gaps.contains(&name), "{name:#x}");
        }
        let vendor_query = try_info!(clGetDeviceInfo(cl.device, 0x4000));
        assert_eq!(vendor_query, Err(CL_INVALID_VALUE));

        let mut small = [0xAA_u8; 4];
        let (query, to) = (CL_DEVICE_GLOBAL_MEM_SIZE, small.as_mut_ptr().cast());
        let code = unsafe { clGetDeviceInfo(cl.device, query, 4, to, null_mut()) };
        assert_eq!((code, small), (CL_INVALID_VALUE, [0xAA; 4]));

        // Applications rank devices by these, and divide by them.
        assert!((100..10_000).contains(&cl.device_info::<cl_uint>(CL_DEVICE_MAX_CLOCK_FREQUENCY)));
        assert!(cl.device_info::<cl_ulong>(CL_DEVICE_GLOBAL_MEM_CACHE_SIZE) >= 16 << 10);
        let cache = cl.device_info::<cl_uint>(CL_DEVICE_GLOBAL_MEM_CACHE_TYPE);
        assert_eq!(cache, CL_READ_WRITE_CACHE);

        let listed = info!(clGetDeviceInfo(cl.device, CL_DEVICE_EXTENSIONS)).text();
        let of_platform = info!(clGetPlatformInfo(cl.platform, CL_PLATFORM_EXTENSIONS)).text();
        for name in listed.split(' ').chain(of_platform.split(' ')) {
            assert!(cl.has(name), "{name}");
        }
        for (query, name) in [
            (CL_DEVICE_DOUBLE_FP_CONFIG, "cl_khr_fp64"),
            (CL_DEVICE_HALF_FP_CONFIG, "cl_khr_fp16"),
        ] {
            assert_eq!(cl.device_info::<cl_bitfield>(query) != 0, cl.has(name));
        }
        for (query, name) in [
            (CL_DEVICE_IMAGE_SUPPORT, "__opencl_c_images"),
            (CL_DEVICE_MAX_SAMPLERS, "__opencl_c_images"),
            (CL_DEVICE_MAX_NUM_SUB_GROUPS, "__opencl_c_subgroups"),
        ] {
            assert_eq!(cl.device_info::<cl_uint>(query) != 0, cl.has(name));
        }
    });
}

#[test]
fn contexts_check_and_keep_their_arguments() {
    run(|cl| {
        let make = |properties: &[isize], devices: &[cl_device_id], user_data: *mut c_void| {
            let (list, count) = (properties.as_ptr(), devices.len() as cl_uint);
            create(|e| unsafe {
                clCreateContext(list, count, devices.as_ptr(), None, user_data, e)
            })
        };
        let (name, platform) = (CL_CONTEXT_PLATFORM, cl.platform as isize);
        let (good, one) = ([name, platform, 0], [cl.device]);
        let twice = [name, platform, name, platform, 0];
        assert_eq!(make(&twice, &one, null_mut()), Err(CL_INVALID_PROPERTY));
        let unknown = [name, platform, 0x7777, 1, 0];
        assert_eq!(make(&unknown, &one, null_mut()), Err(CL_INVALID_PROPERTY));
        assert_eq!(make(&good, &one, cl.queue), Err(CL_INVALID_VALUE));
        let with_stranger = [cl.device, cl.queue];
        assert_eq!(
            make(&good, &with_stranger, null_mut()),
            Err(CL_INVALID_DEVICE)
        );

        let context = make(&good, &[cl.device; 2], null_mut()).unwrap();
        let devices = info!(clGetContextInfo(context, CL_CONTEXT_DEVICES));
        assert_eq!(devices.list::<cl_device_id>(), one);
        let properties = info!(clGetContextInfo(context, CL_CONTEXT_PROPERTIES));
        assert_eq!(properties.list::<isize>(), good);
        assert!(
            info!(clGetContextInfo(cl.context, CL_CONTEXT_PROPERTIES))
                .0
                .is_empty()
        );

        static CALLS: Mutex<Vec<usize>> = Mutex::new(Vec::new());
        unsafe extern "C" fn record(_: cl_context, number: *mut c_void) {
            CALLS.lock().unwrap().push(number as usize);
        }
        for number in [1_usize, 2] {
            ok(unsafe { clSetContextDestructorCallback(context, Some(record), number as _) });
        }
        ok(unsafe { clReleaseContext(context) });
        assert_eq!(*CALLS.lock().unwrap(), [2, 1]);
    });
}
