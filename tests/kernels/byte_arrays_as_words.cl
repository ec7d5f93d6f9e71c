/*!
[config]
name: byte_arrays_as_words

[test]
name: test
kernel_name: test
dimensions: 1
global_size: 4 0 0
arg_in: 0 buffer uint[4] 0 1 2 3
arg_out: 1 buffer uint[4] 0x14131211 0x04030201 0x18171615 0x08070605
!*/

// Two byte arrays of odd length that one pointer may point into, read as words.

kernel void test(global const uint *in, global uint *out)
{
    uchar first[9], second[9];
    for (int j = 0; j < 9; j++) {
        first[j] = j + 0x01;
        second[j] = j + 0x11;
    }
    uint x = in[get_global_id(0)];
    uchar *bytes = x & 1 ? first : second;
    out[get_global_id(0)] = ((uint *)bytes)[x / 2];
}
