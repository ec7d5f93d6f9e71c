// A program's own definition of a built-in's name wins, and the built-ins keep using theirs.
// RUN: --emit llvm --kernel test
// CHECK: store i32 42
// CHECK: store i32 5
// CHECK: store float 3.0
// CHECK: store i32 2
// RUN: --emit program
// CHECK: name: "test"...name: "step"
// CHECK: name: "select"

int popcount(int x) { return 42; }

__attribute__((overloadable)) int min(int a, int b) { return 0; }

constant int step = 5;

float4 dot(float4 a, float4 b) { return a + b; }

kernel void test(global int *out, global float *real, int step) {
    out[0] = popcount(1);
    out[1] = 5;
    *real = dot((float4)1, (float4)2).x;
    out[2] = clamp(9, 1, 2);
}

kernel void select(global int *out) { *out = step; }
