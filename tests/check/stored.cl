typedef struct {
    global int *data;
    int *own;
} view;

__attribute__((noinline)) void put(view *v, int at) {
    v->data[at] = 1; // out-of-bounds
}

kernel void in_a_struct(global int *a, global int *b, int n) {
    int small[4] = {0};
    view v = {a, small};
    put(&v, n - 1);
    put(&v, n);
    a[0] = v.own[n / 16 - 1];
    v.own[n / 16] = 1; // out-of-bounds
}

kernel void in_an_array(global int *a, global int *b, int n) {
    global int *both[2] = {a, b}, *none[2] = {0};
    a[0] = both[n & 1][n - 1] + both[~n & 1][0];
    both[~n & 1][n] = 1; // out-of-bounds
    none[n & 1][0] = 1; // null-pointer
}

// `a` holds the distance between the buffers, so that the pointer itself is never an integer.
kernel void measure(global long *a, global long *b) { a[0] = 2 * (b - a); }

kernel void into_another(global int *a, global int *b, int n) {
    global int *both[2] = {a, b};
    both[n & 1][*(global long *)a] = 1; // out-of-bounds
}

kernel void stored_astray(global int *a, global int *b, int n) {
    long distance = *(global long *)a;
    global int *both[3] = {a + distance, b, a - 1};
    both[n & 1][2 - distance] = both[n / 32][n];
}

kernel void in_local_memory(global int *a, global int *b, int n, local int *scratch) {
    local int *local row;
    row = scratch;
    barrier(CLK_LOCAL_MEM_FENCE);
    row[get_local_id(0)] = 1;
    row[n] = 1; // out-of-bounds
}

kernel void as_an_integer(global int *a, global int *b, int n) {
    uintptr_t address = (uintptr_t)a;
    *(global int *)(address + 4 * n - 4) = 1;
    ((global int *)address)[n] = 1; // out-of-bounds
    *(global int *)(address << 20 | 1ul << 40) = 1; // wild-pointer
}

constant char *constant names[2] = {"ab", "cde"};

kernel void in_a_constant(global int *a, global int *b, int n) { a[0] = names[~n & 1][3]; }

kernel void just_outside(global int *a, global int *b, int n) {
    global int *ends[2] = {a, a + n};
    ends[~n & 1][-1] = 1;
    ends[~n & 1][0] = 1; // out-of-bounds
    *(global int *)((size_t)a - 4) = 1; // out-of-bounds
    int small[4] = {0};
    *(int *)((size_t)small + n / 4) = 1; // out-of-bounds
}
