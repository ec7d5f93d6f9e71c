//! Queues beside each other. With `CLAST_STREAMS=1` they share the device as where Vulkan has one
//! queue.

use clast_harness::*;

const SPIN: &str = "kernel void spin(global uint *p, uint rounds) {
    uint x = p[0];
    for (uint i = 0; i < rounds; i++) x = x * x + i;
    if (x == 12345) p[0] = x;
}";

/// Makes sure that `quick`, on another queue, can end before `launches` long kernels do. How long
/// they must be for that depends on the machine, so they grow until it does.
fn overtake(cl: &Cl, launches: u32, groups: usize, quick: impl Fn(&Cl)) {
    let (kernel, buffer) = (cl.kernel(SPIN, "spin"), cl.buffer(&[1u32]));
    let other = Cl {
        queue: cl.new_queue(0),
        ..*cl
    };
    quick(&other);
    let has_overtaken = |each: u32| {
        cl.set_arguments(kernel, &[&buffer, &each]);
        (0..launches).for_each(|_| ok(cl.enqueue(kernel, &[], &[groups], &[1])));
        let end =
            event_of(|event| unsafe { clEnqueueMarkerWithWaitList(cl.queue, 0, null(), event) });
        ok(unsafe { clFlush(cl.queue) });
        quick(&other);
        let is_running = status(end) > CL_COMPLETE;
        cl.finish();
        is_running
    };
    // A GPU runs all the groups at once, so there each must be long by itself.
    let least = ((1 << 23) / launches / groups as u32).ilog2();
    assert!((least..29).any(|power| has_overtaken(1 << power)));
}

#[test]
fn work_that_needs_no_device_passes_another_queues_kernel() {
    Case::default().env("CLAST_STREAMS", "1").run(|cl| {
        let buffer = cl.buffer(&[0u32]);
        let is_unified = cl.device_info::<cl_bool>(CL_DEVICE_HOST_UNIFIED_MEMORY) == CL_TRUE;
        let profiled = cl.new_queue(CL_QUEUE_PROFILING_ENABLE);
        overtake(cl, 1, 1, |other| unsafe {
            for queue in [other.queue, profiled] {
                let (value, mut read) = (fastrand::u32(1..), 0u32);
                event_of(|event| clEnqueueMarkerWithWaitList(queue, 0, null(), event));
                if is_unified {
                    let (from, to) = ((&raw const value).cast(), (&raw mut read).cast());
                    event_of(|e| clEnqueueWriteBuffer(queue, buffer, 0, 0, 4, from, 0, null(), e));
                    event_of(|e| clEnqueueReadBuffer(queue, buffer, 0, 0, 4, to, 0, null(), e));
                }
                ok(clFinish(queue));
                assert_eq!(read == value, is_unified);
            }
        });
    });
}

#[test]
fn queues_that_share_a_stream_take_turns() {
    take_turns(64, 1);
}

#[test]
fn a_queue_gets_its_turn_within_anothers_long_launch() {
    take_turns(1, 1 << 10);
}

fn take_turns(launches: u32, groups: usize) {
    Case::default().env("CLAST_STREAMS", "1").run(|cl| {
        let (kernel, buffer) = (cl.kernel(SPIN, "spin"), cl.buffer(&[1u32]));
        overtake(cl, launches, groups, |other| {
            other.launch(kernel, &[&buffer, &1u32], &[1]);
            other.finish();
        });
    });
}

#[test]
fn many_threads_each_wait_for_their_own_queue() {
    Case::default().env("CLAST_STREAMS", "3").run(|cl| {
        let program = cl.program("kernel void add(global uint *p) { ++*p; }", "") as usize;
        std::thread::scope(|scope| {
            for _ in 0..24 {
                scope.spawn(move || {
                    let own = Cl {
                        queue: cl.new_queue(0),
                        ..*cl
                    };
                    let (kernel, buffer) = (cl.kernel_of(program as _, "add"), cl.buffer(&[0u32]));
                    for round in 1..=5 {
                        (0..12).for_each(|_| own.launch(kernel, &[&buffer], &[1]));
                        assert_eq!(own.read::<u32>(buffer), [12 * round]);
                    }
                });
            }
        });
    });
}

#[test]
fn a_profile_leaves_out_the_turns_that_others_take_between_its_slices() {
    Case::default().env("CLAST_STREAMS", "1").run(|cl| unsafe {
        let (long, buffer) = (cl.kernel(SPIN, "spin"), cl.buffer(&[1u32]));
        let timed = cl.new_queue(CL_QUEUE_PROFILING_ENABLE);
        // How long the other launch must be for that to show depends on the machine.
        let leaves_them_out = |rounds: u32| {
            let short = cl.kernel(SPIN, "spin");
            cl.set_arguments(short, &[&buffer, &0u32]);
            cl.set_arguments(long, &[&buffer, &rounds]);
            ok(cl.enqueue(long, &[], &[1 << 10], &[1]));
            let event = event_of(|event| {
                clEnqueueNDRangeKernel(timed, short, 1, null(), &(1 << 12), &1, 0, null(), event)
            });
            let marker = event_of(|event| clEnqueueMarkerWithWaitList(timed, 0, null(), event));
            ok(clFinish(timed));
            cl.finish();
            let time = |event, name| info!(clGetEventProfilingInfo(event, name)).get::<u64>();
            let [submitted, started, ended] = [
                CL_PROFILING_COMMAND_SUBMIT,
                CL_PROFILING_COMMAND_START,
                CL_PROFILING_COMMAND_END,
            ]
            .map(|name| time(event, name));
            assert!(ended <= time(marker, CL_PROFILING_COMMAND_START));
            4 * (ended - started) < ended - submitted
        };
        assert!((14..20).any(|power| leaves_them_out(1 << power)));
    });
}
