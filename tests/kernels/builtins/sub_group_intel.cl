/*!
[config]
name: sub_group_intel
build_options: -I tests/kernels/builtins
require_device_extensions: cl_intel_subgroups
kernel_name: test

[test]
name: shuffles and blocks, in OpenCL C 1.2
dimensions: 1
global_size: 128 0 0
local_size: 128 0 0
arg_out: 0 buffer int[128] repeat 0
arg_in: 1 buffer uint[1024] repeat 0
arg_in: 2 uint 0
!*/

#include "check.h"

#pragma OPENCL EXTENSION cl_intel_subgroups : enable

kernel void test(global int *out, global uint *memory, uint zero)
{
    int failed = 0;
    uint id = get_sub_group_local_id(), size = get_max_sub_group_size(), other = (id * 3 + 1) % size;
    CHECK(EQUAL(intel_sub_group_shuffle((float3)(id, 1, -1.0f * id), other), (float3)(other, 1, -1.0f * other)));
    CHECK(EQUAL(intel_sub_group_shuffle_xor((uchar16)id, V(3u)), (uchar16)(id ^ 3)));
    CHECK(intel_sub_group_shuffle_down((long)id << 32, (long)(id + size) << 32, other) == (long)(id + other) << 32);
    CHECK(EQUAL(intel_sub_group_shuffle_up((short2)(id - size), (short2)id, other), (short2)(id - other)));
    CHECK(intel_sub_group_shuffle_up(id - size, id, size) == id - size);
    CHECK(intel_sub_group_broadcast((char)-id, 2) == -2);
    CHECK(intel_sub_group_reduce_max((ushort)id) == size - 1);
    CHECK(intel_sub_group_scan_exclusive_add((uchar)1) == id);

    global uint *block = memory + 8 * size * get_sub_group_id();
    intel_sub_group_block_write8(block, id + size * (uint8)(0, 1, 2, 3, 4, 5, 6, 7));
    sub_group_barrier(CLK_GLOBAL_MEM_FENCE);
    CHECK(block[8 * other + 5] == 8 * other + 5);
    CHECK(intel_sub_group_block_read(block + 1) == id + 1);
    CHECK(EQUAL(intel_sub_group_block_read_ui2(block), (uint2)(id, id + size)));
    CHECK(intel_sub_group_block_read_ul4((global ulong *)block).w == upsample(6 * size + 2 * id + 1, 6 * size + 2 * id));
    CHECK(intel_sub_group_block_read_us16((global ushort *)block).sf == (id % 2 ? 0 : (15 * size + id) / 2));
    CHECK(intel_sub_group_block_read_uc((global uchar *)block) == (id % 4 ? 0 : id / 4));

    local ushort shared[256];
    local ushort *own = shared + 2 * size * get_sub_group_id();
    intel_sub_group_block_write_us2(own, (ushort2)(id, 1000 + id));
    sub_group_barrier(CLK_LOCAL_MEM_FENCE);
    CHECK(own[size + other] == 1000 + other);
    out[get_global_id(0)] = failed;
}
