/*!
[config]
name: float_bits
kernel_name: test

[test]
name: integer operations on a float's bits see a denormal and the sign of a zero
global_size: 1 0 0
arg_out: 0 buffer uint[4] 0 6 2147483654 1
arg_in: 1 buffer uint[2] 2147483649 2147483648
!*/

kernel void test(global uint *out, global const float *in)
{
    float denormal = in[0], root = sqrt(in[1]);
    out[0] = (as_uint(denormal) & 0x7fffffff) == 0;
    out[1] = (as_uint(denormal) & 0x7fffffff) + 5;
    out[2] = (as_uint(denormal) ^ 0x80000000) + 0x80000005;
    out[3] = (as_uint(root) & 0x7fffffff) + (denormal < 1);
}
