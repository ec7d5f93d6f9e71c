kernel void private_array(global int *a, global int *b, int n) {
    int small[4] = {1, 2, 3, 4}, next[4] = {5, 6, 7, 8};
    small[n / 16 - 1] = next[n % 4];
    small[n / 16] = 0; // out-of-bounds
    a[0] = next[-n / 64]; // out-of-bounds
    a[1] = small[n % 4];
}

// An optimizer would drop these without a word.
kernel void constant_index(global int *a) {
    int small[4] = {0};
    for (int i = 0; i <= 4; i++) {
        small[i] = i; // out-of-bounds
    }
    int *p = small;
    a[0] = p[5]; // out-of-bounds
}

__attribute__((noinline)) void fill(int *p, int count) {
    for (int i = 0; i < count; i++) {
        p[i] = i; // out-of-bounds
    }
}

kernel void lent(global int *a, global int *b, int n) {
    int large[64], small[8];
    fill(large, n);
    fill(small, n);
    a[0] = large[n - 1] + small[n % 8];
}

kernel void local_memory(global int *a, global int *b, int n, local int *scratch) {
    local int tile[32];
    int i = get_local_id(0);
    tile[i + 1] = 1; // out-of-bounds
    scratch[i + 1] = 2;
    scratch[i + 2 + n / 2] = 3; // out-of-bounds
    barrier(CLK_LOCAL_MEM_FENCE);
    a[0] = tile[31] + scratch[32];
}

kernel void copies(global int *a, global int *b, int n, local int *scratch) {
    event_t done = async_work_group_copy(scratch, b, n - 3, 0);
    wait_group_events(1, &done);
    done = async_work_group_copy(a + 4, scratch, n - 3, 0); // out-of-bounds
    wait_group_events(1, &done);
}
