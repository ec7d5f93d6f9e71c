/*!
[config]
kernel_name: test
global_size: 1 0 0

[test]
arg_in: 0 buffer uint[6] 16777217 16777219 0x81818181 16777217 0x40300000 0xc0300000
arg_out: 0 buffer uint[6] 16777216 16777220 0x81818200 16777216 0x40000000 0xc0000000
!*/

// A conversion rounds even if the next one leads back.

kernel void test(global uint *p)
{
    p[0] = (int)(float)(int)p[0];
    p[1] = (uint)(float)(int)p[1];
    p[2] = (uint)(float)p[2];
    p[3] = (int)(float)p[3];
    p[4] = as_uint((float)(uint)as_float(p[4]));
    p[5] = as_uint((float)(int)as_float(p[5]));
}
