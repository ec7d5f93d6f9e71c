/*!
[config]
kernel_name: test

[test]
global_size: 4 0 0
arg_in: 0 buffer short[4] 0 1 2 -3
arg_out: 1 buffer int[12] 1 0 1  1 1 1  0 2 0  0 -3 1
!*/

// Each minimum or maximum stands beside a comparison of the same operands.
kernel void test(global short *in, global int *out)
{
    short x = in[get_global_id(0)];
    out += 3 * get_global_id(0);
    out[0] = (ushort)1 / max((ushort)x, (ushort)1);
    out[1] = min(x, (short)2);
    out[2] = x < 2;
}
