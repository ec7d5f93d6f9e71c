// Variables with contents come first; an address is stored as an offset, and listed.
// RUN: --emit program --options -cl-std=CL3.0
// CHECK: size: 4032, alignment: 16, bytes: [1, 0, 2, 0, 3, 0, 0, 0, 4, 0, 0, 0, 0, 0, 0, 0, 9, 0, 0, 0, 0, 0, 128, 63], relocations: [8]
// RUN: --emit llvm --options -cl-std=CL3.0
// CHECK: __clast_program_data
// NOT: @blank

int blank[1000];
constant short table[3] = {1, 2, 3};
constant short *global last = &table[2];
struct {
    char tag;
    float value;
} padded = {9, 1.0f};
constant int unused[100] = {1};

kernel void test(global int *out) { *out = blank[*last]++ + padded.tag; }
