/*!
[config]
name: contraction
dimensions: 1
global_size: 1 0 0

[test]
name: across_statements
kernel_name: across_statements
arg_in: 0 buffer float[2] 4097 16785408
arg_in: 1 buffer float[3] 0 0 0
arg_out: 1 buffer float[3] 0 0 0
!*/

// 4097 squared is one more than a float can hold, which a fused multiply-add would show.

float product(float a, float b) { return a * b; }

kernel void across_statements(global const float *in, global float *out)
{
    float square = in[0] * in[0];
    out[0] = square - in[1];
    out[1] = product(in[0], in[0]) - in[1];
    {
#pragma OPENCL FP_CONTRACT OFF
        out[2] = in[0] * in[0] - in[1];
    }
}
