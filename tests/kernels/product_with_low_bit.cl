/*!
[config]
name: product_with_low_bit
kernel_name: test

[test]
name: results
dimensions: 1
global_size: 4 0 0
arg_in: 0 buffer ulong[4] 0 1 0x700000002 0x700000003
arg_out: 1 buffer ulong[4] 1 34 1 34
!*/

// Rows of six bytes make the index a product with one bit of a 64-bit value.

constant uchar rows[2][6] = {{1}, {10}};

kernel void test(global const ulong *in, global ulong *out)
{
    ulong x = in[get_global_id(0)];
    out[get_global_id(0)] = rows[x % 2][0] + ((uint)x & 1) * 24;
}
