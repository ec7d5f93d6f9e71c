kernel void triad(global float *out, global const float *a, global const float *b, float scale) {
    size_t i = get_global_id(0);
    out[i] = a[i] + scale * b[i];
}
