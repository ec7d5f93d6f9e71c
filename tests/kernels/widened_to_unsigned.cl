/*!
[config]
name: A negative char or short that is widened to a uint converts to a large float

[test]
kernel_name: test
global_size: 1 0 0
arg_in: 0 buffer char2[2] -1 -128 5 -2
arg_in: 1 buffer short2[1] -256 -32768
arg_out: 2 buffer float[8] 4294967296 4294967296 5 4294967296 4294967040 4294934528 65408 4294967040
!*/

kernel void test(global char2 *bytes, global short2 *shorts, global float *out)
{
    size_t id = get_global_id(0);
    char2 first = bytes[id], second = bytes[id + 1];
    short2 pair = shorts[id];
    vstore2(convert_float2(convert_uint2(first)), 0, out);
    out[2] = (uint)second.x;
    out[3] = (uint)second.y;
    vstore2(convert_float2(convert_uint2(pair)), 2, out);
    out[6] = (ushort)first.y;
    out[7] = (uint)(as_int(pair) << 16 >> 16);
}
