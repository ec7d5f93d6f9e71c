// A short condition of several parts has no branches, and its loop over local memory is unrolled.
// RUN: --emit llvm --kernel ranks
// CHECK: load i32, ptr addrspace(3)
// CHECK: load i32, ptr addrspace(3)
// CHECK: load i32, ptr addrspace(3)
// CHECK: load i32, ptr addrspace(3)
// CHECK: load i32, ptr addrspace(3)

kernel void ranks(global int *out, local const uint *keys, uint key, int first, int n)
{
    int count = 0;
    for (int i = 0; i < n; i++)
        if (keys[i] < key || (keys[i] == key && first + i < get_global_id(0)))
            count++;
    out[get_global_id(0)] = count;
}
