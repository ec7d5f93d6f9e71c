/*!
[config]
kernel_name: test

[test]
global_size: 2 0 0
arg_in: 0 buffer uint[14] 1 2 3 4 5 6 7  7 6 5 4 3 2 1
arg_out: 1 buffer uint[10] 5 6 3 4 613566756  7 6 3 2 7
!*/

typedef struct { uint first, second; } Pair;

// A comparison chooses the element that a struct is stored in, beside a 64-bit division.
kernel void test(global uint *in, global uint *out)
{
    in += 7 * get_global_id(0);
    out += 5 * get_global_id(0);
    Pair pairs[2] = {{in[0], in[1]}, {in[2], in[3]}};
    uint quotient = (((long)in[0] << 32) + in[0]) / in[6];
    pairs[in[0] >= in[1]] = *(global Pair *)&in[4];
    out[0] = pairs[0].first;
    out[1] = pairs[0].second;
    out[2] = pairs[1].first;
    out[3] = pairs[1].second;
    out[4] = quotient;
}
