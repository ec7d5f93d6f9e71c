/*!
[config]
name: local_long_atomics
kernel_name: test
build_options: -cl-std=CL3.0
require_device_extensions: cl_khr_int64_extended_atomics

[test]
name: results
dimensions: 1
global_size: 128 0 0
local_size: 64 0 0
arg_in: 0 buffer ulong[6] repeat 0
arg_out: 0 buffer ulong[6] 0x7fffffff80 0x7e000007e0 0xfffffffffffffffe 0x180 0x7dffffff82 0xfbffffff040
!*/

// Every work-item contends for the same 64-bit words, and each sum carries into the upper half. Some
// devices have such atomics only in buffers.

#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable

kernel void test(global atomic_ulong *out)
{
    local ulong words[5];
    ulong i = get_local_id(0);
    if (i < 5)
        words[i] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);

    ulong before = atom_add(&words[0], 0xffffffffUL);
    atom_max(&words[1], i << 32 | i << 4);
    atom_or(&words[2], 1UL << i);
    for (int round = 0; round < 3; round++) {
        ulong seen = 0, expected;
        do {
            expected = seen;
            seen = atom_cmpxchg(&words[3], expected, expected + 1);
        } while (seen != expected);
    }
    // This pointer is to local memory for all work-items but one.
    generic atomic_ulong *either = i ? (generic atomic_ulong *)&words[4] : (generic atomic_ulong *)&out[4];
    atomic_fetch_add(either, i ? 0xffffffffUL : 0UL);
    atomic_fetch_add(&out[5], before);
    barrier(CLK_LOCAL_MEM_FENCE);

    if (i < 5)
        atomic_fetch_add(&out[i], words[i]);
}
