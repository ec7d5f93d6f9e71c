kernel void missing_barrier(global int *a, global int *b, int n, local int *scratch) {
    int i = get_local_id(0);
    scratch[i] = i; // race
    a[i] = scratch[31 - i]; // race
}

kernel void fence_is_no_barrier(global int *a) {
    local int tile[32];
    int i = get_local_id(0);
    tile[i] = i; // race
    mem_fence(CLK_LOCAL_MEM_FENCE);
    barrier(CLK_GLOBAL_MEM_FENCE);
    a[i] = tile[i ^ 1]; // race
}

kernel void reused_too_early(global int *a, global int *b, int n) {
    local int tile[32];
    int i = get_local_id(0), sum = 0;
    for (int round = 0; round < n; round++) {
        tile[i] = round; // race
        barrier(CLK_LOCAL_MEM_FENCE);
        sum += tile[(i + 1) % 32]; // race
    }
    a[i] = sum;
}

kernel void one_reader_writes(global int *a) {
    local int shared;
    int i = get_local_id(0);
    shared = 1;
    barrier(CLK_LOCAL_MEM_FENCE);
    a[i] = shared; // race
    if (i == 0) {
        shared = 2; // race
    }
}

kernel void different_values(global int *a) {
    local float last;
    last = get_local_id(0); // race
    barrier(CLK_LOCAL_MEM_FENCE);
    a[0] = last;
}

kernel void atomics_and_a_plain_read(global int *a) {
    local int sum;
    sum = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_add(&sum, 1); // race
    if (get_local_id(0) == 31) {
        a[0] = sum; // race
    }
}

kernel void slots_from_a_counter(global int *a) {
    local int count, list[32];
    count = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    list[atomic_inc(&count)] = 1; // race
    a[0] = list[0]; // race
}

kernel void reduction(global int *a, global int *b, int n, local int *scratch) {
    int i = get_local_id(0);
    scratch[i] = b[i];
    for (int step = 16; step > 0; step /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (i < step) {
            scratch[i] += scratch[i + step];
        }
    }
    if (i == 0) {
        a[0] = scratch[0];
    }
}

kernel void neighbouring_bytes(global int *a) {
    local uchar bytes[32];
    int i = get_local_id(0);
    bytes[i] = i;
    bytes[i]++;
    barrier(CLK_LOCAL_MEM_FENCE);
    a[i] = ((local int *)bytes)[i / 4];
}

kernel void under_a_lock(global int *a) {
    local int lock, total;
    lock = total = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (bool done = false; !done;) {
        if (atomic_cmpxchg(&lock, 0, 1) == 0) {
            mem_fence(CLK_LOCAL_MEM_FENCE);
            total += get_local_id(0);
            mem_fence(CLK_LOCAL_MEM_FENCE);
            atomic_xchg(&lock, 0);
            done = true;
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    a[0] = total;
}

// Without a fence, a counter orders nothing.
kernel void appended_without_a_barrier(global int *a) {
    local int count, list[8];
    count = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    int slot = atomic_inc(&count);
    if (slot < 8) {
        list[slot] = slot; // race
    }
    a[0] = list[0]; // race
}

kernel void last_to_finish(global int *a) {
    local int count, list[32];
    count = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    list[get_local_id(0)] = 1;
    mem_fence(CLK_LOCAL_MEM_FENCE);
    if (atomic_inc(&count) == 31) {
        a[0] = list[0] + list[31];
    }
}

// Each lane of a vector is a place of its own.
kernel void lanes(global int *a) {
    local int4 v[3];
    int i = get_local_id(0);
    v[0] = v[1] = v[2] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    a[i] = v[0].x;
    v[0][i + 1] += i;
    if (i == 1) {
        v[1].xz = 1;
        v[2].xy = 1; // race
    } else if (i == 2) {
        v[1].y = 2;
        v[2].y = 2; // race
    }
}

kernel void lanes_apart(global int *a) {
    local int4 v;
    v = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    ((local int *)&v)[1] = 2;
    int2 ends = v.xz;
    a[0] = ends.x + ends.y;
}

// The read only guesses what the exchange will find.
kernel void float_sum(global float *a) {
    local float sums[2];
    sums[0] = sums[1] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    volatile local float *sum = sums;
    float old;
    do {
        old = sum[get_local_id(0) & 1];
    } while (atomic_cmpxchg((volatile local int *)sum + (get_local_id(0) & 1), as_int(old), as_int(old + 1)) != as_int(old));
    barrier(CLK_LOCAL_MEM_FENCE);
    a[0] = *sum;
}

kernel void read_before_the_same_write(global int *a) {
    local int flag;
    flag = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    int seen = get_local_id(0) == 0 ? flag : 0; flag = 1; // race
    a[get_global_id(0)] = seen;
}

typedef struct {
    int low, high;
} pair;

kernel void copies_of_structs(global int *a, global pair *b) {
    local pair same, different;
    same = b[0];
    different = b[get_local_id(0)]; // race
    barrier(CLK_LOCAL_MEM_FENCE);
    a[0] = same.high + different.high;
}

// Any work-item may do any part of a copy.
kernel void copy_not_awaited(global int *a, global int *b) {
    local int tile[32];
    int i = get_local_id(0);
    tile[i] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    event_t done = async_work_group_copy(tile, b, 32, 0); // race
    a[i] = tile[i]; // race
    wait_group_events(1, &done);
    a[i] = tile[i];
    done = async_work_group_copy(a + 32, tile, 32, 0);
    wait_group_events(1, &done);
}

// All of this has one place in the source.
#define FETCH_AND_BUMP(to, from)                            \
    event_t done = async_work_group_copy(to, from, 32, 0); \
    wait_group_events(1, &done);                            \
    to[get_local_id(0)] += 1

void fetch(local int *tile, global int *b) { FETCH_AND_BUMP(tile, b); }

kernel void copy_in_a_macro(global int *a, global int *b, int n, local int *tile) {
    fetch(tile, b);
    a[0] = tile[get_local_id(0)];
}
