/*!
[config]
name: small_switch
kernel_name: test

[test]
name: every case
dimensions: 1
global_size: 6 0 0
arg_in: 0 buffer uint[2] 0x11223344 0x55667788
arg_out: 1 buffer uint[6] 0x55667788 0x44556677 0x33445566 0x22334455 0x55667788 0x44556677
arg_out: 2 buffer uint[6] 7 0x11223345 2 0x11223345 0x55667784 7
!*/

// Switches that become selections: one whose default cannot be reached, and one with shared cases.

kernel void test(global const uint *in, global uint *aligned, global uint *chosen)
{
    uint id = get_global_id(0), a = in[0], b = in[1], result = 0;
    switch (id & 3) {
    case 0: result = b; break;
    case 1: result = a << 24 | b >> 8; break;
    case 2: result = a << 16 | b >> 16; break;
    case 3: result = a << 8 | b >> 24; break;
    }
    aligned[id] = result;
    switch (id) {
    case 1: case 3: result = a + 1; break;
    case 2: result = id; break;
    case 4: result = b - id; break;
    default: result = 7;
    }
    chosen[id] = result;
}
