/*!
[config]
name: long_chains
dimensions: 1
global_size: 4 0 0

[test]
name: else if
kernel_name: chain
arg_in: 0 buffer uint[4] 99 100 250 400
arg_out: 0 buffer uint[4] 199 201 501 7

[test]
name: switch
kernel_name: choice
arg_in: 0 buffer uint[4] 1000 1601 2099 2100
arg_out: 0 buffer uint[4] 1 7 11 2100
!*/

// These are too long for most of LLVM's passes, and the switch is split.

#define TEN(F, n) F(n##0) F(n##1) F(n##2) F(n##3) F(n##4) F(n##5) F(n##6) F(n##7) F(n##8) F(n##9)
#define HUNDRED(F, n) TEN(F, n##0) TEN(F, n##1) TEN(F, n##2) TEN(F, n##3) TEN(F, n##4) \
    TEN(F, n##5) TEN(F, n##6) TEN(F, n##7) TEN(F, n##8) TEN(F, n##9)

#define ELSE_IF(n) if (x < n) x = mad24(x, 1u, n##u); else
kernel void chain(global uint *p)
{
    uint x = p[get_global_id(0)];
    HUNDRED(ELSE_IF, 1) HUNDRED(ELSE_IF, 2) HUNDRED(ELSE_IF, 3) x = 7;
    p[get_global_id(0)] = x;
}

#define CASE(n) case n:
#define CASES(n) HUNDRED(CASE, n) *p = n - 9; break;
kernel void choice(global uint *p)
{
    p += get_global_id(0);
    switch (*p) {
        CASES(10) CASES(11) CASES(12) CASES(13) CASES(14) CASES(15)
        CASES(16) CASES(17) CASES(18) CASES(19) CASES(20)
    }
}
