/*!
[config]
name: many_shared_calls
kernel_name: test

[test]
name: 257 calls of one copy
dimensions: 1
global_size: 4 0 0
arg_out: 0 buffer uint[4] 2027632172 3847181344 2977068659 3755184491
!*/

#define TIMES4(code) code code code code

uint stir(uint x)
{
    TIMES4(TIMES4(TIMES4(x = (x ^ x >> 7) * 0x9e3779b9 + 1;)))
    return x;
}

kernel void test(global uint *out)
{
    uint x = get_global_id(0), sum = 0;
    TIMES4(TIMES4(TIMES4(TIMES4(x = stir(x); sum = sum * 3 + x;))))
    out[get_global_id(0)] = stir(sum);
}
