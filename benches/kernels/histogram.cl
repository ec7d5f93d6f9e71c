// For work-groups of 256.
kernel void histogram(global uint *counts, global const uchar4 *in, uint n) {
    local uint own[256];
    uint id = get_local_id(0);
    own[id] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint i = get_global_id(0); i < n; i += get_global_size(0)) {
        uchar4 bytes = in[i];
        atomic_inc(&own[bytes.x]);
        atomic_inc(&own[bytes.y]);
        atomic_inc(&own[bytes.z]);
        atomic_inc(&own[bytes.w]);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_add(&counts[id], own[id]);
}
