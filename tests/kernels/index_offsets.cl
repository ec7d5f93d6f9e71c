/*!
[config]
name: An index with a constant part reaches the right element, also where the rest is negative or wraps

[test]
kernel_name: test
global_size: 1 0 0
arg_in: 0 buffer int[8] 10 11 12 13 14 15 16 17
arg_in: 1 int -2
arg_in: 2 uint 0xfffffffe
arg_in: 3 uchar 254
arg_in: 4 int 70
arg_out: 5 buffer int[12] 11 12 13 13 16 15 11 21 22 23 31 32

[test]
kernel_name: far
global_size: 1 0 0
arg_in: 0 buffer uint[8] 10 11 12 13 14 15 16 17
arg_in: 1 int -536870909
arg_out: 2 buffer uint[2] 13 12
!*/

kernel void test(global int *in, int negative, uint huge, uchar byte, int seventy, global int *out)
{
    local int shared[8];
    int own[8];
    for (int i = 0; i < 8; i++) {
        shared[i] = in[i] + 10;
        own[i] = in[i] + 20;
    }
    out[0] = in[negative + 3];
    out[1] = in[huge + 4];
    out[2] = in[(uchar)(byte + 5)];
    out[3] = in[(negative + 3) * 3];
    out[4] = in[(seventy - 63) + (negative + 1)];
    out[5] = in[((seventy & 127) + 96) >> 5];
    out[6] = in[(huge + 34) >> 5];
    out[7] = shared[negative + 3];
    out[8] = shared[huge + 4];
    out[9] = shared[((seventy & 127) + 26) >> 5];
    out[10] = own[negative + 3];
    out[11] = own[huge + 4];
}

// The constant is 2^31 bytes. The second access makes offsets into the array count in bytes.
kernel void far(global uint *in, int back, global uint *out)
{
    uint own[64];
    for (int i = 0; i < 64; i++)
        own[i] = in[i % 8] + i / 8;
    out[0] = own[back + (1 << 29)];
    out[1] = ((uchar *)own)[in[0] - 2];
}
