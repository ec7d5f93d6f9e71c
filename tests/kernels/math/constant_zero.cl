/*!
[config]
need_special_values: true
kernel_name: test
global_size: 5 0 0

[test]
arg_in: 0 buffer float[5] 5 -5 0 inf nan
arg_out: 1 buffer uint[35] \
    0x7f800000 0xff800000 1 0x7f800000 1 \
    0 0x80000000 1 0 1 \
    0 0x80000000 0 1 1 \
    0xc0a00000 0x40a00000 0 0xff800000 1 \
    0xc0a00000 0x40a00000 0 0xff800000 1 \
    0 0 0 1 1 \
    0 0x80000000 1 0 1
!*/

// A driver may take a short cut where an operand is the constant zero. 1 stands for any NaN.

kernel void test(global float *in, global uint *out)
{
    float x = in[get_global_id(0)];
    // Only the Vulkan driver finds this zero.
    float zero = native_recip(INFINITY);
    float results[] = {x / 0.0f, 0.0f / x, x * 0.0f, 0.0f - x, -x + 0.0f, x - x, zero / x};
    for (int i = 0; i < 7; i++)
        out[5 * i + get_global_id(0)] = isnan(results[i]) ? 1 : as_uint(results[i]);
}
