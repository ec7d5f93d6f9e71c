// FAIL: --emit program
// CHECK: recursion.cl:...: error: recursion is not allowed
// FAIL: --emit program --options -DKERNEL
// CHECK: 'again' is recursive

#ifdef KERNEL
kernel void again(void) { again(); }
#endif

int odd(int n);
int even(int n) { return n == 0 || odd(n - 1); }
int odd(int n) { return n != 0 && even(n - 1); }

kernel void test(global int *out) { *out = even(*out); }
