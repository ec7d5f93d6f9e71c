//! Shared virtual memory.

use super::*;

#[repr(C)]
struct Node {
    next: *mut Node,
    value: i64,
}

const WALK: &str = "typedef struct node { global struct node *next; long value; } node;
kernel void walk(global node *at) { for (; at; at = at->next) at->value *= 2; }";

fn allocate<T>(cl: &Cl, count: usize) -> *mut T {
    if cl.device_info::<u64>(CL_DEVICE_SVM_CAPABILITIES) == 0 {
        assert!(unsafe { clSVMAlloc(cl.context, 0, 4, 0) }.is_null());
        skip("the device has no shared virtual memory");
    }
    let pointer = unsafe { clSVMAlloc(cl.context, 0, count * size_of::<T>(), 0) };
    assert!(!pointer.is_null());
    pointer.cast()
}

fn with_mapped<T, R>(cl: &Cl, pointer: *mut T, work: impl FnOnce(&mut T) -> R) -> R {
    let flags = CL_MAP_READ | CL_MAP_WRITE;
    ok(enqueue!(clEnqueueSVMMap(
        cl.queue,
        CL_TRUE,
        flags,
        pointer.cast(),
        size_of::<T>()
    )));
    let result = work(unsafe { &mut *pointer });
    ok(enqueue!(clEnqueueSVMUnmap(cl.queue, pointer.cast())));
    cl.finish();
    result
}

fn walk_a_list(devices: &[Cl]) {
    let cl = &devices[0];
    let [head, tail] = [0, 1].map(|_| allocate::<Node>(cl, 4).wrapping_add(3));
    with_mapped(cl, head, |node| {
        *node = Node {
            next: tail,
            value: 3,
        }
    });
    with_mapped(cl, tail, |node| {
        *node = Node {
            next: null_mut(),
            value: 5,
        }
    });
    let kernel = cl.kernel(WALK, "walk");
    ok(unsafe { clSetKernelArgSVMPointer(kernel, 0, head.cast()) });
    let others = (&raw const tail).cast();
    ok(unsafe { clSetKernelExecInfo(kernel, CL_KERNEL_EXEC_INFO_SVM_PTRS, 8, others) });
    // Only one device can choose the addresses; a second such device must refuse them.
    let (mut chosen, mut runs) = (false, 0);
    for cl in devices {
        let capabilities: u64 =
            cl.device_info(CL_DEVICE_CROSS_DEVICE_SHARED_MEM_CAPABILITIES_INTEL);
        let chooses = capabilities == 0;
        let code = cl.enqueue(kernel, &[], &[1], &[]);
        if chooses && chosen && code == CL_OUT_OF_RESOURCES {
            continue;
        }
        ok(code);
        cl.finish();
        (chosen, runs) = (chosen || chooses, runs + 1);
    }
    let values = [head, tail].map(|node| with_mapped(cl, node, |node| node.value));
    assert_eq!(values, [3 << runs, 5 << runs]);
}

#[test]
fn a_kernel_follows_the_hosts_pointers() {
    run(|cl| walk_a_list(std::slice::from_ref(cl)));
}

#[test]
fn two_devices_follow_the_same_pointers() {
    run_on_two_devices(|devices| walk_a_list(devices));
}

#[test]
fn an_argument_is_whatever_allocation_has_its_address_at_the_launch() {
    run(|cl| unsafe {
        let kernel = cl.kernel("kernel void f(global int *p) { *p = 7; }", "f");
        let first = allocate::<i32>(cl, 1 << 18);
        ok(clSetKernelArgSVMPointer(kernel, 0, first.cast()));
        clSVMFree(cl.context, first.cast());
        assert_eq!(cl.enqueue(kernel, &[], &[1], &[]), CL_INVALID_KERNEL_ARGS);
        if !(0..8).any(|_| allocate::<i32>(cl, 1 << 18) == first) {
            skip("no new allocation got the freed address");
        }
        ok(cl.enqueue(kernel, &[], &[1], &[]));
        assert_eq!(with_mapped(cl, first, |value| *value), 7);
    });
}

#[test]
fn commands_and_buffers_reach_the_same_memory() {
    run(|cl| {
        let (shared, queue) = (allocate::<u32>(cl, 64), cl.queue);
        let at = |index| shared.wrapping_add(index).cast::<c_void>();
        let (pattern, data) = (7u32, [1u32, 2]);
        ok(enqueue!(clEnqueueSVMMemFill(
            queue,
            at(0),
            (&raw const pattern).cast(),
            4,
            256
        )));
        ok(enqueue!(clEnqueueSVMMemcpy(
            queue,
            CL_FALSE,
            at(0),
            data.as_ptr().cast(),
            8
        )));
        ok(enqueue!(clEnqueueSVMMemcpy(
            queue,
            CL_FALSE,
            at(33),
            at(0),
            8
        )));
        assert_eq!(
            enqueue!(clEnqueueSVMMemcpy(queue, CL_TRUE, at(1), at(0), 8)),
            CL_MEM_COPY_OVERLAP
        );
        assert_eq!(
            enqueue!(clEnqueueSVMMemcpy(queue, CL_TRUE, at(63), at(0), 8)),
            CL_INVALID_VALUE
        );

        let too_long = new_buffer(cl, CL_MEM_USE_HOST_PTR, 129, at(32).cast());
        assert_eq!(too_long, Err(CL_INVALID_BUFFER_SIZE));
        let buffer = new_buffer(cl, CL_MEM_USE_HOST_PTR, 16, at(32).cast()).unwrap();
        assert_eq!(
            info!(clGetMemObjectInfo(buffer, CL_MEM_USES_SVM_POINTER)).get::<u32>(),
            CL_TRUE
        );
        assert_eq!(cl.read::<u32>(buffer), [7, 1, 2, 7]);
        ok(unsafe { clReleaseMemObject(buffer) });
        // A second free is only logged.
        (0..2).for_each(|_| unsafe { clSVMFree(cl.context, at(0)) });
    });
}

#[test]
fn transfers_through_fine_grained_memory_keep_their_turn() {
    run(|cl| {
        let capabilities: u64 = cl.device_info(CL_DEVICE_SVM_CAPABILITIES);
        if capabilities & CL_DEVICE_SVM_FINE_GRAIN_BUFFER == 0 {
            skip("the device has no fine-grained shared virtual memory");
        }
        let shared = unsafe { clSVMAlloc(cl.context, CL_MEM_SVM_FINE_GRAIN_BUFFER, 8, 0) };
        let (queue, second) = (cl.queue, shared.wrapping_byte_add(4));
        let (from, to) = (cl.buffer(&[7]), cl.buffer(&[0]));
        unsafe { shared.write_bytes(0, 8) };
        ok(enqueue!(clEnqueueReadBuffer(
            queue, from, CL_FALSE, 0, 4, shared
        )));
        ok(enqueue!(clEnqueueSVMMemcpy(
            queue, CL_FALSE, second, shared, 4
        )));
        ok(enqueue!(clEnqueueWriteBuffer(
            queue, to, CL_FALSE, 0, 4, second
        )));
        assert_eq!(cl.read::<i32>(to), [7]);
    });
}

#[test]
fn small_allocations_share_pages_and_keep_their_alignment_and_bytes() {
    run(|cl| {
        let small: Vec<_> = (0..1000).map(|_| allocate::<usize>(cl, 1)).collect();
        let mut pages: Vec<_> = small.iter().map(|at| at.addr() / 4096).collect();
        pages.sort();
        pages.dedup();
        assert!(pages.len() <= 40, "they take {} pages", pages.len());
        for &pointer in &small {
            assert_eq!(pointer.addr() % alignment(cl), 0);
            with_mapped(cl, pointer, |value| *value = pointer.addr());
        }
        for (size, power) in [1, 100, 1000, 5000, 100_000]
            .into_iter()
            .flat_map(|size| (0..=12).map(move |power| (size, power)))
        {
            let pointer = unsafe { clSVMAlloc(cl.context, 0, size, 1 << power) };
            assert!(!pointer.is_null() && pointer.addr() % (1 << power) == 0);
            ok(enqueue!(clEnqueueSVMMemFill(
                cl.queue,
                pointer,
                [0xffu8].as_ptr().cast(),
                1,
                size
            )));
        }
        for &pointer in &small {
            assert_eq!(with_mapped(cl, pointer, |value| *value), pointer.addr());
        }
    });
}

#[test]
fn memory_that_a_running_kernel_has_is_not_handed_out_again() {
    run(|cl| unsafe {
        let source = "kernel void f(volatile global uint *p) {
            for (int i = 0; i < 1 << 24; i++) *p = i;
        }";
        let (kernel, first) = (cl.kernel(source, "f"), allocate::<u32>(cl, 1));
        ok(clSetKernelArgSVMPointer(kernel, 0, first.cast()));
        let done = event_of(|event| {
            clEnqueueNDRangeKernel(cl.queue, kernel, 1, null(), &1, null(), 0, null(), event)
        });
        ok(clFlush(cl.queue));
        clSVMFree(cl.context, first.cast());
        let second = allocate::<u32>(cl, 1);
        assert!(second != first || status(done) == CL_COMPLETE);
        cl.finish();
    });
}
