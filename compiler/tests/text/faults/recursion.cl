// FAIL: --emit program
// CHECK: recursion.cl:...: error: recursion is not allowed

int odd(int n);
int even(int n) { return n == 0 || odd(n - 1); }
int odd(int n) { return n != 0 && even(n - 1); }

kernel void test(global int *out) { *out = even(*out); }
