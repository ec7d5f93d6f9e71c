//! Random graphs of commands over several queues on every device, against a model on the host.

use super::*;

const LENGTH: usize = 48;
const BYTES: usize = 4 * LENGTH;
const BUFFERS: usize = 5;

#[derive(Clone, Copy, PartialEq)]
struct Queue {
    handle: cl_command_queue,
    device: cl_device_id,
    in_order: bool,
}

/// A buffer or some of the host's memory, with the commands that a new use of it must follow.
struct Place {
    expected: Vec<u32>,
    writer: Option<(Queue, cl_event)>,
    readers: Vec<(Queue, cl_event)>,
}

struct Graph<'a> {
    cl: &'a Cl,
    extensions: Extensions,
    random: fastrand::Rng,
    kernel: cl_kernel,
    queues: Vec<Queue>,
    buffers: Vec<cl_mem>,
    /// What each read has been given to fill.
    hosts: Vec<Vec<u32>>,
    /// The buffers, and then the host's memory.
    places: Vec<Place>,
    /// For each device, four launches between buffers 0 and 1.
    recordings: Vec<(cl_device_id, Handle)>,
    gates: Vec<cl_event>,
}

impl Place {
    fn new(expected: Vec<u32>) -> Self {
        Self {
            expected,
            writer: None,
            readers: Vec::new(),
        }
    }
}

impl<'a> Graph<'a> {
    fn new(cl: &'a Cl, devices: &[cl_device_id], kernel: cl_kernel, seed: u64) -> Self {
        let extensions = Extensions::of(cl);
        let places: Vec<_> = (0..BUFFERS as u32)
            .map(|value| Place::new(vec![value; LENGTH]))
            .collect();
        let buffers: Vec<_> = places
            .iter()
            .map(|place| cl.buffer(&place.expected))
            .collect();
        let (mut queues, mut recordings) = (Vec::new(), Vec::new());
        for &device in devices {
            for properties in [
                CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE,
                CL_QUEUE_PROFILING_ENABLE,
                0,
            ] {
                let handle = Cl { device, ..*cl }.new_queue(properties);
                queues.push(Queue {
                    handle,
                    device,
                    in_order: properties != CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE,
                });
            }
            let recording = extensions.command_buffer(queues[queues.len() - 1].handle);
            for to in [0, 1, 0, 1] {
                cl.set_arguments(kernel, &[&buffers[to], &buffers[1 - to], &1u32]);
                extensions.record(recording, kernel, LENGTH);
            }
            ok(unsafe { (extensions.finalize)(recording) });
            recordings.push((device, recording));
        }
        let random = fastrand::Rng::with_seed(seed);
        Self {
            cl,
            extensions,
            random,
            kernel,
            queues,
            buffers,
            hosts: Vec::new(),
            places,
            recordings,
            gates: Vec::new(),
        }
    }

    /// Enqueues a command after those that it collides with, by one means or another.
    fn add(
        &mut self,
        queue: Queue,
        read: Option<usize>,
        written: &[usize],
        enqueue: impl FnOnce(&Self, &[cl_event]) -> cl_event,
    ) {
        let mut earlier: Vec<_> = read
            .and_then(|read| self.places[read].writer)
            .into_iter()
            .collect();
        for &place in written {
            earlier.extend(self.places[place].writer);
            earlier.append(&mut self.places[place].readers);
        }
        let mut after = Vec::new();
        for (source, event) in earlier {
            match self.random.u8(0..6) {
                _ if source == queue && queue.in_order => {}
                0 if source == queue => {
                    ok(
                        unsafe {
                            clEnqueueBarrierWithWaitList(queue.handle, 0, null(), null_mut())
                        },
                    )
                }
                1 if source.device == queue.device => {
                    let semaphore = self.extensions.semaphore(self.cl, queue.device);
                    self.extensions.signal(source.handle, semaphore, &[event]);
                    after.push(self.extensions.wait(queue.handle, semaphore));
                    ok(unsafe { (self.extensions.release_semaphore)(semaphore) });
                }
                2 => after.push(event_of(|marker| unsafe {
                    clEnqueueMarkerWithWaitList(source.handle, 1, &event, marker)
                })),
                _ => after.push(event),
            }
        }
        if self.random.u8(0..25) == 0 {
            self.gates.push(self.cl.user_event());
            after.extend(self.gates.last());
        }
        let command = (queue, enqueue(self, &after));
        read.into_iter()
            .for_each(|read| self.places[read].readers.push(command));
        written
            .iter()
            .for_each(|&place| self.places[place].writer = Some(command));
    }

    fn mix(&mut self, to: usize, from: usize, n: u32) {
        let from = self.places[from].expected.clone();
        mix(&mut self.places[to].expected, &from, n);
    }

    fn step(&mut self) {
        let queue = self.queues[self.random.usize(..self.queues.len())];
        let to = self.random.usize(..BUFFERS);
        let from = (to + self.random.usize(1..BUFFERS)) % BUFFERS;
        let (handle, target, source) = (queue.handle, self.buffers[to], self.buffers[from]);
        match self.random.u8(0..12) {
            0..4 => {
                let n = self.random.u32(..);
                self.mix(to, from, n);
                self.cl.set_arguments(self.kernel, &[&target, &source, &n]);
                self.add(queue, Some(from), &[to], |graph, after| {
                    let (count, after) = list(after);
                    event_of(|e| unsafe {
                        clEnqueueNDRangeKernel(
                            handle,
                            graph.kernel,
                            1,
                            null(),
                            &LENGTH,
                            null(),
                            count,
                            after,
                            e,
                        )
                    })
                });
            }
            4 => {
                self.places[to].expected = self.places[from].expected.clone();
                self.add(queue, Some(from), &[to], |_, after| {
                    let (count, after) = list(after);
                    event_of(|e| unsafe {
                        clEnqueueCopyBuffer(handle, source, target, 0, 0, BYTES, count, after, e)
                    })
                });
            }
            5 | 6 => {
                let mut host = vec![0u32; LENGTH];
                let start = host.as_mut_ptr().cast();
                self.hosts.push(host);
                self.places
                    .push(Place::new(self.places[from].expected.clone()));
                self.add(queue, Some(from), &[self.places.len() - 1], |_, after| {
                    let (count, after) = list(after);
                    event_of(|e| unsafe {
                        clEnqueueReadBuffer(
                            handle, source, CL_FALSE, 0, BYTES, start, count, after, e,
                        )
                    })
                });
            }
            // It writes what the latest read may not have delivered yet.
            7 if let Some(host) = self.hosts.last() => {
                let (start, from) = (host.as_ptr().cast(), self.places.len() - 1);
                self.places[to].expected = self.places[from].expected.clone();
                self.add(queue, Some(from), &[to], |_, after| {
                    let (count, after) = list(after);
                    event_of(|e| unsafe {
                        clEnqueueWriteBuffer(
                            handle, target, CL_FALSE, 0, BYTES, start, count, after, e,
                        )
                    })
                });
            }
            8 => {
                [0, 1, 0, 1]
                    .into_iter()
                    .for_each(|to| self.mix(to, 1 - to, 1));
                let (_, recording) = *self
                    .recordings
                    .iter()
                    .find(|(device, _)| *device == queue.device)
                    .unwrap();
                self.add(queue, None, &[0, 1], |graph, after| {
                    graph.extensions.replay(handle, recording, after)
                });
            }
            9 if !self.gates.is_empty() => {
                let gate = self
                    .gates
                    .swap_remove(self.random.usize(..self.gates.len()));
                ok(unsafe { clSetUserEventStatus(gate, CL_COMPLETE) });
            }
            10 if self.gates.is_empty() && self.random.bool() => ok(unsafe { clFinish(handle) }),
            _ => ok(unsafe { clFlush(handle) }),
        }
    }

    fn results(&self) -> Vec<Vec<u32>> {
        (self.gates.iter())
            .for_each(|&gate| ok(unsafe { clSetUserEventStatus(gate, CL_COMPLETE) }));
        self.queues
            .iter()
            .for_each(|queue| ok(unsafe { clFinish(queue.handle) }));
        let buffers = self.buffers.iter().map(|&buffer| self.cl.read(buffer));
        buffers.chain(self.hosts.iter().cloned()).collect()
    }
}

#[test]
fn random_graphs_match_the_model_on_one_stream() {
    match_the_model("1");
}

#[test]
fn random_graphs_match_the_model_on_a_stream_of_its_own_and_a_shared_one() {
    match_the_model("2");
}

#[test]
fn random_graphs_match_the_model_with_a_stream_for_each_queue() {
    match_the_model("8");
}

fn match_the_model(streams: &str) {
    Case::default().env("CLAST_STREAMS", streams).run(|first| {
        let (mut devices, mut count) = (vec![null_mut(); 4], 0);
        ok(unsafe {
            clGetDeviceIDs(
                first.platform,
                CL_DEVICE_TYPE_ALL,
                4,
                devices.as_mut_ptr(),
                &mut count,
            )
        });
        devices.truncate(count as usize);
        let count = devices.len() as cl_uint;
        let context = create(|e| unsafe {
            clCreateContext(null(), count, devices.as_ptr(), None, null_mut(), e)
        });
        let mut cl = Cl {
            context: context.unwrap(),
            ..*first
        };
        cl.queue = cl.new_queue(0);
        let kernel = cl.kernel(MIX, "mix");
        for seed in 0..8 {
            let mut graph = Graph::new(&cl, &devices, kernel, seed);
            (0..250).for_each(|_| graph.step());
            for (index, (result, place)) in graph.results().iter().zip(&graph.places).enumerate() {
                assert_eq!(*result, place.expected, "place {index} with seed {seed}");
            }
        }
    });
}
