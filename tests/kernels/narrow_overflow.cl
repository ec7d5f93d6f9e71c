/*!
[config]
name: A test for the overflow of a narrow product, which LLVM makes one instruction of
kernel_name: test
global_size: 4 0 0

[test]
arg_in: 0 buffer uchar[8] 15 17 16 16 255 255 0 3
arg_in: 1 buffer ushort[8] 255 257 256 256 65535 65535 0 3
arg_out: 2 buffer int[8] 0 0 1 1 1 1 0 0
!*/

kernel void test(global uchar2 *bytes, global ushort2 *shorts, global int2 *out)
{
    size_t id = get_global_id(0);
    uchar2 b = bytes[id];
    ushort2 s = shorts[id];
    out[id] = (int2)((uint)b.x * b.y > UCHAR_MAX, (uint)s.x * s.y > USHRT_MAX);
}
