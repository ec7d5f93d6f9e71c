// A private array that never changes is read from its initializer, in a buffer. A misaligned access
// must still work, and only a GPU would show that it does not. An aligned one stays whole.
// RUN: --emit legal --kernel misaligned
// CHECK: i8 = Load[Physical...align 1]
// NOT: i32 = Load[Physical
// RUN: --emit legal --kernel aligned
// CHECK: i32 = Load[Physical...align 4]
// NOT: i8 = Load
// RUN: --emit legal --kernel beside_loaded
// CHECK: i8 = Load[Physical...align 1]
// NOT: i32 = Load[Physical

kernel void misaligned(global uint *out)
{
    uint words[8] = {1, 2, 3, 5, 8, 13, 21, 34};
    *out = *(uint *)((char *)&words[get_global_id(0)] + 3);
}

kernel void aligned(global uint *out)
{
    uint words[8] = {1, 2, 3, 5, 8, 13, 21, 34};
    *out = words[get_global_id(0)];
}

// The program's variables also meet a pointer that was loaded.
constant ulong table[2] = {1, 2};

kernel void beside_loaded(global ulong *out, global void *stored, int n)
{
    uint words[8] = {1, 2, 3, 5, 8, 13, 21, 34};
    *out = *(uint *)((char *)&words[get_global_id(0)] + 3);
    constant ulong *chosen = n ? *(constant ulong *global *)stored : table;
    out[1] = chosen[n];
}
