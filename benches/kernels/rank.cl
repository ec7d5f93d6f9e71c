// How many of its group's keys come before each work-item's. For work-groups of up to 256.
kernel void rank(global uint *out, global const uint *in, int n) {
    local uint keys[256];
    uint key = in[get_global_id(0)] >> 24, count = 0;
    keys[get_local_id(0)] = key;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int i = 0; i < n; i++)
        if (keys[i] < key || (keys[i] == key && i < get_local_id(0)))
            count++;
    out[get_global_id(0)] = count;
}
