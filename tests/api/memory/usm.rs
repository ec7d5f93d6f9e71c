//! Intel's unified shared memory.

use std::time::Duration;

use super::*;
use crate::ordering::extensions;

type Handle = *mut c_void;

extensions! {
    on_host: clHostMemAllocINTEL(Handle, *const u64, usize, u32, *mut cl_int) -> *mut u32;
    on_device: clDeviceMemAllocINTEL(Handle, Handle, *const u64, usize, u32, *mut cl_int) -> *mut u32;
    shared: clSharedMemAllocINTEL(Handle, Handle, *const u64, usize, u32, *mut cl_int) -> *mut u32;
    free: clMemFreeINTEL(Handle, *mut u32) -> cl_int;
    blocking_free: clMemBlockingFreeINTEL(Handle, *mut u32) -> cl_int;
    info: clGetMemAllocInfoINTEL(Handle, *const u32, u32, usize, *mut c_void, *mut usize) -> cl_int;
    set: clSetKernelArgMemPointerINTEL(Handle, u32, *const u32) -> cl_int;
    copy: clEnqueueMemcpyINTEL(Handle, u32, *mut u32, *const u32, usize, u32, *const Handle, *mut Handle) -> cl_int;
    fill: clEnqueueMemFillINTEL(Handle, *mut u32, *const u32, usize, usize, u32, *const Handle, *mut Handle) -> cl_int;
    migrate: clEnqueueMigrateMemINTEL(Handle, *const u32, usize, u64, u32, *const Handle, *mut Handle) -> cl_int;
    advise: clEnqueueMemAdviseINTEL(Handle, *const u32, usize, u32, u32, *const Handle, *mut Handle) -> cl_int;
}

const HOST: u32 = CL_MEM_TYPE_HOST_INTEL;
const DEVICE: u32 = CL_MEM_TYPE_DEVICE_INTEL;
const SHARED: u32 = CL_MEM_TYPE_SHARED_INTEL;
const KINDS: [u32; 3] = [HOST, DEVICE, SHARED];

const ADD: &str = "kernel void add(global uint *p, uint n) { p[get_global_id(0)] += n; }";
/// Adds through the pointer that `table` holds.
const FOLLOW: &str = "kernel void follow(global ulong *table, uint n) {
    ((global uint *)table[0])[get_global_id(0)] += n;
}";

struct Usm<'a> {
    cl: &'a Cl,
    call: Extensions,
}

impl<'a> Usm<'a> {
    fn of(cl: &'a Cl) -> Self {
        cl.require("cl_intel_unified_shared_memory");
        // A pose without the import of host memory has only addresses that the host has taken.
        let on_device: u64 = cl.device_info(CL_DEVICE_DEVICE_MEM_CAPABILITIES_INTEL);
        assert!(on_device != 0 || std::env::var_os("CLTEST_POSE").is_some());
        let usm = Self {
            cl,
            call: Extensions::of(cl),
        };
        if cl.device_info::<u64>(CL_DEVICE_HOST_MEM_CAPABILITIES_INTEL) == 0 {
            assert_eq!(usm.try_new(HOST, &[0], 4, 0), Err(CL_INVALID_OPERATION));
            skip("the device has no host allocations");
        }
        usm
    }

    fn try_new(
        &self,
        kind: u32,
        list: &[u64],
        size: usize,
        align: u32,
    ) -> Result<*mut u32, cl_int> {
        let (
            Cl {
                context, device, ..
            },
            list,
        ) = (self.cl, list.as_ptr());
        create(|e| unsafe {
            match kind {
                HOST => (self.call.on_host)(*context, list, size, align, e),
                DEVICE => (self.call.on_device)(*context, *device, list, size, align, e),
                _ => (self.call.shared)(*context, *device, list, size, align, e),
            }
        })
    }

    fn holding<T: Copy>(&self, kind: u32, values: &[T]) -> *mut u32 {
        let pointer = self.try_new(kind, &[0], size_of_val(values), 0).unwrap();
        ok(self.copy(
            CL_TRUE,
            pointer,
            values.as_ptr().cast(),
            size_of_val(values),
        ));
        pointer
    }

    fn copy(&self, blocking: cl_bool, to: *mut u32, from: *const u32, size: usize) -> cl_int {
        unsafe {
            (self.call.copy)(
                self.cl.queue,
                blocking,
                to,
                from,
                size,
                0,
                null(),
                null_mut(),
            )
        }
    }

    fn fill(&self, to: *mut u32, value: u32, size: usize) -> cl_int {
        unsafe { (self.call.fill)(self.cl.queue, to, &value, 4, size, 0, null(), null_mut()) }
    }

    fn read(&self, from: *const u32, count: usize) -> Vec<u32> {
        let mut values = vec![0; count];
        ok(self.copy(CL_TRUE, values.as_mut_ptr(), from, 4 * count));
        values
    }

    fn free(&self, pointer: *mut u32) -> cl_int {
        unsafe { (self.call.free)(self.cl.context, pointer) }
    }

    fn info<T: Copy>(&self, pointer: *const u32, name: u32) -> T {
        let query = self.call.info;
        info!(query(self.cl.context, pointer, name)).get()
    }

    /// Enqueues one of the two kernels for `count` work-items.
    fn launch(
        &self,
        kernel: cl_kernel,
        pointer: *const u32,
        n: u32,
        count: usize,
        after: &[cl_event],
    ) -> cl_event {
        ok(unsafe { (self.call.set)(kernel, 0, pointer) });
        ok(unsafe { clSetKernelArg(kernel, 1, 4, (&raw const n).cast()) });
        let (queue, (waits, after)) = (self.cl.queue, list(after));
        event_of(|event| unsafe {
            clEnqueueNDRangeKernel(
                queue,
                kernel,
                1,
                null(),
                &count,
                null(),
                waits,
                after,
                event,
            )
        })
    }

    fn follower(&self) -> cl_kernel {
        self.with_indirect_access(FOLLOW, "follow")
    }

    fn with_indirect_access(&self, source: &str, name: &str) -> cl_kernel {
        let kernel = self.cl.kernel(source, name);
        for name in
            CL_KERNEL_EXEC_INFO_INDIRECT_HOST_ACCESS_INTEL..CL_KERNEL_EXEC_INFO_USM_PTRS_INTEL
        {
            ok(unsafe { clSetKernelExecInfo(kernel, name, 4, [CL_TRUE].as_ptr().cast()) });
        }
        kernel
    }
}

/// Defines tests that run on the device as it is, and with addresses that are not the host's.
macro_rules! on_both {
    ($($name:ident $body:expr;)*) => {$(
        mod $name {
            use super::*;

            const BODY: fn(&Usm<'_>) = $body;

            #[test]
            fn plainly() {
                run(|cl| BODY(&Usm::of(cl)));
            }

            #[test]
            fn at_other_addresses() {
                // Only lavapipe's addresses are sure to leave room for the quirk's offset.
                let case = Case::default();
                case.run_bare(|| {
                    if std::env::var("VK_DRIVER_FILES").is_ok_and(|files| files.contains("lvp_icd")) {
                        let quirks = std::env::var("CLAST_QUIRKS").map_or(String::new(), |set| set + ",");
                        unsafe { std::env::set_var("CLAST_QUIRKS", quirks + "+has_unmappable_addresses") };
                    }
                    BODY(&Usm::of(&Cl::open()))
                });
            }
        }
    )*};
}

on_both! {
    kernels_reach_every_kind_and_the_host_needs_no_map reach;
    copies_and_fills_keep_their_turn_between_all_kinds copies;
    stale_foreign_and_interior_pointers_are_refused refusals;
    a_blocking_free_waits_only_for_the_commands_that_may_use_it blocking_free;
    a_free_leaves_memory_to_a_kernel_that_may_reach_it deferred_free;
    a_pointer_from_before_an_allocation_may_lie_in_its_neighbour neighbours;
}

fn reach(usm: &Usm<'_>) {
    let (add, follow) = (usm.cl.kernel(ADD, "add"), usm.follower());
    for kind in KINDS {
        let values = usm.holding(kind, &[1u32, 2, 3, 4]);
        let table = usm.holding(kind, &[values.wrapping_add(2)]);
        usm.launch(add, values.wrapping_add(1), 10, 3, &[]);
        usm.launch(follow, table, 100, 2, &[]);
        assert_eq!(usm.read(values, 4), [1, 12, 113, 114]);
        if kind != DEVICE {
            unsafe { *values = 7 };
            usm.launch(add, values, 1, 2, &[]);
            usm.cl.finish();
            assert_eq!(unsafe { *values.cast::<[u32; 2]>() }, [8, 13]);
        }
        ok(usm.free(values));
    }
}

fn copies(usm: &Usm<'_>) {
    let (cl, queue) = (usm.cl, usm.cl.queue);
    for count in [5, 600_000] {
        let (size, zeros) = (4 * count, vec![0u32; count]);
        let mut expected: Vec<u32> = (0..count as u32).collect();
        let mut last = usm.holding(DEVICE, &expected);
        for (step, kind) in (1..).zip([DEVICE, HOST, HOST, SHARED, DEVICE, SHARED, HOST, DEVICE]) {
            let next = usm.holding(kind, &zeros);
            if step % 3 == 0 {
                // Other transfers take these pointers too.
                let buffer = cl.buffer(&zeros);
                ok(enqueue!(clEnqueueWriteBuffer(
                    queue,
                    buffer,
                    CL_FALSE,
                    0,
                    size,
                    last.cast()
                )));
                ok(enqueue!(clEnqueueReadBuffer(
                    queue,
                    buffer,
                    CL_FALSE,
                    0,
                    size,
                    next.cast()
                )));
            } else {
                ok(usm.copy(CL_FALSE, next, last, size));
            }
            ok(usm.fill(next.wrapping_add(step % 4), step as u32, 8));
            expected[step % 4..][..2].fill(step as u32);
            ok(unsafe { (usm.call.migrate)(queue, next, size, 0, 0, null(), null_mut()) });
            ok(unsafe { (usm.call.advise)(queue, next, size, 0, 0, null(), null_mut()) });
            ok(usm.free(last));
            last = next;
        }
        assert!(usm.read(last, count) == expected);
    }
}

fn refusals(usm: &Usm<'_>) {
    let (other, mut plain) = (Cl::open(), [0u32; 4]);
    let (other, plain) = (Usm::of(&other), plain.as_mut_ptr());
    for kind in KINDS {
        let [pointer, stale] = [0, 1].map(|_| usm.holding(kind, &[5u32; 4]));
        ok(usm.free(stale));
        for bad in [stale, pointer.wrapping_add(1), plain] {
            assert_eq!(usm.free(bad), CL_INVALID_VALUE);
            assert_eq!(
                unsafe { (usm.call.blocking_free)(usm.cl.context, bad) },
                CL_INVALID_VALUE
            );
        }
        assert_eq!(other.free(pointer), CL_INVALID_VALUE);
        unsafe { clSVMFree(usm.cl.context, pointer.cast()) };
        assert_eq!(other.fill(pointer, 0, 4), CL_INVALID_VALUE);
        let foreign = if kind == DEVICE {
            CL_INVALID_VALUE
        } else {
            CL_SUCCESS
        };
        assert_eq!(other.copy(CL_TRUE, plain, pointer, 4), foreign);
        assert_eq!(usm.copy(CL_TRUE, plain, stale, 4), CL_INVALID_VALUE);
        let (queue, buffer) = (other.cl.queue, other.cl.buffer(&[0u32]));
        for (from, code) in [(pointer, foreign), (stale, CL_INVALID_VALUE)] {
            let from = from.cast();
            let written = enqueue!(clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, 4, from));
            assert_eq!(written, code);
            let (context, flags) = (usm.cl.context, CL_MEM_COPY_HOST_PTR);
            let made = create(|e| unsafe { clCreateBuffer(context, flags, 4, from, e) });
            assert_eq!(made.err(), (code != 0).then_some(CL_INVALID_HOST_PTR));
        }
        assert_eq!(
            usm.copy(CL_TRUE, plain, pointer.wrapping_add(1), 16),
            CL_INVALID_VALUE
        );
        assert_eq!(
            usm.copy(CL_TRUE, pointer.wrapping_add(1), pointer, 8),
            CL_MEM_COPY_OVERLAP
        );
        assert_eq!(usm.copy(CL_TRUE, null_mut(), pointer, 4), CL_INVALID_VALUE);
        for (bad, size) in [(stale, 4), (plain, 4), (pointer, 20), (pointer, 6)] {
            assert_eq!(usm.fill(bad, 0, size), CL_INVALID_VALUE);
        }
        assert_eq!(usm.read(pointer, 4), [5; 4]);
    }
    ok(usm.free(null_mut()));
    let svm = unsafe { clSVMAlloc(usm.cl.context, 0, 4, 0) };
    assert_eq!(usm.free(svm.cast()), CL_INVALID_VALUE);
    // Any pointer may be an argument, but only of a pointer's type.
    let add = usm.cl.kernel(ADD, "add");
    ok(unsafe { (usm.call.set)(add, 0, plain) });
    assert_eq!(
        unsafe { (usm.call.set)(add, 1, plain) },
        CL_INVALID_ARG_VALUE
    );
    assert_eq!(
        unsafe { (usm.call.set)(add, 2, plain) },
        CL_INVALID_ARG_INDEX
    );
}

fn blocking_free(usm: &Usm<'_>) {
    let free = |pointer| ok(unsafe { (usm.call.blocking_free)(usm.cl.context, pointer) });
    for (kernel, is_indirect) in [(usm.cl.kernel(ADD, "add"), false), (usm.follower(), true)] {
        let [values, unused] = [0, 1].map(|_| usm.holding(DEVICE, &[0u32]));
        let argument = if is_indirect {
            usm.holding(DEVICE, &[values])
        } else {
            values
        };
        let gate = usm.cl.user_event();
        let launch = usm.launch(kernel, argument, 1, 1, &[gate]);
        if !is_indirect {
            free(unused);
        }
        let gate = gate.expose_provenance();
        let opener = std::thread::spawn(move || {
            std::thread::sleep(Duration::from_millis(50));
            ok(unsafe { clSetUserEventStatus(gate as cl_event, CL_COMPLETE) });
        });
        free(values);
        assert_eq!(status(launch), CL_COMPLETE);
        opener.join().unwrap();
    }
}

fn deferred_free(usm: &Usm<'_>) {
    let (follow, values) = (usm.follower(), usm.holding(DEVICE, &[0u32]));
    let (table, gate) = (usm.holding(DEVICE, &[values]), usm.cl.user_event());
    let early = usm.try_new(DEVICE, &[0], 4, 0).unwrap();
    usm.launch(follow, table, 1, 1, &[gate]);
    ok(usm.free(values));
    assert_ne!(usm.try_new(DEVICE, &[0], 4, 0), Ok(values));
    ok(unsafe { clSetUserEventStatus(gate, CL_COMPLETE) });
    usm.cl.finish();
    assert_eq!(usm.try_new(DEVICE, &[0], 4, 0), Ok(values));
    ok(usm.free(early));
    assert_eq!(usm.try_new(DEVICE, &[0], 4, 0), Ok(early));
}

fn neighbours(usm: &Usm<'_>) {
    let source = "kernel void mark(global uint *p, uint n) { p[n] = 7; }";
    let mut both = [0, 1].map(|_| usm.holding(DEVICE, &[0u32; 4]));
    both.sort();
    let ([lower, upper], gate) = (both, usm.cl.user_event());
    let (pointer, mark) = (
        lower.wrapping_add(1),
        usm.with_indirect_access(source, "mark"),
    );
    let distance = (upper.addr() - pointer.addr()) / 4;
    usm.launch(mark, pointer, distance as u32, 1, &[gate]);
    ok(usm.free(upper));
    let next = usm.try_new(DEVICE, &[0], 16, 0);
    ok(unsafe { clSetUserEventStatus(gate, CL_COMPLETE) });
    usm.cl.finish();
    assert_ne!(next, Ok(upper));
    assert_eq!(usm.read(lower, 4), [0; 4]);
}

#[test]
fn allocations_are_checked_and_described() {
    run(|cl| {
        let usm = Usm::of(cl);
        let largest = cl.device_info::<u64>(CL_DEVICE_MAX_MEM_ALLOC_SIZE) as usize;
        let [combined, on_device, on_host] =
            [1, 2, 4].map(|flag| [CL_MEM_ALLOC_FLAGS_INTEL, flag, 0]);
        for kind in KINDS {
            for size in [0, largest + 1] {
                assert_eq!(
                    usm.try_new(kind, &[0], size, 0),
                    Err(CL_INVALID_BUFFER_SIZE)
                );
            }
            for alignment in [3, 1 << 20] {
                assert_eq!(usm.try_new(kind, &[0], 4, alignment), Err(CL_INVALID_VALUE));
            }
            let twice = [&combined[..2], &combined].concat();
            for list in [&[1, 0, 0][..], &twice, &[CL_MEM_ALLOC_FLAGS_INTEL, 6, 0]] {
                assert_eq!(usm.try_new(kind, list, 4, 0), Err(CL_INVALID_PROPERTY));
            }
            for list in [on_device, on_host] {
                assert_eq!(usm.try_new(kind, &list, 4, 0).is_ok(), kind == SHARED);
            }
            let pointer = usm.try_new(kind, &combined, 40, 1024).unwrap();
            let (inside, end) = (pointer.wrapping_add(9), pointer.wrapping_add(10));
            assert_eq!(pointer.addr() % 1024, 0);
            assert_eq!(usm.info::<u32>(inside, CL_MEM_ALLOC_TYPE_INTEL), kind);
            assert_eq!(
                usm.info::<*mut u32>(inside, CL_MEM_ALLOC_BASE_PTR_INTEL),
                pointer
            );
            assert_eq!(usm.info::<usize>(inside, CL_MEM_ALLOC_SIZE_INTEL), 40);
            assert_eq!(usm.info::<u64>(inside, CL_MEM_ALLOC_FLAGS_INTEL as u32), 1);
            let device = if kind == HOST { null_mut() } else { cl.device };
            assert_eq!(
                usm.info::<Handle>(inside, CL_MEM_ALLOC_DEVICE_INTEL),
                device
            );
            ok(usm.free(pointer));
            for unknown in [null_mut(), end, pointer] {
                assert_eq!(
                    usm.info::<u32>(unknown, CL_MEM_ALLOC_TYPE_INTEL),
                    CL_MEM_TYPE_UNKNOWN_INTEL
                );
                assert_eq!(usm.info::<usize>(unknown, CL_MEM_ALLOC_SIZE_INTEL), 0);
            }
        }
    });
}

#[test]
fn two_devices_use_one_host_allocation_and_copy_between_their_own() {
    run_on_two_devices(|devices| {
        let [first, second] = devices.each_ref().map(Usm::of);
        let (add, values) = (first.cl.kernel(ADD, "add"), first.holding(HOST, &[1u32, 2]));
        for usm in [&first, &second] {
            usm.launch(add, values, 10, 2, &[]);
            usm.cl.finish();
        }
        assert_eq!(unsafe { *values.cast::<[u32; 2]>() }, [21, 22]);
        let (from, to) = (
            first.holding(DEVICE, &[3u32]),
            second.holding(DEVICE, &[0u32]),
        );
        ok(first.copy(CL_TRUE, to, from, 4));
        second.launch(add, to, 1, 1, &[]);
        assert_eq!(second.read(to, 1), [4]);
    });
}

#[test]
fn pointers_in_a_struct_are_ordered_like_arguments() {
    run(|cl| {
        let usm = Usm::of(cl);
        let source = "typedef struct { uint n; global uint *to; global const uint *from; } job;
            kernel void step(job j) { size_t i = get_global_id(0) + j.n; j.to[i] = 3 * j.to[i] + j.from[i]; }";
        let kernel = cl.kernel_of(cl.program(source, "-cl-std=CL3.0"), "step");
        let (mut random, mut expected) = (fastrand::Rng::with_seed(1), [1u32, 2, 3]);
        let arrays = [DEVICE, HOST, DEVICE].map(|kind| usm.try_new(kind, &[0], 4096, 0).unwrap());
        (0..3).for_each(|at| ok(usm.fill(arrays[at], expected[at], 4096)));
        for _ in 0..200 {
            // Some pointers lie outside their allocations, so the launch cannot tell which they are for.
            let (to, from, n) = (
                random.usize(..3),
                random.usize(..3),
                [0, 1, 1 << 30][random.usize(..3)],
            );
            let job = [
                n,
                arrays[to].wrapping_sub(n).addr(),
                arrays[from].wrapping_sub(n).addr(),
            ];
            cl.launch(kernel, &[&job], &[1024]);
            expected[to] = expected[to].wrapping_mul(3).wrapping_add(expected[from]);
        }
        (0..3).for_each(|at| assert_eq!(usm.read(arrays[at], 1024), [expected[at]; 1024]));
    });
}
