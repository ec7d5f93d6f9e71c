/*!
[config]
name: narrow_neighbours

[test]
name: work-items of different groups write the bytes of one word
kernel_name: scatter
dimensions: 1
global_size: 12 0 0
local_size: 2 0 0
arg_in: 0 buffer uchar[14] repeat 170
arg_out: 0 buffer uchar[14] 170 1 6 11 4 9 2 7 12 5 10 3 8 170
arg_in: 1 buffer short[14] repeat 21845
arg_out: 1 buffer short[14] 21845 0 -5 -10 -3 -8 -1 -6 -11 -4 -9 -2 -7 21845

[test]
name: vectors begin at any byte
kernel_name: vectors
dimensions: 1
global_size: 3 0 0
local_size: 1 0 0
arg_in: 0 buffer char[11] 9 1 2 3 -4 -5 -6 127 -128 0 9
arg_out: 0 buffer char[11] 9 3 2 1 -6 -5 -4 0 -128 127 9
arg_out: 1 buffer int[3] 6 -15 -1
!*/

// 5 and 12 have no common factor, so each place is written once.
kernel void scatter(global uchar *bytes, global short *shorts)
{
    int id = get_global_id(0), place = 1 + id * 5 % 12;
    bytes[place] = id + 1;
    shorts[place] = -id;
}

kernel void vectors(global char *bytes, global int *sums)
{
    int id = get_global_id(0);
    char3 own = vload3(id, bytes + 1);
    vstore3(own.zyx, id, bytes + 1);
    sums[id] = own.x + own.y + own.z;
}
