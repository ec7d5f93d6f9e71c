// A kernel that cannot run fails alone, when it is lowered.
// RUN: --kernel plain --options -cl-std=CL3.0
// CHECK: one_kernel.cl:23:...warning: kernel 'tuned' cannot run: the device has no sub-groups of size 5
// CHECK: one_kernel.cl:19:...warning: kernel 'assembly' cannot run: inline assembly
// CHECK: one_kernel.cl:20:...warning: kernel 'recursive' cannot run: recursion
// CHECK: warning: kernel 'large' cannot run: a private variable
// CHECK: warning: kernel 'caller' cannot run: inline assembly
// NOT: 'plain'
// NOT: 'caller_of_tuned'
// RUN: --kernel caller_of_tuned
// FAIL: --kernel tuned
// CHECK: one_kernel.cl:23:...error: the device has no sub-groups of size 5
// FAIL: --kernel caller
// CHECK: one_kernel.cl:19:...error: inline assembly is not supported
// FAIL: --kernel recursive
// CHECK: one_kernel.cl:20:...error: recursion is not allowed

int shared(int x) { return x + 1; }
int lane(void) { int id; asm("mov.u32 %0, %%laneid;" : "=r"(id)); return id; }
int depth(int n) { return n ? depth(n - 1) + 1 : 0; }

kernel void plain(global int *out) { *out = shared(*out); }
__attribute__((intel_reqd_sub_group_size(5))) kernel void tuned(global int *out) { *out = 1; }
kernel void assembly(global int *out) { *out = shared(lane()); }
kernel void recursive(global int *out) { *out = shared(depth(*out)); }
kernel void large(global int *out) {
    int table[200000];
    table[out[0]] = 1;
    out[1] = table[out[2]];
}
kernel void caller(global int *out) { assembly(out); }
kernel void caller_of_tuned(global int *out) { tuned(out); }
