// Each kernel runs as 1,024 work-items in groups of 64. `out` starts as a copy of `in`.
// mod.rs has what each must give.

#define CHECK(name) kernel void name(global const uint *in, global uint *out)

// Every third element stays as it is, between two that other work-items write.
CHECK(narrow_stores)
{
    local uint words[16];
    uint i = get_global_id(0), l = get_local_id(0);
    if (l < 16)
        words[l] = out[768 + get_group_id(0) * 16 + l];
    barrier(CLK_LOCAL_MEM_FENCE);
    if (i % 3) {
        ((global uchar *)out)[i] = in[i];
        ((global ushort *)(out + 256))[i] = in[i];
        ((local uchar *)words)[l] = in[i];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (l < 16)
        out[768 + get_group_id(0) * 16 + l] = words[l];
}

CHECK(long_integers)
{
    uint i = get_global_id(0);
    ulong product = in[i] * 0x9e3779b97f4a7c15ul;
    out[i] = product / (in[i] >> 9 | 1) >> in[i] % 33;
}

// Rounding the product first would lose the result's low bits.
CHECK(fused)
{
    uint i = get_global_id(0);
    float x = as_float(0x3f800000 | in[i] >> 16);
    out[i] = as_uint(fma(x, x, -1.0f));
}

CHECK(denormals)
{
    uint i = get_global_id(0);
    out[i] = as_uint(as_float(in[i] >> 12) * 3.0f);
}

#ifdef cl_khr_fp64
CHECK(doubles)
{
    uint i = get_global_id(0);
    double x = in[i];
    out[i] = as_ulong(fma(x, x, 1.0) / 7.0);
}

CHECK(double_denormals)
{
    uint i = get_global_id(0);
    out[i] = as_ulong(as_double((ulong)in[i]) * 3.0);
}
#endif

CHECK(atomics)
{
    local uint sum;
    uint i = get_global_id(0);
    if (get_local_id(0) == 0)
        sum = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_add(&sum, in[i]);
    atomic_max(&out[i % 16], in[i]);
    for (uint seen = 0, found; (found = atomic_cmpxchg(&out[16 + i % 16], seen, seen + in[i])) != seen;)
        seen = found;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_id(0) == 0)
        out[32 + get_group_id(0)] = sum;
}

#ifdef cl_khr_int64_base_atomics
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
CHECK(long_atomics)
{
    atom_add((global ulong *)out, in[get_global_id(0)]);
}
#endif

// Each group's running sums, through local memory, and then reversed through global memory.
CHECK(barriers)
{
    local uint sums[64];
    uint i = get_global_id(0), l = get_local_id(0), sum = in[i];
    for (uint step = 1; step < 64; step *= 2) {
        sums[l] = sum;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (l >= step)
            sum += sums[l - step];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    out[i] = sum;
    barrier(CLK_GLOBAL_MEM_FENCE);
    sum = out[i ^ 63];
    barrier(CLK_GLOBAL_MEM_FENCE);
    out[i] = sum;
}

#ifdef __opencl_c_subgroups
// The device chooses the sub-groups, so the kernel itself compares with sums from local memory.
CHECK(sub_groups)
{
    local uint values[256];
    uint i = get_global_id(0), lane = get_sub_group_local_id(), before = 0, all = 0;
    local uint *mine = values + get_sub_group_id() * get_max_sub_group_size();
    mine[lane] = in[i];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint other = 0; other < get_sub_group_size(); other++) {
        before += other < lane ? mine[other] : 0;
        all += mine[other];
    }
    uint wrong = sub_group_scan_exclusive_add(in[i]) ^ before;
    wrong |= sub_group_reduce_add(in[i]) ^ all;
    wrong |= sub_group_broadcast(in[i], 0) ^ mine[0];
    out[i] = wrong;
}
#endif

#ifdef __opencl_c_images
// Mirrors an image of 16 by 16 texels, moved by one so that it also reads past the edge.
kernel void images(read_only image2d_t in, write_only image2d_t out)
{
    const sampler_t nearest = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;
    int x = get_global_id(0), y = get_global_id(1);
    write_imagef(out, (int2)(x, y), read_imagef(in, nearest, (int2)(16 - x, y)));
}
#endif

// 32 operations in each round.
kernel void arithmetic(global float *out, uint rounds, float factor)
{
    float16 x = (float16)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15) + get_local_id(0);
    for (uint round = 0; round < rounds; round++)
        x = mad(x, factor, 1.0f);
    float8 y = x.lo + x.hi;
    out[get_global_id(0)] = dot(y.lo, y.hi);
}

// Copies the buffer's first half to its second.
kernel void copy(global uint4 *data)
{
    data[get_global_size(0) + get_global_id(0)] = data[get_global_id(0)];
}
