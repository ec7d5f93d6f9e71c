/*!
[config]
name: deep_branches

[test]
name: chain
kernel_name: chain
dimensions: 1
global_size: 4 0 0
arg_in: 0 buffer uint[4] 3 60 99 500
arg_out: 1 buffer uint[4] 4 61 100 0

[test]
name: exits
kernel_name: exits
dimensions: 1
global_size: 4 0 0
arg_in: 0 buffer uint[4] 3 60 99 500
arg_out: 1 buffer uint[4] 1004 1061 1100 100

[test]
name: nest
kernel_name: nest
dimensions: 1
global_size: 4 0 0
arg_in: 0 buffer uint[4] 3 60 99 500
arg_out: 1 buffer uint[4] 6 120 198 200

[test]
name: loops
kernel_name: loops
dimensions: 1
global_size: 4 0 0
arg_in: 0 buffer uint[4] 3 60 99 500
arg_out: 1 buffer uint[4] 2 2 2 1

[test]
name: calls
kernel_name: calls
dimensions: 1
global_size: 4 0 0
arg_in: 0 buffer uint[4] 3 60 99 500
arg_out: 1 buffer uint[4] 3 60 99 100
!*/

// A hundred conditions, each of which depends on all before it.

#define TEN(F, n) F(n##0) F(n##1) F(n##2) F(n##3) F(n##4) F(n##5) F(n##6) F(n##7) F(n##8) F(n##9)
#define HUNDRED(F) TEN(F, ) TEN(F, 1) TEN(F, 2) TEN(F, 3) TEN(F, 4) \
    TEN(F, 5) TEN(F, 6) TEN(F, 7) TEN(F, 8) TEN(F, 9)
#define KERNEL(name) kernel void name(global volatile uint *in, global volatile uint *out)
#define START in += get_global_id(0); out += get_global_id(0); *out = 0;

#define ELSE_IF(n) if (*in == n) *out = n + 1; else
KERNEL(chain) { START HUNDRED(ELSE_IF) {} }

#define EXIT(n) ++*out; if (*in == n) goto found;
KERNEL(exits) { START HUNDRED(EXIT) return; found: *out += 1000; }

#define OPEN(n) if (*in > n) { ++*out;
#define CLOSE(n) ++*out; }
KERNEL(nest) { START HUNDRED(OPEN) HUNDRED(CLOSE) }

#define LOOP(n) for (uint i##n = 0; i##n <= (count == n); i##n++)
KERNEL(loops) { START uint count = *in; HUNDRED(LOOP) ++*out; }

#define CALLER(name, callee) __attribute__((noinline)) uint name(uint x) { return x ? callee(x - 1) + 1 : 0; }
#define TEN_CALLERS(f, below) CALLER(f##0, below) CALLER(f##1, f##0) CALLER(f##2, f##1) CALLER(f##3, f##2) \
    CALLER(f##4, f##3) CALLER(f##5, f##4) CALLER(f##6, f##5) CALLER(f##7, f##6) CALLER(f##8, f##7) CALLER(f, f##8)
uint bottom(uint x) { return 0; }
TEN_CALLERS(a, bottom) TEN_CALLERS(b, a) TEN_CALLERS(c, b) TEN_CALLERS(d, c) TEN_CALLERS(e, d)
TEN_CALLERS(f, e) TEN_CALLERS(g, f) TEN_CALLERS(h, g) TEN_CALLERS(i, h) TEN_CALLERS(j, i)
KERNEL(calls) { START *out = j(*in); }
