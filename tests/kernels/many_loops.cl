/*!
[config]
name: many_loops
kernel_name: test

[test]
name: short-lived variables in a function with over 500 loops
dimensions: 1
global_size: 6 0 0
arg_out: 0 buffer uint[6] 0 482594816 2703002903 3 965189636 4051174217
!*/

#define TIMES4(code) code code code code

// `last` is stored in a branch, `pair` is partly unwritten, and `step` has its address taken.
#define TWO_LOOPS                      \
    {                                  \
        uint last = 7, step = 4;       \
        uint *place = &step;           \
        uint2 pair;                    \
        for (uint i = 0; i < n; i++) { \
            if ((a + i) & 1)           \
                last = a;              \
            a = a * 3 + i;             \
        }                              \
        pair.x = last >> 1;            \
        a ^= (uint)as_ulong(pair);     \
        ++*place;                      \
        for (uint i = 0; i < n; i++)   \
            a += step;                 \
    }

kernel void test(global uint *out)
{
    uint a = get_global_id(0), n = a % 3;
    TIMES4(TIMES4(TIMES4(TIMES4(TWO_LOOPS))))
    out[get_global_id(0)] = a;
}
