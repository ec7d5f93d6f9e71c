//! Queues and events: wait lists, user events, callbacks and profiling.

use std::sync::mpsc::{Receiver, Sender, channel};

use clast_harness::*;

const ADD: &str = "kernel void add(global int *p, int n) { p[0] = 10 * p[0] + n; }";

fn marker(queue: cl_command_queue, after: &[cl_event]) -> cl_event {
    let (count, after) = list(after);
    event_of(|event| unsafe { clEnqueueMarkerWithWaitList(queue, count, after, event) })
}

fn task(queue: cl_command_queue, kernel: cl_kernel, after: &[cl_event]) -> cl_event {
    let (count, after) = list(after);
    event_of(|event| unsafe { clEnqueueTask(queue, kernel, count, after, event) })
}

fn wait(events: &[cl_event]) -> cl_int {
    let (count, events) = list(events);
    unsafe { clWaitForEvents(count, events) }
}

fn set(event: cl_event, status: cl_int) -> cl_int {
    unsafe { clSetUserEventStatus(event, status) }
}

/// The statuses with which the callbacks for these stages are called.
fn watch(event: cl_event, stages: &[cl_int]) -> Receiver<cl_int> {
    unsafe extern "C" fn send(_: cl_event, status: cl_int, sender: *mut c_void) {
        unsafe { Box::<Sender<cl_int>>::from_raw(sender.cast()) }
            .send(status)
            .unwrap();
    }
    let (sender, receiver) = channel::<cl_int>();
    for &stage in stages {
        let sender = Box::into_raw(Box::new(sender.clone())).cast();
        ok(unsafe { clSetEventCallback(event, stage, Some(send), sender) });
    }
    receiver
}

#[test]
fn queues_check_their_arguments_and_report_them() {
    run(|cl| {
        let new = |device, list: &[cl_queue_properties]| {
            create(|e| unsafe {
                clCreateCommandQueueWithProperties(cl.context, device, list.as_ptr(), e)
            })
        };
        let (key, profiling) = (CL_QUEUE_PROPERTIES.into(), CL_QUEUE_PROFILING_ENABLE);
        let on_device = CL_QUEUE_ON_DEVICE | CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
        assert_eq!(new(null_mut(), &[0]), Err(CL_INVALID_DEVICE));
        assert_eq!(new(cl.device, &[0x7777, 1, 0]), Err(CL_INVALID_VALUE));
        assert_eq!(new(cl.device, &[key, 1 << 40, 0]), Err(CL_INVALID_VALUE));
        assert_eq!(
            new(cl.device, &[key, on_device, 0]),
            Err(CL_INVALID_QUEUE_PROPERTIES)
        );

        let queue = new(cl.device, &[key, profiling, 0]).unwrap();
        let words = |name| info!(clGetCommandQueueInfo(queue, name)).list::<u64>();
        assert_eq!(words(CL_QUEUE_PROPERTIES), [profiling]);
        assert_eq!(words(CL_QUEUE_PROPERTIES_ARRAY), [key, profiling, 0]);
        assert_eq!(words(CL_QUEUE_CONTEXT), [cl.context as u64]);
        assert_eq!(words(CL_QUEUE_DEVICE), [cl.device as u64]);
        assert_eq!(
            try_info!(clGetCommandQueueInfo(queue, CL_QUEUE_SIZE)),
            Err(CL_INVALID_COMMAND_QUEUE)
        );
        assert_eq!(
            try_info!(clGetCommandQueueInfo(queue, 0x7777)),
            Err(CL_INVALID_VALUE)
        );
    });
}

#[test]
fn events_check_their_arguments() {
    run(|cl| {
        let (user, foreign) = (cl.user_event(), Cl::open().user_event());
        let mut untouched = cl.queue;
        let mut mark = |count, after| unsafe {
            clEnqueueMarkerWithWaitList(cl.queue, count, after, &mut untouched)
        };
        assert_eq!(mark(1, null()), CL_INVALID_EVENT_WAIT_LIST);
        assert_eq!(mark(0, &user), CL_INVALID_EVENT_WAIT_LIST);
        assert_eq!(
            mark(2, [user, null_mut()].as_ptr()),
            CL_INVALID_EVENT_WAIT_LIST
        );
        assert_eq!(mark(1, &foreign), CL_INVALID_CONTEXT);
        assert_eq!(untouched, cl.queue);
        assert_eq!(wait(&[]), CL_INVALID_VALUE);
        assert_eq!(wait(&[user, null_mut()]), CL_INVALID_EVENT);
        assert_eq!(wait(&[user, foreign]), CL_INVALID_CONTEXT);

        let command = marker(cl.queue, &[]);
        assert_eq!(set(command, CL_COMPLETE), CL_INVALID_EVENT);
        assert_eq!(set(user, CL_RUNNING), CL_INVALID_VALUE);
        ok(set(user, CL_COMPLETE));
        assert_eq!(set(user, -1), CL_INVALID_OPERATION);

        extern "C" fn ignore(_: cl_event, _: cl_int, _: *mut c_void) {}
        assert_eq!(
            unsafe { clSetEventCallback(user, CL_COMPLETE, None, null_mut()) },
            CL_INVALID_VALUE
        );
        assert_eq!(
            unsafe { clSetEventCallback(user, CL_QUEUED, Some(ignore), null_mut()) },
            CL_INVALID_VALUE
        );
        ok(wait(&[user, command]));
        for event in [user, command] {
            let time = try_info!(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END));
            assert_eq!(time, Err(CL_PROFILING_INFO_NOT_AVAILABLE));
        }
    });
}

#[test]
fn commands_wait_for_their_lists_across_queues() {
    run(|cl| {
        let (kernel, buffer) = (cl.kernel(ADD, "add"), cl.buffer(&[0]));
        let queues = [cl.queue, cl.new_queue(0), cl.new_queue(0)];
        let gate = cl.user_event();
        let mut last = gate;
        for n in 1..=6 {
            cl.set_arguments(kernel, &[&buffer, &n]);
            last = task(queues[n as usize % 3], kernel, &[last]);
        }
        // A queue that is not blocked goes on, and sees none of that.
        let free = Cl {
            queue: cl.new_queue(0),
            ..*cl
        };
        assert_eq!(free.read::<i32>(buffer), [0]);
        assert_eq!(status(gate), CL_SUBMITTED);
        assert!(status(last) > CL_RUNNING);

        ok(set(gate, CL_COMPLETE));
        ok(wait(&[last]));
        assert_eq!(free.read::<i32>(buffer), [123456]);
        let kind = |event| info!(clGetEventInfo(event, CL_EVENT_COMMAND_TYPE)).get::<cl_uint>();
        assert_eq!(
            [kind(gate), kind(marker(cl.queue, &[]))],
            [CL_COMMAND_USER, CL_COMMAND_MARKER]
        );
        assert!(
            info!(clGetEventInfo(gate, CL_EVENT_COMMAND_QUEUE))
                .get::<cl_command_queue>()
                .is_null()
        );
    });
}

#[test]
fn a_command_fails_once_its_whole_wait_list_is_over() {
    run(|cl| {
        for failing in 0..2 {
            let gates = [cl.user_event(), cl.user_event()];
            let (waiter, next) = (marker(cl.queue, &gates), marker(cl.queue, &[]));
            ok(set(gates[failing], -5));
            assert_eq!([waiter, next].map(status), [CL_QUEUED; 2]);
            ok(set(gates[1 - failing], CL_COMPLETE));
            ok(wait(&[next]));
            assert_eq!(status(waiter), CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
        }
    });
}

#[test]
fn a_write_takes_host_memory_only_when_its_turn_comes() {
    run(|cl| {
        let (kernel, buffer, copy) = (cl.kernel(ADD, "add"), cl.buffer(&[0]), cl.buffer(&[0]));
        let (gate, mut value) = (cl.user_event(), 1);
        let (queue, host) = (cl.queue, (&raw mut value).cast::<c_void>());
        unsafe {
            ok(clEnqueueWriteBuffer(
                queue,
                buffer,
                CL_FALSE,
                0,
                4,
                host,
                1,
                &gate,
                null_mut(),
            ));
            cl.launch(kernel, &[&buffer, &3], &[1]);
            ok(clEnqueueReadBuffer(
                queue,
                buffer,
                CL_FALSE,
                0,
                4,
                host,
                0,
                null(),
                null_mut(),
            ));
            ok(clEnqueueWriteBuffer(
                queue,
                copy,
                CL_FALSE,
                0,
                4,
                host,
                0,
                null(),
                null_mut(),
            ));
            host.cast::<i32>().write(2);
        }
        ok(set(gate, CL_COMPLETE));
        assert_eq!(cl.read::<i32>(copy), [23]);
    });
}

#[test]
fn callbacks_run_once_for_each_stage_without_a_wait() {
    run(|cl| {
        let (kernel, gate) = (cl.kernel(ADD, "add"), cl.user_event());
        cl.set_arguments(kernel, &[&cl.buffer(&[0]), &1]);
        let event = task(cl.queue, kernel, &[gate]);
        let stages = [CL_COMPLETE, CL_RUNNING, CL_SUBMITTED];
        let (calls, early) = (watch(event, &stages), watch(event, &[CL_COMPLETE]));
        ok(unsafe { clFlush(cl.queue) });
        assert!(early.try_recv().is_err());
        ok(set(gate, CL_COMPLETE));
        for receiver in [calls, watch(event, &stages)] {
            let mut statuses: Vec<_> = receiver.iter().collect();
            statuses.sort();
            assert_eq!(statuses, stages);
        }
        assert_eq!(early.recv(), Ok(CL_COMPLETE));
    });
}

#[test]
fn flushed_commands_finish_while_the_application_only_polls() {
    run(|cl| {
        let kernel = cl.kernel(ADD, "add");
        cl.set_arguments(kernel, &[&cl.buffer(&[0]), &1]);
        let event = task(cl.queue, kernel, &[]);
        ok(unsafe { clFlush(cl.queue) });
        while status(event) > CL_COMPLETE {
            std::thread::yield_now();
        }
        assert_eq!(status(event), CL_COMPLETE);
    });
}

#[test]
fn profiling_times_are_in_order() {
    run(|cl| {
        let queue = cl.new_queue(CL_QUEUE_PROFILING_ENABLE);
        let (kernel, buffer, gate) = (cl.kernel(ADD, "add"), cl.buffer(&[0]), cl.user_event());
        cl.set_arguments(kernel, &[&buffer, &1]);
        let mut value = 0;
        let host = (&raw mut value).cast();
        let events = [
            task(queue, kernel, &[gate]),
            event_of(|e| unsafe {
                clEnqueueReadBuffer(queue, buffer, 0, 0, 4, host, 0, null(), e)
            }),
            marker(queue, &[]),
            task(queue, kernel, &[]),
            event_of(|e| unsafe {
                clEnqueueFillBuffer(queue, buffer, host, 4, 0, 4, 0, null(), e)
            }),
        ];
        let time =
            |event, name| try_info!(clGetEventProfilingInfo(event, name)).map(|t| t.get::<u64>());
        assert_eq!(
            time(events[0], CL_PROFILING_COMMAND_END),
            Err(CL_PROFILING_INFO_NOT_AVAILABLE)
        );
        ok(set(gate, CL_COMPLETE));
        ok(wait(&events));
        assert_eq!((value, time(events[0], 0x7777)), (1, Err(CL_INVALID_VALUE)));

        let mut previous_end = 0;
        for event in events {
            let names = CL_PROFILING_COMMAND_QUEUED..=CL_PROFILING_COMMAND_COMPLETE;
            let times: Vec<_> = names.map(|name| time(event, name).unwrap()).collect();
            assert!(times[0] > 0 && times.is_sorted(), "{times:?}");
            assert!(
                previous_end <= times[2],
                "{previous_end} is after the start in {times:?}"
            );
            previous_end = times[3];
        }
    });
}
