//! Long launches, which run in slices. A kernel's first launch always does, if it has many groups.

use clast_harness::*;

#[test]
fn a_first_launch_gives_each_work_item_its_place_once() {
    run(|cl| {
        let source = "kernel void f(global uint *p, uint n) {
            size_t x = get_global_id(0) - 3, y = get_global_id(1) - 5, z = get_global_id(2) - 7;
            p[(z * get_global_size(1) + y) * get_global_size(0) + x] +=
                n + get_group_id(0) + 100 * get_group_id(1) + 10000 * get_group_id(2)
                + get_num_groups(1);
        }";
        let (global, local) = ([46, 70, 33], [2, 2, 1]);
        let buffer = cl.buffer(&vec![0u32; global.iter().product()]);
        let kernel = cl.kernel(source, "f");
        // The second launch is as good as new, since its argument is so much larger.
        for n in [1u32, 1 << 30] {
            cl.set_arguments(kernel, &[&buffer, &n]);
            ok(cl.enqueue(kernel, &[3, 5, 7], &global, &local));
        }
        for (index, value) in (0u32..).zip(cl.read::<u32>(buffer)) {
            let (x, y, z) = (index % 46, index / 46 % 70, index / 46 / 70);
            let each = x / 2 + 100 * (y / 2) + 10000 * z + 35;
            assert_eq!(value, 1 + (1 << 30) + 2 * each, "at {index}");
        }
    });
}

#[test]
fn a_sliced_launch_prints_each_line_once_and_is_timed_as_a_whole() {
    let output = run(|cl| unsafe {
        let source = r#"kernel void f() {
            if (get_global_id(0) % 1000 == 0) printf("%d\n", (int)get_global_id(0) / 1000);
        }"#;
        let (kernel, queue) = (
            cl.kernel(source, "f"),
            cl.new_queue(CL_QUEUE_PROFILING_ENABLE),
        );
        let event = event_of(|event| {
            clEnqueueNDRangeKernel(queue, kernel, 1, null(), &100_000, &4, 0, null(), event)
        });
        assert!(status(event) <= CL_SUBMITTED);
        ok(clWaitForEvents(1, &event));
        let times = (CL_PROFILING_COMMAND_QUEUED..=CL_PROFILING_COMMAND_END)
            .map(|name| info!(clGetEventProfilingInfo(event, name)).get::<u64>());
        assert!(times.is_sorted_by(|earlier, later| earlier < later));
    });
    let mut lines: Vec<u32> = output
        .stdout
        .lines()
        .map(|line| line.parse().unwrap())
        .collect();
    lines.sort();
    assert_eq!(lines, Vec::from_iter(0..100));
}
