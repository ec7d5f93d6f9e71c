// OpenCL C 2.0's blocks can be called. Pipes are refused by name.
// RUN: --emit llvm --options -cl-std=CL2.0
// CHECK: store i32 43
// FAIL: --options -cl-std=CL2.0 -DPIPE
// CHECK: blocks.cl:16:...error: pipes are not supported

int (^const next)(int) = ^(int x) { return x + 1; };

kernel void test(global int *out) {
    int captured = 40;
    int (^add)(int) = ^(int x) { return captured + x; };
    *out = next(add(2));
}

#ifdef PIPE
kernel void drain(read_only pipe int in, global int *out) { read_pipe(in, out); }
#endif
