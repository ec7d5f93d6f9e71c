//! Buffers' arguments, queries and lifetime.

use std::sync::Mutex;

use super::*;

#[test]
fn creation_checks_its_arguments() {
    let output = run(|cl| {
        let (mut bytes, none) = ([0u8; 16], null_mut());
        let host = bytes.as_mut_ptr();
        let largest: cl_ulong = cl.device_info(CL_DEVICE_MAX_MEM_ALLOC_SIZE);
        let cases = [
            (0, 0, none, CL_INVALID_BUFFER_SIZE),
            (0, largest as usize + 1, none, CL_INVALID_BUFFER_SIZE),
            (0, usize::MAX, none, CL_INVALID_BUFFER_SIZE),
            (0, 16, host, CL_INVALID_HOST_PTR),
            (CL_MEM_USE_HOST_PTR, 16, none, CL_INVALID_HOST_PTR),
            (CL_MEM_COPY_HOST_PTR, 16, none, CL_INVALID_HOST_PTR),
            (
                CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR,
                16,
                host,
                CL_INVALID_VALUE,
            ),
            (
                CL_MEM_USE_HOST_PTR | CL_MEM_ALLOC_HOST_PTR,
                16,
                host,
                CL_INVALID_VALUE,
            ),
            (
                CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY,
                16,
                none,
                CL_INVALID_VALUE,
            ),
            (
                CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS,
                16,
                none,
                CL_INVALID_VALUE,
            ),
            (1 << 50, 16, none, CL_INVALID_VALUE),
        ];
        for (flags, size, host, code) in cases {
            assert_eq!(
                new_buffer(cl, flags, size, host),
                Err(code),
                "{flags:#x}, {size}"
            );
        }
        let properties = [0x7777, 1, 0];
        let with_properties = create(|e| unsafe {
            clCreateBufferWithProperties(cl.context, properties.as_ptr(), 0, 16, null_mut(), e)
        });
        assert_eq!(with_properties, Err(CL_INVALID_PROPERTY));
    });
    assert_eq!(
        output.stderr.matches("clCreateBuffer").count(),
        12,
        "{output}"
    );
}

#[test]
fn sub_buffers_check_their_arguments_and_inherit() {
    run(|cl| {
        let align = alignment(cl);
        let mut host = vec![0u8; 4 * align];
        let flags = CL_MEM_READ_ONLY | CL_MEM_USE_HOST_PTR | CL_MEM_HOST_READ_ONLY;
        let whole = new_buffer(cl, flags, host.len(), host.as_mut_ptr()).unwrap();
        let cases = [
            (0, 0, 0, CL_INVALID_BUFFER_SIZE),
            (0, align, 3 * align + 1, CL_INVALID_VALUE),
            (0, align, usize::MAX, CL_INVALID_VALUE),
            (0, 1, 4, CL_MISALIGNED_SUB_BUFFER_OFFSET),
            (CL_MEM_READ_WRITE, 0, 4, CL_INVALID_VALUE),
            (CL_MEM_HOST_WRITE_ONLY, 0, 4, CL_INVALID_VALUE),
            (CL_MEM_ALLOC_HOST_PTR, 0, 4, CL_INVALID_VALUE),
        ];
        for (flags, origin, size, code) in cases {
            assert_eq!(
                sub_buffer(whole, flags, origin, size),
                Err(code),
                "{flags:#x}, {origin}, {size}"
            );
        }

        let inner = sub_buffer(whole, 0, align, 8).unwrap();
        assert_eq!(sub_buffer(inner, 0, 0, 4), Err(CL_INVALID_MEM_OBJECT));
        let word = |name| info!(clGetMemObjectInfo(inner, name)).get::<usize>();
        assert_eq!(word(CL_MEM_FLAGS), flags as usize);
        assert_eq!([word(CL_MEM_OFFSET), word(CL_MEM_SIZE)], [align, 8]);
        assert_eq!(word(CL_MEM_HOST_PTR), host.as_ptr().addr() + align);
        assert_eq!(word(CL_MEM_ASSOCIATED_MEMOBJECT), whole.addr());
        assert_eq!(
            try_info!(clGetMemObjectInfo(inner, 0x7777)),
            Err(CL_INVALID_VALUE)
        );
    });
}

#[test]
fn bad_arguments_get_their_codes_and_change_nothing() {
    run(|cl| {
        let mut data = [7u8; 512];
        let (host, queue) = (data.as_mut_ptr(), cl.queue);
        let largest: usize = cl.device_info(CL_DEVICE_MAX_MEM_ALLOC_SIZE);
        for (flags, size, host, code) in [
            (
                CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY,
                4,
                null_mut(),
                CL_INVALID_VALUE,
            ),
            (
                CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR,
                4,
                host,
                CL_INVALID_VALUE,
            ),
            (CL_MEM_IMMUTABLE_EXT, 4, null_mut(), CL_INVALID_VALUE),
            (1 << 40, 4, null_mut(), CL_INVALID_VALUE),
            (0, 0, null_mut(), CL_INVALID_BUFFER_SIZE),
            (0, largest + 1, null_mut(), CL_INVALID_BUFFER_SIZE),
            (0, 4, host, CL_INVALID_HOST_PTR),
            (CL_MEM_USE_HOST_PTR, 4, null_mut(), CL_INVALID_HOST_PTR),
        ] {
            assert_eq!(new_buffer(cl, flags, size, host), Err(code), "{flags:#x}");
        }

        let buffer = cl.buffer(&data);
        let part = sub_buffer(buffer, CL_MEM_HOST_NO_ACCESS, 128, 256).unwrap();
        assert_eq!(
            sub_buffer(buffer, 0, 4, 8),
            Err(CL_MISALIGNED_SUB_BUFFER_OFFSET)
        );
        assert_eq!(
            sub_buffer(buffer, 0, 128, usize::MAX),
            Err(CL_INVALID_VALUE)
        );
        assert_eq!(sub_buffer(part, 0, 0, 8), Err(CL_INVALID_MEM_OBJECT));
        let host = host.cast();
        let read = |buffer, offset, size| {
            enqueue!(clEnqueueReadBuffer(
                queue, buffer, CL_TRUE, offset, size, host
            ))
        };
        assert_eq!(read(buffer, 1, 512), CL_INVALID_VALUE);
        assert_eq!(read(buffer, usize::MAX, 2), CL_INVALID_VALUE);
        assert_eq!(read(part, 0, 4), CL_INVALID_OPERATION);
        assert_eq!(read(buffer, 512, 0), CL_SUCCESS);
        assert_eq!(
            enqueue!(clEnqueueCopyBuffer(queue, buffer, part, 130, 0, 4)),
            CL_MEM_COPY_OVERLAP
        );
        for (pattern_size, offset) in [(3, 0), (256, 0), (4, 2)] {
            let code = enqueue!(clEnqueueFillBuffer(
                queue,
                buffer,
                host,
                pattern_size,
                offset,
                256
            ));
            assert_eq!(code, CL_INVALID_VALUE);
        }
        // The last two wrap around to offsets within the buffer.
        for (origin, size, pitch) in [
            ([0; 3], [4, 0, 1], 0),
            ([0; 3], [4, 2, 1], 3),
            ([0, 1 << 62, 0], [4, 1, 1], 4),
            ([0; 3], [4, 3, 1], 1 << 63),
        ] {
            let lists = [origin, [0; 3], size];
            let [origin, zero, size] = lists.each_ref().map(|list| list.as_ptr());
            let code = enqueue!(clEnqueueWriteBufferRect(
                queue, buffer, CL_TRUE, origin, zero, size, pitch, 0, 0, 0, host
            ));
            assert_eq!(code, CL_INVALID_VALUE);
        }
        let flags = CL_MAP_READ | CL_MAP_WRITE_INVALIDATE_REGION;
        assert_eq!(map(cl, buffer, flags, 0, 4), Err(CL_INVALID_VALUE));
        assert_eq!(
            enqueue!(clEnqueueUnmapMemObject(queue, buffer, host)),
            CL_INVALID_VALUE
        );
        assert_eq!(cl.read::<u8>(buffer), [7; 512]);

        let fixed = new_buffer(
            cl,
            CL_MEM_IMMUTABLE_EXT | CL_MEM_COPY_HOST_PTR,
            512,
            host.cast(),
        )
        .unwrap();
        assert_eq!(
            sub_buffer(fixed, CL_MEM_READ_WRITE, 0, 4),
            Err(CL_INVALID_VALUE)
        );
        for fixed in [fixed, sub_buffer(fixed, CL_MEM_READ_ONLY, 0, 4).unwrap()] {
            assert_eq!(
                enqueue!(clEnqueueCopyBuffer(queue, buffer, fixed, 0, 0, 4)),
                CL_INVALID_OPERATION
            );
            assert_eq!(
                enqueue!(clEnqueueWriteBuffer(queue, fixed, CL_TRUE, 0, 4, host)),
                CL_INVALID_OPERATION
            );
            assert_eq!(
                map(cl, fixed, CL_MAP_WRITE, 0, 4),
                Err(CL_INVALID_OPERATION)
            );
        }
    });
}

#[test]
fn a_sub_buffer_inherits_and_outlives_its_parent() {
    static CALLS: Mutex<Vec<usize>> = Mutex::new(Vec::new());
    extern "C" fn note(_: cl_mem, tag: *mut c_void) {
        CALLS.lock().unwrap().push(tag as usize);
    }
    run(|cl| {
        let mut data: Vec<u8> = (0..=255).collect();
        let flags = CL_MEM_READ_ONLY | CL_MEM_USE_HOST_PTR;
        let parent = new_buffer(cl, flags, 256, data.as_mut_ptr()).unwrap();
        let part = sub_buffer(parent, CL_MEM_HOST_READ_ONLY, 128, 4).unwrap();
        for (object, tag) in [(parent, 1), (parent, 2), (part, 3)] {
            ok(unsafe { clSetMemObjectDestructorCallback(object, Some(note), tag as _) });
        }
        ok(unsafe { clReleaseMemObject(parent) });

        let query = |name| info!(clGetMemObjectInfo(part, name));
        assert_eq!(
            query(CL_MEM_FLAGS).get::<u64>(),
            flags | CL_MEM_HOST_READ_ONLY
        );
        assert_eq!(query(CL_MEM_OFFSET).get::<usize>(), 128);
        assert_eq!(
            query(CL_MEM_HOST_PTR).get::<*const u8>(),
            &raw const data[128]
        );
        assert_eq!(query(CL_MEM_ASSOCIATED_MEMOBJECT).get::<cl_mem>(), parent);
        let mapped = map(cl, part, CL_MAP_READ, 1, 2).unwrap();
        assert_eq!(mapped.cast_const().cast(), &raw const data[129]);
        assert_eq!(query(CL_MEM_MAP_COUNT).get::<u32>(), 1);
        ok(enqueue!(clEnqueueUnmapMemObject(cl.queue, part, mapped)));
        assert_eq!(query(CL_MEM_MAP_COUNT).get::<u32>(), 0);
        assert_eq!(cl.read::<u8>(part), [128, 129, 130, 131]);

        cl.finish();
        assert!(CALLS.lock().unwrap().is_empty());
        ok(unsafe { clReleaseMemObject(part) });
        assert_eq!(*CALLS.lock().unwrap(), [3, 2, 1]);
    });
}

#[test]
fn a_kernel_follows_a_stored_device_address() {
    run(|cl| {
        let properties = [CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT, 1, 0];
        let mut data = [5i32; 64];
        let (list, host) = (properties.as_ptr(), data.as_mut_ptr().cast());
        let target = create(|e| unsafe {
            clCreateBufferWithProperties(cl.context, list, CL_MEM_USE_HOST_PTR, 256, host, e)
        })
        .unwrap();
        let part = sub_buffer(target, 0, 128, 8).unwrap();
        let address: u64 = info!(clGetMemObjectInfo(part, CL_MEM_DEVICE_ADDRESS_EXT)).get();
        let table = cl.buffer(&[address]);
        let kernel = cl.kernel(
            "kernel void f(global ulong *p) { ((global int *)*p)[1] += 2; }",
            "f",
        );
        let name = CL_KERNEL_EXEC_INFO_DEVICE_PTRS_EXT;
        ok(unsafe { clSetKernelExecInfo(kernel, name, 8, (&raw const address).cast()) });
        cl.launch(kernel, &[&table], &[1]);
        let mapped = map(cl, part, CL_MAP_READ, 0, 8).unwrap();
        assert_eq!(unsafe { mapped.cast::<[i32; 2]>().read() }, [5, 7]);
        let hidden = try_info!(clGetMemObjectInfo(table, CL_MEM_DEVICE_ADDRESS_EXT));
        assert_eq!(hidden.err(), Some(CL_INVALID_OPERATION));
    });
}

fn set_pointer(cl: &Cl, kernel: cl_kernel, index: cl_uint, address: u64) {
    type SetPointer = unsafe extern "C" fn(cl_kernel, cl_uint, u64) -> cl_int;
    let name = c"clSetKernelArgDevicePointerEXT".as_ptr();
    unsafe {
        let function = clGetExtensionFunctionAddressForPlatform(cl.platform, name);
        ok(std::mem::transmute::<*mut c_void, SetPointer>(function)(
            kernel, index, address,
        ));
    }
}

fn addressed_buffer(cl: &Cl) -> (cl_mem, Vec<u64>) {
    let properties = [CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT, 1, 0];
    let (list, host) = (properties.as_ptr(), null_mut());
    let buffer =
        create(|e| unsafe { clCreateBufferWithProperties(cl.context, list, 0, 8, host, e) })
            .unwrap();
    (
        buffer,
        info!(clGetMemObjectInfo(buffer, CL_MEM_DEVICE_ADDRESS_EXT)).list(),
    )
}

#[test]
fn a_device_pointer_means_the_launching_devices_buffer_among_two_devices() {
    run_on_two_devices(|devices| {
        // Two devices that count alike then have the same addresses for different buffers.
        let shift = devices[0].buffer(&[0u64]);
        let kernel =
            devices[0].kernel("kernel void f(global ulong *to, ulong n) { *to = n; }", "f");
        devices[0].launch(kernel, &[&shift, &0u64], &[1]);
        let buffers = [(); 4].map(|()| addressed_buffer(&devices[0]));
        for (position, cl) in devices.iter().enumerate() {
            for (number, (buffer, addresses)) in (10 * position as u64..).zip(&buffers) {
                set_pointer(cl, kernel, 0, addresses[position]);
                ok(unsafe { clSetKernelArg(kernel, 1, 8, (&raw const number).cast()) });
                ok(cl.enqueue(kernel, &[], &[1], &[]));
                assert_eq!(cl.read::<u64>(*buffer), [number]);
            }
        }
    });
}

#[test]
fn a_device_pointer_may_be_invalid_if_it_is_not_followed() {
    run(|cl| unsafe {
        let [(result, valid), (released, stale)] = [(); 2]
            .map(|()| addressed_buffer(cl))
            .map(|(buffer, addresses)| (buffer, addresses[0]));
        let source = "kernel void f(global ulong *to, global int *p) { *to = (ulong)p; }";
        let kernel = cl.kernel(source, "f");
        set_pointer(cl, kernel, 0, valid);
        for address in [0, 0x1000, valid - 4, u64::MAX - 3, stale] {
            set_pointer(cl, kernel, 1, address);
            if address == stale {
                ok(clReleaseMemObject(released));
            }
            ok(cl.enqueue(kernel, &[], &[1], &[]));
            assert_eq!(cl.read::<u64>(result), [address]);
        }
    });
}

#[test]
fn more_small_transfers_than_staging_holds_keep_their_order() {
    run(|cl| {
        const SIZE: usize = 1 << 20;
        let (buffer, queue) = (cl.buffer(&vec![0u8; SIZE]), cl.queue);
        let (data, gate) = (
            random_bytes(&mut fastrand::Rng::with_seed(1), 2 * SIZE),
            cl.user_event(),
        );
        ok(unsafe { clEnqueueBarrierWithWaitList(queue, 1, &gate, null_mut()) });
        let mut seen = [[0u8; 8]; 80];
        for (index, seen) in seen.iter_mut().enumerate() {
            let (from, to) = (data[index..].as_ptr().cast(), seen.as_mut_ptr().cast());
            ok(enqueue!(clEnqueueWriteBuffer(
                queue, buffer, CL_FALSE, 0, SIZE, from
            )));
            ok(enqueue!(clEnqueueReadBuffer(
                queue,
                buffer,
                CL_FALSE,
                SIZE - 8,
                8,
                to
            )));
        }
        ok(unsafe { clSetUserEventStatus(gate, CL_COMPLETE) });
        cl.finish();
        assert!(seen.iter().eq(data[SIZE - 8..].windows(8).take(80)));
    });
}
