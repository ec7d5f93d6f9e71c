//! Intel's sub-group extensions, where a kernel test cannot reach them.

use clast_harness::*;

use crate::il::{assemble, built};

fn sizes(cl: &Cl) -> Vec<usize> {
    cl.require("cl_intel_required_subgroup_size");
    info!(clGetDeviceInfo(cl.device, CL_DEVICE_SUB_GROUP_SIZES_INTEL)).list()
}

fn query(cl: &Cl, kernel: cl_kernel, name: u32) -> usize {
    let (local, mut answer) = (64usize, 0usize);
    let (input, output) = ((&raw const local).cast(), (&raw mut answer).cast());
    ok(unsafe {
        clGetKernelSubGroupInfo(kernel, cl.device, name, 8, input, 8, output, null_mut())
    });
    answer
}

#[test]
fn each_kernel_gets_the_size_that_it_requires() {
    run(|cl| {
        let kernel = |size: usize| {
            format!(
                "__attribute__((intel_reqd_sub_group_size({size}))) kernel void f{size}(global uint *p) {{
                    p[0] = get_max_sub_group_size(), p[1] = sub_group_reduce_add(1);
                }}"
            )
        };
        let sizes = sizes(cl);
        let source: String = sizes.iter().copied().chain([3]).map(kernel).collect();
        let program = cl.program(source + "kernel void any() {}", "");
        assert!(cl.build_log(program).contains("no sub-groups of size 3"));
        for &size in &sizes {
            let (kernel, out) = (
                cl.kernel_of(program, &format!("f{size}")),
                cl.buffer(&[0u32; 2]),
            );
            assert_eq!(
                query(cl, kernel, CL_KERNEL_COMPILE_SUB_GROUP_SIZE_INTEL),
                size
            );
            assert_eq!(
                query(cl, kernel, CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE),
                size
            );
            let largest = info!(clGetKernelWorkGroupInfo(
                kernel,
                cl.device,
                CL_KERNEL_WORK_GROUP_SIZE
            ))
            .get();
            cl.set_arguments(kernel, &[&out]);
            ok(cl.enqueue(kernel, &[], &[largest], &[largest]));
            assert_eq!(cl.read::<u32>(out), [size as u32; 2]);
        }
        let any = cl.kernel_of(program, "any");
        assert_eq!(query(cl, any, CL_KERNEL_COMPILE_SUB_GROUP_SIZE_INTEL), 0);
        assert!(sizes.contains(&query(cl, any, CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE)));
    });
}

/// Each work-item sets a bit for each function that gives it another result than it counts for itself.
const EVERY_FUNCTION: &str = "
#define CHECK(right) wrong |= !(right) << __LINE__
__attribute__((intel_reqd_sub_group_size(SIZE))) kernel void f(global uint *out, global uint *ids) {
    uint n = get_local_size(0), i = get_local_id(0), own = i % SIZE, first = i - own, wrong = 0;
    uint size = min(n - first, (uint)SIZE), last = first + size - 1, odd = 0xaaaaaaaa >> (32 - size) / 2 * 2;
    CHECK(get_sub_group_local_id() == own && get_sub_group_id() == i / SIZE);
    CHECK(get_sub_group_size() == size && get_num_sub_groups() == (n + SIZE - 1) / SIZE);
    CHECK(sub_group_broadcast(i, i / SIZE % 4) == first + i / SIZE % 4);
    CHECK(sub_group_shuffle(i, size - 1 - own) == last - own && intel_sub_group_shuffle_xor(i, 3) == (i ^ 3));
    CHECK(sub_group_reduce_max(i) == last && sub_group_reduce_add(1L << 40) == (long)size << 40);
    CHECK(sub_group_scan_inclusive_add(1.f) == own + 1 && sub_group_scan_exclusive_add(i) == own * (first + i - 1) / 2);
    CHECK(!sub_group_any(i == SIZE) == (first != SIZE) && !sub_group_all(i != 1) == (first == 0));
    CHECK(SIZE > 32 || all(sub_group_ballot(i % 2) == (uint4)(odd, 0, 0, 0)));
    CHECK(work_group_scan_inclusive_add(2) == 2 * i + 2 && work_group_reduce_max(i) == n - 1);
    ids[i] = i;
    barrier(CLK_GLOBAL_MEM_FENCE);
    if (size == SIZE && i / SIZE % 2) {
        CHECK(intel_sub_group_block_read(ids + first) == i && sub_group_rotate(i, 3) == first + (own + 3) % SIZE);
    }
    if (own > i / SIZE % 3) {
        uint lowest = first + i / SIZE % 3 + 1;
        CHECK(sub_group_broadcast_first(i) == lowest && !sub_group_elect() == (i != lowest));
        CHECK(sub_group_non_uniform_scan_exclusive_add(1) == i - lowest);
        CHECK(sub_group_non_uniform_reduce_min(i) == lowest && sub_group_non_uniform_all_equal(first));
    }
    out[i] = wrong;
}";

#[test]
fn every_function_keeps_to_a_sub_group_of_the_required_size() {
    let case = Case::default();
    case.run_bare(|| {
        // This gives lavapipe sub-groups of 16, which it divides for 8.
        unsafe { std::env::set_var("LP_NATIVE_VECTOR_WIDTH", "512") };
        let cl = Cl::open();
        let sizes = sizes(&cl);
        assert!(sizes.contains(&8));
        for size in sizes {
            let program = cl.program(EVERY_FUNCTION, &format!("-cl-std=CL3.0 -DSIZE={size}"));
            let (kernel, items) = (cl.kernel_of(program, "f"), 100);
            let [out, ids] = [0, 1].map(|_| cl.buffer(&[!0u32; 100]));
            cl.set_arguments(kernel, &[&out, &ids]);
            ok(cl.enqueue(kernel, &[], &[items], &[items]));
            assert_eq!(cl.read::<u32>(out), [0; 100], "sub-groups of {size}");
        }
    });
}

#[test]
fn image_blocks_are_bytes_in_any_format() {
    const ROW: usize = 1024;
    run(|cl| {
        cl.require("cl_intel_subgroups");
        cl.require("__opencl_c_images");
        let source =
            "kernel void f(read_only image2d_t from, write_only image2d_t to, global int *out) {
            uint2 rows = intel_sub_group_block_read2(from, (int2)(3, 1));
            intel_sub_group_block_write2(to, (int2)(4, 0), rows);
            intel_sub_group_block_write_uc(to, (int2)(1024, 0), 0xff);
            uint edge = intel_sub_group_block_read(from, (int2)(2000, -5));
            if (get_global_id(0) == 0) out[0] = edge, out[1] = 1 + 0 * read_imagef(from, (int2)0).w;
        }";
        let kernel = cl.kernel(source, "f");
        let size = query(cl, kernel, CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE);
        let bytes: Vec<u8> = (0..2 * ROW).map(|at| (at % 97) as u8).collect();
        for (order, kind, texel) in [(CL_R, CL_UNORM_INT8, 1), (CL_RGBA, CL_FLOAT, 16)] {
            let (format, width) = (
                cl_image_format {
                    image_channel_order: order,
                    image_channel_data_type: kind,
                },
                ROW / texel,
            );
            let [from, to] = [0, 1].map(|_| {
                let host = bytes.as_ptr().cast_mut().cast();
                create(|e| unsafe {
                    clCreateImage2D(
                        cl.context,
                        CL_MEM_COPY_HOST_PTR,
                        &format,
                        width,
                        2,
                        0,
                        host,
                        e,
                    )
                })
                .unwrap()
            });
            let (out, mut result) = (cl.buffer(&[0u8; 8]), vec![0u8; 2 * ROW]);
            cl.set_arguments(kernel, &[&from, &to, &out]);
            ok(cl.enqueue(kernel, &[], &[size], &[size]));
            let (origin, region, place) = ([0; 3], [width, 2, 1], result.as_mut_ptr().cast());
            ok(unsafe {
                clEnqueueReadImage(
                    cl.queue,
                    to,
                    CL_TRUE,
                    origin.as_ptr(),
                    region.as_ptr(),
                    0,
                    0,
                    place,
                    0,
                    null(),
                    null_mut(),
                )
            });
            let mut expected = bytes.clone();
            for row in [0, ROW] {
                expected[row + 4..][..4 * size].copy_from_slice(&bytes[ROW + 3..][..4 * size]);
            }
            assert!(result == expected);
            assert_eq!(
                cl.read::<u8>(out),
                [&bytes[ROW - 4..ROW], &[1, 0, 0, 0]].concat()
            );
        }
    });
}

/// As DPC++ writes it.
const MODULE: &str = r#"
    OpCapability Addresses
    OpCapability Kernel
    OpCapability Int64
    OpCapability Groups
    OpCapability SubgroupShuffleINTEL
    OpCapability SubgroupBufferBlockIOINTEL
    OpCapability MemoryAccessAliasingINTEL
    OpCapability GroupUniformArithmeticKHR
    OpExtension "SPV_INTEL_subgroups"
    OpExtension "SPV_INTEL_memory_access_aliasing"
    OpExtension "SPV_KHR_uniform_group_instructions"
    OpMemoryModel Physical64 OpenCL
    OpEntryPoint Kernel %main "main"
    %domain = OpAliasDomainDeclINTEL
    %scope = OpAliasScopeDeclINTEL %domain
    %list = OpAliasScopeListDeclINTEL %scope
    %void = OpTypeVoid
    %int = OpTypeInt 32 0
    %int2 = OpTypeVector %int 2
    %pointer = OpTypePointer CrossWorkgroup %int
    %one = OpConstant %int 1
    %work_group = OpConstant %int 2
    %signature = OpTypeFunction %void %pointer
    %main = OpFunction %void None %signature
    %p = OpFunctionParameter %pointer
    %entry = OpLabel
    %first = OpLoad %int %p Aligned|AliasScopeINTELMask 4 %list
    %x = OpSubgroupBlockReadINTEL %int %p
    %next = OpSubgroupShuffleDownINTEL %int %x %first %one
    %product = OpGroupIMulKHR %int %work_group InclusiveScan %x
    %both = OpCompositeConstruct %int2 %next %product
    OpControlBarrier %work_group %work_group %work_group
    OpSubgroupBlockWriteINTEL %p %both
    OpReturn
    OpFunctionEnd
"#;

#[test]
fn spirv_has_the_extensions_that_sycl_uses() {
    let module = assemble(MODULE);
    run(|cl| {
        cl.require("cl_intel_spirv_subgroups");
        let kernel = cl.kernel_of(built(cl, &module), "main");
        let size = query(cl, kernel, CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE);
        let values: Vec<u32> = (0..2 * size as u32).map(|at| 2 * at + 3).collect();
        let buffer = cl.buffer(&values);
        cl.set_arguments(kernel, &[&buffer]);
        ok(cl.enqueue(kernel, &[], &[size], &[size]));
        let products =
            (1..=size).map(|count| values[..count].iter().fold(1, |all, x| x.wrapping_mul(all)));
        let expected = values[1..size].iter().copied().chain([3]).chain(products);
        assert_eq!(cl.read::<u32>(buffer), Vec::from_iter(expected));
    });
}
