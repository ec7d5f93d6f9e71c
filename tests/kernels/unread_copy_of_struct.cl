/*!
[config]
name: A copy of a packed struct is overwritten from a table, and never read again

[test]
kernel_name: test
global_size: 3 0 0
arg_in: 0 buffer uint[3] 0 1 2
arg_out: 1 buffer uint[3] 7 0 0
!*/

typedef struct __attribute__((packed)) { long first, second; uint third; uchar last; } Record;

constant Record table[2] = {{1, 2, 3, 4}, {5, 6, 7, 8}};

Record pick(uint index, private uint *found)
{
    Record copy = {7};
    *found = ((private uchar *)&copy)[index % sizeof copy];
    copy = index % 3 == 0 ? table[1] : table[0];
    return table[0];
}

kernel void test(global uint *in, global uint *out)
{
    size_t id = get_global_id(0);
    uint found;
    pick(in[id], &found);
    out[id] = found;
}
