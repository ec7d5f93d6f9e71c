// options: -cl-std=CL2.0

global int counts[4];

__attribute__((noinline)) void put(int *p, int at) {
    p[at] = 1; // out-of-bounds
}

void put_within(int *p, int at) { p[at] = 1; }

kernel void in_every_space(global int *a, global int *b, int n, local int *scratch) {
    int own[64];
    int i = get_local_id(0);
    int *p = i % 3 == 0 ? (int *)a : i % 3 == 1 ? (int *)scratch : (int *)own;
    put_within(p, i);
    put(p, n);
}

kernel void program_variable(global int *a, global int *b, int n) {
    counts[n / 16 - 1] = 1;
    counts[n / 16] = 1; // out-of-bounds
}

kernel void stored(global int *a, global int *b, int n, local int *scratch) {
    int own[64];
    int *all[3] = {a, scratch, own};
    int i = get_local_id(0);
    all[i % 3][i] = 1;
    all[i % 3][n] = 1; // out-of-bounds
    all[1 + n % 2][40] = i; // race
}

kernel void initialized_without_a_barrier(global int *a) {
    local atomic_int count;
    atomic_init(&count, 0); // race
    atomic_fetch_add_explicit(&count, 1, memory_order_relaxed, memory_scope_work_group); // race
}
