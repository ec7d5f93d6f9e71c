// Dependent look-ups in 4 KiB of local memory for each work-item, as in bcrypt. For work-groups of 8.
kernel void sboxes(global uint *out) {
    local uint boxes[8][1024];
    local uint *own = boxes[get_local_id(0)];
    uint x = get_global_id(0);
    for (uint i = 0; i < 1024; i++)
        own[i] = x = x * 1664525 + 1013904223;
    for (uint i = 0; i < 8192; i++)
        x ^= ((own[x >> 24] + own[256 + (x >> 16 & 255)]) ^ own[512 + (x >> 8 & 255)]) + own[768 + (x & 255)] + i;
    out[get_global_id(0)] = x;
}
