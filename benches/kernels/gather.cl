kernel void gather(global float *out, global const float *table, global const uint *indices, uint mask) {
    size_t i = get_global_id(0);
    out[i] = table[indices[i] & mask];
}
