/*!
[config]
name: relaxed_infinity
dimensions: 1
global_size: 1 0 0
build_options: -cl-fast-relaxed-math

[test]
name: running_maximum
kernel_name: running_maximum
arg_in: 0 buffer float[2] 2 1
arg_in: 1 buffer float[1] 0
arg_out: 1 buffer float[1] 1.3678794 tolerance 4096 ulp

[test]
name: markers
kernel_name: markers
arg_in: 0 buffer float[2] 3 -1
arg_in: 1 buffer float[4] 0 0 0 0
arg_out: 1 buffer float[4] 3 7 8 9
!*/

// Programs name infinities and NaNs under an option that says there are none.

kernel void running_maximum(global const float *in, global float *out)
{
    float top = -INFINITY, sum = 0;
    for (int i = 0; i < 2; i++) {
        float next = fmax(top, in[i]);
        sum = sum * exp(top - next) + exp(in[i] - next);
        top = next;
    }
    *out = sum;
}

float distance_or_none(float x) { return x < 0 ? INFINITY : x; }
float invalid(void) { return NAN; }

kernel void markers(global const float *in, global float *out)
{
    out[0] = fmin(distance_or_none(in[0]), distance_or_none(in[1]));
    if (distance_or_none(in[1]) == INFINITY)
        out[1] = 7;
    if (isnan(invalid()))
        out[2] = 8;
    if (in[0] < INFINITY)
        out[3] = 9;
}
