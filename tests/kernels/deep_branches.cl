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
