// A short loop over global memory runs four rounds at a time, and the rest in a loop of its own.
// RUN: --emit llvm --kernel streams
// CHECK: load i32, ptr addrspace(1)
// CHECK: load i32, ptr addrspace(1)
// CHECK: load i32, ptr addrspace(1)
// CHECK: load i32, ptr addrspace(1)
// CHECK: load i32, ptr addrspace(1)
// RUN: --emit llvm --kernel streams --quirks +slow_on_unrolled_loops
// NOT: epil
// NOT: prol
// RUN: --emit llvm --kernel meets
// NOT: epil
// NOT: prol

kernel void streams(global const int *restrict in, global int *restrict out, int n)
{
    for (int i = get_local_id(0); i < n; i += 256)
        out[i] = in[i] ^ 5;
}

kernel void meets(global int *data, int n)
{
    for (int i = 0; i < n; i++) {
        data[get_local_id(0)] += data[i + 256];
        barrier(CLK_GLOBAL_MEM_FENCE);
    }
}
