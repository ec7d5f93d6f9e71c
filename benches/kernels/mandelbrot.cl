kernel void mandelbrot(global float *out, int n) {
    int x = get_global_id(0), y = get_global_id(1), steps = 0;
    float2 c = (float2)(3.0f * x / n - 2, 3.0f * y / n - 1.5f), z = 0;
    while (steps < 256 && z.x * z.x + z.y * z.y < 4) {
        z = (float2)(z.x * z.x - z.y * z.y, 2 * z.x * z.y) + c;
        steps++;
    }
    out[y * n + x] = steps;
}
