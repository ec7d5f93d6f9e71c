// A pointer in a struct argument is an argument of its own, unless the kernel may change the struct.
// RUN: --emit shader --kernel fixed --options -cl-std=CL3.0
// CHECK: follows_addresses: false
// RUN: --emit shader --kernel changed --options -cl-std=CL3.0
// CHECK: follows_addresses: true

typedef struct {
    int count;
    global int *arrays[4];
} job;

kernel void fixed(job j) { j.arrays[0][j.count] = *j.arrays[3]; }

kernel void changed(job j) {
    j.arrays[j.count] = j.arrays[3];
    *j.arrays[0] = 1;
}
