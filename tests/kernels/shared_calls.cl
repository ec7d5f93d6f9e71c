/*!
[config]
name: shared_calls
kernel_name: test

[test]
name: work-items take different ways through the calls
dimensions: 1
global_size: 8 0 0
local_size: 8 0 0
arg_out: 0 buffer uint[8] 2482219769 1626781976 1825486998 2741000981 189497453 1051443518 1829473227 1048621732
!*/

// With every call inlined, this kernel would have some 140,000 instructions, so its calls are shared.

#define TIMES4(code) code code code code

typedef struct { uint a, b; } Pair;

uint stir(uint *state, uint x)
{
    TIMES4(TIMES4(TIMES4(x = (x ^ x >> 7) * 0x9e3779b9 + 1;)))
    return *state += x;
}

// Calls in a row, in a branch and in a loop, with values that live across them.
uint mix(Pair pair, uint *state)
{
    uint own = pair.a, before = pair.a * pair.b;
    TIMES4(pair.a ^= stir(state, stir(&own, pair.b));)
    for (uint i = 0; i < (pair.b & 3); i++) {
        if ((pair.a + i) & 1)
            pair.a += stir(&own, i);
        if (pair.a % 5 == 0)
            return stir(state, before);
    }
    return pair.a + before + own;
}

uint churn(uint x)
{
    uint state = x;
    TIMES4(TIMES4(x += mix((Pair){x, state}, &state);))
    return x;
}

kernel void test(global uint *out)
{
    local uint seeds[8];
    uint id = get_local_id(0), state = id;
    seeds[id] = id & 1 ? stir(&state, 1) : stir(&state, stir(&state, 2));
    barrier(CLK_LOCAL_MEM_FENCE);
    uint x = churn(seeds[7 - id]);
    out[id] = (id & 2 ? churn(x) : x) ^ churn(state);
}
