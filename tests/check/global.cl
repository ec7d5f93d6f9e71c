kernel void off_by_one(global int *a, global int *b, int n) {
    size_t i = get_global_id(0);
    a[i + 1] = 1; // out-of-bounds
    a[i] = b[i - 1]; // out-of-bounds
    a[n - 1 - i] = b[n - 1];
}

// An optimizer would make one load of the two, with the line of neither.
kernel void beside_a_division(global float *a, global float *b, int n) {
    int i = get_global_id(0);
    float next;
    if (i < n) {
        next = b[i + 1]; // out-of-bounds
    } else {
        next = b[i];
    }
    a[i] = next / n;
}

kernel void into_the_other_buffer(global int *a, global int *b) {
    a[b - a] = 1; // out-of-bounds
}

kernel void index_overflows(global int *a, global int *b, int n) {
    a[n * (1 << 25) + n] = 1; // out-of-bounds
}

kernel void straddles_the_end(global int *a, global int *b, int n) {
    vstore4(vload4(0, b + n - 4), 0, a + n - 4);
    vstore3(vload3(0, b + n - 3), 0, a + n - 3);
    vstore4((int4)1, 0, a + n - 3); // out-of-bounds
    a[0] = vload3(0, b + n - 2).x; // out-of-bounds
}

kernel void in_built_ins(global int *a, global int *b, int n) {
    atomic_inc(a + n - 1);
    atomic_inc(a + n); // out-of-bounds
    a[0] = fract(n * 0.3f, (global float *)a - 1); // out-of-bounds
}

typedef struct {
    int x[5];
} five;

int first(five f) { return f.x[0]; }

kernel void structs(global five *a, global five *b, int n) {
    a[11] = b[11];
    a[12] = b[0]; // out-of-bounds
    a[0].x[0] = first(b[n / 5]); // out-of-bounds
}

kernel void leaves_and_comes_back(global int *a, global int *b, int n) {
    global int *far = a + n * 100000, *one_based = b - 1;
    far[-n * 100000] = one_based[1] + one_based[n];
    for (global int *p = a + n; p-- != a;) {
        *p = 0;
    }
}

kernel void chosen(global int *a, global int *b, int n) {
    global int *p = get_global_id(0) & 1 ? a + n : b + n;
    a[0] = p[-1];
    *p = 1; // out-of-bounds
    for (p = a; p <= a + n; p++) {
        *p = 2; // out-of-bounds
    }
}

__attribute__((noinline)) global int *end_of(global int *p, int n) { return p + n; }

__attribute__((noinline)) void put(global int *p, int at) {
    p[at] = 1; // out-of-bounds
}

kernel void passed(global int *a, global int *b, int n) {
    end_of(a, n)[-1] = 1;
    end_of(a, n)[0] = 1; // out-of-bounds
    put(b, -1);
}

kernel void through_null(global int *a, global int *b, int n) {
    global int *p = n > 0 ? 0 : a;
    p[n] = 1; // null-pointer
    a[0] = p ? *p : 0;
    a[1] = *(global int *)0; // null-pointer
}

kernel void misaligned(global int *a, global int *b, int n) {
    *(global int4 *)(a + 4) = vload4(0, b + 1);
    *(global int4 *)(a + n / 64) = 1; // misaligned
    a[0] = *(global short *)((global char *)b + 1); // misaligned
}

constant int table[4] = {1, 2, 3, 4};

kernel void constants(global int *a, constant int *b, int n) {
    a[0] = table[n / 32 + 1] + b[n - 1];
    a[1] = table[n / 16]; // out-of-bounds
    a[2] = b[n]; // out-of-bounds
}

// A loop with two entries runs in the dispatch loop.
kernel void tangled(global int *a, global int *b, int n) {
    global int *p = a;
    if (get_global_id(0) & 1) {
        goto step;
    }
    while (p <= a + n) {
        *p = 1; // out-of-bounds
    step:
        p++;
    }
}
