//! What a finding depends on besides the kernel: its arguments and its range.

use super::*;

const COPY: &str = "kernel void copy(global int *to, global const int *from, int shift) {
    to[get_global_id(0) + shift] = from[get_global_id(0) - shift] + 1;
}";

const FOLLOW: &str = "kernel void follow(global ulong *cell, int at) {
    ((global int *)*cell)[at] = 1;
}";

#[test]
fn a_report_reads_like_a_compilers_and_comes_once() {
    let output = checked(|cl| {
        let (to, from) = (cl.buffer(&[0; 4]), cl.buffer(&[5; 8]));
        let kernel = cl.kernel(COPY, "copy");
        for _ in 0..3 {
            cl.launch(kernel, &[&to, &from, &1], &[4]);
        }
        assert_eq!(cl.read::<i32>(to), [0, 1, 6, 6]);
    });
    let expected = "\
<source>:2:34: error: out-of-bounds write of 4 bytes
    2 |     to[get_global_id(0) + shift] = from[get_global_id(0) - shift] + 1;
      |                                  ^
  in kernel copy, work-item 3; 1 time in this launch
  argument 0 (int* to) has 16 bytes, and the offset is 16
<source>:2:36: error: out-of-bounds read of 4 bytes
    2 |     to[get_global_id(0) + shift] = from[get_global_id(0) - shift] + 1;
      |                                    ^
  in kernel copy, work-item 0; 1 time in this launch
  argument 1 (int* from) has 32 bytes, and the offset is -4
";
    assert!(output.stderr.starts_with(expected), "{}", output.stderr);
    assert_eq!(output.stderr.matches("error:").count(), 2);
}

#[test]
fn a_sub_buffer_has_its_own_bounds() {
    checked(|cl| {
        let (whole, from) = (cl.buffer(&[0; 128]), cl.buffer(&[0; 64]));
        let region = [128_usize, 128];
        let (kind, region) = (CL_BUFFER_CREATE_TYPE_REGION, region.as_ptr().cast());
        let part = create(|e| unsafe { clCreateSubBuffer(whole, 0, kind, region, e) }).unwrap();
        cl.launch(cl.kernel(COPY, "copy"), &[&part, &from, &0], &[40]);
        let finding = only_finding(cl);
        assert_eq!((finding.size, finding.count), (Some(128), 8));
        assert_eq!(cl.read::<i32>(whole)[32..96], [[1; 32], [0; 32]].concat());
    });
}

#[test]
fn a_read_only_buffer_and_a_null_one_are_named() {
    at_level("bounds", |cl| {
        let mut values = [3; 4];
        let (flags, host) = (
            CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR,
            values.as_mut_ptr().cast(),
        );
        let fixed = create(|e| unsafe { clCreateBuffer(cl.context, flags, 16, host, e) }).unwrap();
        let (kernel, plain) = (cl.kernel(COPY, "copy"), cl.buffer(&[0; 4]));
        cl.launch(kernel, &[&plain, &fixed, &0], &[4]);
        assert_eq!(findings(cl), []);
        cl.launch(kernel, &[&fixed, &plain, &0], &[4]);
        assert_eq!(only_finding(cl).kind, Kind::ReadOnly);
        assert_eq!(cl.read::<i32>(fixed), values);
        let source = "kernel void get(global int *to, global atomic_int *from) { to[1] = atomic_load(from) + 1; }";
        let get = cl.kernel_of(cl.program(source, "-cl-std=CL3.0"), "get");
        cl.launch(get, &[&plain, &fixed], &[1]);
        assert_eq!((findings(cl), cl.read::<i32>(plain)[1]), (vec![], 4));
        for exchange in ["atomic_cmpxchg", "__sync_val_compare_and_swap"] {
            let source = format!(
                "kernel void add(volatile global int *p) {{
                    for (int old = *p; {exchange}(p, old, old + 1) != old;) old = *p;
                }}"
            );
            cl.launch(cl.kernel(&source, "add"), &[&fixed], &[4]);
            assert_eq!(only_finding(cl).kind, Kind::ReadOnly);
        }
        cl.launch(kernel, &[&plain, &null_mut::<c_void>(), &0], &[4]);
        assert_eq!(
            only_finding(cl).note.unwrap(),
            "argument 1 (int* from) is null"
        );
    });
}

#[test]
fn shared_virtual_memory_has_bounds_until_it_is_freed() {
    checked(|cl| {
        if cl.device_info::<u64>(CL_DEVICE_SVM_CAPABILITIES) == 0 {
            skip("the device has no shared virtual memory");
        }
        let allocate = || unsafe { clSVMAlloc(cl.context, 0, 40, 0) };
        let others = [(); 9].map(|()| allocate());
        let (target, kernel) = (others[5], cl.kernel(FOLLOW, "follow"));
        let follow = |address: *mut c_void, at: i32| {
            cl.launch(kernel, &[&cl.buffer(&[address]), &at], &[1]);
        };
        follow(target, 9);
        follow(target.wrapping_byte_sub(100), 25);
        assert_eq!(findings(cl), []);
        follow(target, 10);
        let Finding {
            kind, size, offset, ..
        } = only_finding(cl);
        assert_eq!(
            (kind, size, offset),
            (Kind::OutOfBounds, Some(40), Some(40))
        );

        unsafe { clSVMFree(cl.context, target) };
        assert_ne!(allocate(), target);
        follow(target, 1);
        assert_eq!(only_finding(cl).kind, Kind::FreedMemory);

        follow(
            unsafe { clSVMAlloc(cl.context, CL_MEM_READ_ONLY, 40, 0) },
            1,
        );
        assert_eq!(only_finding(cl).kind, Kind::ReadOnly);

        let kernel = cl.kernel(COPY, "copy");
        cl.set_arguments(kernel, &[&cl.buffer(&[0; 8]), &cl.buffer(&[0; 8]), &-2]);
        ok(unsafe { clSetKernelArgSVMPointer(kernel, 0, others[0].wrapping_byte_add(4)) });
        ok(cl.enqueue(kernel, &[], &[4], &[]));
        let finding = only_finding(cl);
        assert_eq!((finding.offset, finding.count), (Some(-4), 1));
    });
}

#[test]
fn a_write_outside_an_image_gives_its_coordinate() {
    checked(|cl| {
        cl.require("__opencl_c_images");
        let source = "kernel void paint(int unused, write_only image2d_t image) {
            write_imagef(image, (int2)(get_global_id(0), get_global_id(1)), 1);
        }";
        let format = cl_image_format {
            image_channel_order: CL_RGBA,
            image_channel_data_type: CL_FLOAT,
        };
        let image =
            create(|e| unsafe { clCreateImage2D(cl.context, 0, &format, 5, 3, 0, null_mut(), e) });
        let (kernel, image) = (cl.kernel(source, "paint"), image.unwrap());
        cl.launch(kernel, &[&0, &image], &[5, 3]);
        assert_eq!(findings(cl), []);
        ok(cl.enqueue(kernel, &[4, 2], &[1, 2], &[]));
        let finding = only_finding(cl);
        assert_eq!(
            (finding.deed.place.line, finding.deed.work_item),
            (2, vec![4, 3])
        );
        let note = "argument 1 (image2d_t image) has the size (5, 3), and the coordinate is (4, 3)";
        assert_eq!(finding.note.unwrap(), note);
    });
}

#[test]
fn a_write_outside_a_depth_image_is_found() {
    checked(|cl| {
        cl.require("__opencl_c_images");
        let source = "kernel void paint(write_only image2d_depth_t image) {
            write_imagef(image, (int2)(get_global_id(0), 0), 1);
        }";
        let format = cl_image_format {
            image_channel_order: CL_DEPTH,
            image_channel_data_type: CL_FLOAT,
        };
        let image =
            create(|e| unsafe { clCreateImage2D(cl.context, 0, &format, 5, 3, 0, null_mut(), e) });
        cl.launch(cl.kernel(source, "paint"), &[&image.unwrap()], &[6]);
        assert_eq!(only_finding(cl).deed.work_item, [5]);
    });
}

#[test]
fn one_race_is_found_among_many_groups_of_two_sizes() {
    let source = "kernel void reverse(global int *out, local int *tile, int culprit) {
        int i = get_local_id(0), size = get_local_size(0);
        tile[i] = i;
        barrier(CLK_LOCAL_MEM_FENCE);
        out[get_global_id(0)] = tile[size - 1 - i];
        if (get_global_id(0) == culprit) tile[1] = 0;
    }";
    checked(|cl| {
        let count = 64 * 3000 + 5;
        let kernel = cl.kernel_of(cl.program(source, "-cl-std=CL2.0"), "reverse");
        cl.set_arguments(
            kernel,
            &[&cl.buffer(&vec![0; count]), &Local(1024), &(64 * 3000)],
        );
        ok(cl.enqueue(kernel, &[], &[count], &[64]));
        let Finding {
            deed, other, count, ..
        } = only_finding(cl);
        let sides = [deed, other.unwrap()].map(|side| (side.place.line, side.work_item[0]));
        assert_eq!((sides, count), ([(6, 64 * 3000), (5, 64 * 3000 + 3)], 1));
    });
}
