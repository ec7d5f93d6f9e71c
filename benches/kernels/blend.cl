kernel void blend(global uchar *out, global const uchar *a, global const uchar *b, int weight) {
    size_t i = get_global_id(0);
    out[i] = (a[i] * weight + b[i] * (256 - weight) + 128) >> 8;
}
