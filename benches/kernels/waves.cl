kernel void waves(global float *out, global const float *in) {
    size_t i = get_global_id(0);
    float x = in[i], sum = 0;
    for (int k = 1; k <= 16; k++) {
        float phase = 3 * k * x + 0.1f;
        sum += pow(phase, 0.3f + x) * (2 + sin(phase)) + atan2(2 + cos(0.5f * phase), phase);
    }
    out[i] = sum;
}
