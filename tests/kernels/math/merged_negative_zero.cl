/*!
[config]
name: A constant -0.0 keeps its sign beside a +0.0 that is computed from it
kernel_name: test
global_size: 2 0 0
need_special_values: true

[test]
arg_in: 0 buffer uint[2] 0 0x40200000
arg_out: 1 buffer uint[6] 0x80000000 0x80000000 0 0x40200000 0x40000000 0x3f000000
!*/

uint checked(float x)
{
    return x != x ? 1 : as_uint(x);
}

kernel void test(volatile global uint *in, global uint *out)
{
    size_t id = get_global_id(0);
    float x = -0.0f;
    if (in[id])
        x = as_float(in[id] & 0x83ffffff | 0x40000000);
    float whole = trunc(x);
    out[3 * id] = as_uint(x);
    out[3 * id + 1] = checked(whole);
    out[3 * id + 2] = checked(x - whole);
}
