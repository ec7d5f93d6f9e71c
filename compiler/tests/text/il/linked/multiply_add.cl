void multiply_add(global float *p) {
    float product = p[0] * p[1];
    p[0] = product + p[2];
}

kernel void fused(global float *p) { multiply_add(p); }
