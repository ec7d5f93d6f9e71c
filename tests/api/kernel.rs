//! Kernel objects and their arguments.

use clast_harness::*;

const SOURCE: &str = "
    kernel void f(global int *restrict out, constant int *in, local int *scratch, short n) {
        local int own[10];
        own[get_local_id(0)] = scratch[get_local_id(0)] = in ? in[get_global_id(0)] : -1;
        barrier(CLK_LOCAL_MEM_FENCE);
        *out = own[n % 1] + scratch[0] + n;
    }
    kernel __attribute__((reqd_work_group_size(4, 2, 1))) void g(void) {}";

#[test]
fn a_refused_argument_is_named_and_leaves_the_old_value() {
    let output = run(|cl| {
        let (kernel, out, input) = (cl.kernel(SOURCE, "f"), cl.buffer(&[0]), cl.buffer(&[10]));
        assert_eq!(cl.enqueue(kernel, &[], &[1], &[]), CL_INVALID_KERNEL_ARGS);
        cl.set_arguments(kernel, &[&out, &input, &Local(4), &3_i16]);
        let foreign = Cl::open().buffer(&[0]);
        let cases: [(cl_uint, &dyn Argument, cl_int); 8] = [
            (4, &out, CL_INVALID_ARG_INDEX),
            (0, &0_u32, CL_INVALID_ARG_SIZE),
            (0, &cl.queue, CL_INVALID_MEM_OBJECT),
            (0, &0x1234_5640_usize, CL_INVALID_MEM_OBJECT),
            (0, &foreign, CL_INVALID_CONTEXT),
            (2, &out, CL_INVALID_ARG_VALUE),
            (3, &3_i32, CL_INVALID_ARG_SIZE),
            (3, &Local(2), CL_INVALID_ARG_VALUE),
        ];
        for (index, argument, code) in cases {
            let (size, value) = argument.raw();
            assert_eq!(unsafe { clSetKernelArg(kernel, index, size, value) }, code);
        }
        ok(cl.enqueue(kernel, &[], &[1], &[]));
        assert_eq!(cl.read::<i32>(out), [23]);

        let clone = create(|e| unsafe { clCloneKernel(kernel, e) }).unwrap();
        ok(unsafe { clSetKernelArg(clone, 1, size_of::<cl_mem>(), null()) });
        ok(cl.enqueue(clone, &[], &[1], &[]));
        assert_eq!(cl.read::<i32>(out), [1]);
        ok(cl.enqueue(kernel, &[], &[1], &[]));
        assert_eq!(cl.read::<i32>(out), [23]);

        let unused = cl.buffer(&[0]);
        cl.set_arguments(kernel, &[&unused]);
        ok(unsafe { clReleaseMemObject(unused) });
        assert_eq!(cl.enqueue(kernel, &[], &[1], &[]), CL_INVALID_KERNEL_ARGS);
    });
    let named = "argument 3 (short n) of kernel f: it takes 2 bytes, not 4";
    assert!(output.stderr.contains(named), "{}", output.stderr);
}

#[test]
fn queries_describe_the_kernel() {
    run(|cl| {
        let program = cl.program(SOURCE, "-cl-kernel-arg-info");
        let (mut kernels, mut count) = ([null_mut(); 2], 0);
        let mut create_all = |capacity| unsafe {
            clCreateKernelsInProgram(program, capacity, kernels.as_mut_ptr(), &mut count)
        };
        assert_eq!(
            [create_all(1), create_all(2)],
            [CL_INVALID_VALUE, CL_SUCCESS]
        );
        let [f, g] = kernels;
        let missing = create(|e| unsafe { clCreateKernel(program, c"h".as_ptr(), e) });
        assert_eq!((count, missing), (2, Err(CL_INVALID_KERNEL_NAME)));

        let argument = |index, name| info!(clGetKernelArgInfo(f, index, name));
        assert_eq!(argument(0, CL_KERNEL_ARG_NAME).text(), "out");
        assert_eq!(argument(0, CL_KERNEL_ARG_TYPE_NAME).text(), "int*");
        let qualifiers = [0, 1, 2].map(|i| argument(i, CL_KERNEL_ARG_TYPE_QUALIFIER).get::<u64>());
        assert_eq!(
            qualifiers,
            [CL_KERNEL_ARG_TYPE_RESTRICT, CL_KERNEL_ARG_TYPE_CONST, 0].map(u64::from)
        );

        let group = |kernel, name| info!(clGetKernelWorkGroupInfo(kernel, null_mut(), name));
        assert_eq!(
            group(g, CL_KERNEL_COMPILE_WORK_GROUP_SIZE).list::<usize>(),
            [4, 2, 1]
        );
        assert_eq!(group(g, CL_KERNEL_WORK_GROUP_SIZE).get::<usize>(), 8);
        let own: u64 = group(f, CL_KERNEL_LOCAL_MEM_SIZE).get();
        assert!((40..=48).contains(&own), "{own}");
        ok(unsafe { clSetKernelArg(f, 2, 1024, null()) });
        assert_eq!(group(f, CL_KERNEL_LOCAL_MEM_SIZE).get::<u64>(), own + 1024);
    });
}

#[test]
fn sub_group_queries_agree_with_the_kernel() {
    run(|cl| {
        cl.require("__opencl_c_subgroups");
        let source = "kernel void f(global ulong *p) {
            if (get_local_linear_id() == 0) p[0] = get_max_sub_group_size(), p[1] = get_num_sub_groups();
        }";
        let kernel = cl.kernel_of(cl.program(source, "-cl-std=CL3.0"), "f");
        let ask = |name, input: &[usize]| {
            let (size, input) = (size_of_val(input), input.as_ptr().cast());
            try_info!(clGetKernelSubGroupInfo(
                kernel, cl.device, name, size, input
            ))
            .map(|answer| answer.list::<usize>())
        };
        let (shape, out) = ([25, 3], cl.buffer(&[0_usize; 2]));
        cl.set_arguments(kernel, &[&out]);
        ok(cl.enqueue(kernel, &[], &shape, &shape));
        let width = ask(CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE, &shape).unwrap()[0];
        let count = ask(CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE, &shape).unwrap()[0];
        assert_eq!(cl.read::<usize>(out), [width, count]);

        let size_for = |count| ask(CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT, &[count]).unwrap();
        assert_eq!(size_for(2), [2 * width, 1, 1]);
        assert_eq!(size_for(usize::MAX), [0; 3]);
        let too_many = ask(CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE, &[1; 4]);
        assert_eq!(too_many, Err(CL_INVALID_VALUE));
    });
}
