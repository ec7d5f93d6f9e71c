// Prefix sums of tiles of 7,936 words through 32 KiB of local memory. For work-groups of 256.
kernel void scan(global uint *out, global const uint *in) {
    local uint tile[256 * 31], sums[256];
    uint id = get_local_id(0), first = get_group_id(0) * 256 * 31, sum = 0;
    for (uint i = 0; i < 31; i++)
        tile[256 * i + id] = in[first + 256 * i + id];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint i = 0; i < 31; i++)
        tile[31 * id + i] = sum += tile[31 * id + i];
    for (uint step = 1; step <= 256; step *= 2) {
        sums[id] = sum;
        barrier(CLK_LOCAL_MEM_FENCE);
        sum += id >= step ? sums[id - step] : 0;
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    for (uint i = 0; i < 31; i++) {
        uint at = 256 * i + id;
        out[first + at] = tile[at] + (at >= 31 ? sums[at / 31 - 1] : 0);
    }
}
