/*!
[config]
name: shared_call_arguments
kernel_name: test

[test]
name: copied, passed twice, and kept
dimensions: 1
global_size: 2 0 0
arg_out: 0 buffer uint[2] 4037592237 3170542699
!*/

// A shared function is given different variables, some of them in several ways.

#define TIMES4(code) code code code code
#define STIR(x) TIMES4(TIMES4(TIMES4(x = (x ^ x >> 7) * 0x9e3779b9 + 1;)))

uint trade(uint *lent, uint *twice, uint *again, uint *kept, uint **keeper)
{
    uint x = *lent += *twice;
    TIMES4(STIR(x) STIR(x))
    *again ^= x;
    *kept += *twice;
    return ++**keeper;
}

uint round_of_trades(uint a)
{
    uint b = 2, c = 3, d = 4, e = 5, f = 6, *keeper = &e, sum = 0;
    TIMES4(sum += trade(&a, &c, &c, &e, &keeper); sum += trade(&b, &d, &c, &f, &keeper);)
    TIMES4(TIMES4(sum += trade(&b, &c, &d, &e, &keeper); sum += trade(&a, &d, &d, &f, &keeper);))
    return sum + a + 3 * b + 5 * c + 7 * d + 11 * e + 13 * f;
}

kernel void test(global uint *out)
{
    uint x = get_global_id(0);
    x = round_of_trades(x);
    out[get_global_id(0)] = x;
}
