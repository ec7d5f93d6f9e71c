#pragma OPENCL EXTENSION cl_khr_fp64 : enable

// Integrates an orbit around a unit mass, in double precision.
kernel void orbit(global double *out, global const float *in) {
    size_t i = get_global_id(0);
    double2 place = (double2)(1 + in[i], 0), speed = (double2)(0, 0.8);
    for (int step = 0; step < 64; step++) {
        double squared = place.x * place.x + place.y * place.y;
        speed -= place * (0.01 / (squared * sqrt(squared)));
        place += 0.01 * speed;
    }
    out[i] = place.x + place.y;
}
