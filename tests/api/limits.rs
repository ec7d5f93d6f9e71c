//! What a device says of its limits agrees with its profile, and with what it does.

use clast_harness::*;

#[test]
fn a_device_meets_the_minimums_of_its_profile() {
    run(|cl| {
        let is_embedded = cl.has("cles_khr_int64");
        let mut profile = [0u8; 32];
        let (size, room) = (profile.len(), profile.as_mut_ptr().cast());
        ok(unsafe {
            clGetDeviceInfo(
                cl.device,
                CL_DEVICE_PROFILE,
                size,
                room,
                std::ptr::null_mut(),
            )
        });
        assert_eq!(profile.starts_with(b"EMBEDDED_PROFILE\0"), is_embedded);
        assert_eq!(profile.starts_with(b"FULL_PROFILE\0"), !is_embedded);

        let least = |full: u64, embedded: u64| if is_embedded { embedded } else { full };
        let long = |name| cl.device_info::<u64>(name);
        let count = |name| u64::from(cl.device_info::<u32>(name));
        assert!(long(CL_DEVICE_LOCAL_MEM_SIZE) >= least(32 << 10, 1 << 10));
        assert!(
            long(CL_DEVICE_MAX_MEM_ALLOC_SIZE)
                >= (long(CL_DEVICE_GLOBAL_MEM_SIZE) / 4).min(1 << 30)
        );
        if cl.has("__opencl_c_images") {
            assert!(long(CL_DEVICE_IMAGE2D_MAX_WIDTH) >= least(16384, 2048));
            assert!(count(CL_DEVICE_MAX_READ_IMAGE_ARGS) >= least(128, 8));
            assert!(count(CL_DEVICE_MAX_WRITE_IMAGE_ARGS) >= least(64, 8));
        }
        assert_eq!(
            count(CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS) > 0,
            cl.has("__opencl_c_read_write_images")
        );

        let source = "kernel void test(global int *out) {
            #ifdef __EMBEDDED_PROFILE__
                *out = __EMBEDDED_PROFILE__;
            #endif
            }";
        let out = cl.buffer(&[0i32]);
        cl.launch(cl.kernel(source, "test"), &[&out], &[1]);
        assert_eq!(cl.read::<i32>(out), [i32::from(is_embedded)]);
    });
}

#[test]
fn the_largest_work_group_fits_the_first_dimension() {
    run(|cl| {
        let sizes = cl.device_info::<[usize; 3]>(CL_DEVICE_MAX_WORK_ITEM_SIZES);
        assert_eq!(
            cl.device_info::<usize>(CL_DEVICE_MAX_WORK_GROUP_SIZE),
            sizes[0]
        );
    });
}
