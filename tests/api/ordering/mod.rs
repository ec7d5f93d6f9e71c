//! Out-of-order queues, semaphores and command buffers.

mod command_buffer;
mod graph;
mod semaphore;
mod streams;

use clast_harness::*;

/// Each launch's result depends on the order of those before it.
const MIX: &str = "kernel void mix(global uint *to, global const uint *from, uint n) {
    size_t i = get_global_id(0);
    to[i] = to[i] * 3 + from[i] + n;
}";

fn mix(to: &mut [u32], from: &[u32], n: u32) {
    for (to, from) in to.iter_mut().zip(from) {
        *to = to.wrapping_mul(3).wrapping_add(*from).wrapping_add(n);
    }
}

/// Defines [`Extensions`], whose fields are the functions of these names.
macro_rules! extensions {
    ($($field:ident: $name:ident($($parameter:ty),*) -> $result:ty;)*) => {
        struct Extensions {
            $($field: unsafe extern "C" fn($($parameter),*) -> $result,)*
        }

        impl Extensions {
            fn of(cl: &Cl) -> Self {
                Self {$($field: unsafe {
                    let name = concat!(stringify!($name), "\0").as_ptr().cast();
                    let address = clGetExtensionFunctionAddressForPlatform(cl.platform, name);
                    assert!(!address.is_null(), stringify!($name));
                    std::mem::transmute::<*mut c_void, unsafe extern "C" fn($($parameter),*) -> $result>(address)
                },)*}
            }
        }
    };
}
pub(crate) use extensions;

type Handle = *mut c_void;

extensions! {
    create_semaphore: clCreateSemaphoreWithPropertiesKHR(Handle, *const u64, *mut cl_int) -> Handle;
    release_semaphore: clReleaseSemaphoreKHR(Handle) -> cl_int;
    semaphore_info: clGetSemaphoreInfoKHR(Handle, u32, usize, *mut c_void, *mut usize) -> cl_int;
    signal: clEnqueueSignalSemaphoresKHR(Handle, u32, *const Handle, *const u64, u32, *const Handle, *mut Handle) -> cl_int;
    wait: clEnqueueWaitSemaphoresKHR(Handle, u32, *const Handle, *const u64, u32, *const Handle, *mut Handle) -> cl_int;
    create_buffer: clCreateCommandBufferKHR(u32, *const Handle, *const u64, *mut cl_int) -> Handle;
    release_buffer: clReleaseCommandBufferKHR(Handle) -> cl_int;
    finalize: clFinalizeCommandBufferKHR(Handle) -> cl_int;
    replay: clEnqueueCommandBufferKHR(u32, *const Handle, Handle, u32, *const Handle, *mut Handle) -> cl_int;
    record_launch: clCommandNDRangeKernelKHR(
        Handle, Handle, *const u64, Handle, u32, *const usize, *const usize, *const usize,
        u32, *const u32, *mut u32, *mut Handle) -> cl_int;
    record_copy: clCommandCopyBufferKHR(
        Handle, Handle, *const u64, Handle, Handle, usize, usize, usize,
        u32, *const u32, *mut u32, *mut Handle) -> cl_int;
    record_svm_copy: clCommandSVMMemcpyKHR(
        Handle, Handle, *const u64, *mut c_void, *const c_void, usize,
        u32, *const u32, *mut u32, *mut Handle) -> cl_int;
    update: clUpdateMutableCommandsKHR(Handle, u32, *const u32, *const *const cl_mutable_dispatch_config_khr) -> cl_int;
}

impl Extensions {
    fn semaphore(&self, cl: &Cl, device: cl_device_id) -> Handle {
        let (kind, devices) = (
            CL_SEMAPHORE_TYPE_KHR.into(),
            CL_SEMAPHORE_DEVICE_HANDLE_LIST_KHR.into(),
        );
        let properties = [
            kind,
            CL_SEMAPHORE_TYPE_BINARY_KHR.into(),
            devices,
            device as u64,
            0,
            0,
        ];
        create(|e| unsafe { (self.create_semaphore)(cl.context, properties.as_ptr(), e) }).unwrap()
    }

    fn signal(&self, queue: cl_command_queue, semaphore: Handle, after: &[cl_event]) -> cl_event {
        let (count, after) = list(after);
        event_of(|event| unsafe {
            (self.signal)(queue, 1, &semaphore, null(), count, after, event)
        })
    }

    fn wait(&self, queue: cl_command_queue, semaphore: Handle) -> cl_event {
        event_of(|event| unsafe { (self.wait)(queue, 1, &semaphore, null(), 0, null(), event) })
    }

    fn command_buffer(&self, queue: cl_command_queue) -> Handle {
        let flags = CL_COMMAND_BUFFER_MUTABLE_KHR | CL_COMMAND_BUFFER_SIMULTANEOUS_USE_KHR;
        let properties = [CL_COMMAND_BUFFER_FLAGS_KHR, flags, 0];
        create(|e| unsafe { (self.create_buffer)(1, &queue, properties.as_ptr(), e) }).unwrap()
    }

    /// Records a kernel with the arguments that it has, and returns the mutable command.
    fn record(&self, buffer: Handle, kernel: cl_kernel, size: usize) -> Handle {
        let (record, none) = (self.record_launch, null_mut());
        event_of(|command| unsafe {
            record(
                buffer,
                none,
                null(),
                kernel,
                1,
                null(),
                &size,
                null(),
                0,
                null(),
                null_mut(),
                command,
            )
        })
    }

    fn replay(&self, queue: cl_command_queue, buffer: Handle, after: &[cl_event]) -> cl_event {
        let (count, after) = list(after);
        event_of(|event| unsafe { (self.replay)(1, &queue, buffer, count, after, event) })
    }
}

#[test]
fn out_of_order_commands_pass_a_blocked_one_but_not_a_barrier() {
    run(|cl| unsafe {
        let queue = cl.new_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
        let fill = |value: u32, after: &[cl_event]| {
            let (buffer, (count, after)) = (cl.buffer(&[0u32]), list(after));
            let pattern = (&raw const value).cast();
            (
                buffer,
                event_of(|event| {
                    clEnqueueFillBuffer(queue, buffer, pattern, 4, 0, 4, count, after, event)
                }),
            )
        };
        let gate = cl.user_event();
        let (_, blocked) = fill(1, &[gate]);
        let marker = event_of(|event| clEnqueueMarkerWithWaitList(queue, 0, null(), event));
        let (buffer, passing) = fill(2, &[]);
        ok(clEnqueueBarrierWithWaitList(queue, 0, null(), null_mut()));
        let (_, fenced) = fill(3, &[]);

        ok(clWaitForEvents(1, &passing));
        assert_eq!(cl.read::<u32>(buffer), [2]);
        assert_eq!([blocked, marker, fenced].map(status), [CL_QUEUED; 3]);
        ok(clSetUserEventStatus(gate, CL_COMPLETE));
        ok(clFinish(queue));
        assert_eq!([blocked, marker, fenced].map(status), [CL_COMPLETE; 3]);
    });
}

#[test]
fn a_failure_stops_its_dependents_while_earlier_commands_still_run() {
    run(|cl| unsafe {
        let (buffer, failed) = (cl.buffer(&[1u32]), cl.user_event());
        ok(clSetUserEventStatus(failed, -1));
        let fill = |pattern: &u32, after: &[cl_event]| {
            let (pattern, (count, after)) = (std::ptr::from_ref(pattern).cast(), list(after));
            event_of(|event| {
                clEnqueueFillBuffer(cl.queue, buffer, pattern, 4, 0, 4, count, after, event)
            })
        };
        for _ in 0..20 {
            fill(&2, &[]);
            let last = fill(&4, &[fill(&3, &[failed])]);
            assert_eq!(cl.read::<u32>(buffer), [2]);
            assert_eq!(status(last), CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
        }
    });
}
