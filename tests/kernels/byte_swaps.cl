/*!
[config]
name: The bytes of a short are swapped, in each way that programs write it

[test]
kernel_name: to_words
global_size: 2 0 0
arg_in: 0 buffer ushort[2] 0x1234 0x80fe
arg_out: 1 buffer uint[10] 0x3412 0x3412 0x3412 0x45f4 0x34343412 \
                           0xfe80 0xfe80 0xfe80 0x8f66 0xfefefe80

[test]
kernel_name: to_shorts
global_size: 2 0 0
arg_in: 0 buffer uint[16] 0xabcd1234 0xabcd1234 0xabcd1234 0xabcd1234 0xabcd1234 0xabcd1234 0xabcd1234 0xabcd1234 \
                          0x010280fe 0x010280fe 0x010280fe 0x010280fe 0x010280fe 0x010280fe 0x010280fe 0x010280fe
arg_out: 1 buffer ushort[16] 0x3412 0x3412 0x3412 0x45f4 0x3413 0xcdab 0xcdab 0x3412 \
                             0xfe80 0xfe80 0xfe80 0x8f66 0xfe81 0x0201 0x0201 0xfe80

[test]
kernel_name: from_bytes
global_size: 2 0 0
arg_in: 0 buffer uchar[16] 0x12 0x34 0x12 0x34 0x12 0x34 0x12 0x34  0xfe 0x80 0xfe 0x80 0xfe 0x80 0xfe 0x80
arg_out: 1 buffer ushort[8] 0x1234 0x1234 0x4600 0x1200  0xfe80 0xfe80 0x7e01 0xfeff
!*/

kernel void to_words(global ushort *in, global uint *out)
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

// Each has an input of its own, so that the compiler cannot merge them.
kernel void to_shorts(global uint *in, global ushort *out)
{
    in += 8 * get_global_id(0);
    out += 8 * get_global_id(0);
    out[0] = (ushort)in[0] << 8 | (ushort)in[0] >> 8;
    out[1] = rotate((ushort)in[1], (ushort)8);
    out[2] = as_ushort(as_uchar4(in[2]).yx);
    out[3] = as_ushort(as_uchar4(in[3]).yx ^ (uchar2)(0xe6, 0x71));
    out[4] = in[4] % 256 * 256 + in[4] / 256 % 256 + 1;
    out[5] = as_ushort(as_uchar4(in[5]).wz);
    out[6] = as_uint(as_uchar4(in[6]).wzyx);
    out[7] = as_uint(as_uchar4(in[7]).wzyx) >> 16;
}

ushort swapped(ushort x) { return x << 8 | x >> 8; }

kernel void from_bytes(global uchar2 *in, global ushort *out)
{
    in += 4 * get_global_id(0);
    out += 4 * get_global_id(0);
    out[0] = as_ushort(in[0].yx);
    out[1] = upsample(in[1].x, in[1].y);
    out[2] = swapped(in[2].x + in[2].y);
    out[3] = swapped((char)in[3].x);
}
