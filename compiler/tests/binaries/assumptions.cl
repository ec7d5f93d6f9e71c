kernel void folded(global int *p) {
    if (*p + 1 / 0 != 3)
        *p = 7;
}

kernel void contracted(global float *p) {
    float product = p[0] * p[1];
    p[0] = product + p[2];
    p[3] = p[3] * p[4] + p[5];
}
