// The macros follow the device, in every version of the language.
// RUN: --options -Werror -DALL=1
// RUN: --options -Werror -DALL=1 -cl-std=CL1.1
// RUN: --options -Werror -DALL=1 -DGENERIC -cl-std=CL2.0
// RUN: --options -Werror -DALL=1 -DGENERIC -cl-std=CL3.0
// RUN: --options -Werror -DALL=1 -DGENERIC -DVERSION=310 -cl-std=CL3.1
// FAIL: --device minimal --options -cl-std=CL3.1
// CHECK: needs a device with sub-groups
// RUN: --device minimal --options -DALL=0 -DVERSION=120
// RUN: --device minimal --options -DALL=0 -DGENERIC -cl-std=CL3.0

#if defined(cl_khr_fp64) != ALL || defined(cl_khr_fp16) != ALL || defined(__IMAGE_SUPPORT__) != ALL
#error
#endif
#if defined(cl_khr_subgroup_shuffle) != ALL || defined(FP_FAST_FMAF) != ALL
#error
#endif
#if defined(__opencl_c_generic_address_space) != defined(GENERIC) || defined(__opencl_c_pipes)
#error
#endif
#if defined(cl_khr_subgroups) || defined(cl_amd_media_ops) || __OPENCL_VERSION__ < 300
#error
#endif
#if CL_VERSION_3_1 != 310
#error
#endif
#if defined(VERSION) && VERSION != __OPENCL_C_VERSION__
#error
#endif

#pragma OPENCL EXTENSION cl_khr_extended_bit_ops : enable

kernel void test(global uint *p) {
    p[0] = bit_reverse(p[0]) + dot(as_uchar4(p[1]), as_uchar4(p[2]));
#if ALL
    p[1] = sub_group_shuffle(p[1], get_sub_group_local_id() ^ 1);
#endif
}
