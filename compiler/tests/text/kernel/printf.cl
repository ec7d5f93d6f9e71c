// RUN: --emit shader --kernel numbers
// CHECK: arguments: [Integer { bytes: 4, lanes: 1 }, Float { bytes: 4, lanes: 1 }, Integer { bytes: 1, lanes: 3 }, Integer { bytes: 8, lanes: 1 }]
// RUN: --emit shader --kernel chosen
// CHECK: String([[98], [97]])
// RUN: --emit shader --kernel looked_up
// CHECK: String(...[120]
// RUN: --emit shader --kernel looked_up --device minimal
// CHECK: String(...[121]
// RUN: --emit shader --kernel wide
// CHECK: arguments: [Integer { bytes: 8, lanes: 1 }]

kernel void wide(ulong x) { printf("%llu", x * 2ULL); }

kernel void numbers(global float *p) { printf("%%s %d %f %v3hhd %p", 1, *p, (char3)(2), p); }

kernel void chosen(int which) { printf("%s", which ? "a" : "b"); }

constant char names[2][4] = {"x", "y"};

kernel void looked_up(int which) { printf("%s", names[which]); }
