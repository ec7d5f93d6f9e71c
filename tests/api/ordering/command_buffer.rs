use super::*;

const LENGTH: usize = 67;

fn set_number(extensions: &Extensions, buffer: Handle, changes: &[(Handle, u32, u32)]) -> cl_int {
    let argument = |(_, index, value): &(Handle, u32, u32)| cl_mutable_dispatch_arg_khr {
        arg_index: *index,
        arg_size: 4,
        arg_value: std::ptr::from_ref(value).cast(),
    };
    let arguments: Vec<_> = changes.iter().map(argument).collect();
    let configs: Vec<_> = (changes.iter().zip(&arguments))
        .map(
            |(&(command, ..), argument)| cl_mutable_dispatch_config_khr {
                command,
                num_args: 1,
                arg_list: argument,
                ..unsafe { std::mem::zeroed() }
            },
        )
        .collect();
    let pointers: Vec<_> = configs.iter().map(std::ptr::from_ref).collect();
    let types = vec![CL_STRUCTURE_TYPE_MUTABLE_DISPATCH_CONFIG_KHR; changes.len()];
    unsafe {
        (extensions.update)(
            buffer,
            types.len() as u32,
            types.as_ptr(),
            pointers.as_ptr(),
        )
    }
}

#[test]
fn each_replay_runs_the_commands_as_they_were_when_it_was_enqueued() {
    run(|cl| unsafe {
        let extensions = Extensions::of(cl);
        let kernel = cl.kernel(MIX, "mix");
        let mut expected = [[1u32; LENGTH], [2; LENGTH]];
        let memory = expected.map(|values| cl.buffer(&values));
        let buffer = extensions.command_buffer(cl.queue);

        // More launches than one Vulkan command buffer takes, a copy, and too few for another.
        const COPY_AT: usize = 300;
        let mut numbers: Vec<u32> = (0..COPY_AT as u32 + 2).collect();
        let mut commands = Vec::new();
        for (index, number) in numbers.iter().enumerate() {
            if index == COPY_AT {
                let ([from, to], none) = (memory, null_mut());
                ok((extensions.record_copy)(
                    buffer,
                    none,
                    null(),
                    from,
                    to,
                    0,
                    0,
                    8,
                    0,
                    null(),
                    null_mut(),
                    null_mut(),
                ));
            }
            cl.set_arguments(
                kernel,
                &[&memory[index % 2], &memory[1 - index % 2], number],
            );
            commands.push(extensions.record(buffer, kernel, LENGTH));
        }
        ok((extensions.finalize)(buffer));
        ok(clReleaseKernel(kernel));

        let gate = cl.user_event();
        let mut replay = |numbers: &[u32]| {
            extensions.replay(cl.queue, buffer, &[gate]);
            for (index, &number) in numbers.iter().enumerate() {
                let [a, b] = &mut expected;
                if index == COPY_AT {
                    b[..2].copy_from_slice(&a[..2]);
                }
                if index % 2 == 0 {
                    mix(a, b, number)
                } else {
                    mix(b, a, number)
                }
            }
        };
        replay(&numbers);
        replay(&numbers);
        for index in [7, 280, COPY_AT + 1] {
            numbers[index] = 1000;
            ok(set_number(
                &extensions,
                buffer,
                &[(commands[index], 2, 1000)],
            ));
            replay(&numbers);
        }
        let half_valid = [(commands[0], 2, 5), (commands[1], 3, 5)];
        assert_eq!(
            set_number(&extensions, buffer, &half_valid),
            CL_INVALID_ARG_INDEX
        );
        replay(&numbers);

        ok((extensions.release_buffer)(buffer));
        ok(clSetUserEventStatus(gate, CL_COMPLETE));
        assert_eq!(memory.map(|one| cl.read::<u32>(one)), expected);

        assert_eq!(
            (extensions.release_buffer)(buffer),
            CL_INVALID_COMMAND_BUFFER_KHR
        );
        let other = extensions.command_buffer(cl.queue);
        ok((extensions.finalize)(other));
        assert_eq!(
            set_number(&extensions, other, &[(commands[0], 2, 5)]),
            CL_INVALID_MUTABLE_COMMAND_KHR
        );
    });
}

#[test]
fn recorded_launches_keep_their_images_and_large_arguments() {
    run(|cl| unsafe {
        cl.require("__opencl_c_images");
        let extensions = Extensions::of(cl);
        let source = "typedef struct { uint v[100]; } Large;
            kernel void f(read_only image2d_t from, write_only image2d_t to, Large large) {
                write_imageui(to, (int2)0, read_imageui(from, (int2)0) * 2 + large.v[99]);
            }";
        let kernel = cl.kernel(source, "f");
        let format = cl_image_format {
            image_channel_order: CL_RGBA,
            image_channel_data_type: CL_UNSIGNED_INT32,
        };
        let mut texel = [0u32; 4];
        let host = texel.as_mut_ptr().cast();
        let images = [(); 2].map(|()| {
            create(|e| clCreateImage2D(cl.context, CL_MEM_COPY_HOST_PTR, &format, 1, 1, 0, host, e))
                .unwrap()
        });
        let buffer = extensions.command_buffer(cl.queue);
        for index in 0..6 {
            cl.set_arguments(
                kernel,
                &[
                    &images[index % 2],
                    &images[1 - index % 2],
                    &[index as u32; 100],
                ],
            );
            extensions.record(buffer, kernel, 1);
        }
        ok((extensions.finalize)(buffer));
        extensions.replay(cl.queue, buffer, &[]);
        extensions.replay(cl.queue, buffer, &[]);

        let (origin, region) = ([0; 3].as_ptr(), [1; 3].as_ptr());
        ok(clEnqueueReadImage(
            cl.queue,
            images[0],
            CL_TRUE,
            origin,
            region,
            0,
            0,
            host,
            0,
            null(),
            null_mut(),
        ));
        assert_eq!(
            texel,
            [(0..12).fold(0, |value, index| value * 2 + index % 6); 4]
        );
    });
}

#[test]
fn the_trace_lists_a_buffer_with_launches_among_the_kernels() {
    let trace = tempfile::NamedTempFile::new().unwrap();
    Case::default().env("CLAST_TRACE", trace.path()).run(|cl| {
        let extensions = Extensions::of(cl);
        let (kernel, memory) = (cl.kernel(MIX, "mix"), cl.buffer(&[0u32]));
        cl.set_arguments(kernel, &[&memory, &memory, &1]);
        for launches in [0, 1, 5] {
            let buffer = extensions.command_buffer(cl.queue);
            for _ in 0..launches {
                extensions.record(buffer, kernel, 1);
            }
            ok(unsafe { (extensions.finalize)(buffer) });
            extensions.replay(cl.queue, buffer, &[]);
        }
        cl.finish();
    });
    let trace = std::fs::read_to_string(trace.path()).unwrap();
    let replays = trace.lines().filter(|line| line.contains("command buffer"));
    let are_kernels = replays.map(|line| line.contains(r#""cat":"kernel""#));
    assert_eq!(Vec::from_iter(are_kernels), [false, true, true]);
}

#[test]
fn a_launch_that_lacks_an_argument_holds_the_others() {
    run(|cl| unsafe {
        let extensions = Extensions::of(cl);
        let (kernel, to, from) = (
            cl.kernel(MIX, "mix"),
            cl.buffer(&[1u32]),
            cl.buffer(&[2u32]),
        );
        cl.set_arguments(kernel, &[&to, &from]);
        let buffer = extensions.command_buffer(cl.queue);
        let command = extensions.record(buffer, kernel, 1);
        ok((extensions.finalize)(buffer));
        ok(clReleaseMemObject(from));
        ok(set_number(&extensions, buffer, &[(command, 2, 5)]));
        extensions.replay(cl.queue, buffer, &[]);
        assert_eq!(cl.read::<u32>(to), [10]);
    });
}

#[test]
fn a_recorded_copy_to_the_host_keeps_its_turn_when_staging_runs_out() {
    run(|cl| unsafe {
        const SIZE: usize = 1 << 20;
        if cl.device_info::<u64>(CL_DEVICE_SVM_CAPABILITIES) == 0 {
            skip("the device has no shared virtual memory");
        }
        let extensions = Extensions::of(cl);
        let (shared, mut seen) = (clSVMAlloc(cl.context, 0, SIZE, 0), vec![0u32; SIZE / 4]);
        let (buffer, none, to) = (
            extensions.command_buffer(cl.queue),
            null_mut(),
            seen.as_mut_ptr(),
        );
        ok((extensions.record_svm_copy)(
            buffer,
            none,
            null(),
            to.cast(),
            shared,
            SIZE,
            0,
            null(),
            null_mut(),
            null_mut(),
        ));
        ok((extensions.finalize)(buffer));
        let kernel = cl.kernel("kernel void f(global uint *p, uint n) { *p = n; }", "f");
        ok(clSetKernelArgSVMPointer(kernel, 0, shared));

        let (held, gate) = (cl.new_queue(0), cl.user_event());
        let (data, other) = (vec![0u8; SIZE], cl.buffer(&vec![0u8; SIZE]));
        for round in 1..=2u32 {
            ok(clSetKernelArg(kernel, 1, 4, (&raw const round).cast()));
            ok(cl.enqueue(kernel, &[], &[1], &[]));
            extensions.replay(cl.queue, buffer, &[]);
            cl.finish();
            assert_eq!(seen[0], round);
            for _ in 0..64 {
                let from = data.as_ptr().cast();
                ok(clEnqueueWriteBuffer(
                    held,
                    other,
                    CL_FALSE,
                    0,
                    SIZE,
                    from,
                    1,
                    &gate,
                    null_mut(),
                ));
            }
        }
        ok(clSetUserEventStatus(gate, -1));
        clFinish(held);
    });
}
