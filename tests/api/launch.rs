//! Kernel launches: ranges, work-group sizes and arguments.

use clast_harness::*;

#[test]
fn launches_check_their_arguments() {
    run(|cl| {
        let source = "
            kernel void any_size(global int *p, local int *l) { l[0] = 1; p[0] += l[0]; }
            __attribute__((reqd_work_group_size(4, 2, 1))) kernel void fixed(global int *p) { p[0]++; }";
        let (program, buffer) = (cl.program(source, ""), cl.buffer(&[0]));
        let (kernel, fixed) = (
            cl.kernel_of(program, "any_size"),
            cl.kernel_of(program, "fixed"),
        );
        cl.set_arguments(kernel, &[&buffer]);
        assert_eq!(cl.enqueue(kernel, &[], &[1], &[]), CL_INVALID_KERNEL_ARGS);
        let local_bytes = cl.device_info::<cl_ulong>(CL_DEVICE_LOCAL_MEM_SIZE) as usize;
        cl.set_arguments(kernel, &[&buffer, &Local(local_bytes + 1)]);
        assert_eq!(cl.enqueue(kernel, &[], &[1], &[]), CL_OUT_OF_RESOURCES);

        cl.set_arguments(kernel, &[&buffer, &Local(local_bytes)]);
        let most: usize = cl.device_info(CL_DEVICE_MAX_WORK_GROUP_SIZE);
        let [width, _, depth]: [usize; 3] = cl.device_info(CL_DEVICE_MAX_WORK_ITEM_SIZES);
        assert_eq!(cl.enqueue(kernel, &[], &[], &[]), CL_INVALID_WORK_DIMENSION);
        assert_eq!(
            cl.enqueue(kernel, &[], &[1; 4], &[]),
            CL_INVALID_WORK_DIMENSION
        );
        assert_eq!(
            cl.enqueue(kernel, &[usize::MAX], &[2], &[]),
            CL_INVALID_GLOBAL_OFFSET
        );
        assert_eq!(
            cl.enqueue(kernel, &[], &[10], &[4]),
            CL_INVALID_WORK_GROUP_SIZE
        );
        assert_eq!(
            cl.enqueue(kernel, &[], &[10], &[0]),
            CL_INVALID_WORK_GROUP_SIZE
        );
        let too_many = [width, most / width + 1];
        assert_eq!(
            cl.enqueue(kernel, &[], &too_many, &too_many),
            CL_INVALID_WORK_GROUP_SIZE
        );
        let too_deep = cl.enqueue(kernel, &[], &[1, 1, depth + 1], &[1, 1, depth + 1]);
        assert!(
            too_deep == CL_INVALID_WORK_ITEM_SIZE
                || depth == most && too_deep == CL_INVALID_WORK_GROUP_SIZE
        );
        assert_eq!(
            Cl::open().enqueue(kernel, &[], &[1], &[]),
            CL_INVALID_CONTEXT
        );
        cl.set_arguments(fixed, &[&buffer]);
        assert_eq!(
            cl.enqueue(fixed, &[], &[8, 8], &[2, 4]),
            CL_INVALID_WORK_GROUP_SIZE
        );

        ok(cl.enqueue(kernel, &[], &[5, 0], &[]));
        ok(cl.enqueue(kernel, &[], &[1], &[]));
        assert_eq!(cl.read::<i32>(buffer), [1]);
    });
}

#[test]
fn each_work_item_runs_once() {
    let source = "kernel void f(global uint *p) {
        size_t index = 0;
        bool agrees = true;
        for (int d = 2; d >= 0; d--) {
            size_t id = get_global_id(d) - get_global_offset(d);
            index = index * get_global_size(d) + id;
            agrees &= id == get_group_id(d) * get_local_size(d) + get_local_id(d)
                && get_num_groups(d) * get_local_size(d) == get_global_size(d);
        }
        p[index] += agrees ? get_work_dim() : 100;
    }";
    run(|cl| {
        let kernel = cl.kernel(source, "f");
        // The last three have more groups than one Vulkan dispatch must take.
        let ranges: [[&[usize]; 3]; 8] = [
            [&[], &[10007], &[]],
            [&[1 << 40], &[4096], &[]],
            [&[3, 5], &[130, 17], &[]],
            [&[], &[1, 1, 999], &[]],
            [&[1, 2, 3], &[12, 10, 9], &[4, 5, 3]],
            [&[7], &[140_000], &[2]],
            [&[], &[2, 66_000], &[1, 1]],
            [&[0, 0, 9], &[1, 1, 66_000], &[1, 1, 1]],
        ];
        for [offset, global, local] in ranges {
            let count: usize = global.iter().product();
            let buffer = cl.buffer(&vec![0u32; count + 64]);
            cl.set_arguments(kernel, &[&buffer]);
            ok(cl.enqueue(kernel, offset, global, local));
            let expected = [vec![global.len() as u32; count], vec![0; 64]].concat();
            assert!(cl.read::<u32>(buffer) == expected, "{global:?}");
        }
    });
}

#[test]
fn rounding_a_range_up_to_whole_groups_adds_no_work_item() {
    // Each kernel tells only its first few dimensions apart, and so counts the rest.
    let source = "#define ID(d) (get_global_id(d) - get_global_offset(d))
        kernel void in0(global uint *p) { atomic_inc(p); }
        kernel void in1(global uint *p) { atomic_inc(p + ID(0)); }
        kernel void in2(global uint *p) { atomic_inc(p + ID(0) + get_global_size(0) * ID(1)); }
        kernel void in3(global uint *p) {
            atomic_inc(p + ID(0) + get_global_size(0) * (ID(1) + get_global_size(1) * ID(2)));
        }";
    let ranges: [[&[usize]; 3]; 8] = [
        [&[], &[1], &[1]],
        [&[5], &[70_001], &[]],
        [&[], &[300], &[100]],
        [&[], &[21], &[3]],
        [&[1, 2], &[37, 19], &[]],
        [&[], &[1, 1009], &[]],
        [&[], &[5, 7, 11], &[]],
        [&[], &[6, 10, 4], &[3, 5, 2]],
    ];
    run(|cl| {
        let program = cl.program(source, "");
        for told in 0..4 {
            let kernel = cl.kernel_of(program, &format!("in{told}"));
            for [offset, global, local] in ranges {
                let (counters, counted) = global.split_at(told.min(global.len()));
                let [counters, counted]: [usize; 2] =
                    [counters, counted].map(|it| it.iter().product());
                let buffer = cl.buffer(&vec![0u32; counters + 256]);
                cl.set_arguments(kernel, &[&buffer]);
                ok(cl.enqueue(kernel, offset, global, local));
                let expected = [vec![counted as u32; counters], vec![0; 256]].concat();
                assert!(cl.read::<u32>(buffer) == expected, "in{told}, {global:?}");
            }
        }
    });
}

#[test]
fn arguments_fill_the_stated_size_and_are_taken_at_the_enqueue() {
    run(|cl| {
        let count = cl.device_info::<usize>(CL_DEVICE_MAX_PARAMETER_SIZE) / 8 - 1;
        let parameters: String = (0..count).map(|i| format!(", ulong a{i}")).collect();
        let stores: String = (0..count).map(|i| format!("p[{i}] = a{i};")).collect();
        let kernel = cl.kernel(
            &format!("kernel void f(global ulong *p{parameters}) {{ {stores} }}"),
            "f",
        );

        let gate = cl.user_event();
        ok(unsafe { clEnqueueBarrierWithWaitList(cl.queue, 1, &gate, null_mut()) });
        let launches = [3u64, 5 << 40].map(|factor| {
            let values: Vec<u64> = (0..count as u64).map(|i| i * factor).collect();
            let buffer = cl.buffer(&vec![1u64; count]);
            let mut arguments: Vec<&dyn Argument> = vec![&buffer];
            arguments.extend(values.iter().map(|value| value as &dyn Argument));
            cl.launch(kernel, &arguments, &[1]);
            (buffer, values)
        });
        ok(unsafe { clSetUserEventStatus(gate, CL_COMPLETE) });
        for (buffer, values) in launches {
            assert_eq!(cl.read::<u64>(buffer), values);
        }
    });
}
