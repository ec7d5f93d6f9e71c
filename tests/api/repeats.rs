//! Launches that repeat earlier ones. clast then reuses what it has worked out and recorded, which
//! must never show.

use std::ffi::c_void;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use clast_harness::*;

const LENGTH: usize = 96;
const SOURCE: &str = "
    constant uint ODD[] = {3, 5, 7, 11};
    kernel void step(global uint *to, global const uint *from, uint n, local uint *tile) {
        size_t id = get_global_id(0), place = get_local_id(0);
        tile[place] = from ? from[id] : 1;
        barrier(CLK_LOCAL_MEM_FENCE);
        to[id] = to[id] * ODD[id % 4] + tile[get_local_size(0) - 1 - place] + n;
    }";

/// A launch of `step`, with buffers by their indices.
#[derive(Clone, Copy)]
struct Step {
    to: usize,
    from: Option<usize>,
    n: u32,
    offset: usize,
    global: usize,
    local: usize,
}

impl Step {
    fn change(&mut self, random: &mut fastrand::Rng) {
        match random.usize(..6) {
            0 => self.to = random.usize(..3),
            1 => self.from = Some(random.usize(..4)).filter(|&from| from < 3),
            2 => self.n = random.u32(..3),
            3 => self.offset = 16 * random.usize(..3),
            4 => self.global = 32 << random.usize(..2),
            _ => self.local = 4 << random.usize(..2),
        }
    }

    fn model(self, buffers: &mut [[u32; LENGTH]; 3]) {
        let from = self.from.map_or([1; LENGTH], |from| buffers[from]);
        for item in 0..self.global {
            let (id, opposite) = (self.offset + item, self.offset + (item ^ (self.local - 1)));
            let value = &mut buffers[self.to][id];
            *value = value.wrapping_mul([3, 5, 7, 11][id % 4]);
            *value = value.wrapping_add(from[opposite]).wrapping_add(self.n);
        }
    }
}

#[test]
fn every_change_between_repeated_launches_takes_effect() {
    // With the first quirk each launch has bytes in a buffer, and with the second a read is a dispatch.
    for quirks in [
        "+speculates_uniform_loads",
        "-speculates_uniform_loads,+slow_at_copying_buffers",
    ] {
        Case::default().quirks(quirks).run(|cl| {
            let mut random = fastrand::Rng::with_seed(18);
            let mut expected = [(); 3].map(|()| [(); LENGTH].map(|()| random.u32(..)));
            let buffers = expected.map(|values| cl.buffer(&values));
            let program = cl.program(SOURCE, "");
            let first = Step {
                to: 0,
                from: Some(1),
                n: 0,
                offset: 0,
                global: 32,
                local: 4,
            };
            let mut kernels = [(); 2].map(|()| (cl.kernel_of(program, "step"), first));
            for round in 0..600 {
                let (kernel, step) = &mut kernels[usize::from(random.usize(..4) == 0)];
                if random.usize(..6) == 0 {
                    step.change(&mut random);
                }
                let from = step.from.map_or(null_mut(), |from| buffers[from]);
                let tile = Local(4 * step.local);
                cl.set_arguments(*kernel, &[&buffers[step.to], &from, &step.n, &tile]);
                ok(cl.enqueue(*kernel, &[step.offset], &[step.global], &[step.local]));
                step.model(&mut expected);
                match random.usize(..4) {
                    0 => assert_eq!(
                        cl.read::<u32>(buffers[step.to]),
                        expected[step.to],
                        "{round}"
                    ),
                    1 => cl.finish(),
                    _ => {}
                }
            }
            assert_eq!(buffers.map(|buffer| cl.read::<u32>(buffer)), expected);
        });
    }
}

/// A new pipeline often gets the handle of one that was just destroyed.
#[test]
fn a_new_kernel_does_not_run_as_the_released_one_before_it() {
    Case::default()
        .quirks("-speculates_uniform_loads")
        .run(|cl| {
            let buffer = cl.buffer(&[0u32; 64]);
            for n in 1..=6 {
                let source =
                    format!("kernel void f(global uint *p) {{ p[get_global_id(0)] += {n}; }}");
                let program = cl.program(source, "");
                let kernel = cl.kernel_of(program, "f");
                for _ in 0..4 {
                    cl.launch(kernel, &[&buffer], &[64]);
                    cl.finish();
                }
                ok(unsafe { clReleaseKernel(kernel) });
                ok(unsafe { clReleaseProgram(program) });
                assert_eq!(cl.read::<u32>(buffer), [2 * n * (n + 1); 64]);
            }
        });
}

#[test]
fn a_repeated_launch_does_not_keep_its_buffer() {
    static IS_GONE: AtomicBool = AtomicBool::new(false);
    extern "C" fn note(_: cl_mem, _: *mut c_void) {
        IS_GONE.store(true, SeqCst);
    }
    run(|cl| {
        let kernel = cl.kernel("kernel void f(global uint *p) { ++*p; }", "f");
        let buffer = cl.buffer(&[0u32]);
        ok(unsafe { clSetMemObjectDestructorCallback(buffer, Some(note), null_mut()) });
        (0..5).for_each(|_| cl.launch(kernel, &[&buffer], &[1]));
        assert_eq!(cl.read::<u32>(buffer), [5]);
        ok(unsafe { clReleaseMemObject(buffer) });
        assert!(IS_GONE.load(SeqCst));
        assert_eq!(cl.enqueue(kernel, &[], &[1], &[]), CL_INVALID_KERNEL_ARGS);
    });
}

/// The second range ends in a smaller group, which takes a dispatch of its own.
#[test]
fn repeated_launches_that_take_several_dispatches_run_whole() {
    run(|cl| {
        let source = "kernel void f(global uint *p) { p[get_global_id(0)] += get_local_size(0); }";
        let program = cl.program(source, "-cl-std=CL3.0");
        let (kernel, buffer) = (cl.kernel_of(program, "f"), cl.buffer(&[0u32; 40_001]));
        cl.set_arguments(kernel, &[&buffer]);
        for global in [40_000, 40_001] {
            let gate = cl.user_event();
            ok(unsafe { clEnqueueBarrierWithWaitList(cl.queue, 1, &gate, null_mut()) });
            (0..8).for_each(|_| ok(cl.enqueue(kernel, &[], &[global], &[4])));
            ok(unsafe { clSetUserEventStatus(gate, CL_COMPLETE) });
        }
        let values = cl.read::<u32>(buffer);
        assert!(values[..40_000].iter().all(|&value| value == 64));
        assert_eq!(values[40_000], 8);
    });
}
