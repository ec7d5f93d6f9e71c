// The median of 25 neighbours, by an insertion sort in a private array.
kernel void median(global float *out, global const float *in) {
    size_t id = get_global_id(0);
    float sorted[25];
    for (int i = 0; i < 25; i++) {
        float value = in[id + i];
        int j = i;
        for (; j > 0 && sorted[j - 1] > value; j--) sorted[j] = sorted[j - 1];
        sorted[j] = value;
    }
    out[id] = sorted[12];
}
