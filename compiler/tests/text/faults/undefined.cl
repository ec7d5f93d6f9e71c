// FAIL: --emit program
// CHECK: undefined.cl:14:...error: 'missing' is used but never defined
// CHECK: undefined.cl:15:...error: 'table' is used but never defined
// NOT: 'unreached'

int missing(int);
int unreached(int);
extern constant int table[4];

int unused(int x) { return unreached(x); }

kernel void test(global int *out) {
    out[0] = 1;
    out[1] = missing(2);
    out[2] = table[2];
}
