constant int steps[3] = {1, 20, 300};
constant int *global last = &steps[2];
global int lock, total = 4000;

inline int step_of(int id) { return id < 2 ? steps[id] : *last; }

kernel __attribute__((reqd_work_group_size(4, 1, 1))) void count(global int *restrict out) {
    while (true) {
        if (atomic_cmpxchg(&lock, 0, 1) == 0) {
            atomic_add(&total, SCALE * step_of(get_local_id(0)));
            atomic_xchg(&lock, 0);
            break;
        }
    }
    barrier(CLK_GLOBAL_MEM_FENCE);
    *out = total;
}
