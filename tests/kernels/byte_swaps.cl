/*!
[config]
name: The bytes of a short are swapped, in each way that programs write it

[test]
kernel_name: test
global_size: 2 0 0
arg_in: 0 buffer ushort[2] 0x1234 0x80fe
arg_out: 1 buffer uint[10] 0x3412 0x3412 0x3412 0x45f4 0x34343412 \
                           0xfe80 0xfe80 0xfe80 0x8f66 0xfefefe80
!*/

kernel void test(global ushort *in, global uint *out)
{
    ushort x = in[get_global_id(0)];
    uchar2 bytes = as_uchar2(x);
    out += 5 * get_global_id(0);
    out[0] = (ushort)(x << 8 | x >> 8);
    out[1] = rotate(x, (ushort)8);
    out[2] = as_ushort(bytes.yx);
    out[3] = as_ushort(bytes.yx ^ (uchar2)(0xe6, 0x71));
    out[4] = as_uint(bytes.yxxx);
}
