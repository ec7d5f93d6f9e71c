// A program may hide more built-ins than Clang reports errors, and only its declarations hide one.
// RUN: --emit source
// CHECK: note: the program's 'acos' hides every built-in of that name
// CHECK: note: the program's 'trunc' hides every built-in of that name
// CHECK: call...@_Z3minii(
// NOT: 'min' hides
// FAIL: --options -DMISTAKE
// CHECK: use of undeclared identifier 'mistake'
// NOT: $own
// FAIL: --options -DLATE_MISTAKE
// CHECK: use of undeclared identifier 'mistake'
// CHECK: no member named 'acos' in
// NOT: $own

#ifdef MISTAKE
constant int first = mistake;
#endif

// The first message about this line quotes it.
constant int acos = 1; // error: redefinition of 'min'
constant int asin = 1, atan = 1, cbrt = 1, ceil = 1, cos = 1, cosh = 1, erf = 1, exp = 1;
constant int exp2 = 1, fabs = 1, floor = 1, log = 1, log2 = 1, rint = 1, round = 1, sin = 1;
constant int sinh = 1, sqrt = 1, tan = 1, tanh = 1, trunc = 1;

kernel void test(global int *out) { *out = min(*out, acos + trunc); }

#ifdef LATE_MISTAKE
constant int last = mistake;
int member(struct pair { int a, b; } p) { return p.acos; }
#endif
