/*!
[config]
name: long_division_by_constants
kernel_name: test

[test]
name: results
dimensions: 1
global_size: 11 0 0
arg_in: 0 buffer ulong[11] \
    0x0 0x1 0xffffffffffffffff 0x7 0xfffffffffffffff9 0x7fffffffffffffff 0x8000000000000000 \
    0x1b69b4ba630f34e 0xf24b25a0b6074b88 0x3b9aca07 0x4000000000003039
arg_out: 1 buffer ulong[11] \
    0x0 0xc6c92b1ea2 0xd88ff886264fa891 0x30195aefc707 \
    0xd88fc933948b002c 0xade18a71bfe92821 0x2aae560556eaba41 0x67d90bf4326af94a \
    0x4882160e5c093c50 0xd02450b2780debb6 0xd873589ec17b628b
!*/

kernel void test(global const ulong *in, global ulong *out)
{
    ulong u = in[get_global_id(0)], hash = 0;
    long s = u;
    ulong results[] = {u / 3, u % 7, u / 1000000007, u % 0xfffffffffffffff1, u / 0x8000000000000001,
                       s / 5, s % -9, s / 16, s / -4, s % 0x10000000001};
    for (int i = 0; i < 10; i++)
        hash = hash * 31 + results[i];
    out[get_global_id(0)] = hash;
}
